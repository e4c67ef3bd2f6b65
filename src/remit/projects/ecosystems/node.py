"""npm, pnpm, Yarn and Bun."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from shutil import which

from remit.domain.check import Check
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation, Language
from remit.projects.manifests import json_keys, toml_keys, whole_file
from remit.projects.naming import is_test_case, is_test_file
from remit.projects.project import Project
from remit.projects.shell import Step
from remit.projects.splice import Splicer, dotted_keys, splice_json, splice_lines
from remit.projects.tree import join, npm_scripts
from remit.projects.user_files import host_assignments, link_each, user_folder, version_manager
from remit.sandbox.access import Access, from_host, host_text, index_settings, local_paths, without_credentials
from remit.sandbox.layout import Layout

WITH_PROJECT_PROGRAMS = 'PATH="$PWD/node_modules/.bin:$PATH"'

_DECLARED = """
    dependencies devDependencies optionalDependencies peerDependencies peerDependenciesMeta dependenciesMeta
    bundledDependencies bundleDependencies overrides resolutions pnpm workspaces packageManager
    trustedDependencies patchedDependencies catalog catalogs devEngines gypfile
    scripts.preinstall scripts.install scripts.postinstall scripts.prepublish scripts.dependencies
    scripts.preprepare scripts.prepare scripts.postprepare scripts.pnpm:devPreinstall
