"""Tools that ask the user something, or hand in the work."""

from typing import Literal

from pydantic import Field

from remit.agents.prompting import describe, quoted, sections
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool, clean_globs
from remit.domain import events
from remit.domain.actions import Action
from remit.domain.errors import ToolError
from remit.domain.mandate import Grant
from remit.domain.question import Question
from remit.domain.secrets import redacted
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import bulleted, clipped, listed

_MAX_ITEMS = 10


class ProposeScope(Tool):
    """Ask the user to widen the mandate, when the request cannot be met within it. Waits for the answer."""

    name = "propose_scope"
    repeatable = True

    paths: list[str] = Field(description="Globs to add, as narrow as will do")
    reason: str
    actions: list[Action] = Field(default_factory=list)

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        question, mandate = self._question(tools, key), tools.journal.ticket.mandate
        is_granted = set(question.paths) <= set(mandate.paths) and all(map(mandate.allows, self.actions))
        if is_granted and not tools.journal.answer(key):
            return Outcome(f"The mandate has all of that:\n{describe(mandate)}")
        answer = tools.journal.ask(question)
        if answer.choice == "yes":
            return Outcome(f"The user said yes. From now on:\n{describe(tools.journal.ticket.mandate)}")
        if answer.choice == "defer":
            said = f"The user deferred this to a separate ticket, {answer.draft}."
        else:
            said = "The user said no." if answer.choice else f"The user answered:\n{quoted('answer', answer.text)}"
        return Outcome(f"{said}\nThe mandate is unchanged. Do what you can within it.")

    def _question(self, tools: ExecutorTools, key: str) -> Question:
        mandate = tools.journal.ticket.mandate
        paths = tuple(dict.fromkeys(clean_globs(map(tools.files.relative, self.paths))))
        if not (paths or self.actions) or not self.reason.strip():
            raise ToolError("give a reason, and at least one path or action.")
        if denied := [path for path in paths if mandate.denies(path)]:
            raise ToolError(f"the mandate denies {listed(denied)}, and a proposal cannot lift that. Do without it.")
        return Question(
            kind="scope",
            key=key,
            text=clipped(self.reason.strip(), 2_000),
            paths=paths,
            grants=tuple(Grant(action=action, by="") for action in dict.fromkeys(self.actions)),
        )


class AskUser(Tool):
    """Ask the user one question and wait. Only for what the repository cannot tell you, and a guess would be costly."""

    name = "ask_user"
    repeatable = True

    question: str

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if not self.question.strip():
            raise ToolError("the question is empty.")
        question = Question(kind="text", key=key, text=clipped(self.question.strip(), 4_000))
        return Outcome(f"The user answered:\n{quoted('answer', tools.journal.ask(question).text)}")


class Finish(Tool):
    """Hand in the work, or say why you cannot."""

    name = "finish"
    repeatable = True

    summary: str = Field(description="For a change, its commit message: a short subject line, then what and why")
    status: Literal["done", "blocked"] = "done"
    message: str = Field("", description="The commit message, if not the summary")
    notes: list[str] | None = Field(None, description="What the user should know")
    evidence: list[str] = Field(
        default_factory=list,
        description="Commands that show what the checks do not. The host runs them again for the reviewer",
    )

    @property
    def claims_done(self) -> bool:
        return self.status == "done"

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if max(len(self.evidence), len(self.notes or ())) > _MAX_ITEMS:
            raise ToolError(f"give at most {_MAX_ITEMS} evidence commands, and at most {_MAX_ITEMS} notes.")
        if self.status == "blocked" and tools.journal.ticket.order.mode != "chat":
            return self._wait_for_user(tools, key)
        finished = events.Finished(
            agent=tools.agent,
            summary=self.summary,
            message=self.message.strip(),
            notes=self._notes(tools),
            evidence=tuple(command for command in self.evidence if command.strip()),
        )
        return Outcome("Handed in.", events=(finished,))

    def _wait_for_user(self, tools: ExecutorTools, key: str) -> Outcome:
        """This is a question and no claim, so the gate never sees its words, and it uses no round."""
        if not self.summary.strip():
            raise ToolError("say in the summary what blocks you, and what would let you go on.")
        text = sections(self.summary.strip(), bulleted(filter(str.strip, self.notes or ())))
        answer = tools.journal.ask(Question(kind="blocked", key=key, text=clipped(redacted(text), 4_000)))
        said = f"The user answered:\n{quoted('answer', answer.text)}" if answer.text else "The user resumed the work."
        return Outcome(f"{said}\nGo on, and call `finish` again.")

    def _notes(self, tools: ExecutorTools) -> tuple[str, ...]:
        """Earlier notes on the same work stand until they are replaced."""
        if self.notes is not None:
            return tuple(clipped(note.strip(), 1_000) for note in self.notes if note.strip())
        earlier = [claim for claim in tools.journal.since(events.Delivered, events.Finished) if claim.agent == EXECUTOR]
        return earlier[-1].notes if earlier else ()
