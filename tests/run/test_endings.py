"""However a run ends, its work is kept and it can go on."""

import os
import signal
from contextlib import closing

import pytest

from harness.parts import need
from harness.scene import ended, until
from harness.scripted import http_error, reply, stall
from harness.shop import FINISH, MEND, MENDED, REQUEST, shell, verdict
from remit.domain.conversation import Usage
from remit.store import Store

LONG_COMMAND = shell("mkdir .cache; touch .cache/started.local; sleep 600", timeout=600)


def in_a_long_command(scene):
    scene.executor(MEND, LONG_COMMAND, FINISH)
    process = scene.spawn("run", REQUEST, "--json")
    until(lambda: list(scene.home.glob("work/T-1/worktree/tree/.cache/started.local")), "the command")
    return process


def assert_kept_and_resumable(scene):
    ticket = scene.remit("show", "T-1", "--json")
    assert scene.untouched
    assert scene.repo.show("src/cart.py", ticket["branch"]) == MENDED
    assert scene.remit("resume", "T-1").status == 0
    assert scene.repo.subjects() == ["Count quantities in the total", "Start"]
    assert (scene.repo.branches(), scene.leftovers()) == (["main"], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_stops_cleanly(scene, number):
    scene.cold = True
    process = in_a_long_command(scene)

    process.send_signal(number)

    ran = ended(process)
    assert (ran.status, ran["status"], scene.leftovers()) == (130, "stopped", [])
    assert "Traceback" not in ran.err
    assert_kept_and_resumable(scene)
    assert "interrupted" in scene.results()[1]


def test_stop_ends_a_long_command(scene):
    process = in_a_long_command(scene)
    assert "running in another process" in scene.remit("resume", "T-1").err
    assert scene.remit("gc").out == "Nothing to remove.\n"

    assert scene.remit("stop", "T-1", "--json")["status"] == "stopped"

    assert ended(process).status == 1
    assert_kept_and_resumable(scene)


def test_nothing_lands_after_a_stop_during_the_verdict(scene):
    thinking = stall(verdict())
    scene.model.script("verdict", thinking)
    scene.executor(MEND, FINISH)
    process = scene.spawn("run", REQUEST, "--json")
    thinking.wait()

    scene.remit("stop", "T-1")
    thinking.release()

    assert ended(process)["status"] == "stopped"
    assert_kept_and_resumable(scene)


def test_killed_run_resumes_and_pays_for_no_reply_twice(scene):
    process = in_a_long_command(scene)
    process.kill()
    process.wait()

    assert scene.remit("resume", "T-1").status == 0

    assert [seen.lane for seen in scene.model.seen()] == ["scope", "executor", "executor", "executor", "verdict"]
    assert "interrupted" in scene.results()[1]
    assert scene.repo.read("src/cart.py") == MENDED


@pytest.mark.parametrize("command", [["gc"], ["stop", "T-1"]])
def test_clean_up_after_a_kill_puts_the_work_on_a_branch(scene, command):
    process = in_a_long_command(scene)
    process.kill()
    process.wait()

    assert "remit/T-1" in scene.remit(*command).out

    assert scene.leftovers() == []
    assert_kept_and_resumable(scene)


@pytest.mark.parametrize("moment", ["update-ref*refs/heads/main", "read-tree -m -u"])
def test_kill_between_the_merge_and_its_record_lands_once(scene, moment):
    # A stand-in for git kills Remit just after the real one has done the step.
    wrapper = f"""#!/bin/sh
        {need("git")} "$@"; status=$?
        case "$*" in *{moment.replace(" ", "?")}*) kill -9 $PPID;; esac
        exit $status
    """
    scene.repo.write({"../bin/git": wrapper})
    scene.executor(MEND, FINISH)
    killed = scene.spawn("run", REQUEST, env=os.environ | {"PATH": f"{scene.folder}/bin:{os.environ['PATH']}"})
    assert ended(killed).status == -9
    landed = scene.repo.tip()
    assert landed != scene.start

    done = scene.remit("resume", "T-1", "--json")

    assert (done.status, done["commit"], scene.repo.tip()) == (0, landed, landed)
    assert (scene.repo.status(), scene.repo.read("src/cart.py")) == ("", MENDED)


@pytest.mark.parametrize(
    ("limit", "step"),
    [
        ({"steps": 2}, shell("true")),
        ({"minutes": 0.05}, LONG_COMMAND),
        ({"cost_usd": 1}, reply(shell("true"), usage=Usage(output_tokens=100_000))),
    ],
)
def test_limit_ends_the_run_with_its_work_kept(scene, limit, step):
    prices = "[providers.scripted.prices]\nmodel = { input = 1, output = 10 }"
    scene.configure(prices, **limit)

    ran = scene.play(MEND, step)

    assert (ran.status, ran["status"]) == (1, "failed")
    assert f"limits.{next(iter(limit))}" in ran["reason"]
    assert scene.remit("resume", "T-1").status == 1
    scene.configure(prices)
    assert_kept_and_resumable(scene)


def test_time_in_the_gate_does_not_count_against_minutes(scene):
    scene.configure(minutes=0.05)

    assert scene.play(MEND, options=["--check", "sleep 2"]).status == 0


def test_outage_makes_the_ticket_wait(scene):
    ran = scene.play(MEND, *[http_error(500)] * 4)

    assert (ran.status, ran["status"]) == (3, "waiting")
    assert len(scene.events(kind="retrying")) == 3
    assert_kept_and_resumable(scene)


def test_refused_key_fails_at_once(scene):
    ran = scene.play(MEND, http_error(401))

    assert (ran.status, len(scene.model.seen("executor"))) == (1, 2)
    assert "api_key_env" in ran["reason"]


def test_persons_commit_on_the_kept_branch_is_built_on_and_never_lost(scene):
    scene.play(MEND, http_error(401))
    scene.repo.git("switch", "remit/T-1")
    mine = scene.repo.commit({"README.md": "By hand.\n"})
    scene.repo.git("switch", "main")

    assert scene.remit("resume", "T-1", "--json")["files"] == ["README.md", "src/cart.py"]
    assert scene.repo.tip("remit/T-1") == mine


def test_gc_frees_the_stored_files_that_nothing_refers_to(scene):
    scene.play(MEND)
    named = set(scene.home.glob("blobs/*/*"))
    with closing(Store(scene.home)) as store:
        store.blobs.put(b"left by a run that was killed")

    assert "removed 1 stored file" in scene.remit("gc").out
    assert set(scene.home.glob("blobs/*/*")) == named and "price * quantity" in scene.remit("diff", "T-1").out
