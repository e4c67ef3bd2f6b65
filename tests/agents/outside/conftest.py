import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import harness


class Outside:
    """The scripted agent, as `--agent own`: an interpreter and a script, outside the repository."""

    def __init__(self, scene):
        self.scene = scene
        self.file = scene.folder / "turns.json"
        script = shutil.copy(Path(harness.__file__).with_name("outside_agent.py"), scene.folder)
        self.entry = f"[agents.own]\ncommand = {json.dumps([sys.executable, script, str(self.file)])}\n"
        self.configure()

    def configure(self, toml="", **limits):
        """`toml` goes on from inside the entry."""
        self.scene.configure(self.entry + toml, **limits)

    def script(self, *steps, loads=False, **cued):
        self.file.write_text(json.dumps({"loads": loads, "turns": {"<request>": steps, **cued}}))

    def run(self, *options):
        return self.scene.run("--agent", "own", *options)

    def results(self, id="T-1"):
        return [event["result"]["text"] for event in self.scene.events(id, "tool_ended")]

    def recalled(self):
        """The prompts of its session, as of its last `recall` step."""
        thoughts = (
            event["result"] for event in self.scene.events(kind="tool_ended") if event["result"]["name"] == "think"
        )
        return json.loads([*thoughts][-1]["text"])


@pytest.fixture
def outside(scene, monkeypatch):
    (scene.folder / "home").mkdir()
    monkeypatch.setenv("HOME", str(scene.folder / "home"))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return Outside(scene)
