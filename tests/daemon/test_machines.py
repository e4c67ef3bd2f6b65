"""Workers with state folders of their own, PostgreSQL, a git remote and, in most scenes, Temporal."""

import base64
import json
import random
import re
import shutil
import time
from collections import Counter

import pytest

from harness import shop
from harness.graph import Graph
from harness.machines import Machines
from harness.postgres import PASSWORD, Postgres, free_port
from harness.scene import ended, until
from harness.scripted import call, stall
from harness.shop import FINISH, MEND, shell, write
from harness.temporal import Temporal

ON_SHOP = ("--repo", "shop")


@pytest.fixture
def machines(scene, postgres_server):
    return Machines(scene, postgres_server.database())


@pytest.fixture
def temporal(machines, temporal_server):
    """Its table in the settings."""
    table = f'[temporal]\naddress = "{temporal_server.address}"'
    machines.configure(table)
    return table


def status(scene, id="T-1"):
    return scene.remit("show", id, "--json")["status"]


def hear(worker, words):
    assert any(words in line for line in worker.stderr), f"it never said {words!r}"


@pytest.mark.timeout(400)
def test_kills_at_random_points_lose_nothing_and_land_nothing_twice(scene, machines, temporal, postgres_server):
    graph, chance = Graph(scene, seed=11, size=12, options=ON_SHOP), random.Random(11)
    graph.add()
    database = postgres_server.connect(machines.database)
    workers = {name: machines.work(name, "--until-idle", "--slots", 2, quiet=True) for name in "ab"}
    kills = 0

    def stored():
        return database.execute("SELECT count(*) FROM events").fetchone()[0]

    while alive := [name for name, worker in workers.items() if worker.poll() is None]:
        fatal = stored() + chance.randint(20, 80)
        while stored() < fatal and any(worker.poll() is None for worker in workers.values()):
            time.sleep(0.01)
        time.sleep(chance.random() / 20)
        if workers[name := chance.choice(alive)].poll() is None:
            workers[name].kill()
            workers[name].wait()
            workers[name] = machines.work(name, "--until-idle", "--slots", 2, quiet=True)
            kills += 1

    assert [worker.returncode for worker in workers.values()] == [0, 0]
    graph.assert_landed(machines.remote)
    assert {ticket["status"] for ticket in scene.remit("list", "--json").json} == {"done"}
    for number in graph.after:
        forms = Counter(event["form"] for event in scene.events(f"T-{number}", "filled"))
        assert forms == {"scope": 1, "verdict": 1}
    assert machines.remote.branches() == ["main"]
    assert kills >= 5
    assert any(len(set(machines.workers(f"T-{number}"))) == 2 for number in graph.after)


@pytest.mark.parametrize("engine", ["temporal", "embedded"])
def test_another_machine_takes_over_with_the_history_the_work_and_the_outputs(scene, machines, request, engine):
    if engine == "temporal":
        request.getfixturevalue("temporal")

    def read_back(seen):
        old, new = re.search(r"start with (\S+) now start with (\S+/)\.", seen.last).groups()
        saved = re.search(r"whole output is in (\S+)\]", seen.text)[1]
        return call("read_file", path=saved.replace(old, new), offset=15_000, limit=1)

    thinking = stall()
    scene.executor(MEND, shell("seq 30000; echo > made.txt"), thinking, read_back, FINISH)
    scene.remit("add", shop.REQUEST, *ON_SHOP)
    first = machines.work("a")
    thinking.wait()

    first.kill()
    first.wait()
    shutil.move(machines.home("a"), scene.folder / "lost")
    second = ended(machines.work("b", "--until-idle"))

    assert (second.status, machines.workers(), status(scene)) == (0, ["a", "b"], "done")
    assert "15000" in scene.results()[-1]
    assert (machines.remote.show("src/cart.py"), machines.remote.show("made.txt")) == (shop.MENDED, "\n")
    assert "price * quantity" in scene.remit("show", "T-1", "--json")["diff"]


