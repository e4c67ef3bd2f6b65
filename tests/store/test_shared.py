"""One PostgreSQL database, and machines with state folders of their own."""

import random
import subprocess
import sys

import pytest

from harness.postgres import PASSWORD, Postgres, free_port
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.store import Journal, Store, StoreUnavailable
from remit.store.tables import REVISION

OPENED = events.Opened(
    order=Order(request="Mend it", repo="/shop", target="main"),
    mandate=Mandate(origin="cli", requester="someone", policy_version="1"),
)
OPEN_WHEN_TOLD = """
import pathlib, sys, psycopg, remit.store
print(flush=True)
input()
print(remit.store.Store(pathlib.Path(sys.argv[1]), sys.argv[2]).board_id())
"""


@pytest.fixture
def stores(postgres_server, tmp_path):
    url = postgres_server.database()
    stores = [Store(tmp_path / name, url) for name in "ab"]
    yield stores
    for store in stores:
        store.close()


@pytest.mark.parametrize("schema", ["absent", "older"])
def test_machines_that_start_at_once_agree_on_one_schema(postgres_server, tmp_path, schema):
    url = postgres_server.database()
    if schema == "older":
        from alembic import command
        from alembic.config import Config
        from sqlalchemy import NullPool, create_engine

        with create_engine(url.replace(":", "+psycopg:", 1), poolclass=NullPool).begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "remit.store:migrations")
            command.upgrade(config, "0001")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    machines = [
        subprocess.Popen([sys.executable, "-c", OPEN_WHEN_TOLD, tmp_path / name, url], **pipes) for name in "abc"
    ]
    for machine in machines:
        machine.stdout.readline()

    for machine in machines:
        machine.stdin.write("\n")

    assert len({machine.communicate()[0] for machine in machines}) == 1
    assert [machine.returncode for machine in machines] == [0, 0, 0]
    assert postgres_server.query(url, "SELECT * FROM alembic_version") == [(REVISION,)]


@pytest.mark.parametrize("size", [0, 10, 2**20, 3 * 2**20 + 1])
def test_blob_can_be_read_on_another_machine(stores, tmp_path, size):
    here, there = stores
    (video := tmp_path / "video").write_bytes(random.Random(size).randbytes(size))

    blob = here.blobs.put_file(video)

    assert there.blobs.path(blob).read_bytes() == video.read_bytes()
    assert there.blobs.path(blob).is_relative_to(tmp_path / "b")
    assert there.blobs.put(video.read_bytes()) == blob
    assert not there.blobs.path("0" * 64).exists()


def test_saved_outputs_follow_their_ticket_until_it_is_done(stores, tmp_path):
    here, there = stores
    journal = Journal(here, here.open(OPENED))
    (huge := tmp_path / "huge.txt").write_bytes(b"first" + b"." * 9 * 2**20 + b"last")
    here.outputs("T-1").keep(huge)

    there.outputs("T-1").restore(tmp_path / "b")
    journal.record(events.Ended(status="done"))
    there.outputs("T-1").restore(tmp_path / "a")

    copy = (tmp_path / "b/huge.txt").read_text()
    assert (copy[:5], copy[-4:], "stayed on another machine" in copy) == ("first", "last", True)
    assert not (tmp_path / "a/huge.txt").exists()


def test_store_fails_while_the_server_is_down_and_works_when_it_is_back(tmp_path):
    with Postgres() as server:
        store = Store(tmp_path, server.database())
        store.open(OPENED)

        server.crash()
        with pytest.raises(StoreUnavailable, match="Nothing that was stored is lost"):
            store.ticket("T-1")
        server.start()

        assert store.ticket("T-1").order == OPENED.order
        store.close()


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgresql://remit:{secret}@127.0.0.1:{closed}/postgres", "Connection refused"),
        ("postgres://remit@127.0.0.1:{closed}/postgres?password={secret}", "Connection refused"),
        ("postgresql://remit:x{secret}@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgresql://remit:{secret}@127.0.0.1:{port}/absent", "does not exist"),
        ("postgresql://remit:x@{secret}@127.0.0.1:{port}/postgres", "%40"),
        ("postgresql://remit:{secret}@127.0.0.1:port/postgres", "must read postgresql://"),
        ("mysql://remit:{secret}@127.0.0.1:{closed}/remit", "must read postgresql://"),
    ],
)
def test_bad_address_is_explained_without_its_password(postgres_server, tmp_path, url, words):
    with pytest.raises(RemitError, match=words) as caught:
        Store(tmp_path, url.format(secret=PASSWORD, port=postgres_server.port, closed=free_port()))

    assert PASSWORD not in str(caught.value)


def test_missing_driver_gets_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)

    with pytest.raises(RemitError, match=r'pip install "\.\[postgres\]"'):
        Store(tmp_path, f"postgresql://127.0.0.1:{free_port()}/remit")
