"""One session with a program. It outlives the process if the program can resume sessions."""

import asyncio
import re
from contextlib import suppress
from typing import Any, TypeVar

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, ValidationError

from remit import __version__
from remit.agents.outside.acp.transport import Transport
from remit.agents.outside.acp.turn import Turn, usage_of
from remit.agents.outside.permissions import Permissions
from remit.agents.outside.process import LaunchConfig, Process
from remit.agents.outside.transcript import Transcript
from remit.domain.errors import ToolError
from remit.domain.frozen import Frozen
from remit.domain.wording import clipped
from remit.models import ModelUnavailable
from remit.settings.user import Limits

M = TypeVar("M", bound=BaseModel)

_START_SECONDS = 60
_SILENCE_SECONDS = 600
_CANCEL_SECONDS = 1
_REPLAY_SECONDS = 0.3
_AUTH_REQUIRED = -32000
_USAGE_LIMIT = re.compile(r"(usage|rate|session|weekly|your)[ _]?limit|quota|overloaded|\b429\b", re.IGNORECASE)


class _SavedSession(Frozen):
    """Stored beside the program's home folder, which holds the session, so that both are deleted together."""

    id: str
    cost: float = 0


class _PromptResponse(schema.PromptResponse):
    usage: schema.Usage | None = None
    """Programs send this, though the protocol's schema does not list it."""


