"""Tools that ask the user something, or hand in the work."""

from pydantic import Field

from remit.agents.prompting import describe, quoted
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool, clean_globs
from remit.domain import events
from remit.domain.actions import Action
from remit.domain.errors import ToolError
from remit.domain.mandate import Grant
from remit.domain.question import Question
from remit.domain.wording import clipped, listed

_MAX_EVIDENCE = 10


class ProposeScope(Tool):
    """Ask the user to widen the mandate, when the request cannot be met within it. Waits for the answer."""

    name = "propose_scope"
    repeatable = True

    paths: list[str] = Field(description="Globs to add, as narrow as will do")
    reason: str
    actions: list[Action] = Field(default_factory=list)

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        question = self._question(tools, key)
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
    """Hand in the work."""

    name = "finish"
    repeatable = True

    summary: str = Field(description="For a change, its commit message: a short subject line, then what and why")
    evidence: list[str] = Field(
        default_factory=list,
        description="Commands that show what the checks do not. The host runs them again for the reviewer",
    )

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if len(self.evidence) > _MAX_EVIDENCE:
            raise ToolError(f"give at most {_MAX_EVIDENCE} evidence commands.")
        evidence = tuple(command for command in self.evidence if command.strip())
        finished = events.Finished(agent=tools.agent, summary=self.summary, evidence=evidence)
        return Outcome("Handed in.", events=(finished,))
