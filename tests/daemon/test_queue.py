"""Tickets that wait together in the merge queue."""

import asyncio
import json
import threading
import time

import pytest

from harness.queue import await_in_queue, hold_queue
from harness.scene import ended, until
from harness.shop import FINISH, MEND, MENDED, REQUEST, verdict, write
from remit.app import App
from remit.domain.receipt import seal
from remit.run.attempt import run_ticket

UNITTEST = "python -m unittest"
A_TEST = "import unittest\nfrom src import {0}\n\nclass T(unittest.TestCase):\n    def test_it(self): assert {0}.X\n"


def with_test(word):
    return [write(f"src/{word}.py", "X = 1\n"), write(f"tests/test_{word}.py", A_TEST.format(word))]


def queue_up(scene, board, *words):
    """All are judged before a person commits, and then queue in this order behind a lock that is held."""
    scene.repo.git("config", "core.logAllRefUpdates", "true")
    turns = {word: threading.Event() for word in words}
    judged = []

    def judge(seen):
        word = board.word(seen)
        judged.append(word)
        turns[word].wait(90)
        return verdict()

    scene.model.always("verdict", judge)
    lock = hold_queue(scene)
    worker = scene.spawn("work", "--until-idle", "--slots", len(words))
    until(lambda: len(judged) == len(words), "every verdict")
    scene.given({"NEWS.md": "By a person.\n"})
    for number, word in enumerate(words, 1):
        turns[word].set()
        await_in_queue(scene, f"T-{number}")
    return worker, lock


def run_queue(scene, board, *words):
    worker, lock = queue_up(scene, board, *words)
    lock.close()
    assert (ran := ended(worker)).status == 0, ran


def receipt_of(scene, commit):
    return json.loads(scene.repo.git("notes", "--ref=remit", "show", commit))


def moves(scene):
    return scene.repo.git("reflog", "--format=%gs", "--grep-reflog=remit:", "main").splitlines()[::-1]


def test_batch_costs_one_check_and_one_move_and_each_receipt_verifies_in_a_clone(scene, board):
    scene.given({"src/cart.py": MENDED})
    for word in "abc":
        board.add(word, steps=with_test(word), check=UNITTEST)

    run_queue(scene, board, *"abc")

    assert (board.landed(), moves(scene), scene.repo.status()) == (list("abc"), ["remit: land T-1, T-2, T-3"], "")
    runs = [run["purpose"] for id in ("T-1", "T-2", "T-3") for run in scene.events(id, "check_ran")]
    assert (runs.count("baseline"), runs.count("batch"), len(runs)) == (1, 3, 13)
    ticket = scene.remit("show", "T-2", "--json")
    assert ticket["files"] == ["src/b.py", "tests/test_b.py"]
    assert ticket["criteria"]["verified"]["evidence"].endswith(
        "3 passed, on a clean checkout; in a batch of 3: 5 passed"
    )
    batch = receipt_of(scene, ticket["commit"])["batch"]
    assert (batch["base"], batch["last_commit"]) == (scene.start, scene.repo.tip())

    clone = scene.folder / "clone"
    scene.repo.git("clone", "--quiet", "--no-local", ".", str(clone))
    scene.repo.git("-C", str(clone), "fetch", "--quiet", "origin", "refs/notes/remit:refs/notes/remit")
    assert scene.remit("verify", ticket["commit"], "--repo", clone).status == 0
    assert scene.remit("undo", "T-2").status == 0 and "src/b.py" not in scene.repo.files()


def test_batch_that_fails_costs_only_the_ticket_at_fault(scene, board):
    for word in "abcd":
        board.add(word, check="! test -e notes/a -a -e notes/c || { echo a and c; exit 1; }")

    run_queue(scene, board, *"abcd")

    assert board.statuses() == ["done", "done", "failed", "done"]
    assert moves(scene) == ["remit: land T-1, T-2", "remit: land T-4"]
    assert [len(scene.model.seen(word)) for word in "abd"] == [2, 2, 2] and "a and c" in scene.model.seen("c")[-1].last


@pytest.mark.parametrize("check", [UNITTEST, "python -E -m unittest"], ids=["by name", "by count"])
def test_change_that_keeps_anothers_new_test_from_running_does_not_land_with_it(scene, board, check):
    skippable = A_TEST.format("a").replace("    def", "    @unittest.skipIf(os.path.exists('notes/b'), '')\n    def")
    scene.given({"src/cart.py": MENDED})
    board.add("a", steps=[with_test("a")[0], write("tests/test_a.py", f"import os\n{skippable}")], check=check)
    board.add("b", check=check)

    run_queue(scene, board, *"ab")

    assert board.landed() == ["a"] and scene.events("T-2", "batched")[0]["problem"]


def test_ticket_with_other_checks_or_a_grant_for_tests_or_a_changed_diff_goes_alone(scene, board):
    scene.given({"list": "1\n2\n3\n4\n"})
    board.add("a", steps=[write("list", "one\n2\n3\n4\n")])
    board.add("b", check="true && true")
    board.add("c", "--allow", "edit_tests")
    board.add("d", steps=[write("list", "1\n2\n3\nfour\n")])
    board.add("e")

    run_queue(scene, board, *"abcde")

    assert moves(scene) == [f"remit: land {ids}" for ids in ("T-1, T-5", "T-2", "T-3", "T-4")]