def test_machine_does_not_go_back_to_its_old_worktree(scene, machines):
    ask = call("ask_user", question="Well?")
    scene.executor(MEND, ask, write("second.txt", "x\n"), ask, FINISH)
    assert scene.run(*ON_SHOP).status == 3
    scene.remit("answer", "T-1", "Go on.")
    assert ended(machines.spawn("b", "resume", "T-1")).status == 3
    scene.remit("answer", "T-1", "Go on.")

    assert scene.remit("resume", "T-1", "--json")["files"] == ["second.txt", "src/cart.py"]


def test_ticket_for_a_folder_that_this_machine_lacks_waits(scene, machines):
    scene.remit("add", shop.REQUEST)
    scene.repo.path.rename(scene.folder / "elsewhere")
    scene.use_repo({"a": "a"})

    scene.remit("work", "--until-idle")

    shown = scene.remit("show", "T-1", "--json")
    assert (shown["status"], "only a machine that has it" in shown["reason"]) == ("waiting", True)


def test_lost_database_pauses_the_work_and_loses_nothing(scene):
    with Postgres() as server:
        machines = Machines(scene, server.database())
        thinking = stall()
        scene.executor(MEND, thinking, FINISH)
        scene.remit("add", shop.REQUEST, *ON_SHOP)
        worker = machines.work("a", "--until-idle")
        thinking.wait()

        server.crash()
        hear(worker, "paused: the database")
        time.sleep(1)  # so that the run meets the outage too
        server.start()
        hear(worker, "going on")

        assert (worker.wait(), status(scene)) == (0, "done")
        assert (machines.remote.show("src/cart.py"), len(scene.model.seen("scope"))) == (shop.MENDED, 1)


def test_workers_add_their_slots_and_a_drain_waits_only_for_its_own(scene, machines, temporal, temporal_server):
    machines.configure(temporal, lease_seconds=30)
    stalls = {word: stall(write(word, "x\n")) for word in ("first", "second")}
    scene.model.always(
        "executor", lambda seen: FINISH if seen.results else stalls[re.search(r"Do (\w+)\.", seen.text)[1]]
    )
    for word in stalls:
        scene.remit("add", f"Do {word}.", "--check", "true", *ON_SHOP)
    workers = {name: machines.work(name, "--slots", 1) for name in "ab"}
    for thinking in stalls.values():
        thinking.wait()
    scene.remit("add", "Do third.", "--check", "true", *ON_SHOP)
    leaving = workers[machines.workers("T-1")[0]]
    staying = workers[machines.workers("T-2")[0]]

    leaving.terminate()
    hear(leaving, "draining: waiting for 1 ticket")
    stalls["first"].release()

    assert leaving.wait() == 0
    assert [status(scene, id) for id in ("T-1", "T-2", "T-3")] == ["done", "running", "todo"]
    assert [scene.remit("stop", id, "--json")["status"] for id in ("T-3", "T-2")] == ["stopped"] * 2
    staying.terminate()
    assert (staying.wait(), machines.workers("T-3")) == (0, [])

    listed = json.loads(temporal_server.ask("workflow", "list", "-o", "json"))
    id = next(id for ticket in listed if (id := ticket["execution"]["workflowId"]).endswith("T-2"))
    history = temporal_server.ask("workflow", "show", "-w", id, "-o", "json")
    payloads = b"".join(map(base64.b64decode, re.findall(r'"data": "(.*?)"', history))).decode()
    assert "T-2" in payloads
    assert "Do second" not in payloads + history


def test_ticket_that_outlasts_the_drain_goes_to_another_worker(scene, machines, temporal):
    machines.configure(temporal, drain_seconds=0, lease_seconds=30)
    thinking = stall()
    scene.executor(MEND, thinking, FINISH)
    scene.remit("add", shop.REQUEST, *ON_SHOP)
    first = machines.work("a")
    thinking.wait()

    first.terminate()

    assert (first.wait(), status(scene)) == (0, "todo")
    assert (ended(machines.work("b", "--until-idle")).status, status(scene)) == (0, "done")


