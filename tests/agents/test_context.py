"""The scripted server refuses any history in which a call is parted from its result."""

import base64
import itertools
import re

import pytest

from harness.scripted import APIS, call, http_error, say
from harness.shop import FINISH, MEND, shell, write

RULE = "Mend the total. 规则: never touch src/labels.py, whatever you read later."
SUMMARY = call("summary", goal="Mend it", progress=["Read the logs"], decisions=["Keep cents"], next_steps=["Edit"])
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def long_output(number, size=20_000):
    return shell(f"echo first; echo marker-$((1000+{number}))-end; seq {number} 99999 | head -c {size}")


def largest_request(scene):
    return max(len(seen.raw) for seen in scene.model.seen())


def test_five_hundred_long_steps_stay_under_the_limit_and_the_first_can_be_read_back(scene):
    scene.configure(context_tokens=32_000, steps=600)
    scene.model.always("summary", SUMMARY)

    def read_back(seen):
        log = re.search(r"whole in (\S+): grep", seen.text)[1]
        return call("grep", pattern="marker-1000-end", path=log)

    ran = scene.play(*map(long_output, range(500)), read_back, MEND, request=RULE)

    assert ran.status == 0, ran
    assert largest_request(scene) < 32_000 * 3
    assert all(RULE in seen.text for seen in scene.model.seen())
    assert "marker-1000-end" not in scene.model.seen("executor")[500].text
    assert "marker-1000-end" in scene.model.seen("executor")[501].last
    assert "Keep cents" in scene.model.seen("executor")[-1].text
    assert len(scene.model.seen("summary")) < 10


@pytest.mark.parametrize("api", APIS)
def test_folding_comes_first_and_can_be_undone(scene):
    scene.configure(context_tokens=16_000)

    def read_back(seen):
        files = re.findall(r"read it back from (\S+?)\]", seen.raw.decode())
        return [call("read_file", path=file, limit=3) for file in files[:2]]

    big_call = write("notes.local", "unique-content " * 400)
    ran = scene.play(big_call, *(long_output(number, 8_000) for number in range(8)), read_back, MEND)

    assert ran.status == 0, ran
    assert not scene.model.seen("summary")
    asked, answered = scene.model.seen("executor")[9:11]
    assert b"unique-content" not in asked.raw
    assert "marker-1000-end" not in asked.text
    assert "unique-content" in answered.results[-2]
    assert "marker-1000-end" in answered.results[-1]


def test_history_only_grows_between_rare_folds_and_the_last_ten_results_stay_whole(scene):
    def read_back(seen):
        folder, number = re.search(r"whole in (\S+)/NUMBER.txt.\n\n(\d+): shell echo first", seen.text).groups()
        return call("read_file", path=f"{folder}/{number}.txt", limit=3)

    scene.play(*(long_output(number, 8_000) for number in range(60)), read_back, MEND)

    requests = scene.model.seen("executor")
    pairs = list(itertools.pairwise(seen.body["messages"] for seen in requests))
    rewritten = [before for before, after in pairs if after[: len(before)] != before]
    assert 2 <= len(rewritten) == len(scene.events(kind="folded")) <= 4
    assert all(seen.body["tools"] == requests[0].body["tools"] for seen in requests)
    assert all([len(result) > 8_000 for result in seen.results[-10:]] == [True] * 10 for seen in requests[10:61])
    assert "marker-1000-end" not in requests[60].text and "marker-1000-end" in requests[61].last


def test_small_results_are_not_folded_below_the_limit(scene):
    scene.play(*(long_output(number, 1_000) for number in range(30)), MEND)
    assert not scene.events(kind="folded")


@pytest.mark.parametrize(
    "bad", [call("summary", goal=" ", progress=[], decisions=[""], next_steps=[]), say(""), http_error(500)]
)
def test_summary_that_is_empty_or_fails_does_not_leave_nothing(scene, bad):
    scene.configure(context_tokens=8_000)
    scene.model.always("summary", bad)

    ran = scene.play(*(long_output(number, 900) for number in range(40)), MEND, request=RULE)

    assert ran.status == 0, ran
    assert all("[call] shell" in event["text"] for event in scene.events(kind="summarised"))
    assert "history.log" in scene.model.seen("executor")[-1].text
    assert largest_request(scene) < 8_000 * 4


@pytest.mark.parametrize("calls", [6, 150])
def test_last_turn_that_alone_passes_the_limit_is_offloaded(scene, calls):
    scene.configure(context_tokens=8_000)
    scene.model.always("summary", SUMMARY)

    ran = scene.play([long_output(number) for number in range(calls)], MEND)

    assert ran.status == 0, ran
    assert largest_request(scene) < 8_000 * 4
    assert len(scene.model.seen("summary")) <= 1


def test_compacted_history_is_the_same_after_a_resume(scene):
    scene.configure(context_tokens=8_000)
    scene.model.always("summary", SUMMARY)
    scene.play(*(long_output(number, 900) for number in range(40)), http_error(401), MEND, FINISH)

    assert scene.remit("resume", "T-1").status == 0

    assert scene.events(kind="summarised")
    assert scene.model.seen("executor")[40].raw == scene.model.seen("executor")[41].raw


@pytest.mark.parametrize("api", APIS)
def test_read_file_shows_an_image(scene):
    scene.given({"logo.png": base64.b64decode(PIXEL)})

    assert scene.play(call("read_file", path="logo.png"), MEND).status == 0
    assert PIXEL[:40].encode() in scene.model.seen("executor")[1].raw
