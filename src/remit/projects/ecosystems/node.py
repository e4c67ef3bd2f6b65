"""npm, pnpm, Yarn and Bun."""

import re

from remit.projects.ecosystems.project import Ecosystem, Project
from remit.projects.naming import is_test_case
from remit.projects.tree import join, npm_scripts

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
# With CI=true, pnpm and Yarn refuse to update the lock file unless they are told to.
_INSTALL = {
    "npm": "npm install --no-audit --no-fund",
    "pnpm": "pnpm install --no-frozen-lockfile",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install",
}
_PLACEHOLDER = re.compile(r"""\s*(echo\b[^&;|]*((&&|;)\s*exit \d+)?|exit \d+|true|:)?\s*""")


def _check(project: Project) -> str | None:
    manager = _manager(project)
    if not _PLACEHOLDER.fullmatch(npm_scripts(project.tree, project.folder).get("test", "")):
        return "bun run test" if manager == "bun" else f"{manager} test"
    if _is_workspace(project):
        return None
    scripts = (f for f in project.files if f.endswith((".js", ".mjs", ".cjs")))
    tests = [f for f in scripts if is_test_case(f) or f.startswith("test/")]
    return "node --test" if any("node:test" in project.text(test) for test in tests[:10]) else None


def _manager(project: Project) -> str:
    for owner in (project, Project(project.tree, project.checkout)):
        declared = str(owner.table("package.json").get("packageManager")).partition("@")[0]
        locked = next((manager for lock, manager in _LOCKS.items() if owner.has(lock)), None)
        if manager := declared if declared in _INSTALL else locked:
            return manager
    return "npm"


def _is_workspace(project: Project) -> bool:
    return "workspaces" in project.table("package.json") or project.has("pnpm-workspace.yaml")


def _is_member(project: Project) -> bool:
    """Whether the root's install covers this folder."""
    is_root = join(project.folder) == "."
    return not is_root and not project.has(*_LOCKS) and _is_workspace(Project(project.tree, project.checkout))


def _prepare(project: Project) -> str | None:
    if not project.has("package.json") or _is_member(project):
        return None
    command = _INSTALL[_manager(project)]
    # A project that keeps no lock file should not be handed one.
    unlocked = command.startswith("npm") and not project.has("package-lock.json", "npm-shrinkwrap.json")
    return f"{command} --no-package-lock" if unlocked else command


def _needs_prepare(project: Project) -> bool:
    if _is_member(project) or project.has_installed("node_modules") or project.has(".pnp.cjs"):
        return False
    declared = any(project.table("package.json", key) for key in ("dependencies", "devDependencies"))
    return declared or _is_workspace(project)


NODE = Ecosystem(("package.json",), _check, _prepare, _needs_prepare)
