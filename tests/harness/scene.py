"""A repository, a scripted model and the `remit` command, each with a home of its own."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache

from typer import testing

from harness import shop
from harness.forked import Forked
from harness.repo import Repo
from remit.cli.registry import app

# The runner would build every command's options anew for each call, which takes longer than most commands do.
testing._get_command = cache(testing._get_command)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def caveats(self):
        """Their kinds, but for `unprobed`: a scene has probes off unless it sets `proof_seconds`."""
        return [caveat["kind"] for caveat in self["caveats"] if caveat["kind"] != "unprobed"]

    def __getitem__(self, key):
        return self.json[key]

    def __repr__(self):
        return f"exit {self.status}\n{self.err}\n{self.out}"


class Scene:
    """The Manager allows everything and approves everything, unless a test scripts it otherwise."""

    def __init__(self, folder, model):
        self.folder = folder
        self.home = folder / "remit-home"
        self.model = model
        self.repo = Repo.create(folder / "shop", shop.FILES)
        self.start = self.repo.tip()
        self.processes = []
        self.cold = False
        """Whether `spawn` starts a new interpreter, as a user does."""
        self.home.mkdir()
        self.configure()
        model.always("scope", shop.scope())
        model.always("verdict", shop.verdict())

    def configure(self, toml="", **limits):
        """Writes config.toml. `toml` is inserted at the end of the `[models]` table."""
        lines = (f"{name} = {value}" for name, value in {"retry_seconds": 0, "proof_seconds": 0, **limits}.items())
        (self.home / "config.toml").write_text("\n".join([self.model.settings(), toml, "[limits]", *lines]))

    def given(self, files):
        """Commit these before the scene starts."""
        self.start = self.repo.commit(files, "Set the scene")

    def use_repo(self, files, name="project", branch="main"):
        self.repo = Repo.create(self.folder / name, files, branch)
        self.start = self.repo.tip() if files else None

    def executor(self, *steps):
        self.model.script("executor", *steps)

    def subagents(self, **scripts):
        """Steps for each sub-agent or Planner, by the word that its task starts with."""
        self.model.route = lambda seen: found[1] if (found := re.search(r"<task>\n(\w+)", seen.text)) else None
        for task, steps in scripts.items():
            self.model.script(task, *steps)

    def run(self, *options, request=shop.REQUEST):
        return self.remit("run", request, *options, "--json")

    def play(self, *steps, options=(), request=shop.REQUEST):
        """The Executor takes these steps, and from then on only says that it has finished."""
        self.executor(*steps)
        self.model.always("executor", shop.FINISH)
        return self.run(*options, request=request)

    def remit(self, *args, stdin=None):
        """Runs the command in this process, so that Remit and the model library are loaded only once."""
        before = os.getcwd()  # noqa: PTH109
        os.chdir(self.repo.path)
        try:
            result = testing.CliRunner().invoke(app, list(map(str, args)), input=stdin, catch_exceptions=False)
        finally:
            os.chdir(before)
        ran = Ran(result.exit_code, result.stdout, result.stderr)
        assert "a fault in Remit" not in ran.out, ran
        return ran

    def spawn(self, *args, **options):
        """Starts the command in a process of its own, for scenes with signals or with several at once."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        start = _cold_start if self.cold else Forked
        self.processes.append(start(list(map(str, args)), cwd=self.repo.path, **streams | options))
        return self.processes[-1]

    def events(self, id="T-1", kind=None):
        lines = self.remit("log", id, "--json").out.splitlines()
        return [event for event in map(json.loads, lines) if kind in (None, event.get("kind"))]

    def results(self, lane="executor"):
        """Every tool result that the agent has been shown."""
        return self.model.seen(lane)[-1].results

    def leftovers(self):
        return sorted(str(path.relative_to(self.home)) for path in self.home.glob("work/*/*/tree"))

    @property
    def untouched(self):
        return self.repo.tip() == self.start and not self.repo.status()

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()


def _cold_start(args, **options):
    return subprocess.Popen([sys.executable, "-m", "remit", *args], text=True, **options)


def ended(process, patience=120):
    out, err = process.communicate(timeout=patience)
    return Ran(process.returncode, out, err)


def until(condition, what="the condition"):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found
