"""Whatever is done to a ticket, in whatever order."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remit.domain import events, transitions
from remit.domain.errors import RemitError
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.domain.question import Question
from remit.domain.ticket import Ticket
from remit.store import PolicyChanged, Store

NOW = datetime(2030, 1, 1, tzinfo=UTC)
MANDATE = Mandate(origin="cli", requester="user", policy_version="1", paths=("src",))
ORDER = Order(request="Mend it.", repo="/shop", target="main")

openings = st.builds(events.Opened, order=st.just(ORDER), mandate=st.just(MANDATE), draft=st.booleans())
happenings = st.one_of(
    st.just(events.Claimed(worker="one")),
    st.just(events.Approved(by="user")),
    st.builds(events.Ended, status=st.sampled_from(["todo", "waiting", "done", "failed", "stopped"])),
    st.sampled_from(
        [
            events.Asked(question=Question(key="k", kind="scope", text="May I?", paths=("docs",))),
            events.Answered(key="k", by="user", text="yes", choice="yes"),
            events.Mandated(mandate=MANDATE.successor(["docs"])),
            events.StopRequested(by="user", reason="enough"),
            events.FollowedUp(by="user", text="And more."),
            events.Delivered(commit="c" * 40),
            events.Prioritised(by="user", priority=3),
            events.Finished(agent="executor", summary="Done."),
        ]
    ),
)
lives = st.lists(happenings, max_size=40)


def changes(opened, life):
    """Each event that the ticket takes, with the ticket before and after."""
    ticket = Ticket.open("T-1", opened, NOW)
    for event in life:
        with suppress(RemitError):
            before, ticket = ticket, transitions.apply(ticket, event, NOW)
            yield before, event, ticket


@given(openings, lives)
def test_only_a_running_ticket_ends_as_done_and_an_agents_word_never_ends_it(opened, life):
    for before, event, after in changes(opened, life):
        if after.status == "done" != before.status:
            assert (before.status, type(event)) == ("running", events.Ended)


@given(openings, lives)
def test_every_start_is_a_new_attempt_and_no_draft_or_done_ticket_starts(opened, life):
    for before, event, after in changes(opened, life):
        claimed = isinstance(event, events.Claimed)
        assert after.attempt == before.attempt + claimed
        assert claimed or after.status != "running" or before.status == "running"
        assert not (claimed and before.status in ("draft", "done"))


@given(openings, lives)
def test_request_never_changes_and_the_mandate_only_by_a_successor(opened, life):
    for before, event, after in changes(opened, life):
        assert after.order == ORDER
        assert after.mandate == before.mandate or isinstance(event, events.Mandated)


@given(openings, lives)
def test_request_to_stop_outlives_a_takeover(opened, life):
    for before, _, after in changes(opened, life):
        assert after.stop_reason or not (before.stop_reason and before.status == after.status == "running")


def test_stored_ticket_is_its_stored_events_and_an_old_attempt_adds_none(tmp_path):
    store = Store(tmp_path)

    @settings(max_examples=40)
    @given(openings, st.lists(st.tuples(happenings, st.booleans()), max_size=25))
    def check(opened, life):
        ticket, taken = store.open(opened), []
        for event, is_late in life:
            with suppress(RemitError):
                ticket, _ = store.append(ticket.id, event, attempt=ticket.attempt - is_late)
                assert not is_late
                taken.append(event)
        first, *rest = store.entries(ticket.id)
        assert [entry.event for entry in rest] == taken
        replayed = reduce(
            lambda ticket, entry: transitions.apply(ticket, entry.event, entry.at),
            rest,
            Ticket.open(ticket.id, opened, first.at),
        )
        assert store.ticket(ticket.id) == replayed

    check()


def test_nothing_lands_under_an_old_policy(tmp_path):
    store, landing = Store(tmp_path), events.Landing(commit="c" * 40, parent="p" * 40)
    ticket = store.open(events.Opened(order=ORDER, mandate=MANDATE))

    with pytest.raises(PolicyChanged):
        store.append(ticket.id, landing, policy="0")
    assert store.append(ticket.id, landing, policy=MANDATE.policy_version)[1][0].seq == 2
