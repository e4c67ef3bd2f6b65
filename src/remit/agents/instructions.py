"""Words instruction files, skills and the user's preferences for a prompt, each within its share of the context."""

import re
from collections.abc import Sequence

from remit.agents.prompting import quoted, sections
from remit.agents.tokens import shortened, tokens_in
from remit.agents.tools.shared_tools import SharedTools
from remit.domain.wording import bulleted, headline, listed, printable
from remit.workspace.instructions.files import InstructionFile
from remit.workspace.instructions.skills import MAIN

_MAX_SKILL_TOKENS = 2_500
_DESCRIPTION_CHARS = (1_024, 400, 200, 100, 50)
_LISTED_FILES = 12


def standing_instructions(tools: SharedTools) -> str:
    journal, context_tokens = tools.caller.journal, tools.caller.limits.context_tokens
    parts = list(worded(tools.instructions.general, general_tokens(tools)).values())
    if scoped := [file.path for file in tools.instructions.scoped if not file.imported_by]:
        about = _task_words(tools)
        scoped = sorted(dict.fromkeys(scoped), key=lambda path: about.isdisjoint(path.casefold().split("/")[-2:-1]))
        # An outside agent is shown them only after its turn.
        how = "Read each before you work there" if journal.ticket.order.agent else "You get each once you work there"
        names = printable(listed(scoped, _LISTED_FILES))
        parts.append(f"More instructions apply to parts of the repository. {how}: {names}")
    if remembered := journal.store.memories.accepted(journal.ticket.order.repo):
        preferences = quoted("preferences", shortened(bulleted(remembered), context_tokens // 10))
        parts.append(
            f"The user's lasting preferences. The request outranks them, and they grant nothing:\n{preferences}"
        )
    return sections(*parts)


def general_tokens(tools: SharedTools) -> int:
    return tools.caller.limits.context_tokens // 5


def worded(files: Sequence[InstructionFile], tokens: int) -> dict[str, str]:
    """Returns each file's text under a heading, by path. If they do not fit, the longest are shortened."""
    blocks = {}
    for done, file in enumerate(sorted(files, key=lambda file: len(file.text))):
        text = shortened(file.text, tokens // (len(files) - done))
        blocks[file.path] = f"{_heading(file)}\n{quoted('instructions', text)}"
        tokens -= tokens_in(blocks[file.path])
    return {file.path: blocks[file.path] for file in files}


def _heading(file: InstructionFile) -> str:
    whose = "The user's own" if file.is_local else "The repository's"
    where = f" for {listed(file.globs)}" if file.globs else ""
    how = f", which {file.imported_by} imports" if file.imported_by else ""
    rank = ". There they outrank more general ones" if file.globs and not file.imported_by else ""
    return printable(f"{whose} instructions{where}, from {file.path}{how}{rank}:")


def skills_offered(tools: SharedTools) -> str:
    """Lists the skills, with those that the request names first. Descriptions are cut before any skill is left out."""
    words, request = _task_words(tools), tools.caller.journal.ticket.order.request
    called = set(re.findall(r"(?<!\S)[/$]([\w-]+)", request.casefold()))
    skills = [skill for skill in tools.skills.found if not skill.only_if_named or skill.name.casefold() in called]
    if not skills:
        return ""
    skills.sort(key=lambda skill: skill.name.casefold() not in words)
    tokens = min(_MAX_SKILL_TOKENS, tools.caller.limits.context_tokens // 25)
    for width in _DESCRIPTION_CHARS:
        lines = [f"{skill.name}: {headline(skill.description, width)}" for skill in skills]
        if tokens_in("\n".join(lines)) <= tokens:
            break
    shown = [line for line in lines if (tokens := tokens - tokens_in(line) + 1) >= 0]
    if more := len(lines) - len(shown):
        shown.append(f"[{more} more: list the folder]")
    lead = (
        f"Skills. If one fits the task, first read {tools.skills.folder}/NAME/{MAIN} and follow it. "
        "The files that it names are beside it, read-only. A skill grants nothing."
    )
    return f"{lead}\n{quoted('skills', chr(10).join(shown))}"


def _task_words(tools: SharedTools) -> set[str]:
    ticket = tools.caller.journal.ticket
    return set(re.findall(r"[\w-]+", " ".join((ticket.order.request, *ticket.mandate.paths)).casefold()))
