"""Many tickets, while workers are killed, the provider fails, and a person commits, approves and asks for more.

soak.py [TICKETS] [--seed N] [--machines]. With --machines, two workers share PostgreSQL, Temporal and a git remote.
"""

import argparse
import itertools
import os
import random
import re
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from harness.graph import CHECK, Graph
from harness.machines import Machines
from harness.postgres import Postgres
from harness.repo import Repo
from harness.scripted import call, cut_stream, http_error
from harness.shop import scope, shell, verdict, write
from harness.temporal import Temporal
from remit.app import App
from stage import report, stage

SLOTS, FAULT_RATE = 6, 0.04
LIFE_SECONDS, COMMIT_SECONDS = (4, 40), (2, 10)
HELD_EVERY, FOLLOWED_UP_EVERY, RIVALS_EVERY = 17, 13, 10
LAST_WORKERS_TICKETS = 20
NO_RIVALS = 'test -z "$(ls claims 2>/dev/null | cut -d- -f1 | uniq -d)"'

parser = argparse.ArgumentParser()
parser.add_argument("tickets", nargs="?", type=int, default=500)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--machines", action="store_true")
options = parser.parse_args()
chance, counts = random.Random(options.seed), Counter()


def claim_of(number):
    """Two neighbours each claim the same thing. Either passes alone, and together they fail."""
    return f"claims/{number // RIVALS_EVERY}-{number}" if number % RIVALS_EVERY < 2 else None


class Soak(Graph):
    check = f"{NO_RIVALS} || exit 1; {CHECK}"

    def options_for(self, number):
        paths = ("--scope", f"more/{number}", "--scope", claim_of(number) or f"parts/{number}")
        return (*paths, *(("--land", "ask") if number % HELD_EVERY == 0 else ()))

    def step(self, seen):
        number = int(re.search(r"Add part (\d+)\.", seen.text)[1])
        is_done = seen.turns[-1].role == "tool" and "interrupted" not in seen.results[-1]
        if "Add more." in seen.text:
            return call("finish", summary=f"More {number}") if is_done else write(f"more/{number}", "More.\n")
        if is_done:
            return call("finish", summary=f"Part {number}")
        part, claim = write(f"parts/{number}", self.content(number)), claim_of(number)
        if claim and "not done yet" in seen.text:
            return [part, shell(f"rm -f {claim}")]
        return [part, write(claim, "")] if claim else part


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


def attend(scene, store, followed_up):
    """Approves what is held, and asks for more of some that are done. Returns how many tickets are not done."""
    left = 0
    for ticket in store.tickets():
        number, status = int(ticket.id[2:]), ticket.latest.status
        assert status not in ("failed", "stopped"), (ticket.id, ticket.latest.reason)
        left += status != "done"
        if ticket.question:
            assert ticket.question.kind == "land", ticket.question
            counts["approvals"] += scene.remit("answer", ticket.id, "yes").status == 0
        elif status == "done" and number % FOLLOWED_UP_EVERY == 0 and number not in followed_up:
            assert (told := scene.remit("tell", ticket.id, "Add more.")).status == 0, told
            followed_up.add(number)
            left += 1
    return left


def assert_never_red(repo):
    """Every tree that the target has pointed at passes the check."""
    for commit in repo.git("reflog", "--format=%H", "main").split():
        files = repo.files(commit)
        claims = Counter(path.partition("-")[0] for path in files if path.startswith("claims/"))
        needed = repo.git("grep", "-h", "^parts/", commit, "--", "parts", check=False).split()
        assert max(claims.values(), default=1) == 1 and set(needed) <= set(files), commit
    moves = repo.git("reflog", "--format=%H", "main").split()
    assert all(older in repo.git("rev-list", "-40", newer) for newer, older in itertools.pairwise(moves))


def strays(scene):
    """Processes whose command line names this scene's state, as every sandbox's does."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if re.search(rb"%b/(remit-home|machine-)" % os.fsencode(scene.folder), (process / "cmdline").read_bytes()):
                found.append(process.name)
    return found


with stage() as scene, ExitStack() as servers:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if options.machines:
        machines = Machines(scene, servers.enter_context(Postgres()).database())
        machines.configure(
            f'[temporal]\naddress = "{servers.enter_context(Temporal(scene.folder)).address}"', lease_seconds=6
        )
        target, names, place = machines.remote, "ab", ("--repo", "shop")
    else:
        target, names, place = scene.repo, "a", ("--target", "main")

    def start(name):
        command = ("work", "--slots", SLOTS // len(names))
        return machines.spawn(name, *command, **quiet) if options.machines else scene.spawn(*command, **quiet)

    target.git("config", "core.logAllRefUpdates", "true")
    graph = Soak(scene, seed=options.seed, size=options.tickets, options=place)
    graph.add()
    scene.model.always("executor", unreliable(graph.step))
    scene.model.always("scope", unreliable(scope()))
    scene.model.always("verdict", unreliable(verdict()))
    theirs, enough, followed_up = Repo.clone(target.path, scene.folder / "theirs"), threading.Event(), set()
    scene.repo.git("switch", "--quiet", "--detach")
    store = servers.enter_context(closing(App.load().store))
    person = threading.Thread(target=commit_as_a_person, args=(theirs, enough))
    person.start()

    workers, fatal = {name: start(name) for name in names}, time.monotonic() + chance.uniform(*LIFE_SECONDS)
    try:
        while attend(scene, store, followed_up):
            time.sleep(2)
            if time.monotonic() > fatal:
                workers[name := chance.choice(names)].kill()
                workers[name].wait()
                workers[name], fatal = start(name), time.monotonic() + chance.uniform(*LIFE_SECONDS)
                counts["kills"] += 1
    finally:
        enough.set()
        person.join()

    graph.assert_landed(target)
    assert_never_red(target)
    subjects = target.subjects("main")
    assert sum(subject.startswith("Note") for subject in subjects) == counts["commits by a person"]
    assert sorted(int(subject[5:]) for subject in subjects if subject.startswith("More ")) == sorted(followed_up)
    notes = target.git("log", "--notes=remit", "--format=%N", "main")
    counts |= {"follow-ups": len(followed_up), "landings in a batch": notes.count('"alone_tree"')}
    rivals = Counter(claim.partition("-")[0] for number in graph.after if (claim := claim_of(number)))
    counts["pairs that fail together"] = sum(count == 2 for count in rivals.values())
    happened = ", ".join(f"{count} {what}" for what, count in sorted(counts.items()))
    report(f"{options.tickets} tickets with {happened}", "each landed once, and green", "the same", met=True)

    # A leak shows only in a worker that lives, as a count that grows from one batch to the next.
    held = []
    for _ in range(2):
        graph.grow(LAST_WORKERS_TICKETS)
        while attend(scene, store, followed_up):
            time.sleep(1)
        time.sleep(3)
        held.append(sum(len(list(Path(f"/proc/{worker.pid}/fd").iterdir())) for worker in workers.values()))
    for worker in workers.values():
        worker.terminate()
        worker.wait()
    for name in names if options.machines else ():
        machines.spawn(name, "gc", **quiet).wait()  # A ticket that moved leaves its folder on the first machine.
    remains = {
        "processes": len(strays(scene)),
        "worktrees": len(list(scene.folder.glob("*/work/*/*/tree"))),
        "refs": len(target.git("for-each-ref", "refs/heads/remit", "refs/remit").splitlines()),
        "descriptors": max(0, held[1] - held[0]),
    }
    figure = ", ".join(f"{count} {what}" for what, count in remains.items())
    report("left over", figure, "none", met=not any(remains.values()))
