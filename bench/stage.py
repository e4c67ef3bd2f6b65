"""The tests' scenes, outside pytest."""

import os
import sys
import tempfile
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


def report(measure, figure, goal, *, met):
    print(f"{'met   ' if met else 'MISSED'}  {measure}: {figure} (goal: {goal})", flush=True)
