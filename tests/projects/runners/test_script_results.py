import pytest

from harness.parts import need

RAKEFILE = {"Rakefile": "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }"}
MINITEST = """require 'minitest/autorun'
describe 'Cart' do
  it('adds') { assert_nil ENV['RUBYOPT'] }
  it('rounds') { flunk }
  it('later') { skip }
end"""
RSPEC = """RSpec.describe 'Cart' do
  it('adds') {}
  it('rounds') { raise 'x' }
  xit('later') {}
  it { expect(rand).to be < 1 + rand }
end"""


def outcomes(results):
    assert not results.stopped_early
    return set(results.passed_ids), set(results.failed), results.skipped


@pytest.mark.parametrize("setting", ["", "parallelize_me!"])
def test_minitest_names_specs_without_their_numbers(run, setting):
    need("rake")
    test = MINITEST.replace("'Cart' do", f"'Cart' do\n{setting}")

    results = run(RAKEFILE | {"test/cart_test.rb": test}, "rake test").results

    assert outcomes(results) == ({"Cart#adds"}, {"Cart#rounds"}, 1)


def test_minitest_that_fails_fast_says_so(run):
    need("ruby")
    files = {"test/cart_test.rb": MINITEST.replace("skip", "raise Interrupt")}

    assert run(files, "ruby test/cart_test.rb").results.stopped_early


def test_killed_minitest_has_no_results(run):
    need("ruby")
    files = {"test/cart_test.rb": MINITEST.replace("skip", "raise SignalException, 'TERM'")}

    assert run(files, "ruby test/cart_test.rb").results is None


def test_test_unit_names_tests(run):
    need("rake")
    test = """require 'test/unit'
class CartTest < Test::Unit::TestCase
  def test_adds; notify 'noise'; end
  def test_rounds; flunk; end
  def test_later; omit; end
  def test_someday; pend; end
end"""

    results = run(RAKEFILE | {"test/cart_test.rb": test}, "rake test").results

    assert outcomes(results) == ({"test_adds(CartTest)"}, {"test_rounds(CartTest)"}, 2)


def test_rspec_names_examples_without_lines_or_values(run):
    need("rspec")

    results = run({"spec/cart_spec.rb": RSPEC}, "rspec").results

    passed = {"spec/cart_spec.rb > Cart adds", "spec/cart_spec.rb > Cart (unnamed)"}
    assert outcomes(results) == (passed, {"spec/cart_spec.rb > Cart rounds"}, 1)


@pytest.mark.parametrize(("command", "other"), [("rspec --fail-fast", ""), ("rspec", "require 'gone'")])
def test_rspec_that_stops_early_says_so(run, command, other):
    need("rspec")

    results = run({"spec/cart_spec.rb": RSPEC, "spec/other_spec.rb": other}, command).results

    assert results.stopped_early and results.failed


@pytest.mark.parametrize("command", ["phpunit tests", "phpunit --log-junit out/junit.xml tests"])
def test_phpunit_names_tests(run, command):
    need("phpunit")
    test = """<?php
class CartTest extends PHPUnit\\Framework\\TestCase {
  function testAdds() { $this->assertFalse(getenv('PHP_INI_SCAN_DIR')); }
  function testRounds() { $this->fail(); }
  function testLater() { $this->markTestSkipped(); }
  function testNothing() {}
}"""

    results = run({"tests/CartTest.php": test}, command).results

    assert "CartTest.testAdds" in results.passed_ids
    assert (results.failed, results.passed + results.skipped) == (("CartTest.testRounds",), 3)


def test_bats_names_tests_without_their_times(run):
    need("bats")
    test = '@test "adds" {\n true\n}\n@test "rounds" {\n false\n}\n@test "later" {\n skip\n}\n'

    assert outcomes(run({"test/a.bats": test}, "bats --timing test").results) == ({"adds"}, {"rounds"}, 1)


def test_prove_names_tests_and_files_that_die(run):
    need("prove")
    files = {
        "t/a.t": "use Test::More; pass 'adds'; fail 'rounds'; SKIP: { skip 'later', 1 } done_testing",
        "t/b.t": "use Gone;",
    }

    assert outcomes(run(files, "prove").results) == ({"t/a.t > adds", "t/a.t"}, {"t/a.t > rounds", "t/b.t"}, 1)
