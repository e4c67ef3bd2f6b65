import subprocess
import sys

from harness import shop
from harness.repo import Repo
from harness.shop import FINISH, MEND


def test_stats_compare_models_by_gate_results_and_ratings(scene):
    assert "No ticket has ended" in scene.remit("stats").out
    scene.configure("[providers.scripted.prices]\nstrong = { input = 1, output = 1 }", rounds=1)
    scene.play(options=("--model", "scripted:weak"))
    drift = shop.shell("echo tidied >> README.md")
    scene.play(drift, FINISH, MEND, options=("--model", "scripted:strong", "--scope", "src"))
    scene.remit("add", "Not yet run")

    assert "1 to 5" in scene.remit("rate", "T-2", "6").err
    assert "no result to rate" in scene.remit("rate", "T-3", "5").err
    scene.remit("rate", "T-2", "2")
    rated = scene.remit("rate", "T-2", "4", "Good,", "in the end", "--json")
    weak, strong = scene.remit("stats", "--json").json

    assert (rated["rating"]["stars"], rated["rating"]["comment"]) == (4, "Good, in the end")
    fields = ("model", "tickets", "done_rate", "stars", "rounds", "false_claims", "set_aside", "unpriced")
    assert [weak[field] for field in fields] == ["scripted:weak", 1, 0, None, 2, 2, 0, 1]
    assert [strong[field] for field in fields] == ["scripted:strong", 1, 1, 4, 2, 1, 1, 0]
    assert strong["cost_usd"] == rated["usage"]["cost_usd"] > 0
    assert scene.remit("stats").out.splitlines()[2].split()[:5] == ["scripted:strong", "1", "100%", "4.0", "(1)"]
    other = Repo.create(scene.folder / "other", shop.FILES)
    assert scene.remit("stats", "--repo", other.path, "--json").json == []


def test_the_list_of_commands_loads_nothing_heavy():
    code = "import sys, remit.cli.registry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert not {"mcp", "pydantic", "sqlalchemy", "babel", "remit.run"} & set(loaded)