"""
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
_PNPM_FOR_LOCK = {"5.3": "6", "5.4": "7", "6.0": "8"}
_PLACEHOLDER = re.compile(r"""\s*(echo\b[^&;|]*((&&|;)\s*exit \d+)?|exit \d+|true|:)?\s*""")
_BUILDS = re.compile(r"\b(build|compile|generate|codegen|tsc|tshy|rollup|tsup|unbuild|babel|node-gyp)\b")
_NPMRC = re.compile(r"(@[\w.-]+:)?registry|(https-|no)?proxy|cafile|strict-ssl|nodedir|omit-lockfile-registry-resolved")
_REGISTRIES = ("NPM_CONFIG_REGISTRY", "npm_config_registry", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY")
_TOOLS = '"$XDG_CACHE_HOME/node-tools"'
_PACKAGE_DEPTH = 3  # packages/group/name
_RUNNER_KEYS = r"\W*(script.shell|node.options|ignore.scripts|if.present|workspace|(user|global)config|[\w-]*\$)"
_KEYWORDS = ("class", "const", "default", "delete", "export", "function", "import", "new", "return", "this", "var")
# From version 7, the compiler is its own server, and has no tsserver for the other one to drive.
_LANGUAGE_SERVER = """\
case $(tsc --version 2>/dev/null) in "Version "[7-9].* | "Version "[1-9][0-9].*) exec tsc --lsp --stdio;; esac
exec typescript-language-server --stdio"""


class Node(Ecosystem):
    markers = ("package.json",)
    manifests = {
        "package.json": json_keys(_DECLARED),
        "bunfig.toml": toml_keys("install"),
        "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb": whole_file,
        "pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs .pnpmfile.mjs": whole_file,
        ".yarn/releases/* .yarn/plugins/* .yarn/patches/*": whole_file,
    }
    install_inputs = (".nvmrc", ".node-version", "patches/*")
    programs = frozenset({*_INSTALL, "node", "jest", "vitest", "mocha", "ava", "tap", "tsc", "eslint"})
    toolchain = ("node", "npm", "pnpm", "yarn", "bun")
    needs_marker = ("npm", "pnpm", "yarn")
    ignore_patterns = ("node_modules/", ".nyc_output/")
    downloads = ("npm/_cacache", "xdg/yarn", "bun")
    checkers = {
        "eslint": Checker("eslint.config.* .eslintrc* .eslintignore", {"package.json": "eslintConfig eslintIgnore"}),
        "prettier": Checker(".prettierrc* prettier.config.* .prettierignore", {"package.json": "prettier"}),
        "biome": Checker("biome.json biome.jsonc", when="^(check|ci|lint|format)"),
        "xo": Checker("xo.config.* .xo-config*", {"package.json": "xo"}),
        "standard": Checker(keys={"package.json": "standard"}),
        "oxlint": Checker(".oxlintrc.json"),
        "stylelint": Checker(".stylelintrc* stylelint.config.*"),
        **dict.fromkeys(("tsc", "vue-tsc"), Checker("tsconfig*.json")),
    }
    installers = r"(npm|pnpm|yarn|bun)( (ci|i|install|add|config|ls|set)\b|( -\S+)*$)|corepack |node (-v|--version)"
    tests_by_content = {
        r"vite\.config\.\w+": r"""\btest["']?\s*[:,]|vitest""",
        r"\.yarnrc(\.yml)?|pnpm-workspace\.yaml": r"(?i)yarn-?path|plugins|script-?shell|node-?options",
    }
    install_hints = {
        "jest vitest mocha tsc eslint ava tap tsx c8 nyc": "Add it to the project's devDependencies, and install them",
        "node npm npx": "Install Node.js",
        "pnpm yarn bun": "Install it (npm install --global {})",
    }
    environment_errors = {
        r"ERR_PNPM_UNSUPPORTED_ENGINE|code EBADENGINE|engine \"node\" is incompatible|requires (at least )?Node": (
            "Install the version of Node.js that the project asks for."
        ),
        r"Corepack is about to download|Error when performing the request|ENOTCACHED": (
            "Install the project's dependencies, with the package manager that package.json pins."
        ),
    }
    installs_tools = True
    language = Language(
        key="typescript",
        name="TypeScript",
        suffixes={
            **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
            **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
            ".tsx": "typescriptreact",
            ".jsx": "javascriptreact",
        },
        manifests=r"[tj]sconfig.*\.json|package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock",
        script=_LANGUAGE_SERVER,
        install="npm install -g typescript (version 7 or later), or typescript-language-server beside an older one",
        options={
            "disableAutomaticTypingAcquisition": True,
            # The syntax server answers while the project loads, from one file alone.
            "tsserver": {"useSyntaxServer": "never"},
            # Otherwise a rename stops at each re-export, with `New as Old`.
            "preferences": {"providePrefixAndSuffixTextForRename": False, "useAliasesForRenames": False},
        },
        keywords=_KEYWORDS,
    )

    def check(self, project: Project) -> str | None:
        manager = _manager(project)
        if not _PLACEHOLDER.fullmatch(npm_scripts(project.tree, project.folder).get("test", "")):
            return "bun run test" if manager == "bun" else f"{manager} test"
        if _is_workspace(project):
            return None
        scripts = (file for file in project.files if file.endswith((".js", ".mjs", ".cjs", ".ts")))
        tests = [file for file in scripts if is_test_case(file) or file.startswith("test/")]
        sources = "\n".join(map(project.text, tests[:10]))
        runners = {"node:test": "node --test", "bun:test": "bun test"}
        return next((command for module, command in runners.items() if module in sources), None)

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        root_installs_it = join(project.folder) != "." and not project.has(*_LOCKS) and _is_workspace(project.at("."))
        if not project.has("package.json") or root_installs_it:
            return Installation()
        manager = _manager(project)
        declared = any(project.table("package.json", key) for key in ("dependencies", "devDependencies"))
        wanted = project.updating or ((declared or _is_workspace(project)) and not project.installed("node_modules"))
        install = _INSTALL[manager]
        if manager == "npm" and not project.has("package-lock.json", "npm-shrinkwrap.json"):
            install += " --no-package-lock"  # A project that keeps no lock file should not be handed one.
        return Installation(
            tools=list(_get_manager(project, manager)),
            install=[install] * wanted,
            build=list(_build(project, manager)),
            keeps=("node_modules", ".yarn", ".pnp.cjs", ".pnp.loader.mjs", *_LOCKS) if wanted else (),
            versions=["node --version"],
        )

    def splicer(self, name: str, keys: Sequence[str], scripts: Sequence[str]) -> Splicer | None:
        restored = [*dotted_keys(keys), ("config",), *(("scripts", script) for script in scripts)]
        if name == "package.json":
            return partial(splice_json, keys=restored)
        return partial(splice_lines, pattern=_RUNNER_KEYS) if name == ".npmrc" else None

    def access(self, layout: Layout) -> Access:
        cache = layout.cache
        env = {
            "npm_config_cache": str(cache / "npm"),
            "npm_config_update_notifier": "false",
            "pnpm_config_store_dir": str(cache / "pnpm"),
            "YARN_GLOBAL_FOLDER": str(cache / "yarn"),
            "YARN_ENABLE_GLOBAL_CACHE": "false",
            "BUN_INSTALL_CACHE_DIR": str(cache / "bun"),
            "COREPACK_HOME": str(cache / "corepack"),
            "COREPACK_ENABLE_AUTO_PIN": "0",
            "HUSKY": "0",  # Its install script would write to git's settings, which are read-only.
        }
        if any((layout.tree / name).exists() for name, manager in _LOCKS.items() if manager == "pnpm"):
            env["npm_config_store_dir"] = str(cache / "pnpm")  # For pnpm before 11. npm warns of it.
        own = Access(
            read=[_corepack()],
            env=env,
            programs=[cache / "xdg/node-tools/node_modules/.bin", *_chosen_node(layout.tree)],
            seeds={"corepack": _seed_corepack} if _corepack().is_dir() else {},
        )
        own += version_manager("NODENV_ROOT", ".nodenv") + version_manager("VOLTA_HOME", ".volta")
        own += version_manager("NVM_DIR", ".nvm", "versions", "alias", "nvm.sh")
        own += version_manager("PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright")
        offline = {"npm_config_offline": "true", "COREPACK_ENABLE_NETWORK": "0"}
        return own + (_registries() if layout.network else Access(env=offline))

    def carried(self, checkout: Path) -> Iterable[str]:
        yield "node_modules"
        level = [checkout]
        for _ in range(_PACKAGE_DEPTH):
            level = [child for folder in level for child in _subfolders(folder)]
            for folder in level:
                if os.path.lexists(folder / "package.json") and os.path.lexists(folder / "node_modules"):
                    yield (folder / "node_modules").relative_to(checkout).as_posix()

    def linked(self, installed: Path) -> Iterable[Path]:
        packages = (*installed.glob("*"), *installed.glob("@*/*")) if installed.name == "node_modules" else ()
        return (package for package in packages if package.is_symlink() and (package / "package.json").is_file())

    def as_checker(self, step: Step, project: Project) -> str | None:
        is_indirect = step.program in ("pnpm", "yarn", "bun") and step.arguments
        if is_indirect and step.arguments[0] not in npm_scripts(project.tree, step.cwd):  # `pnpm eslint .`
            return step.command_line if super().as_checker(Step(step.arguments, step.cwd), project) else None
        command = super().as_checker(step, project)
        return command and f"{'yarn' if _manager(project) == 'yarn' else 'npx --no --'} {command}"

    def goals(self, step: Step, project: Project) -> Sequence[str]:
        scripts = npm_scripts(project.tree, step.cwd) if step.program in _INSTALL else {}
        return [word for word in step.operands()[:2] if word in scripts]

    def is_workspace(self, project: Project) -> bool:
        return _is_workspace(project)

    def missing_dependency(self, output: str, project: Project) -> str | None:
        declared = {*project.table("package.json", "dependencies"), *project.table("package.json", "devDependencies")}
        missing = re.findall(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?[\w.-]+)'", output)
        return next((name for name in missing if name in declared), None)


