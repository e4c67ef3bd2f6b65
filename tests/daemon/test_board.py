import threading

import pytest

from harness.scene import until
from harness.scripted import call, http_error, stall
from harness.shop import shell, write


def test_ticket_starts_on_its_blockers_work_with_only_its_own_request(scene, board):
    first = board.add("first")
    second = board.add("second", "--after", first, "--priority", "9", steps=[shell("cp notes/first notes/second")])
    scene.remit("comment", second, "A remark for people.")
    assert scene.model.seen() == []

    board.work(slots=4)

    assert board.landed() == ["first", "second"]
    told = scene.model.seen("second")[0].text
    assert "Do first." not in told
    assert "A remark" not in told
    shown = scene.remit("show", second, "--json")
    assert (shown["request"], shown["comments"][0]["text"], shown["after"]) == (
        "Do second.",
        "A remark for people.",
        [first],
    )


def test_priority_can_change_while_work_runs(scene, board):
    def promote(seen):
        assert scene.spawn("edit", "T-2", "--priority", "7").wait() == 0
        return write("notes/high", "x")

    board.add("plain")
    board.add("promoted")
    board.add("high", "--priority", "5", steps=[promote])

    board.work()

    assert board.landed() == ["high", "promoted", "plain"]
    assert scene.events("T-2", "prioritised")[0]["priority"] == 7


def test_slots_bound_the_concurrency_and_are_all_used(scene, board):
    barrier = threading.Barrier(2)

    def meet(word):
        return lambda seen: (barrier.wait(timeout=60), write(f"notes/{word}", "x"))[1]

    ids = [board.add(word, steps=[meet(word)]) for word in "abcd"]

    board.work(slots=2)

    marks = sorted(
        (event["at"], event["kind"])
        for id in ids
        for event in scene.events(id)
        if event["kind"] in ("claimed", "ended")
    )
    running = [sum(1 if kind == "claimed" else -1 for _, kind in marks[: at + 1]) for at in range(len(marks))]
    assert (max(running), sorted(board.landed())) == (2, list("abcd"))


def test_tickets_with_overlapping_paths_do_not_run_together(scene, board):
    board.add("a", "--scope", "notes")
    board.add("b", "--scope", "notes/b")

    board.work(slots=2)

    assert scene.events("T-1", "ended")[0]["at"] <= scene.events("T-2", "claimed")[0]["at"]


def test_waiting_ticket_holds_no_slot_and_goes_on_once_answered(scene, board):
    asks = board.add("asks", steps=[call("ask_user", question="Which?"), write("notes/asks", "x")])
    board.add("other")

    board.work()
    assert board.statuses() == ["waiting", "done"]

    scene.remit("answer", asks, "That one.")
    board.work()
    assert board.landed() == ["other", "asks"]


def test_failed_ticket_blocks_its_dependants_and_nothing_else(scene, board):
    broken = board.add("broken", steps=[http_error(400), write("notes/broken", "x")])
    middle = board.add("middle", "--after", broken)
    board.add("last", "--after", middle)
    board.add("free")

    left = board.work(slots=2).out

    assert board.statuses() == ["failed", "todo", "todo", "done"]
    assert "after T-1 (failed); blocks T-3" in left
    assert "Critical path: T-1 → T-2 → T-3" in scene.remit("list").out
    assert "comes after T-1" in scene.remit("resume", middle).err

    scene.remit("retry", broken)
    board.work()
    assert board.landed() == ["free", "broken", "middle", "last"]


def test_persons_ticket_is_never_taken_and_they_can_mark_it_done(scene, board):
    theirs = board.add("theirs", "--assignee", "李明")
    ours = board.add("ours", "--after", theirs)

    board.work()
    assert (scene.model.seen(), scene.remit("resume", theirs).status) == ([], 2)
    assert "only the gate can call that done" in scene.remit("done", ours).err

    assert scene.remit("done", theirs, "--json")["status"] == "done"
    assert scene.remit("retry", theirs).err == f"error: {theirs} is done already.\n"
    board.work()
    assert board.landed() == ["ours"]


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_work_on_a_branch_unblocks_only_once_it_is_merged(scene, board, how):
    first = board.add("first", "--deliver", "branch")
    board.add("second", "--after", first)

    assert "not merged yet" in board.work().out
    assert board.statuses() == ["done", "todo"]

    if how == "merge":
        scene.repo.git("merge", "remit/T-1")
    else:
        scene.repo.commit({"notes/first": "x\n"})
        scene.remit("done", first)
    board.work()
    assert board.statuses() == ["done", "done"]


@pytest.mark.parametrize("by", ["undo", "reset"])
def test_ticket_does_not_start_on_a_base_that_lost_its_blockers_work(scene, board, by):
    first = board.add("first")
    board.work()
    board.add("second", "--after", first)
    scene.remit("undo", first) if by == "undo" else scene.repo.git("reset", "--hard", "HEAD~")

    board.work()

    assert scene.model.seen("second") == []


def test_cycle_and_unknown_blocker_are_refused_with_the_tickets_named(scene, board):
    board.add("b", "--after", board.add("a"))

    cycle = scene.remit("edit", "T-1", "--after", "T-2")
    unknown = scene.remit("add", "Do c.", "--after", "T-1", "--after", "T-7", "--after", "nonsense")

    assert (cycle.status, unknown.status) == (2, 2)
    assert "T-1 after T-2" in cycle.err or "T-2 after T-1" in cycle.err
    assert "T-7, nonsense" in unknown.err
    assert [ticket["after"] for ticket in scene.remit("list", "--json").json] == [[], ["T-1"]]
    assert scene.remit("edit", "T-2", "--not-after", "T-1", "--json")["after"] == []


def test_two_changes_that_pass_alone_and_fail_together_never_both_land(scene, board):
    at_most_one = 'test "$(ls notes | wc -l)" -le 1 || { echo "two notes"; exit 1; }'
    both_judged = threading.Barrier(2)
    scene.model.script("verdict", *[lambda seen: (both_judged.wait(60), call("verdict", done=True))[1]] * 2)
    for word in "ab":
        board.add(word, check=at_most_one)

    board.work(slots=2)

    assert sorted(board.statuses()) == ["done", "failed"]
    [winner] = board.landed()
    assert "two notes" in scene.model.seen("b" if winner == "a" else "a")[-1].last


def test_ticket_that_is_sent_back_does_not_hold_up_the_queue(scene, board):
    second_round = stall(shell("rm notes/bad; echo > notes/slow"))
    steps = [write("notes/bad", "x"), call("finish", summary="slow"), second_round]
    board.add("slow", steps=steps, check="! test -e notes/bad")
    daemon = scene.spawn("work", "--until-idle")
    second_round.wait()

    board.add("quick")
    until(board.landed)
    second_round.release()

    assert (daemon.wait(), board.landed()) == (0, ["quick", "slow"])


def test_last_landings_checks_are_the_next_tickets_baseline(scene, board):
    second = board.add("second", "--after", board.add("first"))

    board.work()

    assert [event["purpose"] for event in scene.events(second, "check_ran")] == ["new code, new tests"]


def test_ticket_with_a_missing_repository_fails_alone(scene, board):
    here = scene.repo
    scene.use_repo({"a": "a"}, name="doomed")
    board.add("doomed")
    scene.repo.path.rename(scene.folder / "moved")
    scene.repo = here
    board.add("fine")

    board.work()

    assert board.statuses()[1] == "done"
    assert "doomed" in scene.remit("show", "T-1", "--json")["reason"]
