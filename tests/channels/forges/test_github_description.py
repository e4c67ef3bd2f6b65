"""Holds the fake GitHub, and what Remit sends it, to GitHub's published OpenAPI description."""

import json
import tarfile

import pytest

from harness.colleagues import Colleagues
from harness.github.rest import ROUTES
from harness.openapi import departures
from harness.parts import need
from harness.public import from_npm
from harness.shop import FINISH, MEND, write


@pytest.fixture
def description(tmp_path):
    need("npm")
    from_npm(tmp_path, "@octokit/openapi", "24.0.0")
    with tarfile.open(next(tmp_path.glob("*.tgz")), "r|gz") as archive:
        member = next(each for each in archive if each.name.endswith("/api.github.com.json"))
        return json.load(archive.extractfile(member))


def test_every_call_of_a_life_cycle_is_as_github_describes_it(description, scene, github, monkeypatch):
    team = Colleagues(scene, github, monkeypatch)
    scene.executor(MEND, FINISH, write("src/a.py", "A = 1\n"), FINISH, write("src/b.py", "B = 1\n"), FINISH)
    github.add_label(team.issue, "maya", "remit")
    team.work()
    github.submit_review(2, "lin", "Nearly there.", [("src/cart.py", 2, "Explain this.")])
    team.work()
    github.run_workflow(team.tip(), "failure", log="No b.py")
    github.comment(2, "maya", "@remit-bot stop")
    team.work()

    served = [each for each in github.served if each[1] != "/graphql"]
    assert departures(description, [(*call, answer.status, answer.body) for *call, answer in served]) == set()
    unused = [it.pattern for verb, it, _ in ROUTES if not any(verb == m and it.fullmatch(p) for m, p, *_ in served)]
    assert len(unused) <= 3, f"most of the fake must be played, and these were not: {unused}"
