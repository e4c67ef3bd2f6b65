"""`--land ask` and `--land clean`: what is held, and what an approval counts for."""

import json
import os
import pty
import select

import pytest

from harness.scene import until
from harness.scripted import call
from harness.shop import BROKEN, FINISH, MEND, MENDED, REQUEST, TESTS, verdict, write

ASK, CLEAN = ["--land", "ask"], ["--land", "clean"]
FILLER = "".join(f"LINE_{number} = {number}\n" for number in range(10))
DISCOUNT = write("src/cart.py", MENDED + "\n\ndef is_bulk(count):\n    return count >= 10\n")
BULK_TESTS = write(
    "tests/test_bulk.py",
    "import unittest\nfrom src.cart import is_bulk\n\n\nclass Bulk(unittest.TestCase):\n    def test_edge(self):\n"
    "        self.assertEqual([is_bulk(count) for count in (9, 10, 11)], [False, True, True])\n",
)


def land(scene, *options):
    return scene.remit("land", "T-1", *options, "--json")


def receipt(scene, commit="HEAD"):
    return json.loads(scene.repo.git("notes", "--ref=remit", "show", commit))


def test_held_work_is_shown_and_lands_with_no_second_verdict(scene):
    scene.configure(f'[repos.shop]\npath = "{scene.repo.path}"\nland = "ask"')
    scene.executor(MEND, FINISH)

    held = scene.remit("run", REQUEST)

    assert (held.status, scene.untouched) == (3, True)
    for part in ("+    return sum(price * q", "│ Count quantities in the total", "Land it on main?", "remit land T-1"):
        assert part in held.out
    assert scene.remit("resume", "T-1", "--json")["question"]["kind"] == "land"

    calls = len(scene.model.seen())
    landed = land(scene)

    assert (landed.status, scene.repo.read("src/cart.py"), len(scene.model.seen())) == (0, MENDED, calls)
    assert receipt(scene)["approved_by"] == scene.events(kind="answered")[0]["by"]
    assert scene.remit("verify", "HEAD").status == 0
    assert "does not wait for approval" in land(scene)["error"]


def test_target_that_merely_moved_is_checked_again_and_asks_nothing(scene):
    scene.given({"src/cart.py": FILLER + BROKEN})
    scene.play(write("src/cart.py", FILLER + MENDED), options=ASK)
    scene.repo.commit({"src/cart.py": "import os\n\n" + FILLER + BROKEN, "README.md": "Moved.\n"})

    assert land(scene).status == 0

    assert scene.repo.read("src/cart.py") == "import os\n\n" + FILLER + MENDED
    assert scene.events(kind="check_ran")[-1]["cell"]["tree"] == scene.repo.tip("HEAD^{tree}")
    assert (len(scene.events(kind="asked")), len(scene.model.seen("verdict"))) == (1, 1)


def commit_on_the_work_branch(scene):
    scene.repo.git("switch", "remit/T-1")
    scene.repo.commit({"src/more.py": "MORE = 1\n"})
    scene.repo.git("switch", "main")


@pytest.mark.parametrize(
    "change",
    [lambda scene: scene.repo.commit({"README.md": "New.\n"}), commit_on_the_work_branch],
    ids=["merge", "person"],
)
def test_changed_diff_is_asked_about_again_and_keeps_the_edited_message(scene, change):
    first = scene.play([MEND, write("README.md", "New.\n")], options=ASK)
    change(scene)
    tip = scene.repo.tip()

    again = land(scene, "--message", "My words")

    assert (again.status, scene.repo.tip()) == (3, tip)
    assert "no longer the one that was approved" in again["question"]["text"]
    assert again["question"]["detail"] != first["question"]["detail"]
    assert (land(scene).status, scene.repo.subjects()[0]) == (0, "My words")


def test_new_caveat_is_asked_about_again(scene):
    scene.configure(proof_seconds=60)
    assert scene.play(MEND, options=ASK)["caveats"] == []
    scene.configure(proof_seconds=0)

    again = land(scene)

    assert (again.status, scene.untouched) == (3, True)
    assert "new caveat" in again["question"]["text"]
    assert land(scene).status == 0


def test_edited_message_passes_the_same_hooks(scene):
    hook = '#!/bin/sh\ngrep -q WIP "$1" && { echo "no WIP here"; exit 1; }\necho "Hooked: yes" >> "$1"\n'
    scene.repo.write({".git/hooks/commit-msg": hook})
    scene.play(MEND, options=ASK)
    assert land(scene, "--message", " ").status == 2

    refused = land(scene, "--message", "WIP")

    assert (refused.status, scene.untouched) == (3, True)
    assert "no WIP here" in refused["question"]["text"]
    assert refused["question"]["held"]["message"].startswith("Count quantities")

    subject = "Count each item's quantity in the total, which ignored it and so charged too little"
    assert land(scene, "--message", f"{subject}\n\nWhy. [skip ci]\n\nRemit-Ticket: T-1").status == 0
    message = scene.repo.git("log", "-1", "--format=%B")
    assert message.startswith(f"{subject}\n\nWhy. (skip ci)\n\nRemit-Ticket: T-1\nHooked: yes\nRemit-Receipt: ")
    assert len(scene.model.seen("executor")) == 2


