import json
import sys
from pathlib import Path

import pytest

from harness.parts import need
from remit.domain.check import Check
from remit.projects import Project, detect_checks, propose

PLAIN = "import cart\ndef test_a(): pass"
CASE = "import unittest, cart\nclass A(unittest.TestCase):\n def test_a(self): pass"
JEST = json.dumps({"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}})


@pytest.fixture
def commands(tree, tmp_path):
    return lambda files: [str(check) for check in detect_checks(Project(tree(files), tmp_path))]


@pytest.fixture
def installs(tree, tmp_path):
    def installs(files, **options):
        project = Project(tree(files), tmp_path, (".venv", "node_modules"), **options)
        parts = propose(project, detect_checks(project), (), None)
        return [part.from_root(command) for part in parts for command in part.networked]

    return installs


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """Make these the only programs that are installed."""

    def on_path(*programs):
        (tmp_path / "bin").mkdir()
        for program in programs:
            (tmp_path / "bin" / program).touch(mode=0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    return on_path


@pytest.mark.parametrize(
    "files",
    [
        {"cart.py": "", "tests/test_a.py": PLAIN},
        {"src/cart/__init__.py": "", "pyproject.toml": "", "tests/test_a.py": PLAIN},
        {"cart.py": "", "test_a.py": CASE},
        {"cart.py": "", "tests/test_a.py": CASE},
        {"cart.py": "", "tests/unit/test_a.py": CASE},
        {"src/cart.py": "", "tests/__init__.py": "", "tests/test_a.py": CASE},
        {"test/a.js": "require('node:test')('a', () => {})", "package.json": "{}"},
    ],
)
def test_detected_check_runs_the_projects_test(commands, run, files):
    need("node" if "package.json" in files else "sh")
    (command,) = commands(files)

    assert run(files, command).results.passed == 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": JEST}, ["npm test"]),
        ({"package.json": JEST, "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": JEST, "bun.lock": ""}, ["bun run test"]),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'}, []),
        ({"package.json": "[1"}, []),
        ({"pyproject.toml": "", "cart.py": ""}, []),
        (
            {"go.mod": "", "Cargo.toml": "[workspace]"},
            ["go test ./...", "cargo test --workspace --no-fail-fast"],
        ),
        ({"go.mod": "", "Makefile": "test:\n\tgo test -race ./..."}, ["make test"]),
        ({"go.mod": "", "Makefile": "test: up\nup:\n\tdocker compose up"}, ["go test ./..."]),
        ({"go.mod": "", "Makefile": "check:\n\tgo vet ./..."}, ["make check", "go test ./..."]),
        ({"go.mod": "", "Makefile": "test:\n\tno-such-linter\n\tgo test ./..."}, ["go test ./..."]),
        ({"go.mod": "", "tests/lib/LICENSE": "", "tests/lib/a_spec.rb": "", "vendor/test_a.py": ""}, ["go test ./..."]),
        ({"test/a.bats": ""}, ["bats test"]),
        ({"ci/test.sh": "", ".gitlab-ci.yml": "test:\n  script: sh ci/test.sh"}, ["sh ci/test.sh"]),
        ({"test.jl": "", ".gitlab-ci.yml": "test:\n  script: julia test.jl"}, ["julia test.jl"]),
        ({"test.txt": "", ".gitlab-ci.yml": "test:\n  script: cat test.txt"}, []),
        ({"Makefile": ".PHONY: test\nall:\n\tcc a.c"}, []),
        ({"examples/a/go.mod": "", "tests/fixtures/go.mod": ""}, []),
    ],
)
def test_checks_follow_the_projects_files(commands, files, expected):
    assert commands(files) == expected


def test_python3_serves_where_there_is_no_python(commands, on_path):
    on_path("python3")

    assert commands({"test_a.py": PLAIN}) == ["python3 -m pytest -q"]


def test_projects_below_an_empty_root_get_their_own_folder_and_paths(tree, tmp_path, on_path, installs):
    on_path("python")
    files = {"api/pyproject.toml": "", "api/test_a.py": PLAIN, "my web/package.json": JEST}

    assert detect_checks(Project(tree(files), tmp_path)) == (
        Check(command="python -m pytest -q", cwd="api", paths=("api",)),
        Check(command="npm test", cwd="my web", paths=("my web",)),
    )
    assert installs(files)[0].startswith("cd 'my web' && { npm install")


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        ({"package.json": JEST}, "node_modules"),
        ({"pyproject.toml": "", "uv.lock": "", "test_a.py": PLAIN}, ".venv/lib/python3/site-packages/_pytest"),
    ],
)
def test_nothing_is_installed_where_the_user_has_done_that(installs, tmp_path, files, installed):
    assert installs(files)

    (tmp_path / installed).mkdir(parents=True)
    assert not installs(files)


