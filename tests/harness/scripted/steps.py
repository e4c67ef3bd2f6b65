"""What a scripted model can do with a request."""

import json
import threading
from dataclasses import dataclass, field, replace

from remit.domain.conversation import Usage


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    id: str | None = None
    """With None, an id is generated."""

    def with_id(self, id):
        return replace(self, id=id)


@dataclass(frozen=True)
class Answer:
    calls: tuple[Call, ...] = ()
    text: str = ""
    reasoning: str = ""
    cut_off: bool = False
    usage: Usage | None = None


@dataclass(frozen=True)
class HttpError:
    status: int
    body: str | dict
    headers: dict


@dataclass(frozen=True)
class RawResponse:
    status: int
    body: bytes
    headers: dict


@dataclass(frozen=True)
class CutStream:
    step: object
    clean: bool


@dataclass(frozen=True)
class StreamError:
    message: str
    code: str | None


@dataclass(frozen=True)
class Endless:
    text: str


@dataclass(frozen=True)
class Delay:
    seconds: float
    step: object


@dataclass(frozen=True)
class Stall:
    step: object
    headers: bool
    pings: bool
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def wait(self, timeout=60):
        """Blocks until a request hangs on this step."""
        assert self.reached.wait(timeout), "no request reached the stall"

    def release(self):
        self.released.set()


def call(name, /, **arguments):
    """One tool call. `.with_id("x")` chooses its id."""
    return Call(name, json.dumps(arguments, ensure_ascii=False))


def raw_call(name, arguments, id=None):
    """A call whose arguments go out as typed, broken or not."""
    return Call(name, arguments, id)


def say(text):
    return Answer(text=text)


def reply(*calls, text="", reasoning="", cut_off=False, usage=None):
    """Any answer. `cut_off` ends it at the output limit; without `usage`, four bytes count as a token."""
    return Answer(calls, text, reasoning, cut_off, usage)


def http_error(status, body="scripted failure", headers=None):
    """A text becomes the message in the API's own error format; a dict is the whole body."""
    return HttpError(status, body, headers or {})


def raw_response(body, content_type="application/json", status=200):
    """Sends exactly these bytes, as a server that follows no API might."""
    data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
    return RawResponse(status, data, {"Content-Type": content_type})


def cut_stream(step=None, *, clean=False):
    """All of the step but its finish reason. Then the connection drops or, if `clean`, the response ends."""
    return CutStream(step or say("Half a thou"), clean)


def stream_error(message, code=None):
    """Status 200, then an error event."""
    return StreamError(message, code)


def endless(text):
    """The text over and over, in the chat API, until the client hangs up."""
    return Endless(text)


def delay(seconds, step):
    return Delay(seconds, step)


def stall(step=None, *, headers=True, pings=False):
    """Silence, after the first event or before the `headers`, until `.release()` or the server's end.

    With `pings`, keep-alive lines come meanwhile.
    """
    return Stall(step or say("Sorry for the wait."), headers, pings)
