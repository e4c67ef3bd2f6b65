"""A scripted model on loopback, which speaks OpenAI's chat API."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from remit.domain.conversation import Reply

Json = dict[str, Any]


class ScriptedServer(ThreadingTCPServer):
    """Streams the reply that `answer` returns for each request's body, on a free port, inside a `with` block."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Callable[[Json], Reply]) -> None:
        # HTTPServer would also look up the host's name, which takes seconds on some machines.
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer

    def handle(self) -> None:
        # A client may hang up at any time, as on Ctrl-C, even in the middle of its request's body.
        with suppress(ConnectionError, json.JSONDecodeError, UnicodeDecodeError):
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        chunk = _chat_chunk(self.server.answer(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the access log off the user's terminal."""


def _chat_chunk(reply: Reply) -> Json:
    """The whole reply, as the only chunk of a streamed chat completion."""
    calls = [
        {"index": index, "id": call.id, "type": "function", "function": call.model_dump(include={"name", "arguments"})}
        for index, call in enumerate(reply.calls)
    ]
    delta = {"role": "assistant", "content": reply.text, "tool_calls": calls}
    usage = reply.usage
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.tokens,
        },
    }
