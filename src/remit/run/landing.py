"""Landing what has passed the gate: write the receipt, move the ref, and update the user's checkout."""

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from remit import __version__
from remit.domain import events
from remit.domain.criteria import Criterion
from remit.domain.diff import Changes
from remit.domain.errors import Pause
from remit.domain.proof import Row
from remit.domain.receipt import SEAL_TRAILER, Batch, Receipt, seal
from remit.domain.secrets import redacted
from remit.domain.ticket import Ticket
from remit.domain.wording import clipped, headline, printable
from remit.gate import evidence
from remit.gate.set_aside import still_aside
from remit.git.checkouts import require_no_overlap, update_checkouts, was_reverted
from remit.git.clone import CHECKPOINTS
from remit.run.branch import Branch
from remit.run.figures import measure
from remit.store import Journal
from remit.workspace.workspace import Workspace

# Forges act on these words in a commit's message, and turning CI off takes a grant.
_SKIP_CI = re.compile(r"\[(skip[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip|no ci)\]", re.IGNORECASE)
# They also close or reopen the issue that follows one of these.
_CLOSING = re.compile(
    r"\b((?i:(?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|(?:implement|reopen)(?:s|ed|ing)?):?\s+(?:issues?\s+)?)"
    r"([\w./-]*[#!]\d+|GH-\d+|https?://\S+/(?:issues|pulls?|work_items)/\d+)"
)


@dataclass(frozen=True)
class Sealed:
    """A commit with its receipt, on no branch yet."""

    commit: str
    receipt: Receipt
    changes: Changes


@dataclass(frozen=True)
class Candidate:
    base: str
    tree: str
    message: str
    rows: Sequence[Row]
    approved_by: str | None = None


def note_for(receipt: Receipt) -> str:
    return json.dumps(receipt.model_dump(mode="json"), indent=2, ensure_ascii=False)


def commit_message(ticket: Ticket, summary: str) -> str:
    text = _defused(printable(clipped(redacted(summary.strip() or ticket.order.request.strip()), 4_000)))
    text = _CLOSING.sub(lambda found: found[0] if _user_said(ticket, found[0]) else _unlinked(found), text)
    subject = headline(text, 72)
    first, _, rest = text.partition("\n")
    body = rest.strip() if subject == " ".join(first.split()) else text
    return _with_trailer(ticket, subject, body)


def amended_message(ticket: Ticket, earlier: str, summary: str) -> str:
    """For a commit that replaces one in a pull request: it keeps its subject, and gains a paragraph."""
    kept = _without_trailers(earlier).strip()
    addition = _without_trailers(commit_message(ticket, summary)).strip()
    return _with_trailer(ticket, kept, "" if addition in kept else addition)


def _user_said(ticket: Ticket, words: str) -> bool:
    return not ticket.mandate.trigger and words.casefold() in ticket.order.request.casefold()


def _unlinked(found: re.Match[str]) -> str:
    return f"{found[1]}({re.sub('[#!]|GH-', ' no. ', found[2]).strip()})"


def _without_trailers(message: str) -> str:
    return "\n".join(line for line in message.split("\n") if not line.startswith(("Remit-Ticket:", f"{SEAL_TRAILER}:")))


def persons_message(ticket: Ticket, text: str) -> str:
    """It keeps its shape, unlike an agent's summary. It may be an edit of a message that had the trailer already."""
    own = _defused(redacted(_without_trailers(text))).strip()
    return _with_trailer(ticket, own) if own else commit_message(ticket, "")


def _defused(message: str) -> str:
    return _SKIP_CI.sub(r"(\1)", message)


def _with_trailer(ticket: Ticket, *paragraphs: str) -> str:
    # git reads trailers from the last paragraph alone, so nothing before it can pass for one.
    return "\n\n".join(filter(None, (*paragraphs, f"Remit-Ticket: {ticket.id}"))) + "\n"


