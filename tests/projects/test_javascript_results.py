import pytest

from harness.parts import need

SUITE = """
describe('cart', () => {
  it('adds', () => { console.log('ok 9 - noise') })
  describe('totals', () => { it('rounds', () => { throw new Error('x\\nnot ok 7 - noise') }) })
  it('twin', () => { throw new Error('a') })
  it('twin', () => { throw new Error('b') })
  it.skip('later', () => {})
})
"""
NODE = "const { describe, it } = require('node:test')\n"
PACKAGE = {"package.json": "{}"}


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node_names_tests_and_files_that_cannot_load(run, reporter):
    need("node")
    files = {
        "a.test.js": NODE + SUITE + "it.todo('someday', () => { throw 1 })",
        "b.test.js": "require('./gone')",
    }

    results = run(files, f"node --test --test-reporter={reporter}").results

    assert results.failed == ("cart > totals > rounds", "cart > twin", "cart > twin (2)", "b.test.js")
    assert "cart > adds" in results.passed_ids
    assert (results.passed, results.skipped) == (1, 2)


def test_jest_names_failures_and_files_that_cannot_load(run, node_modules):
    files = {**PACKAGE, "a.test.js": SUITE, "b.test.js": "require('./gone')"}

    results = run(files, "jest --verbose --colors -i", node_modules=node_modules).results

    names = ["cart › totals › rounds", "cart › twin", "cart › twin (2)"]
    assert set(results.failed) == {"b.test.js", *(f"a.test.js › {name}" for name in names)}
    assert (results.passed_ids, results.skipped) == (("a.test.js › cart › adds",), 1)


def test_jest_that_bails_has_no_results(run, node_modules):
    files = {**PACKAGE, "a.test.js": SUITE, "b.test.js": SUITE}

    assert run(files, "jest --bail -i", node_modules=node_modules).results is None


def test_vitest_names_failures_and_files_that_cannot_load(run, node_modules):
    files = {**PACKAGE, "a.test.js": SUITE, "b.test.js": "import './gone'"}

    results = run(files, "vitest --globals", node_modules=node_modules).results

    names = ["cart > totals > rounds", "cart > twin", "cart > twin (2)"]
    assert set(results.failed) == {"b.test.js", *(f"a.test.js > {name}" for name in names)}
    assert (results.passed, results.skipped) == (1, 1)


def test_unhandled_rejection_cannot_hide_behind_a_known_failure(run, node_modules):
    files = {**PACKAGE, "a.test.js": SUITE + "it('leaks', () => { Promise.reject(new Error('late')) })"}

    assert run(files, "vitest --globals", node_modules=node_modules).results is None


def test_mocha_is_read_through_npm(run, node_modules):
    files = {"package.json": '{"scripts": {"test": "mocha"}}', "test/a.js": SUITE}

    results = run(files, "npm test", node_modules=node_modules).results

    assert set(results.failed) == {"cart > totals > rounds", "cart > twin", "cart > twin (2)"}
    assert (results.passed_ids, results.skipped) == (("cart > adds",), 1)
