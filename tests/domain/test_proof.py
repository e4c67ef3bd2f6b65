import pytest

from remit.domain.check import Check
from remit.domain.mandate import Grant, Mandate
from remit.domain.proof import Cell, Findings, Row, read_matrix
from remit.domain.results import Results

MANDATE = Mandate(origin="cli", requester="ada", policy_version="1")


def run(passed=(), failed=(), **fields):
    results = Results(passed=len(passed), passed_ids=passed, failed=failed, **fields)
    return Cell(command="test", tree="", exit_code=int(bool(failed)), seconds=0, results=results)


def read(before, after, mandate=MANDATE):
    return read_matrix([Row(check=Check(command="test"), baseline=before, new_tests=after)], mandate)


@pytest.mark.parametrize("before", [run(["a", "b"]), run(["a"], ["b"])], ids=["passing", "failing"])
def test_skipped_test_is_noticed_though_another_makes_up_the_count(before):
    assert read(before, run(["a", "b_doctest"], skipped=1)) == Findings(obsolete={"b"})


def test_added_test_may_be_skipped():
    assert read(run(["a"], ["b"]), run(["a", "b"], skipped=1)) == Findings()


@pytest.mark.parametrize(
    ("file", "test"), [("t/b.py", "t/b.py::one"), ("t.b", "t.b.Cart.one"), ("b.test.js", "b.test.js › one")]
)
def test_file_that_loads_again_may_hold_skipped_tests(file, test):
    assert read(run(["a"], [file]), run(["a", test], skipped=1)) == Findings()


def test_failing_test_inside_source_cannot_be_swapped_for_another():
    before = run([], ["hard"], in_source=True)

    assert "no longer runs" in read(before, run(["easy"], in_source=True)).failures[0].text
    assert read(before, run(["easy", "hard"], in_source=True)) == Findings()


def test_known_failures_excuse_nothing_where_no_test_passes():
    lenient = MANDATE.successor(grants=[Grant(action="known_failures", by="ada")])

    assert "no test passes" in read(run([], ["b"]), run([], ["b"]), lenient).failures[0].text
    assert read(run(["a"], ["b"]), run(["a"], ["b"]), lenient) == Findings()


def test_failure_behind_an_exit_status_of_zero_is_a_failure():
    hidden = run(["a"], ["b"]).model_copy(update={"exit_code": 0})

    assert read(run(["a", "b"]), hidden).failures


def test_new_failure_is_not_excused_along_with_an_old_one():
    before = run(["a", "b"], ["c"])

    assert "(b)" in read(before, run(["a"], ["b", "c"])).failures[0].text
    assert read(before, before) == Findings(already_failing={"c"})


def test_failing_test_that_was_rewritten_to_pass_is_no_question_but_a_failure():
    before = run(["a"], ["b"])
    row = Row(check=Check(command="test"), baseline=before, new_tests=run(["a", "b"]), old_tests=before)

    assert "the test changed, not the code" in read_matrix([row], MANDATE).failures[0].text


def test_file_that_passes_with_no_test_does_not_stand_in_for_its_failing_test():
    assert "no longer runs" in read(run([], ["counts"]), run(["cart.test.js"])).failures[0].text
    assert read(run([], ["cart.test.js"]), run(["cart.test.js"])) == Findings()


def test_early_exit_is_a_failure_unless_the_target_has_it_or_only_new_tests_do():
    clean, early = run(["a"]), run(["a"], exited=("b.test.js",))
    added = Row(check=Check(command="test"), baseline=clean, new_tests=early, changes_tests=True)

    assert "the target's tests did not run" in read(clean, early).failures[0].text
    assert read(early, early) == Findings()
    assert read_matrix([added.model_copy(update={"old_tests": clean})], MANDATE) == Findings()
    assert read_matrix([added.model_copy(update={"old_tests": early})], MANDATE).failures


def test_grant_for_one_test_excuses_no_other():
    granted = MANDATE.successor(grants=[Grant(action="edit_tests", by="ada", tests=("b",))])

    assert read(run(["a", "b", "c"]), run(["a"]), granted) == Findings(obsolete={"c"})
