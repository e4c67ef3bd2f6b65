"""A strict Slack on loopback: the few methods that Remit calls, signed requests, and Socket Mode."""

import hmac
import itertools
import json
import queue
import threading
import time
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from harness.loopback import LoopbackServer

BOT, CHANNEL = "UBOT", "C1"
TOKEN, APP_TOKEN, SECRET = "xoxb-not-real", "xapp-not-real", "not-a-real-signing-secret"


def signed(payload, secret=SECRET, age=0):
    """Returns the headers and the body. A button's click comes as a form."""
    text, at = json.dumps(payload), str(int(time.time()) - age)
    body = (urlencode({"payload": text}) if payload["type"] == "block_actions" else text).encode()
    signature = hmac.new(secret.encode(), b"v0:%b:%b" % (at.encode(), body), "sha256").hexdigest()
    return {"x-slack-request-timestamp": at, "x-slack-signature": f"v0={signature}"}, body


class FakeSlack(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.messages, self.acknowledged = [], []
        self.lose_next_answer = False
        self._connections, self._ids = queue.Queue(), itertools.count(1)
        self._sockets = serve(self._on_connection, "127.0.0.1", 0)
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self._sockets.shutdown()
        super().__exit__(*exception)

    def settings(self, monkeypatch):
        for name, value in {"BOT_TOKEN": TOKEN, "APP_TOKEN": APP_TOKEN, "SIGNING_SECRET": SECRET}.items():
            monkeypatch.setenv(f"SLACK_{name}", value)
        return {"api_url": f"{self.origin}/api"}

    def say(self, by, text, thread=None, kind="message"):
        """Returns the event's payload."""
        message = self._add(user=by, text=text, **({"thread_ts": thread} if thread else {}))
        event = message | {"type": kind, "channel": CHANNEL, "channel_type": "channel"}
        return {"type": "event_callback", "event": event, "authorizations": [{"user_id": BOT}]}

    def click(self, by, message, value):
        assert value in [
            button["value"] for it in message["blocks"] if it["type"] == "actions" for button in it["elements"]
        ]
        action = {"value": value, "action_ts": f"{time.time():.6f}"}
        return {
            "type": "block_actions",
            "user": {"id": by},
            "channel": {"id": CHANNEL},
            "message": message,
            "actions": [action],
        }

    def push(self, payload):
        """Over Socket Mode. Returns the envelope's id."""
        self._connections.put(connection := self._connections.get(timeout=60))
        kind, id = "interactive" if payload["type"] == "block_actions" else "events_api", f"e{next(self._ids)}"
        connection.send(json.dumps({"type": kind, "envelope_id": id, "payload": payload}))
        return id

    @property
    def posted(self):
        return [message for message in self.messages if "bot_id" in message]

    def respond(self, exchange, raw):
        url = urlsplit(exchange.path)
        is_json = "json" in exchange.headers.get("Content-Type", "")
        given = json.loads(raw) if is_json else dict(parse_qsl(url.query) + parse_qsl(raw.decode()))
        method = url.path.removeprefix("/api/")
        token = APP_TOKEN if method == "apps.connections.open" else TOKEN
        is_known = exchange.headers.get("Authorization") == f"Bearer {token}" or given.get("token") == token
        answer = self._method(method, given, is_json) if is_known else {"error": "invalid_auth"}
        if method == "chat.postMessage" and self.lose_next_answer:
            self.lose_next_answer, exchange.close_connection = False, True
            return
        body = json.dumps({"ok": "error" not in answer, **answer}).encode()
        exchange.send_whole(200, body, {"Content-Type": "application/json"})

    def _method(self, method, given, is_json):
        if method == "auth.test":
            return {"user": "remit", "user_id": BOT, "team": "Acme"}
        if method == "apps.connections.open":
            return {"url": f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}/?ticket=1"}
        if method == "conversations.replies" and not is_json:
            thread = [each for each in self.messages if given["ts"] in (each["ts"], each.get("thread_ts"))]
            start = int(given.get("cursor", 0))
            cursor = str(start + 2) if start + 2 < len(thread) else ""
            return {"messages": thread[start : start + 2], "response_metadata": {"next_cursor": cursor}}
        if method == "chat.postMessage":
            if not all(0 < len(each["text"]["text"]) <= 3000 for each in given["blocks"] if "text" in each):
                return {"error": "invalid_blocks"}
            return self._add(user=BOT, bot_id="B1", **{name: given[name] for name in ("text", "blocks", "thread_ts")})
        return {"error": "unknown_method"}

    def _add(self, **fields):
        self.messages.append({"ts": f"{time.time():.6f}", **fields})
        return self.messages[-1]

    def _on_connection(self, connection):
        connection.send(json.dumps({"type": "hello"}))
        self._connections.put(connection)
        with suppress(ConnectionClosed):
            for message in connection:
                self.acknowledged.append(json.loads(message)["envelope_id"])
