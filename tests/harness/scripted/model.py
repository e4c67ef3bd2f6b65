"""The scripted model's server. A lane is the queue of steps for one agent or form."""

import itertools
import json
import threading
from collections import defaultdict, deque
from dataclasses import replace

from harness.loopback import LoopbackServer
from harness.scripted import anthropic, bedrock, google, openai_chat, openai_responses, openrouter, steps, vertex
from harness.scripted.seen import Invalid, Seen, as_object, check_history, require
from harness.scripted.streams import server_event
from remit.domain.conversation import Usage

WIRES = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic": anthropic,
    "google": google,
}
APIS = tuple(WIRES)
WIRES |= {"bedrock": bedrock, "openrouter": openrouter, "vertex": vertex.Gemini, "vertex-claude": vertex.Claude}


class ScriptedModel(LoopbackServer):
    def __init__(self, api="openai-chat"):
        super().__init__()
        self.api = api
        self.route = None
        """A function from `Seen` to a lane, or to None for the default one."""
        self.refusals = []
        """The causes of unscripted 400 replies: an invalid request, or a lane with no step left."""
        self.prefix = ""
        """What the server takes off the start of each path."""
        self._wire = WIRES[api]
        self._lock = threading.Lock()
        self._queues = defaultdict(deque)
        self._always = {}
        self._seen = []
        self._numbers = itertools.count(1)
        self._reasoning = {}
        self._failure = None

    @property
    def url(self):
        return self.origin + self._wire.BASE

    def settings(self):
        """TOML that makes this the default model. It ends inside `[models]`."""
        return (
            f'[providers.scripted]\napi = "{self.api}"\nbase_url = "{self.url}"\n\n'
            '[models]\ndefault = "scripted:model"\n'
        )

    def script(self, lane, *steps):
        with self._lock:
            self._queues[lane].extend(steps)

    def always(self, lane, step):
        self._always[lane] = step

    def seen(self, lane=None):
        with self._lock:
            return [seen for seen in self._seen if lane in (None, seen.lane)]

    def __exit__(self, *exception):
        super().__exit__(*exception)
        # An assertion in a step's function would otherwise be lost with the server's thread.
        if self._failure:
            raise self._failure

    def respond(self, exchange, raw):
        try:
            seen = self._read(exchange, raw)
            self._play(exchange, self._next_step(seen), seen)
        except Invalid as invalid:
            self.refusals.append(str(invalid))
            status = 404 if str(invalid).startswith("no such route") else 400
            self._send_error(exchange, steps.http_error(status, str(invalid)))
        except ConnectionError:
            raise
        except Exception as failure:
            self._failure = self._failure or failure
            self._send_error(exchange, steps.http_error(400, f"the script failed: {failure!r}"))

    def _read(self, exchange, raw):
        body = as_object(raw)
        require(body is not None, "the body is not valid JSON")
        seen = Seen(exchange.path.removeprefix(self.prefix), raw, body, exchange.headers, exchange.client_address[1])
        self._wire.read(seen)
        seen.tools = list(seen.schemas)
        check_history(seen.turns)
        for turn in seen.turns:
            owed = turn.calls and self._reasoning.get(turn.calls[0].id)
            require(not owed or owed == turn.reasoning, "the reasoning beside a tool call did not come back")
        default = seen.tools[0] if len(seen.tools) == 1 else "executor"
        seen.lane = (self.route and self.route(seen)) or default
        return seen

    def _next_step(self, seen):
        with self._lock:
            self._seen.append(seen)
            if self._queues[seen.lane]:
                return self._queues[seen.lane].popleft()
        require(
            seen.lane in self._always,
            f"the script has no reply left in lane {seen.lane!r}; the last message was: {seen.last[:300]}",
        )
        return self._always[seen.lane]

    def _play(self, exchange, step, seen):
        match step:
            case steps.HttpError():
                self._send_error(exchange, step)
            case steps.RawResponse():
                exchange.send_whole(step.status, step.body, step.headers)
            case steps.Delay():
                self.closed.wait(step.seconds)
                self._play(exchange, step.step, seen)
            case steps.Stall():
                self._stall(exchange, step, seen)
            case steps.Endless():
                self._repeat(exchange, step)
            case steps.CutStream():
                content, _ = self._events(step.step, seen)
                self._stream(exchange, content, end=step.clean)
            case steps.StreamError():
                content, _ = self._events(steps.say("Let me"), seen)
                self._stream(exchange, [*content, self._wire.error_event(step.message, step.code)])
            case _ if callable(step):
                self._play(exchange, step(seen), seen)
            case _:
                content, ending = self._events(step, seen)
                self._stream(exchange, content + ending)

    def _stream(self, exchange, events, *, end=True):
        exchange.start_stream()
        exchange.send_chunk(b"".join(events))
        if end:
            exchange.end_stream()
        else:
            exchange.close_connection = True

    def _repeat(self, exchange, endless):
        chunk = server_event(openai_chat.chat_chunk({"content": endless.text}))
        exchange.start_stream()
        while not self.closed.is_set():
            exchange.send_chunk(chunk)

    def _stall(self, exchange, stall, seen):
        if not stall.headers:
            if self._hold(exchange, stall):
                self._play(exchange, stall.step, seen)
            return
        (first, *content), ending = self._events(stall.step, seen)
        exchange.start_stream()
        exchange.send_chunk(first)
        if self._hold(exchange, stall):
            exchange.send_chunk(b"".join(content + ending))
            exchange.end_stream()

    def _hold(self, exchange, stall):
        stall.reached.set()
        while not stall.released.wait(0.05):
            if self.closed.is_set():
                exchange.close_connection = True
                return False
            if stall.headers and stall.pings:
                exchange.send_chunk(b"\n")
        return True

    def _send_error(self, exchange, error):
        body = error.body if isinstance(error.body, dict) else self._wire.error_body(error.status, error.body)
        headers = {"Content-Type": "application/json", **error.headers}
        if self._wire is bedrock:
            headers["x-amzn-ErrorType"] = bedrock.ERRORS.get(error.status, "InternalServerException")
        exchange.send_whole(error.status, json.dumps(body).encode(), headers)

    def _events(self, step, seen):
        """The events up to the finish reason, and those from there on."""
        while callable(step):
            step = step(seen)
        if not isinstance(step, steps.Answer):
            step = steps.reply(*(step if isinstance(step, list | tuple) else [step]))
        calls = tuple(self._with_id(call, seen) for call in step.calls)
        if step.reasoning and calls and step.calls[0].id is None:
            self._reasoning[calls[0].id] = self._wire.seal(step.reasoning)
        written = len(step.text) + len(step.reasoning) + sum(len(call.arguments) for call in calls)
        usage = step.usage or Usage(input_tokens=len(seen.raw) // 4, output_tokens=written // 4 + 1)
        return self._wire.events(replace(step, calls=calls, usage=usage), next(self._numbers))

    def _with_id(self, call, seen):
        if call.id is not None:
            return call
        # A resumed history may hold ids that an earlier server gave out.
        used = {earlier.id for earlier in seen.calls}
        return call.with_id(next(id for number in self._numbers if (id := f"call_{number}") not in used))
