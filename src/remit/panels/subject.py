"""Finds the code that a panel looks at."""

import os.path
import re
from pathlib import Path

from remit.domain import events
from remit.domain.deliveries import deliveries
from remit.domain.errors import RemitError
from remit.domain.wording import headline, printable
from remit.git import Repository
from remit.git.series import joined, steps_of
from remit.panels.config import Subject
from remit.panels.kind import Kind
from remit.panels.request import PanelRequest
from remit.settings.text import MAX_TASK_BYTES, decode
from remit.store import Store

_CHANGE_HINT = "Give --change a ticket, a branch, a commit, a range such as main..topic, or a diff's file."
_TRUNKS = ("main", "master", "trunk")


def read_text(path: Path, option: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TASK_BYTES + 1)
    except OSError as error:
        raise RemitError(f"{option}: cannot read {path}: {error.strerror}.\nName a text file.") from None
    if len(data) > MAX_TASK_BYTES:
        raise RemitError(f"{option}: {path} is over 1 MB.\nGive only the part that matters to the question.")
    if not (text := decode(data, str(path))).strip():
        raise RemitError(f"{option}: {path} is empty.\nName a file with text in it.")
    return text


async def subject_for(store: Store, kind: Kind, request: PanelRequest, repo: Repository | None) -> Subject | None:
    if not kind.change:
        subject = await _checkout(repo) if repo and kind.tools != "none" else None
    elif request.change is None and not kind.reproduce and any(map(_is_diff, request.context)):
        return None
    elif not (subject := await _find_change(store, repo, request.change, request.question)):
        subject = await _checkout(repo) if repo else None
        if not (subject or request.context):
            raise RemitError(
                "there is no change to look at.\n"
                "Go to a repository, name one with --repo, or give --change a diff's file."
            )
    if kind.reproduce and not (subject and subject.tree):
        raise RemitError(
            "this kind of panel runs the code, so it needs a repository.\n"
            "In one, give --change a ticket, a branch or a commit."
        )
    return subject


def _is_diff(file: Path) -> bool:
    return bool(re.search(r"^\+\+\+ .*\n@@ ", read_text(file, "--context"), re.MULTILINE))


async def _checkout(repo: Repository) -> Subject | None:
    """The checkout with its uncommitted changes to tracked files. None before the first commit."""
    if not (head := await repo.find_commit("HEAD")):
        return None
    tree = await repo.uncommitted() or head
    return Subject(label=f"the checkout at {head[:7]}", base=tree, tree=tree)


async def _find_change(store: Store, repo: Repository | None, named: str | None, question: str) -> Subject | None:
    """The change named by --change or in the question, or else the checkout's latest change."""
    if named is not None:
        if found := await _resolve(store, repo, named):
            return found
        raise RemitError(f"--change: nothing here is named {headline(named, 80)!r}.\n{_CHANGE_HINT}")
    if (name := await _name_in_question(repo, question)) and (found := await _resolve(store, repo, name)):
        return found
    if not repo or not (head := await repo.find_commit("HEAD")):
        return None
    if edits := await repo.uncommitted():
        return await subject_between(repo, "the uncommitted changes", head, edits)
    return await _since_fork(repo, await repo.current_branch() or "HEAD", head)


async def _name_in_question(repo: Repository | None, question: str) -> str | None:
    """The whole question, or the one ticket or branch in it. A branch such as `fix` could be just a word."""
    words = question.split()
    if len(words) == 1:
        return words[0]
    names = list(dict.fromkeys(word.strip("`'\"()?!.,:;") for word in words if re.search(r"\w[-/_]\w", word)))[:20]
    found = [name for name in names if repo and (re.fullmatch(r"T-\d+", name) or await repo.tip(name))]
    return found[0] if len(found) == 1 else None


async def subject_between(repo: Repository, label: str, base: str, tree: str) -> Subject:
    if not (diff := await repo.trees.diff(base, tree)):
        raise RemitError(f"{label} changes nothing.\n{_CHANGE_HINT}")
    return Subject(label=printable(label), diff=diff, base=base, tree=await repo.trees.id(tree))


async def _resolve(store: Store, repo: Repository | None, name: str) -> Subject | None:
    if repo and name.upper().startswith("T-") and (ticket := store.find(name)):
        if ticket.order.repo != repo.name:
            raise RemitError(f"{ticket.id} belongs to another repository.\nAdd --repo {ticket.order.repo}")
        history = [entry.event for entry in store.entries(ticket.id)]
        if ticket.commit:
            steps, missing = await steps_of(repo, deliveries(history))
            if missing:
                raise RemitError(f"{repo.name} no longer has the commit {missing[0]}.\n{_CHANGE_HINT}")
            return await subject_between(repo, ticket.id, *await joined(repo.trees, steps))
        kept = [event for event in history if isinstance(event, events.Kept)]
        if not kept:
            raise RemitError(f"{ticket.id} has changed nothing so far.\nSee `remit show {ticket.id}`.")
        return await subject_between(repo, ticket.id, kept[-1].base, kept[-1].commit)
    if repo and (commit := await repo.find_commit(name)):
        return await _since_fork(repo, name, commit)
    if os.path.isfile(name):  # noqa: PTH113 - never raises, however long the name
        return Subject(label=printable(name), diff=read_text(Path(name), "--change"))
    old, dots, new = name.replace("...", "..").partition("..")
    if repo and dots and (start := await repo.find_commit(old)) and (end := await repo.find_commit(new or "HEAD")):
        return await subject_between(repo, name, await repo.git.maybe("merge-base", start, end) or start, end)
    return None


async def _since_fork(repo: Repository, name: str, commit: str) -> Subject | None:
    """A branch since it left the trunk. For a commit, or a branch that the trunk holds, that one commit."""
    if await repo.tip(name):
        for trunk in (*_TRUNKS, await repo.current_branch()):
            if trunk and (tip := await repo.tip(trunk)):
                fork = await repo.git.maybe("merge-base", tip, commit)
                if fork and fork != commit:
                    return await subject_between(repo, f"{name}, since it left {trunk}", fork, commit)
                break
    parent = await repo.find_commit(f"{commit}^")
    return await subject_between(repo, f"commit {commit[:7]}", parent, commit) if parent else None