@dataclass(frozen=True)
class Landing:
    journal: Journal
    workspace: Workspace
    branch: Branch

    async def land(self, candidate: Candidate) -> bool:
        """False if the branch that it goes on moved meanwhile."""
        repo, ticket = self.workspace.repo, self.journal.ticket
        onto = ticket.order.target if ticket.mandate.deliver == "merge" else None
        tip = await repo.tip(onto) if onto else await self.branch.shared_tip()
        if (onto or tip) and tip != candidate.base:
            return False
        expected = self.branch.tip_under(candidate.base)
        if not onto and ticket.delivered_on and (current := await repo.tip(ticket.delivered_on)):
            if tip:
                onto = ticket.delivered_on
            elif ticket.published_branch and (current == ticket.commit or await self.branch.shared_tip()):
                # A pull request keeps its branch. If a person pushes meanwhile, the move fails and the work is merged.
                onto, expected = ticket.delivered_on, str(ticket.commit)
        sealed = await self.seal(candidate)
        commit, changes = sealed.commit, sealed.changes
        async with repo.lock():
            if onto:
                await require_no_overlap(repo, onto, await repo.trees.changes(candidate.base, commit))
            await repo.add_note(commit, note_for(sealed.receipt))
            # The store refuses this event from an old attempt, and after a request to stop.
            self.journal.record(events.Landing(commit=commit, parent=candidate.base, changes=changes))
            if not onto:
                self._record_delivery(commit, changes, await self.branch.deliver(commit))
                return True
            await repo.move(onto, commit, expected, f"land {ticket.id}")
            return await self._finish()

    async def seal(self, candidate: Candidate, batch: Batch | None = None) -> Sealed:
        repo = self.workspace.repo
        self.journal.record(events.Entered(phase="landing"))
        changes = await measure(self.journal, repo, candidate.base, candidate.tree)
        receipt = self._receipt(candidate, changes).model_copy(update={"batch": batch})
        message = f"{candidate.message.rstrip()}\n{SEAL_TRAILER}: {seal(receipt.model_dump(mode='json'))}\n"
        return Sealed(await repo.commit(candidate.tree, candidate.base, message), receipt, changes)

    async def record_merge(self, sealed: Sealed) -> None:
        await self.branch.drop()
        self._record_delivery(sealed.commit, sealed.changes, None)

    async def recover(self) -> bool:
        """Finish a landing that was cut short, and say whether the ticket is delivered."""
        if self.journal.ticket.delivered:
            return True
        if self.journal.since(events.Delivered, events.Landing):
            async with self.workspace.repo.lock():
                if await self._finish():
                    return True
        await self._require_history()
        return False

    async def _require_history(self) -> None:
        """No ref protects the base until work is kept on it, and a person may delete the branch after that."""
        repo, worktree, kept = self.workspace.repo, self.workspace.worktree("worktree"), self.branch.kept
        for commit in (worktree.base, *([kept.commit] if kept else [])) if worktree.base else ():
            if not (await repo.has(commit) or await repo.find_commit(commit)):
                raise Pause(
                    f"the commit {commit[:7]}, which this work builds on, is gone from {repo.name}: no branch had it "
                    f"any more, and git pruned it. The work's files are kept in {worktree.tree}.\n"
                    f"Get it from another clone with `git fetch CLONE {commit}`, then resume. "
                    "Or copy what you need from that folder, and start a new ticket."
                )

    async def _finish(self) -> bool:
        repo, ticket = self.workspace.repo, self.journal.ticket
        merging = ticket.mandate.deliver == "merge"
        branches = [ticket.order.target] if merging else [ticket.delivered_on, ticket.branch, f"remit/{ticket.id}"]
        latest_first = reversed(self.journal.since(events.Delivered, events.Landing))
        for landing, branch in itertools.product(latest_first, branches):
            if branch and await repo.contains(branch, landing.commit):
                changes = landing.changes or await measure(self.journal, repo, landing.parent, landing.commit)
                if merging or branch == ticket.delivered_on:
                    old, new = landing.batch or (self.branch.tip_under(landing.parent), landing.commit)
                    await update_checkouts(repo, branch, old, new)
                    if await was_reverted(repo, branch, landing.parent, landing.commit):
                        self._note_once(f"a later commit on {branch} reverted {landing.commit[:7]}, so it lands again")
                        return False
                if merging or branch != ticket.branch:
                    await self.branch.drop()
                self._record_delivery(landing.commit, changes, None if merging else branch)
                return True
        return False

    def _note_once(self, text: str) -> None:
        if (note := events.Noted(text=text)) not in self.journal.all(events.Noted):
            self.journal.record(note)

    def _record_delivery(self, commit: str, changes: Changes, branch: str | None) -> None:
        in_all = f"; the whole ticket: {changes.with_earlier.size}" if changes.with_earlier else ""
        committed = Criterion(ok=True, evidence=f"{commit[:7]}  {changes.own.size}{in_all}")
        self.journal.record(
            events.Measured(name="committed", criterion=committed),
            events.Measured(name="merged", criterion=self._merged(branch)),
            events.Delivered(commit=commit, branch=branch, changes=changes),
        )

    def _receipt(self, candidate: Candidate, changes: Changes) -> Receipt:
        ticket = self.journal.ticket
        committed = Criterion(ok=True, evidence=str(changes.own.size))
        own_branch = (ticket.branch or "").replace(CHECKPOINTS, "remit/")
        merged = self._merged(None if ticket.mandate.deliver == "merge" else ticket.delivered_on or own_branch)
        replies = self.journal.all(events.Replied)
        return Receipt(
            ticket=ticket.id,
            request=redacted(ticket.order.request),
            mandate=ticket.mandate,
            target=ticket.order.target,
            parent=candidate.base,
            tree=candidate.tree,
            files=changes.own.paths,
            set_aside=still_aside(self.journal, changes),
            proof=tuple(map(evidence.proof, candidate.rows)),
            review=evidence.review(self.journal),
            criteria=ticket.criteria.model_copy(update={"committed": committed, "merged": merged}),
            sandbox=self.workspace.kind,
            image=self.workspace.image,
            hosts=tuple(self.workspace.grants.hosts),
            models={replied.agent: replied.reply.model for replied in replies},
            all_models=tuple(dict.fromkeys(replied.reply.model for replied in replies)),
            agent=ticket.order.agent,
            caveats=ticket.caveats,
            probes=ticket.probes,
            left_out=ticket.left_out,
            approved_by=candidate.approved_by,
            remit_version=__version__,
        )

    def _merged(self, branch: str | None) -> Criterion:
        target = self.journal.ticket.order.target
        return Criterion(evidence=f"not merged; on {branch}") if branch else Criterion(ok=True, evidence=target)
