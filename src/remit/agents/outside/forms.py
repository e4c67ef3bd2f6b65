"""Uses an outside program in place of a model to fill in forms, so that the Manager needs no key of its own."""

import asyncio
import json
import secrets
from collections.abc import Callable
from functools import partial

from remit.agents.history import as_text
from remit.agents.outside.login import Login
from remit.agents.outside.permissions import Permissions
from remit.agents.outside.process import LaunchConfig
from remit.agents.outside.program import Program
from remit.agents.outside.session import session_for
from remit.agents.outside.transcript import Transcript, note_once
from remit.agents.prompting import prompt, sections
from remit.domain import events
from remit.domain.conversation import Prompt, Reply, Request, ToolCall, Usage
from remit.domain.errors import LimitReached
from remit.projects import access
from remit.sandbox import Layout, remove_tree
from remit.settings.user import Limits
from remit.store import Journal
from remit.workspace.workspace import Workspace

_MAX_ANSWER_CHARS = 40_000


class OutsideForms:
    """Each answer is a new session in an empty folder, which sees neither the work nor the Executor's session."""

    def __init__(self, program: Program, journal: Journal, workspace: Workspace, limits: Limits) -> None:
        self._program = program
        self._workspace = workspace
        self._limits = limits
        self._note = partial(note_once, journal)

    async def reply(self, request: Request) -> Reply:
        (form,) = request.tools
        first, *later = request.messages
        assert isinstance(first, Prompt)
        instructions = prompt("outside_form", form=form.name, schema=json.dumps(form.parameters, ensure_ascii=False))
        replies: list[Reply] = []

        def keep(event: events.Event, *_: events.Event) -> None:
            if isinstance(event, events.Replied):
                replies.append(event.reply)
            if len(replies) > self._limits.steps:
                raise LimitReached(f"the agent {self._program.name} gave no `{form.name}` form in time", "steps")

        text = await self._ask(sections(request.system, first.text, *map(as_text, later), instructions), keep)
        answer = _last_object(text[-_MAX_ANSWER_CHARS:])
        calls = (ToolCall(id=f"form_{len(later)}", name=form.name, arguments=answer),) if answer else ()
        usage = sum((reply.usage for reply in replies), Usage())
        return Reply(text="" if answer else text, calls=calls, model=replies[-1].model, usage=usage)

    async def _ask(self, text: str, record: Callable[..., None]) -> str:
        workspace = self._workspace
        folder = workspace.folder / f"checkout-{secrets.token_hex(4)}"
        empty = folder / "empty"
        empty.mkdir(parents=True)
        layout = Layout(
            empty,
            empty,
            folder / "sandbox",
            folder / "cache",
            hide=workspace.hidden,
            toolchains=access,
            limits=workspace.limits,
            image=workspace.image,
        )
        launch = LaunchConfig(self._program, Login(self._program), workspace.kind, layout, self._note)
        transcript = Transcript(self._program.name, launch.login.redact, record)
        session = await session_for(launch, Permissions(), self._limits)
        try:
            async with asyncio.timeout(self._limits.minutes * 60):
                await session.open()
                await session.turn(text, transcript)
        except TimeoutError:
            raise LimitReached(f"the agent {self._program.name} did not answer in time", "minutes") from None
        finally:
            await session.close()
            remove_tree(folder)
        transcript.close(answered=True)
        return transcript.last_message


def _last_object(text: str) -> str | None:
    """Returns the last JSON object, since earlier text may quote the work that is being judged."""
    found, start, decoder = None, 0, json.JSONDecoder()
    while (start := text.find("{", start)) >= 0:
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            start += 1
        else:
            found, start = text[start:end], end
    return found
