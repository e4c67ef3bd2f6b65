import random
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter

import pytest

from harness.graph import Graph
from harness.parts import need
from harness.scene import ended, until
from harness.scripted import http_error, stall
from harness.shop import shell, verdict, write


@pytest.mark.timeout(400)
def test_kills_at_random_points_lose_nothing_and_land_nothing_twice(scene):
    graph, chance = Graph(scene, seed=7, size=12), random.Random(7)
    graph.add()
    database = sqlite3.connect(scene.home / "remit.db")
    kills = 0

    def stored():
        return database.execute("SELECT count(*) FROM events").fetchone()[0]

    while True:
        worker = scene.spawn("work", "--until-idle", "--slots", 4, stderr=subprocess.DEVNULL)
        fatal = stored() + chance.randint(20, 110)
        while worker.poll() is None and stored() < fatal:
            time.sleep(0.002)
        time.sleep(chance.random() / 20)
        worker.kill()
        if worker.wait() == 0:
            break
        kills += 1

    assert kills >= 5
    graph.assert_landed(scene.repo)
    assert {ticket["status"] for ticket in scene.remit("list", "--json").json} == {"done"}
    for number in graph.after:
        forms = Counter(event["form"] for event in scene.events(f"T-{number}", "filled"))
        assert forms == {"scope": 1, "verdict": 1}
    assert (scene.repo.status(), scene.repo.branches()) == ("", ["main"])
    scene.remit("gc")
    assert list(scene.home.glob("work/*")) == []


def test_two_workers_claim_each_ticket_once(scene):
    graph = Graph(scene, seed=1, size=8)
    graph.add()

    workers = [scene.spawn("work", "--until-idle") for _ in range(2)]

    assert [ended(worker).status for worker in workers] == [0, 0]
    graph.assert_landed(scene.repo)
    assert [len(scene.events(f"T-{number}", "claimed")) for number in graph.after] == [1] * 8
    assert len(scene.model.seen()) == 8 * 4


@pytest.mark.parametrize("moment", ["working", "judging"])
def test_worker_presumed_dead_can_no_longer_write_or_land(scene, board, moment):
    scene.configure(lease_seconds=2)
    frozen = stall(write("notes/late", "x") if moment == "working" else verdict())
    board.add("a", steps=[write("notes/a", "x"), *([frozen] if moment == "working" else [])])
    scene.model.script("verdict", *([frozen] if moment == "judging" else []))
    slow = scene.spawn("work", "--until-idle")
    frozen.wait()
    with sqlite3.connect(scene.home / "remit.db") as database:
        database.execute("BEGIN IMMEDIATE")  # so that it is not frozen in the middle of a write
        slow.send_signal(signal.SIGSTOP)

    board.work()
    history = scene.events()
    frozen.release()
    slow.send_signal(signal.SIGCONT)

    assert ended(slow).status == 0
    assert (board.landed(), scene.events()) == (["a"], history)
    assert [name for name in scene.repo.files() if name.startswith("notes")] == ["notes/a"]
    assert scene.repo.branches() == ["main"]


def test_worker_in_a_long_command_keeps_its_lease(scene, board):
    scene.configure(lease_seconds=3)
    board.add("a", steps=[shell("sleep 6; echo > a.txt")])

    for worker in [scene.spawn("work", "--until-idle") for _ in range(2)]:
        assert ended(worker).status == 0

    assert (board.landed(), len(scene.events(kind="claimed"))) == (["a"], 1)


def test_sigterm_lets_running_tickets_end_and_starts_no_more(scene, board):
    thinking = stall(write("notes/a", "x"))
    board.add("a", steps=[thinking])
    board.add("b")
    daemon = scene.spawn("work", "--slots", 1)
    thinking.wait()

    daemon.terminate()
    until(lambda: "draining" in daemon.stderr.readline())
    thinking.release()

    assert (daemon.wait(), board.statuses()) == (0, ["done", "todo"])


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_ticket_that_outlasts_the_drain_goes_back_on_the_board(scene, board, number, status):
    scene.configure(drain_seconds=0)
    thinking = stall()
    board.add("a", steps=[write("notes/a", "x"), thinking])
    daemon = scene.spawn("work")
    thinking.wait()

    daemon.send_signal(number)

    assert (ended(daemon).status, board.statuses()) == (status, ["todo"])
    assert "notes/a" in scene.repo.files("remit/T-1")
    board.work()
    assert board.landed() == ["a"]


def test_stop_ends_one_ticket_and_the_daemon_goes_on(scene, board):
    thinking = stall()
    board.add("a", steps=[write("notes/a", "x"), thinking])
    board.add("b")
    daemon = scene.spawn("work", "--until-idle", "--slots", 1)
    thinking.wait()

    scene.remit("stop", "T-1")

    assert (ended(daemon).status, board.statuses(), board.landed()) == (0, ["stopped", "done"], ["b"])


def test_daemon_resumes_at_the_providers_reset_and_takes_new_tickets(scene, board):
    limited = http_error(429, headers={"Retry-After": "1"})
    daemon = scene.spawn("work")

    board.add("a", steps=[*[limited] * 4, write("notes/a", "x")])

    until(board.landed)
    until(lambda: board.statuses() == ["done"])
    assert [event["status"] for event in scene.events(kind="ended")] == ["waiting", "done"]
    assert daemon.poll() is None


def test_missing_key_makes_tickets_wait_rather_than_fail(scene, board):
    board.add("a", "--model", "anthropic:claude")

    board.work()

    assert board.statuses() == ["waiting"]
    assert "ANTHROPIC_API_KEY" in scene.remit("show", "T-1").out


def test_nearly_full_disk_pauses_the_board_before_a_model_is_paid(scene, board):
    board.add("a")
    scene.configure(free_disk_mb=10**12)
    daemon = scene.spawn("work")

    assert "paused: the disk" in daemon.stderr.readline()
    daemon.terminate()
    assert (daemon.wait(), scene.model.seen(), board.statuses()) == (0, [], ["todo"])


def test_disk_that_fills_up_during_a_run_pauses_it_and_loses_nothing(scene, board):
    """The state folder is a small file system of its own, which only the daemon's mount namespace has."""
    scene.configure(free_disk_mb=0)
    small = scene.folder / "small"
    small.mkdir()
    fill = stall(write("notes/b", "y" * 200_000))
    board.add("a", steps=[write("notes/a", "x"), fill])
    script = f"""
        mount -t tmpfs -o size=8m none {small}; cp -r {scene.home}/. {small}
        REMIT_HOME={small} {sys.executable} -m remit work --until-idle &
        read line; cat /dev/zero > {small}/filler; echo full
        read line; rm {small}/filler; wait $!
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    namespace = [need("unshare"), "--map-root-user", "--mount", "--pid", "--mount-proc", "--kill-child"]
    daemon = subprocess.Popen([*namespace, "sh", "-c", script], text=True, bufsize=1, **pipes)
    scene.processes.append(daemon)
    fill.wait()

    daemon.stdin.write("fill\n")
    until(lambda: daemon.stdout.readline() == "full\n")
    fill.release()
    until(lambda: "paused" in daemon.stdout.readline())
    daemon.stdin.write("free\n")

    assert daemon.wait() == 0
    assert (board.landed(), scene.repo.read("notes/a")) == (["a"], "x")


def test_worker_removes_the_folder_of_a_ticket_that_was_done_when_the_last_one_was_killed(scene, board):
    board.add("a")
    board.work()
    (scene.home / "work/T-1/worktree/tree").mkdir(parents=True)

    board.work()

    assert scene.leftovers() == []
