"""The HTTP server under the scripted model and the mock services, with control over each byte of a response."""

import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


class Exchange(BaseHTTPRequestHandler):
    """Handles one request, with helpers to send a whole or a streamed response."""

    protocol_version = "HTTP/1.1"
    # Nagle's algorithm would hold each small event back for 40 ms.
    disable_nagle_algorithm = True
    server: "LoopbackServer"

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) == length:
            self.server.respond(self, raw)

    def handle(self) -> None:
        # A client may hang up at any time, as on Ctrl-C.
        with suppress(ConnectionError):
            super().handle()

    def send_whole(self, status: int, body: bytes, headers: Mapping[str, str]) -> None:
        self._start(status, {**headers, "Content-Length": str(len(body))})
        self.wfile.write(body)

    def start_stream(self) -> None:
        self._start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})

    def send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def end_stream(self) -> None:
        self.send_chunk(b"")

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the access log off the tests' output."""

    def _start(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


class LoopbackServer(ThreadingHTTPServer):
    """Serves on a free port, with a thread for each connection, inside a `with` block."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="scripted-model", daemon=True)

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"

    def respond(self, exchange: Exchange, raw: bytes) -> None:
        raise NotImplementedError

    def server_bind(self) -> None:
        # HTTPServer would also look up the host's name, which takes seconds on some machines.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closed.set()
        # A last connection wakes the thread at once; `shutdown` would wait for its next poll.
        with socket.create_connection(self.socket.getsockname()):
            self._thread.join()
        self.server_close()

    def _serve(self) -> None:
        while not self.closed.is_set():
            self.handle_request()