class AcpSession:
    def __init__(self, launch: LaunchConfig, permissions: Permissions, limits: Limits) -> None:
        self._launch = launch
        self._permissions = permissions
        self._silence = launch.program.entry.silence_seconds or _SILENCE_SECONDS
        self._call_silence = max(self._silence, limits.check_minutes * 60)
        self._file = launch.layout.private / "session.json"
        self._live: tuple[Process, Connection] | None = None
        self._turn: Turn | None = None
        self._model: str | None = None
        self._updates = 0

    async def open(self) -> bool:
        if self._live and self._live[0].alive:
            await self._live[0].sandbox.resume()
            return True
        await self.close()
        try:
            await self._start()
            if await self._resume():
                return True
            request = schema.NewSessionRequest(cwd=str(self._launch.root), mcp_servers=[])
            created = await self._ask("session/new", request, schema.NewSessionResponse)
        except RequestError as error:
            raise self._error_for(error) from None
        self._save(_SavedSession(id=created.session_id))
        self._model = _model_in(created.config_options)
        return False

    async def turn(self, text: str, transcript: Transcript) -> str | None:
        transcript.model += f":{self._model}" if self._model else ""
        turn = self._turn = Turn(transcript, self._permissions, self._launch.root, self._saved.cost)
        self._transport.reset_budget()
        request = schema.PromptRequest(
            session_id=self._saved.id, prompt=[schema.TextContentBlock(type="text", text=text)]
        )
        try:
            answer = await self._ask("session/prompt", request, _PromptResponse)
        except RequestError as error:
            raise self._error_for(error) from None
        except asyncio.CancelledError:
            await self._cancel()
            raise
        finally:
            self._turn = None
            self._save(_SavedSession(id=self._saved.id, cost=turn.cost))
        if answer.usage:
            transcript.usage += usage_of(answer.usage)
        if answer.stop_reason == "refusal":
            raise self._process.error("refused to go on", "Reword the request, or use another agent.")
        if turn.refusal:
            return f"a permission was refused: {turn.refusal}"
        return None if answer.stop_reason == "end_turn" else f"the reason given was `{answer.stop_reason}`."

    async def pause(self) -> None:
        if self._live and self._resume_method:
            await self._process.let_finish()
            await self.close()
        elif self._live:
            await self._process.sandbox.pause()

    async def close(self) -> None:
        live, self._live = self._live, None
        if live:
            try:
                await live[1].close()
            finally:
                await live[0].close()

    async def _start(self) -> None:
        process = self._process = Process(self._launch)
        self._transport = Transport(process)
        self._live = process, Connection(self._handle, self._transport)
        await process.start(self._launch.program.argv)
        files = not self._launch.program.preset.own_files
        offered = schema.ClientCapabilities(
            fs=schema.FileSystemCapabilities(read_text_file=files, write_text_file=files)
        )
        client = schema.Implementation(name="remit", version=__version__)
        initialize = schema.InitializeRequest(
            protocol_version=PROTOCOL_VERSION, client_capabilities=offered, client_info=client
        )
        answer = await self._ask("initialize", initialize, schema.InitializeResponse)
        if answer.protocol_version != PROTOCOL_VERSION:
            raise process.error(f"speaks version {answer.protocol_version} of the protocol, not {PROTOCOL_VERSION}")
        capabilities = answer.agent_capabilities or schema.AgentCapabilities()
        resumes = capabilities.session_capabilities and capabilities.session_capabilities.resume is not None
        self._resume_method = "session/resume" if resumes else "session/load" if capabilities.load_session else None

    async def _resume(self) -> bool:
        if not self._resume_method:
            return False
        try:
            self._saved = _SavedSession.model_validate_json(self._file.read_bytes())
            request = schema.LoadSessionRequest(session_id=self._saved.id, cwd=str(self._launch.root), mcp_servers=[])
            answer = await self._ask(self._resume_method, request, schema.LoadSessionResponse)
        except (FileNotFoundError, ValidationError, RequestError):
            return False
        self._model = _model_in(answer.config_options) or self._model
        # A load replays the history, and some programs go on with that after they have answered.
        seen = None
        while self._resume_method == "session/load" and seen != (seen := self._updates):
            await self._process.wait(asyncio.sleep(_REPLAY_SECONDS), self._max_silence)
        return True

    async def _ask(self, method: str, request: BaseModel, answer: type[M]) -> M:
        assert self._live
        process, connection = self._live
        params = request.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=True)
        try:
            return answer.model_validate(
                await process.wait(connection.send_request(method, params), self._max_silence) or {}
            )
        except ValidationError as error:
            problem = error.errors()[0]
            what = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            raise process.error(f"gave a broken answer to {method} ({what})") from None
        except ConnectionError:
            raise process.error(f"ended with exit code {process.exit_code} before it answered {method}") from None

    def _max_silence(self) -> float:
        if not self._turn:
            return self._launch.program.entry.silence_seconds or _START_SECONDS
        return self._call_silence if self._turn.transcript.open_calls else self._silence

    async def _handle(self, method: str, params: Any, is_notification: bool) -> BaseModel | None:
        self._updates += 1
        if not self._turn:
            if is_notification:
                return None
            raise RequestError(-32600, "No turn is under way.")
        try:
            return self._turn.handle(method, params)
        except ToolError as error:
            raise RequestError(-32602, str(error)) from None
        except (RequestError, ValidationError):
            raise
        except Exception as error:  # Such as a limit or a store error, which the library would only log.
            self._process.fail(error)
            raise RequestError.request_cancelled() from None

    async def _cancel(self) -> None:
        assert self._live
        with suppress(ConnectionError):
            await self._live[1].send_notification("session/cancel", {"sessionId": self._saved.id})
        await self._process.let_finish(_CANCEL_SECONDS)

    def _error_for(self, error: RequestError) -> Exception:
        message = clipped(self._process.redact(f"{error} {error.data or ''}".strip()), 600)
        if error.code != _AUTH_REQUIRED and _USAGE_LIMIT.search(message):
            return ModelUnavailable(str(self._process.error(f"is at a limit: {message}", "Resume once it has passed.")))
        if error.code == _AUTH_REQUIRED or re.search(r"\b401\b|authenticat|api.?key|log ?in", message, re.IGNORECASE):
            return self._process.error(f"is not logged in: {message}", self._launch.program.preset.log_in)
        return self._process.error(f"failed: {message}")

    def _save(self, saved: _SavedSession) -> None:
        self._saved = saved
        self._file.write_text(saved.model_dump_json(), encoding="utf-8")


def _model_in(options: list[Any] | None) -> str | None:
    return next((str(option.current_value) for option in options or () if option.category == "model"), None)
