from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.domain.check import Check
from remit.domain.mandate import Mandate
from remit.domain.plan import MAX_ITEMS, MAX_TICKETS, Audit, Overlap, Planned, audit, in_order
from remit.domain.scope import covers, within


def ticket(key, *after, **fields):
    usual = {"title": "Do it", "description": "All of it.", "paths": (f"src/{key}.py",), "checks": ("make test",)}
    return Planned(key=key, after=after, **usual | fields)


def audited(*plan, **allowed):
    return audit(plan, Mandate(origin="cli", requester="ann", policy_version="1", **allowed))


def test_sound_plan_passes():
    assert audited(ticket("a"), ticket("b", "a"), ticket("c", "a"), ticket("d", "b", "c")) == Audit()


@pytest.mark.parametrize(
    ("plan", "fault"),
    [
        ([], "the plan has no tickets"),
        ([ticket("a"), ticket("a")], "2 tickets have the key 'a'"),
        ([ticket("a", "ghost")], "'a' comes after 'ghost', which the plan does not have"),
        ([ticket("a", "a")], "cycle: 'a' after 'a'"),
        ([ticket("a", "b"), ticket("b", "c"), ticket("c", "a"), ticket("d", "a")], "'a' after 'b' after 'c' after 'a'"),
        ([ticket("")], "'' has no key"),
        ([ticket("a", description="")], "'a' has no description"),
        ([ticket("a", paths=())], "'a' has no paths"),
        ([ticket("a", paths=("../other",))], "'a' has a bad path: '../other' leads out of the repository"),
        ([ticket("a", paths=("/etc",))], "leads out of the repository"),
        ([ticket("a", paths=("src/{a,b}.py",))], "braces are not expanded"),
        ([ticket("a", checks=())], "'a' has no check"),
        ([ticket("a", checks=("true\0",))], "NUL"),
        ([ticket("a", checks=("true",) * (MAX_ITEMS + 1))], f"more than {MAX_ITEMS}"),
    ],
)
def test_fault_names_its_tickets(plan, fault):
    (found,) = audited(*plan).faults
    assert fault in found


def test_plan_has_a_largest_size():
    plan = [ticket(f"t{number}") for number in range(MAX_TICKETS + 1)]
    assert audited(*plan[1:]) == Audit()
    assert f"has {len(plan)} tickets" in audited(*plan).faults[0]


def test_repositorys_check_serves_only_tickets_that_it_applies_to():
    bare = ticket("a", checks=())
    assert not audited(bare, checks=(Check(command="make"),)).faults
    assert not audited(bare, checks=(Check(command="make", paths=("src",)),)).faults
    assert audited(bare, checks=(Check(command="make", paths=("web",)),)).faults


def test_paths_stay_within_the_scope_and_out_of_what_is_denied():
    assert not audited(ticket("a", paths=("./src/",)), paths=("src",), deny=("src/keys",)).faults
    assert "beyond the scope (src)" in audited(ticket("a", paths=("**",)), paths=("src",)).faults[0]
    assert "denied" in audited(ticket("a", paths=("src/Keys/a",)), deny=("src/keys",)).faults[0]


def test_only_tickets_that_could_run_together_overlap():
    first, middle = ticket("a", paths=("src",)), ticket("b", "a")
    assert audited(first, middle, ticket("c", "b")) == Audit()
    assert audited(first, middle, ticket("c")) == Audit(overlaps=(Overlap("a", "c", ("src", "src/c.py")),))


def test_blockers_come_first_and_the_rest_keep_their_order():
    plan = [ticket("d", "b", "c"), ticket("c", "a"), ticket("b", "a"), ticket("a")]
    assert [planned.key for planned in in_order(plan)] == ["a", "c", "b", "d"]


@pytest.mark.parametrize(
    ("glob", "bound", "expected"),
    [
        ("src/a/**/*.py", "src/**/*.py", True),
        ("src/test_*.py", "src/*.py", True),
        ("app/[id]", "app/[id]", True),
        ("src", "src/**", True),
        ("src", "src/*.py", False),
        ("**/test", "*/test", False),
        ("a*c", "a?c", False),
    ],
)
def test_glob_within_a_bound(glob, bound, expected):
    assert within(glob, [bound], match_wildcards=True) == expected


GLOBS = st.lists(st.sampled_from(["a", "ab", "*", "?", "a*", "*b", "a?", "?*", "**"]), min_size=1, max_size=3)
PATHS = ["/".join(names) for depth in (1, 2, 3, 4) for names in product(("a", "b", "ab", "aab"), repeat=depth)]


@given(GLOBS.map("/".join), GLOBS.map("/".join))
def test_no_path_escapes_a_bound_that_its_glob_lies_within(glob, bound):
    if within(glob, [bound], match_wildcards=True):
        assert all(covers([bound], path) for path in PATHS if covers([glob], path))
