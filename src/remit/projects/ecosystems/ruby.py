"""Ruby, with or without Bundler."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

from remit.domain.check import Check
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation
from remit.projects.manifests import matching_text, whole_file
from remit.projects.project import Project
from remit.projects.shell import Step
from remit.projects.user_files import user_folder, version_manager
from remit.sandbox.access import Access, from_host, host_text, local_paths, without_credentials
from remit.sandbox.layout import Layout

_GEMFILES = ("Gemfile", "gems.rb")
_RAKEFILES = ("Rakefile", "rakefile", "Rakefile.rb")
_VENDORED = "vendor/bundle"
_TEST = re.compile(r"(test|tests|spec)/(.*/)?(test_[^/]*|[^/]*_(test|spec)|spec_(?!helper)[^/]*|tc_[^/]*)\.rb")
_TEST_TASK = r"""TestTask\.(new|create)(?![ (]+[:"'](?!test\b))|\btask[ (]+[:"']?test\b(?!:\w)|Hoe\.spec|\.load_tasks"""
_DEFAULT_TASK = r"""\btask[ (]+[:"']?default\b"""
_LOAD_TESTS = 'Dir["{test,tests,spec}/**/{test_*,*_test,*_spec}.rb"].sort.each { |file| require "./#{file}" }'
_INSTALL_GEMSPECS = (
    'Dir["*.gemspec"].flat_map { |file| Gem::Specification.load(file).dependencies }'
    ".each { |gem| Gem.install(gem.name, gem.requirement) if gem.matching_specs.empty? }"
)
_DECLARED_GEM = re.compile(r"""(?m)^[^#\n]*(?:\bgem|_dependency)[ (]+(?:["']|%q.)([\w.-]++)(?!.*\bpath\b)""")
_HELPER = re.compile(r"(tests?|spec)/(.*/)?(support/.*|\w*helper\w*)\.rb")
# The library that a path is part of, or is named after: `cart` for lib/cart/item.rb and test/cart_test.rb.
_LIBRARY = re.compile(r"(?:(?:lib|ext|tests?|spec)/)?(?:test_)?([\w-]+?)(?:_test|_spec)?[./]")
_PUBLIC_SETTING = re.compile(r"BUNDLE_(MIRROR__[^@]+|BUILD__\w+|SSL_CA_CERT|WITHOUT|FORCE_RUBY_PLATFORM)")


class Ruby(Ecosystem):
    markers = (*_GEMFILES, *_RAKEFILES, ".rspec")
    manifests = {
        "gemfile gemfile.lock gems.rb gems.locked .bundle/config": whole_file,
        "*.gemspec": matching_text(r"add_\w*dependency.*"),
    }
    install_inputs = (".ruby-version",)
    programs = frozenset({"ruby", "rake", "rspec", "bundle", "rails", "cucumber"})
    toolchain = ("ruby", "bundle")
    ignore_patterns = (".rspec_status",)
    outputs = ("coverage",)
    downloads = ("gems/cache",)
    checkers = {
        "rubocop": Checker(".rubocop*.yml .rubocop", when=r"^(?!.*(-[aAx]\b|--auto|--fix))"),
        "standardrb": Checker(".standard*.yml", when=r"^(?!.*--fix)"),
    }
    hooks = {"rubocop": "rubocop", "standard": "standardrb", "standardrb/standard-ruby-action": "standardrb"}
    installers = r"bundle( (install|config|update|check|lock)\b|( -\S+)*$)|gem (install|update)\b|ruby (-v|--version)"
    install_hints = {
        "ruby": "Install Ruby",
        "bundle": "Install Bundler (gem install bundler)",
        "rake rspec rubocop standardrb": "Add its gem to the Gemfile, or install it",
    }
    environment_errors = {
        r"Your Ruby version is|requires [Rr]uby version|rbenv: version .* is not installed": (
            "Install the version of Ruby that the project asks for."
        ),
        r"Failed to build gem native extension|can't find header files for ruby": (
            "Install the system package that this gem needs, and Ruby's headers."
        ),
        r"Bundler::GemNotFound|Could not find (gem )?\S+.* in (locally|any of|rubygems)"
        r"|Could not (fetch specs|reach host)": (
            "Run `bundle install` in your checkout: the gems that it installs are used, and your passwords are not."
        ),
    }
    installs_tools = True

    def check(self, project: Project) -> str | None:
        tests = list(filter(_TEST.fullmatch, project.own_files))
        specs = [test for test in tests if test.startswith("spec/")]
        tasks = _tasks(project)
        texts = (tasks, project.text("spec/spec_helper.rb"), *map(project.text, specs[:3]))
        names_rspec = re.search("(?i)rspec", _bundle_text(project) + "".join(texts))
        is_rspec = project.has(".rspec") or bool(specs and names_rspec)
        commands = [_with_bundler(project, "rspec")] * is_rspec
        if not (tests or any(file.startswith("test/") and file.endswith(".rb") for file in project.own_files)):
            return next(iter(commands), None)
        if not is_rspec or (specs != tests and not re.search(r"test\W+(=>)?\W*spec\b", tasks)):
            if re.search(_TEST_TASK, tasks):
                commands.append(_with_bundler(project, "rake test"))
            elif not is_rspec and re.search(_DEFAULT_TASK, tasks):
                commands.append(_with_bundler(project, "rake"))
            elif tests and not is_rspec:
                ruby = "bundle exec ruby" if re.search("minitest|test-unit", _bundle_text(project)) else "ruby"
                commands.append(f"{ruby} -Ilib -I{tests[0].partition('/')[0]} -e {shlex.quote(_LOAD_TESTS)}")
        return " && ".join(commands) or None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        install = []
        if project.has(*_GEMFILES):
            install.append("bundle install --local --quiet || bundle install")
        elif any("_dependency" in project.text(gemspec) for gemspec in _gemspecs(project)):
            install.append(f"ruby -e {shlex.quote(_INSTALL_GEMSPECS)}")
        # The project's own settings may put the gems in its tree.
        in_tree = ("vendor", "bundle") if "BUNDLE_PATH" in project.text(".bundle/config") else ()
        return Installation(
            install=install,
            build=list(_build(project)),
            keeps=("Gemfile.lock", "gems.locked", *in_tree),
            optional=not project.has(*_GEMFILES),
            versions=["ruby --version"],
        )

    def access(self, layout: Layout) -> Access:
        home, users, settings = layout.cache / "gems", _gem_folders(layout), _settings()
        inside = list(map(layout.inside, users))
        own = Access(
            read=[*users, Path("/var/lib/gems")],
            env={
                "GEM_HOME": str(home),
                "GEM_PATH": ":".join(map(str, (home, *inside, ""))),  # The empty entry stands for Ruby's own.
                "BUNDLE_SILENCE_ROOT_WARNING": "true",
                **from_host("RBENV_VERSION"),
            },
            programs=[folder / "bin" for folder in (home, *inside)],
            credentials=[Path.home() / ".gem/credentials", _data_home() / "gem/credentials"],
            seeds={"gems": partial(_seed, users, inside)} if users else {},
        )
        kept = {key: without_credentials(value) for key, value in settings.items() if _PUBLIC_SETTING.fullmatch(key)}
        files = {".bundle/config": "---\n" + "".join(f'{key}: "{value}"\n' for key, value in kept.items())}
        if sources := re.search(r"(?m)^:?sources:\n( *- .*\n?)+", host_text(Path.home() / ".gemrc")):
            files[".gemrc"] = without_credentials(sources[0])
        own += Access(read=local_paths(kept.values()), home_files=files if kept or sources else {})
        return own + version_manager("RBENV_ROOT", ".rbenv")

    def carried(self, checkout: Path) -> Iterable[str]:
        return [_VENDORED] if (checkout / _VENDORED).is_dir() else []

    def as_checker(self, step: Step, project: Project) -> str | None:
        command = super().as_checker(step, project)
        if step.program == "rake" and step.arguments and {"rubocop", "standard", "lint"}.issuperset(step.arguments):
            command = step.command_line
        return command and _with_bundler(project, command)

    def missing_dependency(self, output: str, project: Project) -> str | None:
        missing = re.findall(r"cannot load such file -- (\w[\w./-]*)", output)
        return next((name for name in missing if _is_from_gem(name, project)), None)


def _is_from_gem(required: str, project: Project) -> bool:
    """Whether a required name belongs to a dependency, and not to the project, whose task may be to write it."""
    manifests = "\n".join(map(project.text, (*_GEMFILES, *_gemspecs(project))))
    declared = set(map(_without_separators, _DECLARED_GEM.findall(manifests)))
    if _without_separators(required) in declared:
        return True
    own = {_without_separators(found[1]) for found in map(_LIBRARY.match, project.files) if found}
    libraries = set(accumulate(map(_without_separators, required.split("/"))))
    helpers = "\n".join(map(project.text, filter(_HELPER.fullmatch, project.own_files)))
    helper_needs_it = re.search(rf"""\brequire[ (]+["']{re.escape(required)}["']""", helpers)
    return not libraries & own and bool(libraries & declared or helper_needs_it)


def _without_separators(name: str) -> str:
    """Return a key that a gem shares with its file, as activesupport does with active_support."""
    return re.sub(r"[-_/]", "", name).lower()


def _gemspecs(project: Project) -> list[str]:
    return [file for file in project.files if file.endswith(".gemspec") and "/" not in file]


def _bundle_text(project: Project) -> str:
    """Return the text of the files that name the bundle's gems."""
    files = (*_GEMFILES, "Gemfile.lock", *_gemspecs(project)) if project.has(*_GEMFILES) else ()
    return "\n".join(map(project.text, files))


def _tasks(project: Project) -> str:
    more = (file for file in project.files if re.fullmatch(r"(rakelib|tasks)/.*\.rake", file))
    return "\n".join(map(project.text, (*_RAKEFILES, *more)))


def _with_bundler(project: Project, command: str) -> str:
    """Prefix `bundle exec` if the program's gem is in the bundle. Bundler refuses any other."""
    gem = command.split()[0].removesuffix("rb")
    return f"bundle exec {command}" if re.search(rf"""["' ]{gem}\b""", _bundle_text(project)) else command


def _build(project: Project) -> Iterator[str]:
    """Yield the commands that compile the project's own extensions."""
    scripts = [file for file in project.files if re.fullmatch(r"ext/(.*/)?extconf\.rb", file)]
    if scripts and re.search(r"""ExtensionTask|\btask[ (]+[:"']?compile\b""", _tasks(project)):
        yield _with_bundler(project, "rake compile")
        return
    for script in scripts:
        make = 'make install sitearchdir="$top/lib" sitelibdir="$top/lib"'
        yield f'(top=$PWD && cd "$(mktemp -d)" && ruby "$top"/{shlex.quote(script)} && {make})'


def _data_home() -> Path:
    return user_folder("XDG_DATA_HOME", ".local/share")


def _settings() -> dict[str, str]:
    text = host_text(user_folder("BUNDLE_USER_CONFIG", ".bundle/config"))
    written = dict(re.findall(r"""(?m)^"?(BUNDLE_\S+?)"?: ["']?(.*?)["']?$""", text))
    return written | {name: value for name, value in os.environ.items() if name.startswith("BUNDLE_")}


def _gem_folders(layout: Layout) -> list[Path]:
    """Return the folders of the user's gems, apart from those that come with Ruby."""
    roots = [layout.checkout / _VENDORED] * (_VENDORED in layout.carry)
    roots += [*local_paths([_settings().get("BUNDLE_PATH", "")]), Path.home() / ".gem", _data_home() / "gem"]
    versioned = [folder for root in roots for folder in root.glob("ruby/*")]
    if len({folder.name for folder in versioned}) > 1:
        version = _abi_version(os.environ.get("PATH", ""))
        versioned = [folder for folder in versioned if folder.name == version]
    named = local_paths(":".join(from_host("GEM_HOME", "GEM_PATH").values()).split(":"))
    return [folder for folder in dict.fromkeys([*versioned, *named]) if folder.is_dir()]


@cache
def _abi_version(_search_path: str) -> str:
    try:
        command = ["ruby", "-e", "print Gem.ruby_api_version"]
        return subprocess.run(command, cwd="/", capture_output=True, text=True, timeout=60, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _seed(users: Sequence[Path], inside: Sequence[Path], home: Path) -> None:
    """Link the user's gems from git into GEM_HOME, the only place where Bundler looks for them."""
    (home / "bundler/gems").mkdir(parents=True)
    pairs = zip(users, inside, strict=True)
    for name, folder in {gem.name: shown for own, shown in pairs for gem in own.glob("bundler/gems/*")}.items():
        (home / "bundler/gems" / name).symlink_to(folder / "bundler/gems" / name)
