"""What Python's runners share."""

import re
from importlib.resources import files

from remit.projects.runners.base import Launch
from remit.projects.shell import Step
from remit.projects.tree import Tree, name_of, read_text


def add_module(launch: Launch, name: str, hook: str) -> None:
    """Put a file from `hooks` on the path, under this module name."""
    source = files(__package__).joinpath("hooks", hook).read_text(encoding="utf-8")
    # Under a file name that is not real, coverage.py does not count it as the project's code.
    launch.write(f"{name}.py", f"exec(compile({source!r}, '<remit>', 'exec'))\n")
    launch.add("PYTHONPATH", str(launch.folder))


def wrapper_script(step: Step, tree: Tree) -> str:
    """Return the text of the `runtests.py` that the step runs, if it runs one."""
    words = step.operands("-W", "-X")[:2] if step.program in ("python", "coverage") else step.words[:1]
    scripts = (word for word in words if re.fullmatch(r"run_?tests?\.py", name_of(word)))
    return "".join(read_text(tree, step.path(script)) for script in scripts)