def _pin(project: Project) -> tuple[str, str]:
    """Return the package manager that package.json names, and its version."""
    for owner in (project, project.at(".")):
        if pin := re.match(r"\^?(npm|pnpm|yarn|bun)@([\w.-]+)", str(owner.table("package.json").get("packageManager"))):
            return pin[1], pin[2]
    return "", ""


def _manager(project: Project) -> str:
    locked = (manager for owner in (project, project.at(".")) for lock, manager in _LOCKS.items() if owner.has(lock))
    return _pin(project)[0] or next(locked, "npm")


def _get_manager(project: Project, manager: str) -> Iterator[str]:
    """Yield the command that installs the package manager, if PATH lacks the project's version of it."""
    version, found = _pin(project)[1], None if project.image else which(manager)
    program = Path(found).resolve() if found else None
    through_corepack = program is not None and "corepack" in program.parts
    if manager == "npm" or (manager == "bun" and project.has_program(manager)):
        return
    if version and (_corepack() / "v1" / manager / version).is_dir() and project.has_program("corepack"):
        folder = f"{_TOOLS}/node_modules/.bin"
        yield f"mkdir -p {folder} && corepack enable --install-directory {folder} {manager}"
    elif not program or through_corepack or (version and version != _version_of(program)):
        yield f"npm install --no-audit --no-fund --prefix {_TOOLS} {_package_of(project, manager, version)}"


def _version_of(program: Path) -> str:
    found = re.search(r'"version":\s*"([^"]+)"', host_text(program.parent.parent / "package.json"))
    return found[1] if found else ""


def _package_of(project: Project, manager: str, version: str) -> str:
    if manager == "pnpm" and not version:
        lock = re.match(r"lockfileVersion: '?([\d.]+)", project.text("pnpm-lock.yaml"))
        version = _PNPM_FOR_LOCK.get(lock[1] if lock else "", "10")
    if manager == "yarn":
        version = version or ("4" if "\n__metadata:" in project.text("yarn.lock") else "1")
        manager = "yarn" if version.partition(".")[0] == "1" else "@yarnpkg/cli-dist"
    return f"{manager}@{version or 'latest'}"


