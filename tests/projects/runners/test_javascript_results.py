import json

import pytest

from harness.parts import need
from remit.projects import misses_coverage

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


def package(script):
    return {"package.json": json.dumps({"scripts": {"test": script}})}


@pytest.mark.parametrize("script", ["jest -i", "NODE_OPTIONS= jest -i", "NODE_OPTIONS= jest --verbose --colors -i;"])
def test_jest_names_tests_and_files_that_cannot_load(run, node_modules, script):
    files = {**package(script), "a.test.js": SUITE, "b.test.js": "require('./gone')"}

    results = run(files, "npm test", node_modules=node_modules).results

    names = ["cart › totals › rounds", "cart › twin", "cart › twin (2)"]
    assert set(results.failed) == {"b.test.js", *(f"a.test.js › {name}" for name in names)}
    assert (results.passed_ids, results.skipped) == (("a.test.js › cart › adds",), 1)


def test_jest_still_enforces_its_coverage_threshold(run, node_modules):
    settings = {"jest": {"collectCoverage": True, "coverageThreshold": {"global": {"functions": 100}}}}
    files = {"package.json": json.dumps(settings), "a.js": "exports.a = () => 1"}
    files["a.test.js"] = "it('loads', () => { require('./a') })"

    done = run(files, "jest -i", node_modules=node_modules)

    assert (done.exit_code, done.results.passed, misses_coverage(done.output)) == (1, 1, True)


def test_jest_that_bails_has_no_results(run, node_modules):
    files = {**PACKAGE, "a.test.js": SUITE, "b.test.js": SUITE}

    assert run(files, "jest --bail -i", node_modules=node_modules).results is None


def test_tests_under_jest_see_no_trace_of_the_hook(run, node_modules):
    test = "it('clean', () => expect([process.argv.slice(2), process.env.NODE_OPTIONS]).toEqual([['-i'], undefined]))"

    results = run({**PACKAGE, "a.test.js": test}, "jest -i", node_modules=node_modules).results

    assert results.passed_ids == ("a.test.js › clean",)


@pytest.mark.parametrize("command", ["vitest --globals", "NODE_OPTIONS= vitest --globals --reporter=verbose"])
def test_vitest_names_tests_and_files_that_cannot_load(run, node_modules, command):
    files = {**PACKAGE, "a.test.js": SUITE, "b.test.js": "import './gone'"}

    results = run(files, command, node_modules=node_modules).results

    names = ["cart > totals > rounds", "cart > twin", "cart > twin (2)"]
    assert set(results.failed) == {"b.test.js", *(f"a.test.js > {name}" for name in names)}
    assert (results.passed_ids, results.skipped) == (("a.test.js > cart > adds",), 1)
    assert not results.stopped_early


def test_unhandled_rejection_cannot_hide_behind_a_known_failure(run, node_modules):
    files = {**PACKAGE, "a.test.js": SUITE + "it('leaks', () => { Promise.reject(new Error('late')) })"}

    assert run(files, "vitest --globals", node_modules=node_modules).results is None


@pytest.mark.parametrize("script", ["mocha -R dot --check-leaks", "mocha --parallel -j 2", "NODE_OPTIONS= mocha"])
def test_mocha_is_read_through_npm(run, node_modules, script):
    files = {**package(script), "test/a.js": SUITE}

    results = run(files, "npm test", node_modules=node_modules).results

    assert set(results.failed) == {"cart > totals > rounds", "cart > twin", "cart > twin (2)"}
    assert (results.passed_ids, results.skipped) == (("cart > adds",), 1)


def test_mocha_that_bails_says_so(run, node_modules):
    assert run({**PACKAGE, "test/a.js": SUITE}, "mocha --bail", node_modules=node_modules).results.stopped_early


def test_runner_behind_a_script_that_cannot_be_followed_is_read(run, node_modules):
    files = {**PACKAGE, "test/a.js": SUITE, "go.js": "require('child_process').execSync('mo' + 'cha -R dot')"}

    assert run(files, "node go.js", node_modules=node_modules).results.passed_ids == ("cart > adds",)


def test_ava_names_tests_by_their_files(run, node_modules):
    suite = """const test = require('ava')
test('adds', (t) => t.pass()); test('rounds', (t) => t.fail()); test.skip('later', () => {})"""
    files = {**package("ava"), "test/a.js": suite, "test/b.js": "require('./gone')"}

    results = run(files, "npm test", node_modules=node_modules).results

    assert (results.passed_ids, results.failed) == (("test/a.js › adds",), ("test/a.js › rounds", "test/b.js"))
    assert (results.skipped, results.stopped_early) == (1, False)


def test_tape_names_its_assertions(run, node_modules):
    suite = "require('tape')('cart', (t) => { t.pass('adds'); t.fail('rounds'); t.skip('later'); t.end() })"

    results = run({"test/a.js": suite}, "tape test/a.js", node_modules=node_modules).results

    assert (results.passed_ids, results.failed, results.skipped) == (("cart > adds",), ("cart > rounds",), 1)


def test_bun_names_tests_and_files_that_cannot_load(run):
    need("bun")

    results = run({"a.test.js": SUITE, "b.test.js": "import './gone'"}, "bun test").results

    names = ["cart > totals > rounds", "cart > twin", "cart > twin (2)"]
    assert set(results.failed) == {"b.test.js", *(f"a.test.js > {name}" for name in names)}
    assert (results.passed_ids, results.skipped) == (("a.test.js > cart > adds",), 1)
