"""PHP and Composer."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from remit.domain.check import Check
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation
from remit.projects.manifests import json_keys, whole_file
from remit.projects.project import Project
from remit.projects.shell import Step, steps
from remit.projects.splice import Splicer, splice_json
from remit.projects.tree import join, name_of
from remit.projects.user_files import config_home, keep_keys, link_downloads, user_folder
from remit.sandbox.access import Access, host_text, local_paths
from remit.sandbox.layout import Layout

_DECLARED = """
    require require-dev repositories replace provide conflict minimum-stability config.allow-plugins config.platform
    scripts.pre-install-cmd scripts.post-install-cmd scripts.pre-update-cmd scripts.post-update-cmd
"""
_PHPUNIT_FILES = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
# The packages that bring each runner, in the order of preference.
_RUNNERS = {"pestphp/pest": "pest", "phpunit/phpunit": "phpunit", "symfony/phpunit-bridge": "simple-phpunit"}
_MIRROR_KEYS = {"repositories", "type", "url", "canonical", "packagist", "packagist.org", "secure-http", "cafile"}


class Php(Ecosystem):
    markers = (*_PHPUNIT_FILES, "composer.json")
    manifests = {"composer.json": json_keys(_DECLARED), "composer.lock": whole_file}
    programs = frozenset({"php", "composer", *_RUNNERS.values()})
    toolchain = ("php", "composer")
    ignore_patterns = (".phpunit.result.cache", ".phpunit.cache/", ".php-cs-fixer.cache")
    downloads = ("composer",)
    etc = ("php",)
    checkers = {
        "phpstan": Checker("phpstan*.neon*"),
        "psalm": Checker("psalm*.xml*", when=r"^(?!.*--(alter|shepherd|set-baseline))"),
        "phpcs": Checker("phpcs.xml* .phpcs.xml*"),
        "php-cs-fixer": Checker(".php-cs-fixer*.php .php_cs .php_cs.dist", when=r"^check|--dry-run"),
    }
    installers = r"composer (-\S+ )*(install|i|update|u|require|config|self-update|global|show)\b|php (-v|--version)"
    install_hints = {
        "php composer": "Install it (on Debian: apt-get install php-cli composer)",
        "phpunit pest phpstan psalm phpcs php-cs-fixer": "Add it to require-dev in composer.json",
    }
    environment_errors = {
        r"your php version \(.*\) does not satisfy|require a PHP version": (
            "Install the version of PHP that composer.json asks for."
        ),
        r"it is missing from your system|extensions? (is|are) not available": "Install that extension of PHP.",
        r"curl error \d+ while downloading|Network disabled|could not be (downloaded|found in any version)": (
            "Run `composer install` in your checkout: its vendor folder is used, and your passwords are not."
        ),
    }
    installs_tools = True

    def check(self, project: Project) -> str | None:
        if project.table("composer.json", "scripts").get("test"):
            return "composer test"
        tests = [file for file in project.files if re.fullmatch(r"(?i:tests?)/.*Test\.php", file)]
        if not (tests or project.has(*_PHPUNIT_FILES)):
            return None
        packages = _packages(project)
        runner = next((_own(project, name) for package, name in _RUNNERS.items() if package in packages), None)
        words = [runner or "phpunit"]
        is_bootstrapped = any("bootstrap=" in project.text(file) for file in _PHPUNIT_FILES)
        if not runner and project.has("composer.json") and not is_bootstrapped:
            words += ["--bootstrap", f"{_vendor(project)}/autoload.php"]
        return shlex.join(words if project.has(*_PHPUNIT_FILES) else [*words, tests[0].partition("/")[0]])

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        vendor = _vendor(project)
        if not project.has("composer.json") or (project.has(f"{vendor}/autoload.php") and not project.updating):
            return Installation()
        install = "composer install --no-progress"
        if project.updating:  # --minimal-changes came with Composer 2.7.
            install = "composer update --no-progress --minimal-changes 2>/dev/null || composer update --no-progress"
        if not project.has("composer.lock"):
            install = f"({install}) && rm -f composer.lock"  # A project that keeps none should not be handed one.
        wanted = project.updating or (bool(_packages(project)) and not project.installed(vendor))
        return Installation(
            install=[install] * wanted,
            build=["composer dump-autoload"],  # Its class map lists the tree's own files.
            keeps=(name_of(vendor), *filter(None, [name_of(_config(project, "bin-dir", ""))])) if wanted else (),
            versions=["php --version"],
        )

    def splicer(self, name: str, keys: Sequence[str], scripts: Sequence[str]) -> Splicer | None:
        restored = [("scripts", script) for script in scripts]
        return partial(splice_json, keys=restored) if name == "composer.json" else None

    def access(self, layout: Layout) -> Access:
        home = user_folder("COMPOSER_HOME", ".composer")
        home = home if home.is_dir() else config_home() / "composer"
        on_macos = Path.home() / "Library/Caches/composer"
        caches = (user_folder("COMPOSER_CACHE_DIR", ".cache/composer"), home / "cache", on_macos)
        downloads = [cache / "files" for cache in caches if cache.is_dir()][:1]
        env = {
            "COMPOSER_HOME": str(layout.home / ".composer"),
            "COMPOSER_CACHE_DIR": str(layout.cache / "composer"),
            "COMPOSER_NO_INTERACTION": "1",
            "COMPOSER_NO_AUDIT": "1",
            "COMPOSER_PROCESS_TIMEOUT": "0",
            "COMPOSER_ALLOW_SUPERUSER": "1",  # It would turn plugins off for root.
        }
        settings = _mirrors(home)
        # Offline too, since a package from a folder is installed as a link to it.
        folders = local_paths(re.findall(r'"(?:url|cafile)": "([^"*]+)', settings))
        own = Access([home / "vendor", *folders], env, credentials=[home / "auth.json"])
        if not layout.network:
            return own + Access(env={"COMPOSER_DISABLE_NETWORK": "1"})
        is_used = downloads and any(any(layout.tree.glob("*/" * depth + "composer.json")) for depth in range(3))
        return own + Access(
            read=downloads,
            home_files={".composer/config.json": settings},
            seeds={"composer": partial(_seed, downloads[0])} if is_used else {},
        )

    def carried(self, checkout: Path) -> Iterable[str]:
        # Many projects commit the folder, and the user's copy must not hide a change to it.
        is_ignored = re.search(r"(?m)^(\*\*)?/?vendor\b", host_text(checkout / ".gitignore"))
        return ["vendor"] if is_ignored and (checkout / "vendor/composer/installed.json").is_file() else []

    def linked(self, installed: Path) -> Iterable[Path]:
        packages = installed.glob("*/*") if installed.name == "vendor" else ()
        return (package for package in packages if package.is_symlink() and (package / "composer.json").is_file())

    def as_checker(self, step: Step, project: Project) -> str | None:
        for name in self.goals(step, project):  # Whatever it is called, a script may be one checker alone.
            script = project.table("composer.json", "scripts")[name]
            inner = list(steps(script.removeprefix("@"), step.cwd)) if isinstance(script, str) else []
            is_checker = inner and all(call.program != "composer" and self.as_checker(call, project) for call in inner)
            return step.command_line if is_checker else None
        if step.program == "php" and step.arguments:  # `php vendor/bin/phpstan`
            return step.command_line if super().as_checker(Step(step.arguments, step.cwd), project) else None
        command = super().as_checker(step, project)
        is_declared = any(step.program in package.replace("php_codesniffer", "phpcs") for package in _packages(project))
        return _own(project, command) if command and is_declared and "/" not in step.words[0] else command

    def goals(self, step: Step, project: Project) -> Sequence[str]:
        scripts = project.table("composer.json", "scripts") if step.program == "composer" else {}
        return [word for word in step.operands()[:2] if word in scripts]


def _packages(project: Project) -> list[str]:
    return [name for key in ("require", "require-dev") for name in project.table("composer.json", key) if "/" in name]


def _config(project: Project, key: str, default: str) -> str:
    value = project.table("composer.json", "config").get(key)
    return join(value) if isinstance(value, str) else default


def _vendor(project: Project) -> str:
    return _config(project, "vendor-dir", "vendor")


def _own(project: Project, program: str) -> str:
    return f"{_config(project, 'bin-dir', f'{_vendor(project)}/bin')}/{program}"


def _mirrors(home: Path) -> str:
    """Return the user's config.json with only its mirror settings, since `config` may hold tokens under any name."""
    try:
        settings: dict[str, Any] = dict(json.loads(host_text(home / "config.json")))
        config = {key: value for key, value in dict(settings.get("config") or {}).items() if key in _MIRROR_KEYS}
    except (ValueError, TypeError):
        return "{}"
    return json.dumps({"config": config, **keep_keys(_MIRROR_KEYS, {"repositories": settings.get("repositories", [])})})


def _seed(downloads: Path, home: Path) -> None:
    link_downloads(downloads, home / "files", ".zip", ".tar")
