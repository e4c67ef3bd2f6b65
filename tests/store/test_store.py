from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from remit.domain import events, transitions
from remit.domain.errors import RemitError
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.domain.ticket import Ticket
from remit.store import Journal, Stopped, Store, Superseded
from remit.store.database import migrate
from remit.store.tables import REVISION, metadata
from remit.store.tokens import TokenOwner, digest_of

OPENED = events.Opened(
    order=Order(request="修复 it", repo="/shop", target="main"),
    mandate=Mandate(origin="cli", requester="someone", policy_version="1"),
)
LANDING = events.Landing(commit="a", parent="b")


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/remit.db"
    return request.getfixturevalue("postgres_server").database()


def connect(url):
    return sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool).begin()


@pytest.fixture
def store(tmp_path, url):
    store = Store(tmp_path, url)
    yield store
    store.close()


def test_ticket_is_computed_from_its_events(store):
    journal = Journal(store, store.open(OPENED))
    journal.record(events.Noted(text="NUL \0 and 中文"), events.Ended(status="failed", reason="why"))

    first, *rest = store.entries("T-1")

    replayed = reduce(
        lambda ticket, entry: transitions.apply(ticket, entry.event, entry.at),
        rest,
        Ticket.open("T-1", first.event, first.at),
    )
    assert replayed == store.ticket("T-1") == journal.ticket
    assert rest[1].event.text == "NUL \0 and 中文"


def test_old_attempt_can_neither_write_nor_land(store):
    slow = Journal(store, store.open(OPENED))
    taker = Journal(store, store.ticket("T-1"))

    with pytest.raises(Superseded):
        slow.record(LANDING)
    taker.record(LANDING)

    assert [entry.event.kind for entry in store.entries("T-1")] == ["opened", "claimed", "claimed", "landing"]


def test_nothing_lands_after_a_request_to_stop(store):
    journal = Journal(store, store.open(OPENED))
    store.append("T-1", events.StopRequested(by="someone"))

    with pytest.raises(Stopped):
        journal.record(LANDING)


def test_events_are_added_all_or_none(store):
    store.open(OPENED)

    with pytest.raises(RemitError, match="cannot become done"):
        store.append("T-1", events.Noted(text="first"), events.Ended(status="done"))

    assert len(store.entries("T-1")) == 1


def test_writers_at_once_lose_nothing(store):
    store.open(OPENED)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: store.append("T-1", events.Noted(text=str(number))), range(80)))

    assert [entry.seq for entry in store.entries("T-1")] == list(range(1, 82))


def test_of_many_who_claim_at_once_one_holds_the_ticket(store):
    ticket = store.open(OPENED)

    with ThreadPoolExecutor(8) as pool:
        claims = [pool.submit(Journal, store, ticket) for _ in range(8)]

    assert sorted(type(claim.exception()).__name__ for claim in claims) == ["NoneType", *["Superseded"] * 7]


def test_silence_counts_from_the_claim_or_the_last_heartbeat(store):
    store.open(OPENED)
    assert store.seconds_since_heartbeat("T-1") > 10**9

    Journal(store, store.ticket("T-1"))

    assert 0 <= store.seconds_since_heartbeat("T-1") < 600


def test_board_keeps_its_id_and_its_memories(store, tmp_path, url):
    store.memories.add("Use 中文 names", None)
    store.remember_failures("/shop", ["test_a"], "someone")
    store.memories.propose("No NUL \0", None, "T-1")

    again = Store(tmp_path, url)

    assert [memory.text for memory in again.memories.proposed()] == ["No NUL \ufffd"]
    assert again.board_id() == store.board_id()
    assert (again.memories.accepted("/shop"), again.known_failures("/shop")) == (
        ["Use 中文 names"],
        {"test_a": "someone"},
    )


def test_migrations_make_the_schema_that_a_new_database_gets(url):
    with connect(url) as connection:
        migrate(connection)
        context = MigrationContext.configure(connection)

        assert (compare_metadata(context, metadata), context.get_current_revision()) == ([], REVISION)


def test_older_history_can_be_read_by_agent_once_it_is_migrated(tmp_path, url):
    said = [events.Prompted(agent='评审 "1"', text="NUL \0"), events.Noted(text='{"agent":"no"}'), LANDING]
    with connect(url) as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "remit.store:migrations")
        command.upgrade(config, "0005")
        connection.execute(sa.text("INSERT INTO tickets (status, last_seq, state) VALUES ('todo', 3, '')"))
        rows = [{"seq": seq, "kind": event.kind, "body": event.model_dump_json()} for seq, event in enumerate(said, 1)]
        connection.execute(sa.text("INSERT INTO events VALUES (1, :seq, '2026-01-01 00:00:00', :kind, :body)"), rows)

    store = Store(tmp_path, url)

    def read(entries):
        return [entry.event for entry in entries]

    history = store.history("T-1")
    assert (read(history.latest(9, agent='评审 "1"')), history.latest(9, agent="no")) == (said[:1], [])
    assert read(history.of_kinds(["landing", "prompted"])) == [said[0], LANDING]
    assert (read(history.latest(1, without=["landing"])), history.last("landing").seq) == (said[1:2], 3)
    assert (store.history("T-1", 2).length(), store.history("T-1", 2).last("landing")) == (2, None)
    store.close()


def test_token_has_one_name_until_it_is_revoked(store):
    token = store.tokens.add("ann", "viewer")

    for name in ("ann", "Manager", "", "two words"):
        with pytest.raises(RemitError, match="token"):
            store.tokens.add(name, "operator")
    assert store.tokens.all() == [TokenOwner(digest_of(token), "ann", "viewer")]
    store.tokens.revoke("ann")
    with pytest.raises(RemitError, match="no token is named"):
        store.tokens.revoke("ann")
    assert store.tokens.add("ann", "operator") != token


def test_database_from_a_newer_remit_is_refused(store, tmp_path, url):
    with connect(url) as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = 'future'"))

    with pytest.raises(RemitError, match="Upgrade Remit"):
        Store(tmp_path, url)
