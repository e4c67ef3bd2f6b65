import pytest

from harness.parts import need

MIXED = """
import pytest
def test_adds(): pass
@pytest.mark.parametrize("sum", ["1 - 2"])
def test_subtracts(sum): assert False, "expected - got"
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected_to_fail(): assert False
def test_last(): pass
"""


@pytest.mark.parametrize("options", ["-q", "-qq -x -rs --no-summary", "-v --color=yes", "-n 2", "-qs"])
def test_pytest_names_every_test_whatever_its_options(run, options):
    results = run({"test_a.py": MIXED}, f"pytest {options}").results

    assert results.failed == ("test_a.py::test_subtracts[1 - 2]",)
    assert sorted(results.passed_ids) == ["test_a.py::test_adds", "test_a.py::test_last"]
    assert (results.passed, results.skipped) == (2, 2)


def test_module_that_cannot_load_fails_and_hides_no_other_test(run):
    results = run({"test_a.py": MIXED, "test_b.py": "import gone"}, "pytest -q").results

    assert set(results.failed) == {"test_a.py::test_subtracts[1 - 2]", "test_b.py"}
    assert results.passed == 2


def test_command_with_its_own_pythonpath_is_still_read(run):
    results = run({"test_a.py": MIXED}, "PYTHONPATH=src pytest -q").results

    assert (results.passed, len(results.failed), results.passed_ids) == (2, 1, None)


def test_run_that_stops_early_has_no_results(run):
    assert run({"test_a.py": MIXED}, "PYTHONPATH=src pytest -q -x").results is None


def test_crash_after_an_earlier_call_leaves_no_results(run):
    files = {"test_a.py": MIXED, "test_b.py": "import os\ndef test_dies(): os._exit(1)"}

    assert run(files, "pytest -q test_a.py; pytest -q test_b.py").results is None


def test_several_calls_add_up(run):
    files = {"test_a.py": MIXED, "test_b.py": "def test_b(): pass"}

    results = run(files, "pytest -q test_a.py; pytest -q test_b.py").results

    assert (results.passed, len(results.passed_ids), len(results.failed)) == (3, 3, 1)


def test_broken_teardown_is_one_failure_and_no_pass(run):
    test = "import pytest\n@pytest.fixture\ndef db():\n yield\n 1/0\ndef test_a(db): pass"

    results = run({"test_a.py": test}, "pytest -q").results

    assert (results.failed, results.passed, results.passed_ids) == (("test_a.py::test_a",), 0, ())


def test_pytest_started_by_a_test_is_neither_changed_nor_counted(run):
    outer = """
import subprocess
def inner(): return subprocess.run(["pytest", "-q", "inner.py"]).returncode
def test_collection_error_exits_with_2(): assert inner() == 2
def test_shows_the_inner_report(): assert inner() == 0
"""
    results = run({"test_outer.py": outer, "inner.py": "import gone"}, "pytest -q").results

    assert results.passed_ids == ("test_outer.py::test_collection_error_exits_with_2",)
    assert results.failed == ("test_outer.py::test_shows_the_inner_report",)


CASES = '''
import unittest
class Cart(unittest.TestCase):
    def test_adds(self):
        """With a docstring."""
        print("noise", flush=True)
    def test_each(self):
        for n in range(3):
            with self.subTest(n=n): self.assertEqual(n, 0)
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): 1/0
'''


def test_unittest_names_failures_and_modules_that_cannot_load(run):
    results = run({"test_a.py": CASES, "test_b.py": "import gone"}, "python -m unittest -v").results

    assert set(results.failed) == {"test_a.Cart.test_each", "test_b"}
    assert (results.passed_ids, results.skipped) == (("test_a.Cart.test_adds",), 2)


@pytest.mark.parametrize(
    "command", ["python -m unittest", "make test", "python runtests.py", "PYTHONPATH=. python -m unittest -v"]
)
def test_unittest_gives_the_same_ids_however_it_is_started(run, command):
    need("make")
    files = {"test_a.py": CASES, "Makefile": "test:\n\tpython -m unittest -q"}
    files["runtests.py"] = "import unittest\nunittest.main('test_a')"

    results = run(files, command).results

    assert (results.failed, results.passed_ids) == (("test_a.Cart.test_each",), ("test_a.Cart.test_adds",))


def test_unittest_that_fails_fast_says_so(run):
    assert run({"test_a.py": CASES}, "python -m unittest -f").results.stopped_early


def test_unittest_that_crashes_after_an_earlier_call_leaves_no_results(run):
    files = {"test_a.py": CASES, "test_b.py": CASES.replace('print("noise", flush=True)', "import os; os._exit(1)")}

    assert run(files, "python -m unittest test_a; python -m unittest test_b").results is None


def test_unittest_started_by_a_test_is_not_counted(run):
    outer = """
import os, subprocess, sys, unittest, inner
class Outer(unittest.TestCase):
    def test_child(self):
        assert "PYTHONPATH" not in os.environ
        subprocess.run([sys.executable, "-m", "unittest", "inner"])
    def test_in_process(self): unittest.main(inner, argv=["x"], exit=False)
"""
    results = run({"test_outer.py": outer, "inner.py": CASES}, "python -m unittest").results

    assert (results.failed, results.passed) == ((), 2)


def test_projects_own_sitecustomize_still_loads(run):
    files = {"lib/sitecustomize.py": "print('theirs')", "test_a.py": CASES}

    done = run(files, 'PYTHONPATH="$PYTHONPATH:lib" python -m unittest')

    assert done.output.startswith("theirs")
    assert done.results.passed_ids == ("test_a.Cart.test_adds",)


def test_known_failure_does_not_hide_a_step_that_never_ran(run):
    files = {"test_a.py": CASES}

    assert run(files, "if true; then python -m unittest && pytest; fi").results.stopped_early
    assert not run(files, "python -m unittest && pytest").results.stopped_early  # The gate runs `pytest` alone.
    assert not run(files, "python -m unittest").results.stopped_early


def test_failing_subtests_are_one_failure_under_pytest(run):
    results = run({"test_a.py": CASES}, "pytest -q").results

    assert results.failed == ("test_a.py::Cart::test_each",)
    assert results.passed_ids == ("test_a.py::Cart::test_adds",)
