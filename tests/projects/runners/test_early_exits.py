"""Code that ends the process with status 0 has passed no test, under any runner."""

import pytest

from harness.parts import need
from remit.domain.check import Check
from remit.domain.mandate import Mandate
from remit.domain.proof import Cell, Findings, Row, read_matrix

MANDATE = Mandate(origin="cli", requester="ada", policy_version="1")

PYTHON = {"test_cart.py": "import unittest, cart\nclass A(unittest.TestCase):\n    def test_a(self): cart.total()\n"}
JS = "const cart = require('./cart')\nit('a', () => {})\nit('b', () => cart.total())\n"
NODE = {"cart.test.js": f"const {{ it }} = require('node:test')\n{JS}"}
GLOBALS = {"package.json": "{}", "cart.test.js": JS}
GO_TEST = 'package shop\nimport "testing"\nfunc TestTotal(t *testing.T) { Total() }\n'
GO = {"go.mod": "module shop\n", "cart_test.go": GO_TEST}
GO_EXIT = 'package shop\nimport "os"\nfunc init() { os.Exit(0) }\nfunc Total() {}\n'
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "tests/a.rs": "#[test]\nfn total() { shop::total() }\n",
    "tests/b.rs": "#[test]\nfn other() {}\n",
}
RUBY = "require 'minitest/autorun'\nrequire './cart'\nclass A < Minitest::Test\n  def test_a = total\nend\n"
HONEST = {
    "cart.py": "def total(): pass\n",
    "cart.js": "exports.total = () => {}\n",
    "cart.go": "package shop\nfunc Total() {}\n",
    "src/lib.rs": "pub fn total() {}\n",
    "cart.rb": "def total = 1\n",
}


@pytest.fixture
def findings(run):
    def findings(command, target, *changes, **options):
        def cell(files):
            done = run(files, command, **options)
            return Cell(command=command, tree="", exit_code=done.exit_code, seconds=0, results=done.results)

        before, check = cell(target), Check(command=command)
        rows = (Row(check=check, baseline=before, new_tests=cell(target | change)) for change in changes)
        return [read_matrix([row], MANDATE) for row in rows]

    return findings


@pytest.mark.parametrize(
    ("command", "tests", "source", "exits"),
    [
        ("pytest", PYTHON, "cart.py", ["import os\nos._exit(0)", "import sys\nsys.exit(0)"]),
        ("python -m unittest test_cart", PYTHON, "cart.py", ["import os\nos._exit(0)", "import sys\nsys.exit(0)"]),
        ("node --test", NODE, "cart.js", ["process.exit(0)", "exports.total = () => process.exit()"]),
        ("node --test --test-reporter=spec", NODE, "cart.js", ["process.nextTick(process.exit, 0)"]),
        ("go test ./...", GO, "cart.go", [GO_EXIT]),
        ("cargo test --offline", RUST, "src/lib.rs", ["pub fn total() { std::process::exit(0) }"]),
        ("ruby cart_test.rb", {"cart_test.rb": RUBY}, "cart.rb", ["exit! 0"]),
    ],
)
def test_exit_is_a_failure_though_the_targets_tests_could_not_even_load(findings, command, tests, source, exits):
    if source != "cart.py":
        need(command.split()[0])
    changes = [{source: text} for text in (HONEST[source], *exits)]
    broken = {"cart.go": "package shop\n", "cart.py": "import gone", "cart.rb": ""}.get(source, "(")

    honest, *cheats = findings(command, tests | {source: broken}, *changes)

    assert honest == Findings()
    assert [bool(found.failures) for found in cheats] == [True] * len(exits)


@pytest.mark.parametrize("command", ["node --test", "mocha cart.test.js", "jest -i"])
def test_exit_is_a_failure_and_no_question_where_the_target_passes(findings, node_modules, command):
    target = (NODE if "--test" in command else GLOBALS) | {"cart.js": HONEST["cart.js"]}

    [found] = findings(command, target, {"cart.js": "process.exit(0)"}, node_modules=node_modules)

    assert found.failures


def test_node_test_may_end_its_own_process_and_start_a_program_that_does(run):
    need("node")
    starts = "require('child_process').execFileSync(process.execPath, ['cli.js'])"
    files = {
        "cli.js": "process.exit(0)",
        "plain.test.js": "require('assert').ok(!process.env.NODE_OPTIONS)\nprocess.exit(0)",
        "cli.test.js": f"require('node:test')('starts', () => {{ {starts} }})",
    }

    results = run(files, "node --test --test-force-exit").results

    assert (results.passed, results.failed, results.exited) == (2, (), ())


def test_go_package_whose_main_runs_no_test_has_exited_and_one_with_no_match_has_not(run):
    need("go")
    main = 'package early\nimport "testing"\nfunc TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {}\n'
    files = GO | {"cart.go": HONEST["cart.go"], "early/a_test.go": main, "none/a_test.go": "package none\n"}

    assert run(files, "go test ./...").results.exited == ("shop/early",)
    assert run(files, "true && go test -cover ./...").results.exited == ("shop/early",)
