"""The tests' scenes, outside pytest."""

import os
import re
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness.scene import Scene
from harness.scripted import ScriptedModel
from remit.sandbox import remove_tree


@contextmanager
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="remit-bench-")).resolve()
    try:
        yield folder
    finally:
        remove_tree(folder)


@contextmanager
def stage():
    with scratch() as folder, ScriptedModel() as model:
        os.environ["REMIT_HOME"] = str(folder / "remit-home")
        os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        scene = Scene(folder, model)
        scene.cold = True
        try:
            yield scene
        finally:
            scene.close()


def peak_memory(process):
    """Waits for it, and returns the most that it and all its descendants held together. Shared pages count once."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, _memory(Path(f"/proc/{process.pid}")))
        time.sleep(0.01)
    return peak


def _memory(process):
    try:
        own = re.search(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)
        children = [pid for task in process.glob("task/*") for pid in (task / "children").read_text().split()]
    except OSError:  # It has just ended.
        return 0
    return (1024 * int(own[1]) if own else 0) + sum(_memory(Path(f"/proc/{pid}")) for pid in children)


def report(measure, figure, goal, *, met):
    print(f"{'met   ' if met else 'MISSED'}  {measure}: {figure} (goal: {goal})", flush=True)
