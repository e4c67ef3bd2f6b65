"""The part of each Python manifest that concerns dependencies."""

import ast
from collections.abc import Iterable

from remit.projects.manifests import ini_keys, toml_keys, whole_file

_LOCKS_AND_SOURCES = """
    *requirements*.txt *requirements*.in *constraints*.txt *constraints*.in
    requirements/*.txt requirements/*.in requirements/*/*.txt
    uv.lock uv.toml poetry.lock poetry.toml pdm.lock pdm.toml pylock.toml pylock.*.toml pipfile.lock
    pip.conf pip.ini environment.yml environment.yaml conda-lock.yml pixi.lock pixi.toml
"""
_PYPROJECT = """
    build-system.requires build-system.backend-path dependency-groups
    project.dependencies project.optional-dependencies
    tool.uv tool.pixi tool.rye tool.pdm.dev-dependencies tool.pdm.source tool.pdm.resolution
    tool.poetry.dependencies tool.poetry.dev-dependencies tool.poetry.group.*.dependencies
    tool.poetry.source tool.poetry.extras tool.poetry.build tool.poetry.requires-plugins
    tool.setuptools.dynamic.dependencies tool.setuptools.dynamic.optional-dependencies
    tool.setuptools.cmdclass tool.flit.metadata.requires tool.flit.metadata.requires-extra
    tool.hatch.envs.*.dependencies tool.hatch.envs.*.extra-dependencies tool.hatch.env.requires
    tool.hatch.metadata.hooks tool.hatch.build.hooks tool.hatch.build.dependencies
    tool.hatch.build.targets.*.hooks tool.hatch.build.targets.*.dependencies
    tool.tox.requires tool.tox.env_run_base.deps tool.tox.env.*.deps
"""
_SETUP_KEYS = ("install_requires", "extras_require", "setup_requires", "tests_require", "dependency_links")
_SETUP_CFG = "options.extras_require easy_install " + " ".join(f"options.{key}" for key in _SETUP_KEYS)


def _setup_py(text: str) -> object:
    """Return the dependency arguments, and every statement that shares a variable with them."""
    module = ast.parse(text)
    wanted = (*_SETUP_KEYS, "cmdclass")
    found: list[ast.AST] = []
    for node in ast.walk(module):
        match node:
            case ast.keyword(arg=key) if key is None or key in wanted:
                found.append(node)
            case ast.Dict(keys=keys, values=values):
                found += [v for k, v in zip(keys, values, strict=True) if _is_one_of(k, wanted)]
            case ast.Assign(targets=[ast.Subscript(slice=key)]) if _is_one_of(key, wanted):
                found.append(node)
    names = _variables(found)
    others = [statement for statement in module.body if not _calls_setup(statement)]
    while feeding := [statement for statement in others if _variables([statement]) & names]:
        found += feeding
        names |= _variables(feeding)
        others = [statement for statement in others if statement not in feeding]
    # Assignments that sit beside the call, as in `def main():`, feed it too.
    beside = (node for statement in module.body if _calls_setup(statement) for node in ast.walk(statement))
    found += [
        node
        for node in beside
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr)
        and not _calls_setup(node)
        and _variables([node]) & names
    ]
    return [ast.dump(node) for node in found if not _is_empty(node)]


def _is_one_of(node: ast.AST | None, words: tuple[str, ...]) -> bool:
    return isinstance(node, ast.Constant) and node.value in words


def _is_empty(node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) and ast.unparse(node.value) in ("[]", "()", "{}")


def _calls_setup(statement: ast.AST) -> bool:
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    return any(ast.unparse(call.func) in ("setup", "setuptools.setup") for call in calls)


def _variables(nodes: Iterable[ast.AST]) -> set[str]:
    inner = [node for outer in nodes for node in ast.walk(outer)]
    used = {node.id for node in inner if isinstance(node, ast.Name)}
    defined = {node.name for node in inner if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return (used | defined) - {"open", "dict", "list", "str", "__file__"}


MANIFESTS = {
    "pyproject.toml": toml_keys(_PYPROJECT),
    "setup.cfg": ini_keys(_SETUP_CFG),
    "setup.py": _setup_py,
    "tox.ini": ini_keys("*.deps *.requires *.install_command"),
    "pipfile": toml_keys("packages dev-packages source"),
    _LOCKS_AND_SOURCES: whole_file,
}