@pytest.mark.parametrize("command", ["answer", "tell"])
def test_words_join_the_request_and_bring_fresh_rounds(scene, command):
    scene.configure(rounds=1)
    scene.model.script("verdict", verdict(False, ["One gap"]), verdict(), verdict(False, ["Another gap"]))
    assert scene.play(MEND, options=ASK).status == 3

    scene.remit(command, "T-1", "yes, but add a docstring")
    scene.executor(write("src/cart.py", '"""A cart."""\n' + MENDED))
    again = scene.remit("resume", "T-1", "--json")

    assert (again.status, scene.untouched) == (3, True), again
    assert '+"""A cart."""' in again["question"]["detail"]
    for lane in ("executor", "verdict"):
        assert "yes, but add a docstring" in scene.model.seen(lane)[-1].text
    assert land(scene).status == 0


def test_no_stops_it_with_the_work_kept_and_resume_asks_again(scene):
    scene.play(MEND, options=ASK)
    calls = len(scene.model.seen())
    assert scene.remit("answer", "T-1", "defer").status == 2

    assert scene.remit("answer", "T-1", "no", "--json")["status"] == "stopped"

    assert (land(scene).status, scene.repo.show("src/cart.py", "remit/T-1")) == (2, MENDED)
    assert scene.remit("resume", "T-1", "--json")["question"]["kind"] == "land"
    assert (scene.untouched, len(scene.model.seen())) == (True, calls)


def test_approval_outlasts_a_wait_and_does_not_cover_a_follow_up(scene):
    scene.play(MEND, options=ASK)
    scene.repo.write({"src/cart.py": "# mine\n"})
    assert land(scene)["question"] is None
    scene.repo.git("checkout", ".")
    landed = land(scene)["commit"]

    scene.remit("tell", "T-1", "Say so in the README")
    scene.executor(write("README.md", "It counts.\n"))

    assert scene.remit("resume", "T-1", "--json")["question"]["kind"] == "land"
    assert scene.repo.tip() == landed


def test_held_ticket_takes_no_slot_and_does_not_hold_the_merge_queue(scene):
    scene.executor(MEND, FINISH, write("src/labels.py", "TITLE = 'Tea'\n"), call("finish", summary="Retitle"))
    scene.remit("add", REQUEST, *ASK, "--priority", 1)
    scene.remit("add", "Retitle the shop", "--check", "true")

    assert scene.remit("work", "--slots", 1, "--until-idle").status == 0
    assert [ticket["status"] for ticket in scene.remit("list", "--json").json] == ["waiting", "done"]

    scene.remit("answer", "T-1", "yes")
    scene.remit("work", "--until-idle")
    assert scene.repo.subjects()[:2] == ["Count quantities in the total", "Retitle"]


def test_clean_sends_unnoticed_changes_back_and_lands_once_they_are_tested(scene):
    scene.configure(proof_seconds=60)

    ran = scene.play(DISCOUNT, FINISH, BULK_TESTS, options=CLEAN)

    assert (ran.status, ran["caveats"], receipt(scene)["approved_by"]) == (0, [], None), ran
    assert "- src/cart.py:" in scene.model.seen("executor")[-1].text


@pytest.mark.parametrize(("options", "rounds", "sent_back"), [([], 3, 1), (["--scope", "src"], 3, 0), ([], 0, 0)])
def test_clean_holds_what_stays_unnoticed_and_probes_it_only_once(scene, options, rounds, sent_back):
    scene.configure(proof_seconds=60, rounds=rounds)

    held = scene.play(DISCOUNT, options=[*CLEAN, *options])

    assert (held.status, set(held.caveats)) == (3, {"untested_change"})
    assert land(scene).status == 0
    assert len(scene.events(kind="sent_back")) == sent_back
    assert [event["phase"] for event in scene.events(kind="entered")].count("probing") == 1


def test_in_a_terminal_it_is_sent_back_and_then_landed_with_another_message(scene):
    scene.executor(MEND, FINISH, write("tests/test_more.py", TESTS), FINISH)
    ours, theirs = pty.openpty()
    process = scene.spawn("run", REQUEST, *ASK, stdin=theirs, stdout=theirs, stderr=theirs)
    screen = bytearray()

    def shows(words):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return words in screen

    prompt = b"what should change >"
    for awaited, typed in [(prompt, b"ys"), (prompt, b"add a test"), (prompt, b"edit"), (b"message >", b"My words")]:
        until(lambda awaited=awaited: shows(awaited), awaited)
        screen.clear()
        os.write(ours, typed + b"\n")
    until(lambda: shows(b"merged"))

    assert (process.wait(), scene.repo.subjects()[0]) == (0, "My words")
    assert [event["text"] for event in scene.events(kind="heard")] == ["add a test"]