def test_retried_activity_leaves_alone_what_has_changed_meanwhile(scene, machines, temporal, temporal_server):
    machines.configure(f'{temporal}\ntask_queue = "retried"')
    stalls = [stall() for _ in range(4)]
    scene.executor(*stalls)
    for _ in stalls:
        scene.remit("add", shop.REQUEST, *ON_SHOP)
    first = machines.work("a")
    for thinking in stalls:
        thinking.wait()
    first.kill()

    for number in range(1, 5):
        assert scene.remit("stop", f"T-{number}", "--json")["status"] == "stopped"
    scene.remit("edit", "T-2", "--assignee", "Ann")
    scene.remit("retry", "T-2")
    scene.executor(call("ask_user", question="Well?"), MEND, FINISH)
    assert [scene.remit("resume", id).status for id in ("T-3", "T-4")] == [3, 0]
    before = scene.remit("list", "--json").json

    def open_workflows():
        listed = json.loads(temporal_server.ask("workflow", "list", "-o", "json"))
        return [
            ticket for ticket in listed if ticket["taskQueue"].startswith("retried") and "RUNNING" in ticket["status"]
        ]

    assert len(open_workflows()) == 4
    machines.work("b")
    until(lambda: not open_workflows())

    assert scene.remit("list", "--json").json == before
    assert not any("b" in machines.workers(f"T-{number}") for number in range(1, 5))


def test_lost_temporal_pauses_the_board_and_does_not_hold_up_an_exit(scene, machines, tmp_path):
    with Temporal(tmp_path) as server:
        machines.configure(f'[temporal]\naddress = "{server.address}"')
        scene.executor(MEND, FINISH, write("more.txt", ""), FINISH)
        scene.remit("add", shop.REQUEST, *ON_SHOP)
        worker = machines.work("a")
        hear(worker, "T-1 done")

        server.crash()
        scene.remit("add", shop.REQUEST, *ON_SHOP)
        hear(worker, "paused: Temporal at")
        server.start()
        hear(worker, "T-2 done")
        server.crash()
        worker.terminate()

        left = ended(worker)
        assert (left.status, "Traceback" in left.err) == (0, False), left


def test_temporal_that_comes_back_without_the_workflow_is_named_once(scene, machines, tmp_path):
    with Temporal(tmp_path) as server:
        machines.configure(f'[temporal]\naddress = "{server.address}"')
        scene.executor(MEND, held := stall(), FINISH)
        scene.remit("add", shop.REQUEST, *ON_SHOP)
        worker = machines.work("a")
        held.wait()

        server.crash()
        (tmp_path / "db").unlink()
        server.start()
        until(lambda: status(scene) == "done")
        worker.terminate()

        said, reasons = ended(worker).err, [event["reason"] for event in scene.events(kind="ended")]
        assert said.count("going on") == said.count("paused:") <= 1, said
        assert "Temporal lost its workflow" in reasons[0] and "shut down" not in "".join(reasons)


def test_doctor_tries_the_database_the_remote_and_temporal(scene, machines, temporal):
    found = scene.remit("doctor", "--json")

    assert [found[name]["ok"] for name in ("store", "remotes", "temporal")] == [True] * 3
    assert PASSWORD not in found.out
    machines.configure(f'{temporal}\nnamespace = "absent"')
    assert "absent" in scene.remit("doctor", "--json")["temporal"]["evidence"]
    assert scene.remit("doctor").status == 1


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('address = "127.0.0.1:{port}"', "the connection was refused"),
        ('address = "http://127.0.0.1"', "host:port"),
        ('address = "127.0.0.1:{port}"\napi_key_env = "NO_SUCH_KEY"', "NO_SUCH_KEY holds no key"),
        ('address = "127.0.0.1:{port}"\nca_file = "/no/such.pem"', "cannot read /no/such.pem"),
    ],
)
def test_temporal_that_cannot_be_used_is_explained(scene, table, words):
    pytest.importorskip("temporalio")
    scene.configure(f"[temporal]\n{table.format(port=free_port())}")

    ran = scene.remit("work", "--until-idle")

    assert (ran.status, words in ran.err) == (2, True), ran
