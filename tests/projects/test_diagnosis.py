import socket

import pytest

from harness.parts import need
from remit.domain.check import Check
from remit.domain.proof import Cell
from remit.projects import Project, blames_source, diagnose, fix_for, hint


@pytest.fixture
def baseline(run, tree, tmp_path):
    def baseline(command, files):
        need(command.split()[0] if command.startswith(("make", "npm", "node", "go", "cargo")) else "sh")
        done = run(files, command)
        assert done.exit_code != 0
        cell = Cell(command=command, tree="", seconds=0, **vars(done))
        return diagnose(Check(command=command), cell, Project(tree(files), tmp_path))

    return baseline


@pytest.mark.parametrize(
    ("command", "files", "tool"),
    [
        ("no-such-runner tests", {}, "no-such-runner"),
        ("python -S -m pytest tests/test_new.py", {}, "pytest"),
        ("make test", {"Makefile": "test:\n\tno-such-runner"}, "no-such-runner"),
        ("npm test", {"package.json": '{"scripts": {"test": "no-such-runner"}}'}, "no-such-runner"),
        ("bash a.sh", {"a.sh": "no-such-runner"}, "no-such-runner"),
        (".venv/bin/python -m pytest", {}, ".venv/bin/python"),
    ],
)
def test_missing_runner_is_named(baseline, command, files, tool):
    diagnosis = baseline(command, files)

    assert diagnosis.kind == "environment"
    assert f"needs {tool}," in diagnosis.message


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --no-such-plugins-option"}, "pytest plugin"),
        ({"pytest.ini": "[pytest]\nrequired_plugins = pytest-none"}, "pytest plugin"),
        ({"requirements.txt": "no-such-library", "test_a.py": "import no_such_library"}, "dependencies"),
    ],
)
def test_runner_that_cannot_start_is_the_environments_fault(baseline, files, fix):
    diagnosis = baseline("pytest -q", {"test_a.py": "def test_a(): pass", **files})

    assert diagnosis.kind == "environment"
    assert fix in diagnosis.fix


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("./check.sh", {}),
        ("sh check.sh", {}),
        ("python check.py", {}),
        ("python -m shop.check", {}),
        ("python -m unittest tests.test_new", {"tests/__init__.py": ""}),
        ("pytest tests/test_new.py", {}),
        ("pytest -q", {}),
        ("node --test test/new.js", {}),
        ("cd web && npm test", {}),
        ("npm test", {"package.json": "{}"}),
        ("make test", {"Makefile": "all:"}),
        ("make test", {"Makefile": "test:\n\t./check.sh"}),
        ("go test ./...", {}),
        ("cargo test", {}),
    ],
)
def test_check_that_the_ticket_is_to_create_is_not_there_yet(baseline, command, files):
    assert baseline(command, files).kind == "not_yet"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest -q", {"test_a.py": "import os\ndef test_a(): assert os.system('no-such-tool') == 0"}),
        ("pytest -q", {"test_a.py": "import shop"}),
        ("pytest -q", {"conftest.py": "import cart", "cart.py": "def (", "test_a.py": ""}),
        ("pytest -q", {"pyproject.toml": "[tool", "test_a.py": ""}),
        ("make test", {"Makefile": "test: cart.c"}),
        ("sh check.sh", {"check.sh": "cat out.txt"}),
        ("sh check.sh", {"check.sh": "./greet.sh"}),
        ("sh check.sh && grep x out.txt", {"check.sh": ""}),
    ],
)
def test_ordinary_failure_gets_no_diagnosis(baseline, command, files):
    assert baseline(command, files) is None


GEMSPEC = {"cart.gemspec": 'spec.add_development_dependency "simplecov", "~> 0.22"'}


@pytest.fixture
def load_error(tree, tmp_path):
    def load_error(name, files):
        output = f"test/cart_test.rb:1:in `require': cannot load such file -- {name} (LoadError)"
        cell = Cell(command="rake test", tree="", seconds=0, exit_code=1, output=output, results=None)
        project = Project(tree({"test/cart_test.rb": f'require "{name}"', **files}), tmp_path)
        return diagnose(Check(command="rake test"), cell, project)

    return load_error


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("simplecov", GEMSPEC),
        ("simplecov", GEMSPEC | {"lib/simplecov/cart.rb": ""}),
        ("active_support/all", {"Gemfile": "gem 'activesupport'"}),
        ("minitest/reporters", {"Gemfile": "gem 'minitest-reporters', require: false"}),
        ("coveralls", {"test/test_helper.rb": "require 'coveralls'"}),
    ],
)
def test_missing_gem_is_the_environments_fault(load_error, name, files):
    diagnosis = load_error(name, files)

    assert diagnosis.kind == "environment"
    assert f"needs {name}," in diagnosis.message


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("discount", GEMSPEC),
        ("discount", {"Gemfile": "# gem 'discount'"}),
        ("discount", {"Gemfile": "gem 'discount', path: 'gems/discount'"}),
        ("cart", {"test/test_helper.rb": "require 'cart'"}),
        ("shop/item", {"lib/shop.rb": "", "test/test_helper.rb": "require 'shop/item'"}),
        ("simplecov/cart/item", GEMSPEC | {"lib/simplecov/cart.rb": ""}),
        ("./discount", {"test/test_helper.rb": "require './discount'"}),
        ("/work/lib/simplecov", GEMSPEC),
    ],
)
def test_missing_ruby_file_of_the_projects_own_is_the_baseline(load_error, name, files):
    assert load_error(name, files) is None


def test_refused_connection_names_its_port(run):
    need("node")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        output = run({}, f"""node -e "require('net').connect({port}, '127.0.0.1')" """).output

    assert f"sandbox = {{ ports = [{port}] }}" in hint(output)


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        ('connection to server at "localhost" (127.0.0.1), port 5433 failed: Connection refused', "[5433]"),
        ('connection to server on socket "/run/postgresql/.s.PGSQL.5432" failed: No such file', "[5432]"),
        ("Can't connect to local MySQL server through socket '/run/mysqld/mysqld.sock' (2)", "[3306]"),
        (
            "redis.exceptions.ConnectionError: Error 111 connecting to localhost:6379. Connection refused.",
            "[6379]",
        ),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "--allow network"),
    ],
)
def test_sandbox_failures_say_what_to_set(output, advice):
    assert advice in hint(output)


def test_install_that_cannot_reach_a_host_is_not_told_that_checks_run_offline():
    assert "this machine's network" in fix_for("ssh: Could not resolve hostname example.test", had_network=True)


def test_plain_failure_has_no_hint():
    assert hint("AssertionError: assert 'localhost:5432' == 'db:5432'") is None


@pytest.mark.parametrize("prefix", ["", ":compileJava", ":shop:compileJava"])
def test_compiler_error_blames_the_source_behind_gradles_task_name(tree, tmp_path, prefix):
    project = Project(tree({"build.gradle": "", "src/Cart.java": ""}), tmp_path)

    assert blames_source(f"{prefix}/work/shop/src/Cart.java:3: error: ';' expected", "gradle classes", project)
