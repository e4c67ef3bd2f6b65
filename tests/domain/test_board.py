from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from remit.domain.board import Board, find_cycle
from remit.domain.ticket import Card

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def board(*cards):
    return Board({card.id: card for card in cards})


def todo(id, **fields):
    return Card(id, "todo", **fields)


def test_priority_first_then_the_longest_chain_then_the_oldest():
    cards = board(todo("old"), todo("new"), todo("head"), todo("tail", after=("head",)), todo("urgent", priority=1))

    assert cards.ready(NOW, 9) == ["urgent", "head", "old", "new"]
    assert cards.ready(NOW, 1) == ["urgent"]


def test_waiting_ticket_is_due_only_at_its_time():
    cards = board(Card("asks", "waiting"), Card("limited", "waiting", retry_at=NOW))

    assert (cards.ready(NOW - timedelta(seconds=1), 9), cards.ready(NOW, 9)) == ([], ["limited"])


def test_only_paths_known_to_overlap_in_one_place_keep_tickets_apart():
    cards = board(
        Card("running", "running", paths=("src",)),
        todo("inside", paths=("src/a.py",)),
        todo("unknown", paths=("**",)),
        todo("elsewhere", paths=("src",), place=("other", "main")),
        todo("docs", paths=("docs",)),
        todo("docs too", paths=("docs/*.md",)),
    )

    assert cards.ready(NOW, 9) == ["unknown", "elsewhere", "docs"]
    assert cards.ready(NOW, 1, dead={"running"}) == ["running"]


def test_critical_path_leaves_out_what_is_finished():
    done = Card("a", "done", finished=True)
    cards = board(done, todo("b", after=("a",)), todo("c"), todo("d", after=("c",)), todo("e", after=("b", "d")))

    assert cards.critical_path() == ["c", "d", "e"]


def test_chain_of_ten_thousand_needs_no_recursion():
    cards = board(todo("0"), *(todo(str(number), after=(str(number - 1),)) for number in range(1, 10_000)))

    assert (cards.ready(NOW, 4), len(cards.critical_path())) == (["0"], 10_000)


def test_cycle_is_named_in_the_order_of_waiting():
    cycle = find_cycle({"a": ["b"], "b": ["c"], "c": ["a"], "d": ["a"]})

    assert " ".join(cycle) in ("a b c a", "b c a b", "c a b c")
    assert find_cycle({"a": ["b"], "b": []}) is None


@given(st.lists(st.tuples(st.sets(st.integers(0, 11)), st.booleans()), max_size=12), st.integers(1, 4))
def test_exactly_the_tickets_with_no_failure_above_them_get_their_turn(plan, slots):
    after = {
        str(at): tuple(str(blocker) for blocker in blockers if blocker < at) for at, (blockers, _) in enumerate(plan)
    }
    cards = {id: todo(id, after=blockers) for id, blockers in after.items()}

    while ready := Board(cards).ready(NOW, slots):
        assert len(ready) <= slots
        assert all(cards[blocker].finished for id in ready for blocker in after[id])
        for id in ready:
            passes = plan[int(id)][1]
            cards[id] = cards[id]._replace(status="done" if passes else "failed", finished=passes)

    assert all(
        (card.status == "todo") == any(not cards[blocker].finished for blocker in card.after) for card in cards.values()
    )
