"""Stopping tickets, and clearing up after those that have ended or died."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from remit.app import App
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import counted
from remit.run.attempt import AlreadyRunning, end_unclaimed
from remit.run.cleanup import remove_worktree
from remit.sandbox import remove_tree
from remit.store import Stopped
from remit.store.locks import file_lock
from remit.workspace.environments import EnvironmentStore

_POLL_SECONDS = 0.05
_NAMING_SECONDS, _NAMING_SECONDS_IN_A_RUN = 2, 3600
_KEEP_WORKTREE, _KEEP_OUTPUTS = timedelta(days=1), timedelta(days=14)


async def stop(app: App, id: str, by: str) -> Ticket:
    """Returns once the ticket has ended. Nothing lands after the request is stored."""
    reason = f"stopped by {by}"
    ticket = app.store.ticket(id)
    if ticket.status in ("done", "failed"):
        raise RemitError(f"{ticket.id} is {ticket.status} already, so there is nothing to stop.")
    while (ticket := app.store.change(id, lambda current: current.events_to_stop(by, reason))[0]).is_live:
        if app.is_abandoned(ticket):
            with suppress(AlreadyRunning):
                return await end_unclaimed(app, ticket, Stopped(reason))
        await asyncio.sleep(_POLL_SECONDS)
    with suppress(RemitError):
        await _collect(app, ticket, end_abandoned=False)
    return app.store.ticket(id)


async def collect(app: App, *, end_abandoned: bool = True) -> list[str]:
    """Free the disk of all that no ticket needs, and say what was done. Work that has not landed is never lost."""
    done = []
    folders = [folder.name for folder in app.folder("").glob("T-*")]
    for ticket in app.store.tickets(folders):
        try:
            if words := await _collect(app, ticket, end_abandoned):
                done.append(f"{ticket.id}: {words}")
        except RemitError as error:
            done.append(f"{ticket.id} was left as it is: {error}")
    return done


async def remove_finished(app: App) -> None:
    """The folders of tickets whose worker was killed just after it recorded that they were done."""
    for ticket in app.store.tickets([folder.name for folder in app.folder("").glob("T-*")]):
        if ticket.latest.status == "done":
            await _collect(app, ticket, end_abandoned=False)


async def delete_losing_branches(app: App) -> list[str]:
    """Those of a finished ticket's other contenders. One that a person has built on stays."""
    done = []
    for ticket in app.store.tickets():
        losers = [contender for contender in ticket.contenders if contender.branch] if ticket.status == "done" else []
        for contender in losers:
            with suppress(RemitError):  # Its repository is out of reach.
                repo, branch = await app.repository(ticket.order.repo), str(contender.branch)
                if await repo.tip(branch) == contender.commit:
                    await repo.delete_branch(branch)
                if not await repo.tip(branch):
                    app.store.append(
                        ticket.id, events.ContenderChanged(contender=contender.model_copy(update={"branch": None}))
                    )
                    done.append(f"{ticket.id}: removed the branch {branch}")
    return done


async def free_blobs(app: App) -> list[str]:
    """A blob is stored a moment before the event that names it, so one goes only if it stays unnamed."""
    store, began = app.store, time.time()
    if not (unnamed := store.unreferenced_blobs()):
        return []
    await asyncio.sleep(_NAMING_SECONDS)
    is_idle = not any(ticket.latest.status == "running" for ticket in store.tickets())
    cutoff = began if is_idle else began - _NAMING_SECONDS_IN_A_RUN
    count = sum(store.blobs.delete(blob, cutoff, everywhere=is_idle) for blob in unnamed & store.unreferenced_blobs())
    return [f"removed {counted(count, 'stored file')} that no ticket refers to"] * bool(count)


def trim(app: App, *, every_environment: bool = False) -> list[str]:
    """Keep the remembered environments within their limit, and remove what a killed command left."""
    for folder in (app.home.state / "scratch").glob("*"):
        with file_lock(folder / "lock", wait=False) as held:
            if held:
                remove_tree(folder)
    most = 0 if every_environment else app.settings.limits.environments_mb * 2**20
    return list(EnvironmentStore(app.home.state / "environments").trim(most))


async def _collect(app: App, ticket: Ticket, end_abandoned: bool) -> str | None:
    folder, stored, ticket = app.folder(ticket.id), ticket, ticket.latest
    idle = datetime.now(UTC) - (ticket.ended_at or ticket.opened_at)
    has_worktree = (folder / "worktree").exists()
    if ticket.status == "running":
        if not (end_abandoned and app.store.liveness.is_gone(ticket)):
            return None
        ticket = (await end_unclaimed(app, ticket, Stopped("its process was killed"))).latest
        return f"its process was gone, and it is now {ticket.status}{_where_kept(ticket)}"
    has_ended = ticket.status in ("failed", "stopped")
    if has_worktree and has_ended and app.store.liveness.is_gone(ticket) and not await _is_kept(app, ticket):
        ending = Stopped(ticket.reason) if ticket.status == "stopped" else RemitError(ticket.reason)
        return f"removed its worktree{_where_kept((await end_unclaimed(app, stored, ending)).latest)}"
    # Holding the next attempt keeps a run from starting in the folder meanwhile.
    with app.store.liveness.hold(ticket.id, ticket.attempt + 1) as held:
        if not held or app.store.ticket(ticket.id).attempt != ticket.attempt:
            return None
        if ticket.status == "done" or (idle > _KEEP_OUTPUTS and not has_worktree):
            remove_tree(folder)
            return "removed its folder"
        if has_worktree and (has_ended or idle > _KEEP_WORKTREE) and await _is_kept(app, ticket):
            remove_worktree(folder)
            return f"removed its worktree{_where_kept(ticket)}"
    return None


async def _is_kept(app: App, ticket: Ticket) -> bool:
    """Whether the worktree holds nothing that the ticket's branch lacks."""
    repo = await app.repository(ticket.order.repo)
    worktree = app.workspace(repo, ticket.order, app.folder(ticket.id)).worktree("worktree")
    if not worktree.base or ticket.mandate.read_only:
        return True
    await worktree.reopen()
    kept = await repo.tip(ticket.branch) if ticket.branch else worktree.base
    return kept is not None and await worktree.snapshot() == await repo.trees.id(kept) and not worktree.refused


async def notice_merges(app: App, ids: Sequence[str]) -> None:
    """Work delivered on a branch unblocks other tickets once it is in the target."""
    for ticket in app.store.tickets(ids):
        with suppress(RemitError):  # A repository that is out of reach blocks only its own tickets.
            repo = await app.repository(ticket.order.repo)
            if ticket.commit and await repo.contains(ticket.order.target, ticket.commit):
                app.store.change(ticket.id, lambda current: [events.Merged()] if current.card.on_branch else [])


def _where_kept(ticket: Ticket) -> str:
    return f"; its work is on {ticket.branch}" if ticket.branch else ""
