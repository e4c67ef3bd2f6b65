"""The hooks in `.pre-commit-config.yaml`, read as one more job."""

import re
from collections.abc import Iterator

from remit.projects.ci.job import Job, JobStep, items, read_yaml, table, text, unreadable
from remit.projects.tree import Tree, read_text

_FILE = ".pre-commit-config.yaml"


def jobs(tree: Tree) -> Iterator[Job]:
    if _FILE not in tree.paths:
        return
    steps, settings = [], read_yaml(tree, _FILE)
    if "repos" not in settings:
        yield unreadable(_FILE)
    for repo in map(table, items(settings.get("repos"))):
        # A hash is followed by its version, in a comment.
        revision = re.escape(text(repo.get("rev")))
        version = re.search(rf"{revision}\W*# frozen: v?([\d.]+)", read_text(tree, _FILE))
        version = version or re.fullmatch(r"v?(\d+\.[\d.]+)", text(repo.get("rev")))
        for hook in map(table, items(repo.get("hooks"))):
            name, stages = text(hook.get("id")), list(map(text, items(hook.get("stages"))))
            if stages and {"commit", "pre-commit"}.isdisjoint(stages):
                continue
            if repo.get("repo") == "local" and hook.get("language") in ("system", "script", "unsupported"):
                words = [text(hook.get("entry")), *map(text, items(hook.get("args")))]
                steps.append(JobStep(" ".join(words) + " ." * (hook.get("pass_filenames") != "false")))
            else:
                steps.append(JobStep(action=name, pin=f"{name.partition('-')[0]}=={version[1]}" if version else ""))
    yield Job(_FILE, tuple(steps))
