"""One session with a program, which outlasts its process where the program can take a session up again."""

import asyncio
import re
from contextlib import suppress
from typing import Any, TypeVar

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, ValidationError

from remit import __version__
from remit.agents.outside.acp.turn import Turn, usage_of
from remit.agents.outside.acp.wire import Wire
from remit.agents.outside.permissions import Permissions
from remit.agents.outside.process import Process, Quarters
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


class _Saved(Frozen):
    """Kept beside the program's home folder, where the session itself is, so that both go together."""

    id: str
    cost: float = 0


class AcpSession:
    def __init__(self, quarters: Quarters, permissions: Permissions, limits: Limits) -> None:
        self._quarters = quarters
        self._permissions = permissions
        self._silence = quarters.program.entry.silence_seconds or _SILENCE_SECONDS
        self._silence_in_call = max(self._silence, limits.check_minutes * 60)
        self._file = quarters.layout.private / "session.json"
        self._live: tuple[Process, Connection] | None = None
        self._turn: Turn | None = None
        self._model: str | None = None
        self._updates = 0

    async def open(self) -> bool:
        if self._live and self._live[0].alive:
            await self._live[0].sandbox.go_on()
            return True
        await self.close()
        try:
            await self._start()
            if await self._take_up():
                return True
            made = await self._ask("session/new", schema.NewSessionRequest(**self._place), schema.NewSessionResponse)
        except RequestError as error:
            raise self._refused(error) from None
        self._save(_Saved(id=made.session_id))
        self._model = _model_in(made.config_options)
        return False

    async def turn(self, text: str, transcript: Transcript) -> str | None:
        transcript.model += f":{self._model}" if self._model else ""
        turn = self._turn = Turn(transcript, self._permissions, self._quarters.root, self._saved.cost)
        self._wire.renew_allowance()
        request = schema.PromptRequest(
            session_id=self._saved.id, prompt=[schema.TextContentBlock(type="text", text=text)]
        )
        try:
            answer = await self._ask("session/prompt", request, schema.PromptResponse)
        except RequestError as error:
            raise self._refused(error) from None
        except asyncio.CancelledError:
            await self._cancel()
            raise
        finally:
            self._turn = None
            self._save(_Saved(id=self._saved.id, cost=turn.cost))
        if answer.usage:
            transcript.spend(usage_of(answer.usage))
        if answer.stop_reason == "refusal":
            raise self._process.fault("refused to go on", "Reword the request, or use another agent.")
        if turn.refusal:
            return f"a permission was refused: {turn.refusal}"
        return None if answer.stop_reason == "end_turn" else f"the reason given was `{answer.stop_reason}`."

    async def rest(self) -> None:
        if self._live and self._reopening:
            await self._process.let_finish()
            await self.close()
        elif self._live:
            await self._process.sandbox.hold()

    async def close(self) -> None:
        live, self._live = self._live, None
        if live:
            try:
                await live[1].close()
            finally:
                await live[0].close()

    @property
    def _place(self) -> dict[str, Any]:
        return {"cwd": str(self._quarters.root), "mcp_servers": []}

    async def _start(self) -> None:
        process = self._process = Process(self._quarters)
        self._wire = Wire(process)
        self._live = process, Connection(self._handle, self._wire)
        await process.start(self._quarters.program.argv)
        files = not self._quarters.program.preset.own_files
        offered = schema.ClientCapabilities(
            fs=schema.FileSystemCapabilities(read_text_file=files, write_text_file=files)
        )
        client = schema.Implementation(name="remit", version=__version__)
        hello = schema.InitializeRequest(
            protocol_version=PROTOCOL_VERSION, client_capabilities=offered, client_info=client
        )
        answer = await self._ask("initialize", hello, schema.InitializeResponse)
        if answer.protocol_version != PROTOCOL_VERSION:
            raise process.fault(f"speaks version {answer.protocol_version} of the protocol, not {PROTOCOL_VERSION}")
        able = answer.agent_capabilities or schema.AgentCapabilities()
        resumes = able.session_capabilities and able.session_capabilities.resume is not None
        self._reopening = "session/resume" if resumes else "session/load" if able.load_session else None

    async def _take_up(self) -> bool:
        if not self._reopening:
            return False
        try:
            self._saved = _Saved.model_validate_json(self._file.read_bytes())
            request = schema.LoadSessionRequest(session_id=self._saved.id, **self._place)
            answer = await self._ask(self._reopening, request, schema.LoadSessionResponse)
        except (FileNotFoundError, ValidationError, RequestError):
            return False
        self._model = _model_in(answer.config_options) or self._model
        # A load replays the history, and some programs go on with that after they have answered.
        seen = None
        while self._reopening == "session/load" and seen != (seen := self._updates):
            await self._process.wait(asyncio.sleep(_REPLAY_SECONDS), self._patience)
        return True

    async def _ask(self, method: str, request: BaseModel, answer: type[M]) -> M:
        assert self._live
        process, connection = self._live
        params = request.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=True)
        try:
            return answer.model_validate(
                await process.wait(connection.send_request(method, params), self._patience) or {}
            )
        except ValidationError as error:
            fault = error.errors()[0]
            what = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            raise process.fault(f"gave a broken answer to {method} ({what})") from None
        except ConnectionError:
            raise process.fault(f"ended with exit code {process.exit_code} before it answered {method}") from None

    def _patience(self) -> float:
        if not self._turn:
            return self._quarters.program.entry.silence_seconds or _START_SECONDS
        return self._silence_in_call if self._turn.transcript.open_calls else self._silence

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
        except Exception as error:  # A limit, or the store. The library would only log it.
            self._process.fail(error)
            raise RequestError.request_cancelled() from None

    async def _cancel(self) -> None:
        assert self._live
        with suppress(ConnectionError):
            await self._live[1].send_notification("session/cancel", {"sessionId": self._saved.id})
        await self._process.let_finish(_CANCEL_SECONDS)

    def _refused(self, error: RequestError) -> Exception:
        said = clipped(self._process.redact(f"{error} {error.data or ''}".strip()), 600)
        if error.code != _AUTH_REQUIRED and _USAGE_LIMIT.search(said):
            return ModelUnavailable(str(self._process.fault(f"is at a limit: {said}", "Resume once it has passed.")))
        if error.code == _AUTH_REQUIRED or re.search(r"\b401\b|authenticat|api.?key|log ?in", said, re.IGNORECASE):
            return self._process.fault(f"is not logged in: {said}", self._quarters.program.preset.log_in)
        return self._process.fault(f"failed: {said}")

    def _save(self, saved: _Saved) -> None:
        self._saved = saved
        self._file.write_text(saved.model_dump_json(), encoding="utf-8")


def _model_in(options: list[Any] | None) -> str | None:
    return next((str(option.current_value) for option in options or () if option.category == "model"), None)
