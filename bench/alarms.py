"""Runs the guards that need no model over the newest commits of the given clones, and prints each alarm."""

import argparse
import asyncio
from collections import Counter
from pathlib import Path

from remit.gate.guards import inspect
from remit.git import Repository


async def main(clones, count):
    totals = Counter()
    for clone in clones:
        repo = await Repository.open(clone)
        history = await repo.git.line("rev-list", "--first-parent", "--parents", "--min-parents=1", f"-{count}", "HEAD")
        for commit, parent, *_ in map(str.split, history.splitlines()):
            found = await inspect(repo, parent, commit)
            totals.update({"commits": 1, "with a flag": bool(found.flags), "with a caveat": bool(found.caveats)})
            for alarm in (*found.flags, *found.caveats):
                print(f"{clone.name} {commit[:8]} {alarm.kind}: {alarm.text}", flush=True)
    print(", ".join(f"{number} {what}" for what, number in totals.items()))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("clones", nargs="+", type=Path)
parser.add_argument("--commits", dest="count", type=int, default=50, help="how many of each clone")
asyncio.run(main(**vars(parser.parse_args())))
