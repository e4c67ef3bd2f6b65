"""A throwaway repository and state folder, with the script's tickets on the board."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from remit.app import App
from remit.demo.script import Part, part_for, reply_to, script
from remit.demo.server import ScriptedServer
from remit.domain.conversation import Reply
from remit.git.trees import REMIT_IDENTITY
from remit.sandbox import remove_tree
from remit.settings.home import Home
from remit.settings.load import load_settings
from remit.tickets.opening import open_ticket
from remit.tickets.task import Requester, Scheduling, Task

_SETTINGS = """\
providers.scripted.base_url = {url}
providers.scripted.prices.demo = {{ input = 3, output = 15 }}
models.default = "scripted:demo"
repos.shop.path = {repo}
"""


@asynccontextmanager
async def demo_app(parts: Sequence[Part], *, keep: bool, pace: float) -> AsyncIterator[App]:
    """`pace` is seconds for each reply, to give a watcher time to read."""

    def reply(body: dict[str, Any]) -> Reply:
        # All the others wait for the first, so on a whole board it hurries.
        time.sleep(0 if parts[1:] and part_for(body) is parts[0] else pace)
        return reply_to(body)

    folder = Path(tempfile.mkdtemp(prefix="remit-demo-")).resolve()
    home = Home(config=folder / "state/config.toml", state=folder / "state")
    try:
        with ScriptedServer(reply) as server:
            repo = json.dumps(str(_make_repository(folder / "shop")), ensure_ascii=False)
            home.make_state()
            home.config.write_text(_SETTINGS.format(url=json.dumps(server.url), repo=repo), encoding="utf-8")
            app = App(home, load_settings(home))
            for part in parts:
                task = Task(part.request, "shop", mode="plan" if part.mode == "plan" else "manager")
                scheduling = Scheduling(
                    [f"T-{number}" for number in part.after], part.priority, part.assignee, part.draft
                )
                await open_ticket(app, task, Requester(app.user, "cli"), scheduling)
            yield app
    finally:
        if not keep:
            remove_tree(folder)


async def commit_branch(app: App) -> str:
    """Adds the branch that someone else wrote, on top of main, and returns its name."""
    repo, branch = await app.repository("shop"), script().branch
    files = {path: await repo.trees.store(content.encode(), None) for path, content in branch.files.items()}
    commit = await repo.trees.commit(await repo.trees.replaced("main", files), "main", branch.message)
    await repo.move(branch.name, commit, None, "demo")
    return branch.name


def _make_repository(root: Path) -> Path:
    for path, content in script().files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    # The user's own hooks and signing key have no part in a sample.
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **REMIT_IDENTITY}
    local = ("config commit.gpgsign false", "config core.hooksPath .git/hooks")
    for command in ("init -b main", *local, "add .", "commit -m Start"):
        subprocess.run(["git", *command.split()], cwd=root, env=env, check=True, capture_output=True)
    return root
