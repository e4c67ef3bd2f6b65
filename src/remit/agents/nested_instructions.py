"""Picks the instructions that an agent is due, now that it has touched their part of the repository."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from remit.agents.instructions import worded
from remit.agents.tokens import tokens_in
from remit.agents.tools.executor_tools import ExecutorTools
from remit.domain.conversation import ToolCall
from remit.git import GitError

_WORD = re.compile(r"""'([^'\n]*)'|"([^"\n]*)"|([^\s'"`;&|<>()=:,]+)""")
_MAX_WORDS = 200


async def due_after(call: ToolCall, tools: ExecutorTools, given: Collection[str]) -> dict[str, str]:
    """Returns each text by its path. A command touches the paths that it names, and the files that it changes."""
    if all(file.path in given for file in tools.shared.instructions.scoped):
        return {}
    try:
        arguments = dict(json.loads(call.arguments))
    except (ValueError, TypeError, RecursionError):
        return {}
    if isinstance(command := arguments.get("command"), str):
        return _due(tools, [*_named_in(command), *await _changed(tools)], given)
    return _due(tools, [path] if isinstance(path := arguments.get("path"), str) else [], given)


async def due_for_changes(tools: ExecutorTools, given: Collection[str]) -> dict[str, str]:
    """For an outside agent, whose tool results the host does not write."""
    if all(file.path in given for file in tools.shared.instructions.scoped):
        return {}
    return _due(tools, await _changed(tools), given)


async def _changed(tools: ExecutorTools) -> list[str]:
    with suppress(GitError):  # A command is changing the files that git is looking at.
        return [path for path in await tools.shared.worktree.touched() if tools.answers_for(path)]
    return []


def _named_in(command: str) -> list[str]:
    words = ["".join(groups) for groups in _WORD.findall(command)[:_MAX_WORDS]]
    paths, folder = [], ""
    for before, word in zip(["", *words], words, strict=False):
        paths.append(posixpath.join(folder, word))
        if before == "cd":
            folder = paths[-1]
    return paths


def _due(tools: ExecutorTools, paths: Iterable[str], given: Collection[str]) -> dict[str, str]:
    shared = tools.shared
    instructions, roots = shared.instructions, (shared.workspace.repo.root, shared.worktree.tree)
    relative = (path.removeprefix(f"{roots[0]}/").removeprefix(f"{roots[1]}/")[:1024] for path in paths)
    real = filter(None, map(instructions.tracked.resolve, relative))
    files = [file for file in instructions.applying_to(real) if file.path not in given]
    # What does not fit comes with a later call, whole.
    tokens = left = shared.caller.limits.context_tokens // 10
    fitting = [file for file in files if (left := left - tokens_in(file.text) - 50) >= 0]
    return worded(fitting or files[:1], tokens)
