"""Handles the program's updates and requests during one turn."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from acp import RequestError, schema
from pydantic import BaseModel, ValidationError

from remit.agents.outside.permissions import Permissions
from remit.agents.outside.transcript import Transcript
from remit.domain.conversation import Usage
from remit.domain.errors import ToolError

_PATH_NAMES = ("file_path", "filePath", "filepath", "path", "notebook_path")
_Call = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


class Turn:
    def __init__(self, transcript: Transcript, permissions: Permissions, root: Path, cost: float) -> None:
        self.transcript = transcript
        self.cost = cost
        """The whole session's cost so far, in dollars."""
        self.refusal: str | None = None
        """Set while a refusal is the last thing that happened: some programs end their turn at one."""
        self._permissions = permissions
        self._root = root
        self._calls: dict[str, schema.ToolCallUpdate] = {}
        self._ended: set[str] = set()
        self._message: str | None = None

    def handle(self, method: str, params: Any) -> BaseModel | None:
        match method:
            case "session/update":
                with suppress(ValidationError):  # Such as a kind of update that is newer than the library.
                    self._update(schema.SessionNotification.model_validate(params).update)
                return None
            case "session/request_permission":
                return self._permit(schema.RequestPermissionRequest.model_validate(params))
            case "fs/read_text_file":
                return self._read(schema.ReadTextFileRequest.model_validate(params))
            case "fs/write_text_file":
                request = schema.WriteTextFileRequest.model_validate(params)
                self._permissions.write(request.path, request.content)
                return schema.WriteTextFileResponse()
        raise RequestError.method_not_found(method)

    def _update(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                if update.message_id != self._message and self._message and update.message_id:
                    self.transcript.end_message()
                self._message = update.message_id
                self.refusal = None if text.strip() else self.refusal
                self.transcript.add_text(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._progress(update)
            case schema.UsageUpdate(cost=schema.Cost(amount=total, currency="USD")) if 0 <= total < 10**6:
                # A lower total means that a new process began counting from zero.
                self.transcript.usage += Usage(cost_usd=total - self.cost if total >= self.cost else total)
                self.cost = total

    def _progress(self, update: _Call) -> None:
        if isinstance(update, schema.ToolCallStart):
            self._ended.discard(update.tool_call_id)
        if update.tool_call_id in self._ended:
            return
        call = self._merged(update)
        # A pending call may be reported before its arguments are known.
        if call.status not in (None, "pending") or _main_argument(call):
            self._record_start(call)
        if call.status in ("completed", "failed"):
            self._record_end(call, _result(call), ok=call.status == "completed")

    def _permit(self, request: schema.RequestPermissionRequest) -> schema.RequestPermissionResponse:
        call = self._merged(request.tool_call)
        self._record_start(call)
        writes = any(isinstance(item, schema.Diff) for item in call.content or ())
        try:
            self._permissions.require("edit" if writes else call.kind or "other", _paths(call))
            wanted = ("allow_once", "allow_always")
        except ToolError as error:
            self._record_end(call, f"Error: {error}", ok=False)
            self.refusal, wanted = str(error), ("reject_once", "reject_always")
        for option in (option for kind in wanted for option in request.options if option.kind == kind):
            chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _read(self, request: schema.ReadTextFileRequest) -> schema.ReadTextFileResponse:
        if (text := self._permissions.read(request.path)) is None:
            raise RequestError.resource_not_found(request.path)
        lines = text.splitlines(keepends=True)[max(0, (request.line or 1) - 1) :]
        return schema.ReadTextFileResponse(content="".join(lines[: request.limit]))

    def _merged(self, update: _Call) -> schema.ToolCallUpdate:
        """Returns all that is known of the call, since an update carries only what has changed."""
        id = update.tool_call_id
        known = self._calls.get(id) or schema.ToolCallUpdate(tool_call_id=id)
        self._calls[id] = known.model_copy(
            update={name: value for name, value in update if value and name in type(known).model_fields}
        )
        return self._calls[id]

    def _record_start(self, call: schema.ToolCallUpdate) -> None:
        if call.tool_call_id not in self.transcript.open_calls:
            self.refusal = None
            subject = _main_argument(call) or {"command" if call.kind == "execute" else "task": call.title or ""}
            arguments = {name: value.replace(f"{self._root}/", "") for name, value in subject.items()}
            given = {"input": json.dumps(call.raw_input, ensure_ascii=False)} if call.raw_input else {}
            self.transcript.start(call.tool_call_id, call.kind or "other", arguments | given)

    def _record_end(self, call: schema.ToolCallUpdate, text: str, *, ok: bool) -> None:
        self._ended.add(call.tool_call_id)
        del self._calls[call.tool_call_id]
        self.transcript.end(call.tool_call_id, text, ok=ok)


def usage_of(reported: schema.Usage) -> Usage:
    """Programs differ in whether input counts what was cached, and output what was thought. The total shows."""
    read, written, total = reported.input_tokens or 0, reported.output_tokens or 0, reported.total_tokens or 0
    cached = reported.cached_read_tokens or 0
    whole = read + cached + (reported.cached_write_tokens or 0)
    given = whole if whole + written <= total else read
    return Usage(input_tokens=given, output_tokens=max(written, total - given), cached_tokens=cached)


def _inputs(call: schema.ToolCallUpdate) -> dict[str, str]:
    given = call.raw_input if isinstance(call.raw_input, dict) else {}
    return {name: value for name, value in given.items() if isinstance(value, str) and value}


def _paths(call: schema.ToolCallUpdate) -> list[str]:
    paths = [item.path for item in (*(call.locations or ()), *(call.content or ())) if hasattr(item, "path")]
    return list(dict.fromkeys(paths or [value for name, value in _inputs(call).items() if name in _PATH_NAMES]))


def _main_argument(call: schema.ToolCallUpdate) -> dict[str, str]:
    if named := {name: value for name, value in _inputs(call).items() if name in ("command", "pattern")}:
        return named
    return {"path": ", ".join(paths)} if call.kind != "execute" and (paths := _paths(call)) else {}


def _result(call: schema.ToolCallUpdate) -> str:
    parts = []
    for item in call.content or ():
        match item:
            case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
                parts.append(text)
            case schema.Diff():
                parts.append(f"Changed {item.path}.")
    if parts or not call.raw_output:
        return "\n".join(parts) or "(no output)"
    return call.raw_output if isinstance(call.raw_output, str) else json.dumps(call.raw_output, ensure_ascii=False)
