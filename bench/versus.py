"""Remit against its peers, on one scripted model. To keep their environments between runs, name a folder."""

import os
import sys
from pathlib import Path
from statistics import median

from peers.contenders import PEERS, install, run, timed
from stage import report, scratch

WRITE = "echo done > result.txt"
TWO_STEPS = ["cat README.md", WRITE]
HUNDRED_STEPS = [*(f"echo {step}" for step in range(99)), WRITE]
LONG_TASK = [*(f"seq -s ' ' {step}0000 9999999 | head -c 8000" for step in range(1, 200)), WRITE]
REPEATS, LONG_REPEATS = 7, 3


def compare(measure, unit, figures, most, against=None):
    peer = against or min(PEERS, key=figures.get)
    ratio = figures["remit"] / figures[peer]
    listed = ", ".join(f"{name} {figure:.3g}" for name, figure in figures.items())
    report(f"{measure} ({listed} {unit}), against {peer}", f"{ratio:.2f}", f"{most} at most", met=ratio <= most)


with scratch() as throwaway:
    folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else throwaway
    names = ["remit", *PEERS]
    print("        " + ", ".join(f"{name} {install(name, folder)}" for name in names), flush=True)

    # They take turns, so that a busy moment on the machine falls on all alike.
    turns = [{name: run(name, TWO_STEPS, folder) for name in names} for _ in range(REPEATS)]
    seconds = {name: median(turn[name].seconds for turn in turns) for name in names}
    compare("two-step task", "s", seconds, 0.85)
    peaks = {name: run(name, TWO_STEPS, folder, with_memory=True).peak_bytes / 1e6 for name in names}
    compare("peak memory", "MB", peaks, 1.25)
    sizes = {name: lap.model.first_request_bytes / 1e3 for name, lap in turns[0].items()}
    compare("first request", "kB", sizes, 0.75, against="deepagents")

    turns = [{name: run(name, HUNDRED_STEPS, folder).model for name in names} for _ in range(LONG_REPEATS)]
    steps = {name: median(median(turn[name].step_seconds) for turn in turns) * 1e3 for name in names}
    compare("host time a step", "ms", steps, 0.8)

    billed = {name: run(name, LONG_TASK, folder).model.billed_bytes / 1e6 for name in names}
    compare("input billed for 200 steps", "MB", billed, 0.72)

    env = {**os.environ, "REMIT_HOME": str(throwaway / "home")}
    for command in ("--help", "list"):
        took = median(timed([folder / "remit/bin/remit", command], throwaway, env)[0] for _ in range(REPEATS))
        ratio = took / seconds["remit"]
        what = f"remit {command} ({took:.2f} s), against the two-step task"
        report(what, f"{ratio:.2f}", "0.25 at most", met=ratio <= 0.25)
