"""A scripted model behind a real HTTP server, in any of the APIs that Remit speaks.

    with ScriptedModel() as model:
        model.script("executor", call("write_file", path="a", content="b"), call("finish", summary="Done."))
        model.always("verdict", call("verdict", done=True, gaps=[], unrequested=[]))
        ...  # write `model.settings()` to config.toml, and run Remit
        assert "wrote a" in model.seen("executor")[-1].last

A step is a call, a list of calls, anything else from `steps`, or a function from `Seen` to a step.
"""

from harness.scripted.model import APIS, ScriptedModel
from harness.scripted.seen import Seen
from harness.scripted.steps import (
    call,
    cut_stream,
    delay,
    endless,
    http_error,
    raw_call,
    raw_response,
    reply,
    say,
    stall,
    stream_error,
)

__all__ = [
    "APIS",
    "ScriptedModel",
    "Seen",
    "call",
    "cut_stream",
    "delay",
    "endless",
    "http_error",
    "raw_call",
    "raw_response",
    "reply",
    "say",
    "stall",
    "stream_error",
]
