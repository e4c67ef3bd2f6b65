"""Holds the fake GitLab, and what Remit sends it, to GitLab's published OpenAPI description."""

import os
from pathlib import Path

import pytest
import yaml

from harness.colleagues import Colleagues
from harness.gitlab import FakeGitLab
from harness.openapi import departures, operation_for
from harness.shop import FINISH, MEND, write

pytestmark = pytest.mark.gitlab_description


def test_every_call_of_a_life_cycle_is_as_gitlab_describes_it(scene, monkeypatch):
    description = yaml.load(Path(os.environ["GITLAB_OPENAPI"]).read_text(), yaml.CSafeLoader)
    scene.executor(MEND, FINISH, write("src/a.py", "A = 1\n"), FINISH, write("src/b.py", "B = 1\n"), FINISH)
    with FakeGitLab(scene.folder / "forge") as gitlab:
        team = Colleagues(scene, gitlab, monkeypatch)
        scene.remit("doctor")
        gitlab.add_label(team.issue, "maya", "remit")
        team.work()
        gitlab.submit_review(101, "lin", "Nearly there.", [("src/cart.py", 2, "Explain this.")])
        team.work()
        gitlab.traces[gitlab.set_status(team.tip(), "failure")["id"]] = "No b.py"
        team.work()
        gitlab.merge(101, "maya")
        gitlab.close_issue(team.issue, "maya")
        team.work()

    # The description nests a member's user. GitLab's source, lib/api/entities/member.rb, merges it in.
    merged_in = {("getApiV4ProjectsIdMembersAll", name) for name in ("id", "username")}
    assert departures(description, gitlab.served) <= merged_in
    played = {operation_for(description, method, path)["operationId"] for method, path, *_ in gitlab.served}
    assert len(played) >= 20, f"most of the fake must be played, and only these were: {played}"