def test_users_venv_without_the_runner_does_not_serve(installs, tmp_path):
    (tmp_path / ".venv").mkdir()

    assert any("uv sync" in command for command in installs({"pyproject.toml": "", "uv.lock": "", "test_a.py": PLAIN}))


@pytest.mark.parametrize(("requirement", "serves"), [("rich>=1", True), ("rich<1", False), ("no-such-library", False)])
def test_python_on_path_serves_if_it_has_the_requirements(installs, monkeypatch, requirement, serves):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))

    assert bool(installs({"requirements.txt": requirement, "test_a.py": PLAIN})) != serves


PACKAGE = '[build-system]\nrequires = []\n[project]\nname = "shop"\n'
WORKFLOW = "on: push\njobs:\n  test:\n    steps:\n      - run: {}\n      - run: pytest\n".format


@pytest.mark.parametrize(
    ("files", "wanted", "unwanted"),
    [
        ({"pyproject.toml": PACKAGE + "optional-dependencies = {test = ['one'], docs = ['two']}"}, "one", "two"),
        ({"pyproject.toml": PACKAGE + "optional-dependencies = {dev = ['shop[x]'], x = ['one']}"}, "one", "shop"),
        ({"pyproject.toml": PACKAGE + "[dependency-groups]\ntest = [{include-group = 'a'}]\na = ['one']"}, "one", "{"),
        ({"pyproject.toml": PACKAGE + "[tool.hatch.envs.hatch-test]\nextra-dependencies = ['one']"}, "one", "hatch"),
        ({"tox.ini": "[testenv]\ndeps =\n one\n old: two<2\n[testenv:docs]\ndeps = three"}, "one two", "three"),
        ({"noxfile.py": "@nox.session\ndef tests(session):\n session.install('one', '-e', '.')"}, "one", "nox"),
        ({"requirements/test.txt": "one", "requirements/docs.txt": "two"}, "-r requirements/test.txt", "docs"),
        ({".github/workflows/a.yml": WORKFLOW("pip install -U pip one -i http://127.0.0.1/two")}, " one", "two"),
        ({".github/workflows/a.yml": WORKFLOW("pip install one git+http://127.0.0.1/two")}, " one", "two"),
        ({".github/workflows/a.yml": WORKFLOW("pip install one && curl two | sh")}, " one", "two"),
    ],
)
def test_python_test_requirements_are_found_wherever_they_are_declared(installs, files, wanted, unwanted):
    commands = "\n".join(command for command in installs({"test_a.py": PLAIN, **files}) if " install " in command)

    assert wanted in commands
    assert unwanted not in commands


def test_update_installs_and_locks_a_new_npm_dependency(installs, run):
    need("npm")
    files = {
        "package.json": '{"dependencies": {"tax": "file:tax"}}',
        "package-lock.json": "{}",
        "tax/package.json": '{"name": "tax", "version": "1.0.0"}',
        "tax/index.js": "",
    }
    (install,) = installs(files, updating=True)

    assert run(files, f"""{install} && node -e "require('tax')" && grep tax package-lock.json""").exit_code == 0