def _is_workspace(project: Project) -> bool:
    return "workspaces" in project.table("package.json") or project.has("pnpm-workspace.yaml")


def _build(project: Project, manager: str) -> Iterator[str]:
    """Yield the commands with which an install or CI builds the source before the tests."""
    for key in ("dependencies", "devDependencies"):  # These managers copy a folder that npm would link.
        for name, source in project.table("package.json", key).items() if manager != "npm" else ():
            protocol, _, folder = str(source).partition(":")
            if protocol == "file" and project.has(f"{folder}/package.json"):
                yield shlex.join(["cp", "-Rf", f"./{folder}/.", f"node_modules/{name}/"])
    scripts = npm_scripts(project.tree, project.folder)
    if project.has("binding.gyp") and "install" not in scripts:
        yield "npm rebuild"
    if _BUILDS.search(scripts.get("pretest", "") + " " + scripts.get("test", "").partition("&&")[0]):
        return
    hooks = [name for name in ("install", "postinstall", "prepare") if _BUILDS.search(scripts.get(name, ""))]
    if hooks or ("build" in scripts and _tests_need_build(project)):
        yield from (f"{manager} run {name}" for name in hooks or ["build"])


def _tests_need_build(project: Project) -> bool:
    manifest = project.table("package.json")
    if _is_workspace(project):
        jobs = ("\n".join(step.script for step in job.steps) for job in project.jobs)
        return any(re.search(r"(?s)\b(run|pnpm|yarn) build\b.*\btest", job) for job in jobs)
    entries = json.dumps([manifest.get(key) for key in ("main", "module", "exports", "bin")])
    built = {folder for folder in re.findall(r'"(?:\./)?([\w-]+)/', entries) if not project.has_folder(folder)}
    if not built:
        return False
    names, own = "|".join(map(re.escape, built)), re.escape(str(manifest.get("name")))
    imports = re.compile(rf"""['"](?:(?:\.\.?/)+(?:{names})\b[^'"]*|\.\./?|{own})['"]""")
    tests = [file for file in project.files if is_test_file(file) and re.search(r"\.[cm]?[jt]sx?$", file)]
    lines = (line for test in tests[:30] for line in project.text(test).splitlines())
    return any(imports.search(line) for line in lines if re.search(r"\b(import|require|from)\b", line))


def _subfolders(folder: Path) -> list[Path]:
    try:
        names = [entry.name for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return [folder / name for name in sorted(names) if name != "node_modules" and not name.startswith(".")]


def _chosen_node(tree: Path) -> list[Path]:
    """Return the `bin` folder of the Node that .nvmrc names, since nvm switches only in an interactive shell."""
    file = tree / ".nvmrc"
    wanted = re.fullmatch(r"v?([\d.]+)\s*", host_text(file)) if file.is_file() and not file.is_symlink() else None
    versions = user_folder("NVM_DIR", ".nvm") / "versions/node"
    return [*versions.glob(f"v{wanted[1]}/bin"), *sorted(versions.glob(f"v{wanted[1]}.*/bin"))[-1:]] if wanted else []


def _corepack() -> Path:
    return Path(os.environ.get("COREPACK_HOME") or user_folder("XDG_CACHE_HOME", ".cache") / "node/corepack")


def _seed_corepack(home: Path) -> None:
    users = _corepack()
    link_each(users, home, users.glob("v1/*/*"))
    if defaults := host_text(users / "lastKnownGood.json"):
        (home / "lastKnownGood.json").write_text(defaults)


def _registries() -> Access:
    user = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc")
    settings = host_assignments(Path("/etc/npmrc"), Path("/usr/etc/npmrc"), Path("/usr/local/etc/npmrc"), user)
    npmrc = {key: without_credentials(value) for key, value in settings.items() if _NPMRC.fullmatch(key)}
    env = {"YARN_NPM_REGISTRY_SERVER": npmrc["registry"]} if "registry" in npmrc else {}
    own = Access(
        read=local_paths([npmrc.get("cafile", "")]),
        home_files={".npmrc": "".join(f"{key}={value}\n" for key, value in npmrc.items())},
    )
    return own + index_settings(env | from_host(*_REGISTRIES, "NODE_EXTRA_CA_CERTS"), ["NODE_EXTRA_CA_CERTS"])
