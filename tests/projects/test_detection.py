import json

import pytest

from harness.parts import need
from remit.domain.check import Check
from remit.projects import detect_checks, detect_prepare, needs_prepare, only_tests

PLAIN = "import cart\ndef test_a(): pass"
CASE = "import unittest, cart\nclass A(unittest.TestCase):\n def test_a(self): pass"
JEST = json.dumps({"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}})


@pytest.fixture
def commands(tree, tmp_path):
    return lambda files: [str(check) for check in detect_checks(tree(files), tmp_path)]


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
        ({"Makefile": ".PHONY: test\nall:\n\tcc a.c"}, []),
        ({"examples/a/go.mod": "", "tests/fixtures/go.mod": ""}, []),
    ],
)
def test_checks_follow_the_projects_files(commands, files, expected):
    assert commands(files) == expected


def test_python3_serves_where_there_is_no_python(commands, on_path):
    on_path("python3")

    assert commands({"test_a.py": PLAIN}) == ["python3 -m pytest -q"]


def test_projects_below_an_empty_root_get_their_own_folder_and_paths(tree, tmp_path, on_path):
    on_path("python")
    files = tree({"api/pyproject.toml": "", "api/test_a.py": PLAIN, "my web/package.json": JEST})

    assert detect_checks(files, tmp_path) == (
        Check(command="python -m pytest -q", cwd="api", paths=("api",)),
        Check(command="npm test", cwd="my web", paths=("my web",)),
    )
    assert detect_prepare(files, tmp_path)[0].startswith("(cd 'my web' && npm install")


@pytest.mark.parametrize(
    ("files", "folder"),
    [({"package.json": JEST}, "node_modules"), ({"pyproject.toml": "", "uv.lock": ""}, ".venv")],
)
def test_prepare_is_needed_until_the_dependencies_are_installed(tree, tmp_path, on_path, files, folder):
    on_path("uv")
    assert needs_prepare(tree(files), tmp_path)

    (tmp_path / folder).mkdir()
    assert not needs_prepare(tree(files), tmp_path)


def test_python_on_path_is_trusted_to_have_the_requirements(tree, tmp_path):
    assert not needs_prepare(tree({"requirements.txt": "attrs", "test_a.py": PLAIN}), tmp_path)


def test_go_needs_prepare_only_for_modules_that_are_not_cached(tree, tmp_path, monkeypatch):
    monkeypatch.setenv("GOMODCACHE", str(tmp_path))
    files = tree({"go.mod": "require (\n\tx.test/Big v1.0.0\n)", "go.sum": "x.test/Big v1.0.0 h1:a"})
    assert needs_prepare(files, tmp_path)

    (tmp_path / "x.test/!big@v1.0.0").mkdir(parents=True)
    assert not needs_prepare(files, tmp_path)


def test_prepare_installs_and_locks_a_new_npm_dependency(tree, tmp_path, run):
    need("npm")
    files = {
        "package.json": '{"dependencies": {"tax": "file:tax"}}',
        "package-lock.json": "{}",
        "tax/package.json": '{"name": "tax", "version": "1.0.0"}',
        "tax/index.js": "",
    }
    (prepare,) = detect_prepare(tree(files), tmp_path)

    assert run(files, f"""{prepare} && node -e "require('tax')" && grep tax package-lock.json""").exit_code == 0


@pytest.mark.parametrize(
    ("command", "changed", "expected"),
    [
        ("pytest -q", ["tests/test_a.py", "tests/conftest.py"], "pytest -q tests/test_a.py"),
        (
            "X=1 python -m pytest -c a.ini tests",
            ["tests/test_a b.py"],
            "X=1 python -m pytest -c a.ini 'tests/test_a b.py'",
        ),
        ("pytest tests/unit", ["tests/test_a.py"], None),
        ("pytest", ["tests/data.json"], None),
        ("pytest && mypy", ["tests/test_a.py"], None),
        ("make test", ["tests/test_a.py"], None),
        (
            "python -m unittest discover -s tests",
            ["tests/test_a.py"],
            "python -m unittest discover -s tests -p test_a.py",
        ),
        ("go test -race ./...", ["cart/a_test.go", "cart/b_test.go"], "go test -race ./cart"),
        ("cargo test", ["tests/cart.rs"], "cargo test --test cart"),
        ("node --test 'test/*.js'", ["test/a.js"], "node --test test/a.js"),
    ],
)
def test_check_is_narrowed_to_the_changed_tests_where_its_runner_allows(tree, command, changed, expected):
    files = tree(dict.fromkeys([*changed, "a.ini", "tests/unit/test_b.py"], ""))

    assert only_tests(Check(command=command), changed, files) == expected


def test_npm_script_in_a_sub_project_is_narrowed(tree, run):
    need("node")
    test = "require('node:test')('{}', () => {{}})"
    files = {"web/package.json": '{"scripts": {"test": "node --test test/"}}'}
    files |= {"web/test/old.js": test.format("old"), "web/test/new.js": test.format("new")}

    command = only_tests(Check(command="npm test", cwd="web"), ["web/test/new.js"], tree(files))

    assert run(files, command, cwd="web").results.passed_ids == ("new",)