def test_ticket_that_is_stopped_while_its_batch_is_checked_does_not_land(scene, board):
    for word in "abc":
        board.add(word, check="! test -e notes/a -a -e notes/b || sleep 3")
    worker, lock = queue_up(scene, board, *"abc")
    lock.close()
    until(lambda: scene.events("T-1", "check_ran")[-1]["purpose"] == "batch", "the batch's baseline")

    scene.remit("stop", "T-2")

    assert (ended(worker).status, board.statuses(), board.landed()) == (0, ["done", "stopped", "done"], ["a", "c"])


def test_ticket_that_leaves_the_queue_while_its_batch_is_checked_does_not_land(scene, board):
    """Its task is cancelled, as by an engine, so the store knows of no request to stop."""
    for word in "ab":
        board.add(word, check="! test -e notes/a -a -e notes/b || sleep 2")

    async def cancel_the_second():
        app = App.load()
        with hold_queue(scene):
            runs = []
            for id in ("T-1", "T-2"):
                runs.append(asyncio.create_task(run_ticket(app, id)))
                await reached(app, id, lambda event: getattr(event, "phase", "") == "queueing")
            scene.given({"NEWS.md": "By a person.\n"})
        await reached(app, "T-1", lambda event: getattr(event, "purpose", "") == "batch")
        runs[1].cancel()
        await asyncio.wait(runs)

    async def reached(app, id, is_it):
        while not any(is_it(entry.event) for entry in app.store.entries(id)):
            await asyncio.sleep(0.05)

    asyncio.run(cancel_the_second())

    assert (board.statuses(), board.landed()) == (["done", "stopped"], ["a"])


def test_kill_after_a_batch_moved_the_target_lands_nothing_twice(scene, board):
    for word in "abc":
        board.add(word)
    worker, lock = queue_up(scene, board, *"abc")
    lock.close()
    while scene.repo.tip("main") == scene.start:
        pass
    worker.kill()
    worker.wait()
    (scene.repo.path / ".git/index.lock").unlink(missing_ok=True)

    board.work()

    assert (board.statuses(), board.landed(), scene.repo.status()) == (["done"] * 3, list("abc"), "")


def test_receipt_that_misnames_its_batch_does_not_verify(scene, board):
    for word in "ab":
        board.add(word, check="! test -e red")
    run_queue(scene, board, *"ab")
    first, honest = scene.repo.tip("HEAD^"), receipt_of(scene, "HEAD^")

    def verified(commit, receipt):
        scene.repo.git("notes", "--ref=remit", "add", "-f", "-m", json.dumps(receipt), commit)
        return scene.remit("verify", commit)

    assert "not part of the batch" in verified(first, honest | {"batch": honest["batch"] | {"last_commit": first}}).out

    def forged(files, **fields):
        """A batch of its own, sealed as Remit would."""
        scene.repo.git("reset", "--hard", first)
        scene.repo.commit(files)
        receipt = honest | {"batch": honest["batch"] | {"tree": scene.repo.tip("HEAD^{tree}"), **fields}}
        commit = scene.repo.git(
            "commit-tree", "-p", scene.start, "-m", f"A\n\nRemit-Receipt: {seal(receipt)}", honest["tree"]
        )
        last = scene.repo.git("commit-tree", "-p", commit, "-m", "B", receipt["batch"]["tree"])
        return verified(commit, receipt | {"batch": receipt["batch"] | {"last_commit": last}})

    assert forged({"green": ""}).status == 0
    assert "at the batch's last commit" in forged({"red": ""}).out
    assert "not the one that was checked alone" in forged({"green": ""}, alone_tree=honest["tree"]).out


def test_target_that_moves_faster_than_the_checks_makes_the_ticket_wait_for_a_lull(scene):
    scene.repo.git("switch", "--detach")
    scene.executor(MEND, FINISH)
    enough = threading.Event()

    def commit_often():
        while not enough.wait(0.1):
            commit = scene.repo.commit({"NEWS.md": f"{time.time()}\n"})
            scene.repo.git("update-ref", "refs/heads/main", commit)

    person = threading.Thread(target=commit_often)
    person.start()
    try:
        waits = ended(scene.spawn("run", REQUEST, "--target", "main", "--check", "sleep 1", "--json"))
        tries = len(scene.events(kind="judged"))
        still_waits = scene.remit("resume", "T-1", "--json")
    finally:
        enough.set()
        person.join()

    assert (waits.status, still_waits.status) == (3, 3) and "faster than the checks run" in waits["reason"]
    assert len(scene.events(kind="judged")) == tries == 3
    assert scene.remit("resume", "T-1", "--json")["status"] == "done"


def test_ticket_does_not_report_its_own_baseline_as_reused(scene):
    ran = scene.play(MEND, options=("--check", "sleep 0.3"))
    assert ran.status == 0 and scene.events(kind="baseline_reused") == []
