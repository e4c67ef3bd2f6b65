"""What was written against a release keeps working, and what it stored opens whole. Its files here never change."""

import itertools

import pytest

from harness import release_fixture, surface
from harness.shop import FINISH, MENDED, write

RELEASES = sorted(path.parent for path in release_fixture.FIXTURES.glob("*/remit.sql"))


def reduced(now, then):
    """`now` without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: reduced(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(reduced, now, then))
    return now


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def printed_then(request, scene):
    return release_fixture.restore(request.param, scene)


def test_no_command_flag_setting_field_or_route_is_gone_or_newly_required():
    pinned, present = surface.pinned(), surface.present()

    assert {line for line in pinned - present if not surface.is_demand(line)} == set()
    assert {line for line in present - pinned if surface.breaks_callers(line, pinned)} == set()
    assert present - pinned == set(), surface.__doc__
    assert RELEASES


def test_every_command_still_prints_all_that_it_printed(scene, printed_then):
    for command, then in printed_then.items():
        assert reduced(release_fixture.printed(scene, command), then) == then, command


def test_ticket_that_waited_goes_on_and_one_that_landed_can_be_undone(scene, printed_then):
    scene.executor(write("README.md", "A store.\n"), FINISH)

    scene.remit("answer", release_fixture.WAITING, "yes")
    resumed = scene.remit("resume", release_fixture.WAITING, "--json")

    assert (resumed["status"], resumed["files"]) == ("done", ["README.md", "src/labels.py"])
    assert scene.remit("undo", release_fixture.LANDED).status == 0
    assert scene.repo.read("src/cart.py") != MENDED


@pytest.mark.parametrize("release", [path for path in RELEASES if path.name != "0.1.0"], ids=lambda path: path.name)
def test_ticket_in_every_other_state_carries_on(scene, release):
    release_fixture.restore(release, scene)
    unfinished, names = release_fixture.UNFINISHED, itertools.count()
    assert {state: scene.remit("show", id, "--json")["status"] for state, id in unfinished.items()} == {
        state: state for state in unfinished
    }
    scene.model.always("executor", lambda seen: FINISH if "notes/" in seen.last else write(f"notes/{next(names)}", ""))

    scene.remit("approve", unfinished["draft"])
    for state in ("stopped", "running"):
        assert scene.remit("resume", unfinished[state], "--json")["status"] == "done"
    scene.repo.git("merge", "--no-edit", scene.remit("show", release_fixture.ON_BRANCH, "--json")["branch"])
    assert scene.remit("work", "--until-idle").status == 0

    done = [scene.remit("show", id, "--json") for id in (*unfinished.values(), release_fixture.ON_BRANCH)]
    assert [scene.remit("verify", ticket["commit"]).status for ticket in done] == [0] * 5
    assert scene.events(release_fixture.ON_BRANCH, "merged")
