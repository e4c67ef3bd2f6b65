"""Many tickets, while workers are killed, the provider fails and a person commits. The number may be given."""

import itertools
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness.graph import Graph
from harness.repo import Repo
from harness.scripted import cut_stream, http_error
from harness.shop import scope, verdict
from stage import report, stage

TICKETS = int(sys.argv[1]) if sys.argv[1:] else 500
SLOTS, FAULT_RATE = 4, 0.04
LIFE_SECONDS, COMMIT_SECONDS = (4, 25), (2, 10)
LAST_WORKERS_TICKETS = 20

chance, counts = random.Random(1), Counter()


def unreliable(step):
    def play(seen):
        if chance.random() > FAULT_RATE:
            return step
        counts["provider errors"] += 1
        return chance.choice([http_error(500), http_error(429, headers={"Retry-After": "1"}), cut_stream()])

    return play


def commit_as_a_person(repo, enough):
    """In a checkout of their own, pushed with git's usual compare-and-swap."""
    for number in itertools.count():
        if enough.wait(chance.uniform(*COMMIT_SECONDS)):
            return
        repo.git("pull", "--quiet", "--rebase")
        repo.commit({f"notes/{number}": "A person's note.\n"}, f"Note {number}")
        while subprocess.run(["git", "push", "--quiet"], cwd=repo.path, capture_output=True).returncode:
            repo.git("pull", "--quiet", "--rebase")
        counts["commits by a person"] += 1


def left(scene):
    return sum(ticket["status"] != "done" for ticket in scene.remit("list", "--json").json)


def descriptors(process):
    return len(list(Path(f"/proc/{process.pid}/fd").iterdir()))


def strays(scene):
    """Processes whose command line names this scene's folder, as every sandbox's does."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(scene.folder) in (process / "cmdline").read_bytes():
                found.append(process.name)
    return found


def settled_descriptors(scene, worker):
    while left(scene):
        assert worker.poll() is None
        time.sleep(1)
    time.sleep(3)
    return descriptors(worker)


with stage() as scene:
    graph = Graph(scene, seed=1, size=TICKETS, options=("--target", "main"))
    graph.add()
    scene.model.always("executor", unreliable(graph.step))
    scene.model.always("scope", unreliable(scope()))
    scene.model.always("verdict", unreliable(verdict()))
    scene.repo.git("clone", "--quiet", ".", scene.folder / "theirs")
    scene.repo.git("switch", "--quiet", "--detach")
    theirs, enough = Repo(scene.folder / "theirs"), threading.Event()
    theirs.git("config", "user.name", "A Person")
    theirs.git("config", "user.email", "person@example.com")
    person = threading.Thread(target=commit_as_a_person, args=(theirs, enough))
    person.start()

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    try:
        while left(scene):
            worker = scene.spawn("work", "--slots", SLOTS, **quiet)
            time.sleep(chance.uniform(*LIFE_SECONDS))
            worker.kill()
            worker.wait()
            counts["kills"] += 1
            assert not [
                ticket for ticket in scene.remit("list", "--json").json if ticket["status"] in ("failed", "stopped")
            ]
    finally:
        enough.set()
        person.join()

    graph.assert_landed(scene.repo)
    assert sum(subject.startswith("Note") for subject in scene.repo.subjects("main")) == counts["commits by a person"]
    happened = ", ".join(f"{count} {what}" for what, count in sorted(counts.items()))
    report(f"{TICKETS} tickets with {happened}", "each landed once, and green", "the same", met=True)

    # A leak shows only in a worker that lives, as a count that grows from one batch to the next.
    worker, held = scene.spawn("work", "--slots", SLOTS, **quiet), []
    for _ in range(2):
        graph.grow(LAST_WORKERS_TICKETS)
        held.append(settled_descriptors(scene, worker))
    worker.terminate()
    worker.wait()
    remains = {
        "processes": len(strays(scene)),
        "worktrees": len(scene.leftovers()),
        "branches": len([branch for branch in scene.repo.branches() if branch.startswith("remit")]),
        "descriptors": max(0, held[1] - held[0]),
    }
    figure = ", ".join(f"{count} {what}" for what, count in remains.items())
    report("left over", figure, "none", met=not any(remains.values()))
