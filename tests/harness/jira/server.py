"""The API on loopback: signing in, and the ways in which a call goes wrong."""

import json
import re
import threading
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from harness.jira.api import Api, Refusal, require

TOKEN = "jira-token-5f3a9c"
USER = "robot@example.com"
GATEWAY = "/ex/jira/0f3c-cloud-id"
SCOPES = {"read:jira-user", "read:jira-work", "write:jira-work"}
_SCOPE_OF = {"GET myself": "read:jira-user", "GET priority/search": "manage:jira-configuration"}


@dataclass
class Request:
    call: str
    """As in `POST issue/SHOP-1/comment`."""
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        require(self.headers["Content-Type"] == "application/json", "Unsupported Media Type", 415)
        return json.loads(self.body)


class Hangup(Exception):
    pass


class FakeJira(Api):
    def __init__(self, flavor="cloud"):
        super().__init__(flavor)
        self.calls = []
        self.expired = False
        self.scopes = None
        """A token with scopes works only through the gateway."""
        self.absent = []
        """Patterns of calls that this site does not have."""
        self._hooks = []
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.jira = self
        self.url = f"http://127.0.0.1:{self._server.server_port}" + ("" if self.cloud else "/jira")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def table(self, **more):
        usual = {"url": self.url, "flavor": self.flavor, "project": "SHOP", "repo": "shop"}
        return usual | ({"user": USER} if self.cloud else {}) | more

    def settings(self, **more):
        return "\n".join(["[jira]", *(f"{name} = {json.dumps(it)}" for name, it in self.table(**more).items()), ""])

    @property
    def writes(self):
        return [call for call in self.calls if not call.startswith("GET")]

    def before(self, call, action, skip=0):
        """Acts once, before a call that matches the pattern, after skipping `skip` such calls."""
        self._hooks.append(["before", call, action, skip])

    def after(self, call, action, skip=0):
        """Acts once, between a matching call's effect and its response."""
        self._hooks.append(["after", call, action, skip])

    def fail(self, call, status, retry_after=None, message="Try again later."):
        def refuse():
            raise Refusal(status, message, {} if retry_after is None else {"Retry-After": str(retry_after)})

        self.before(call, refuse)

    def lose_response(self, call, skip=0):
        def hang_up():
            raise Hangup

        self.after(call, hang_up, skip)

    def answer(self, method, target, headers, body):
        address = urlsplit(target)
        by_gateway = address.path.startswith(GATEWAY)
        root = f"{GATEWAY if by_gateway else urlsplit(self.url).path}/rest/api/{3 if self.cloud else 2}/"
        request = Request(f"{method} {address.path.removeprefix(root)}", dict(parse_qsl(address.query)), headers, body)
        with self._lock:
            self.calls.append(request.call)
            try:
                require(address.path.startswith(root), "Not found.", 404)
                if (
                    self.expired
                    or headers["Authorization"] != self._authorization()
                    or (self.scopes and not by_gateway)
                ):
                    return self._anonymous(request)
                usual = "read:jira-work" if method == "GET" else "write:jira-work"
                if self.scopes and _SCOPE_OF.get(request.call, usual) not in self.scopes:
                    return 401, {}, json.dumps({"code": 401, "message": "Unauthorized; scope does not match"})
                self._run_hooks("before", request.call)
                result = self._route(request)
                self._run_hooks("after", request.call)
            except Refusal as refusal:
                return refusal.status, refusal.headers, json.dumps({"errorMessages": [refusal.message], "errors": {}})
            return (204, {}, "") if result is None else (200 if method == "GET" else 201, {}, json.dumps(result))

    def get_serverinfo(self, request):
        return {"baseUrl": self.url}

    def _authorization(self):
        return f"Basic {b64encode(f'{USER}:{TOKEN}'.encode()).decode()}" if self.cloud else f"Bearer {TOKEN}"

    def _anonymous(self, request):
        headers = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}
        if request.call.startswith("GET search"):
            return 200, headers, json.dumps({"issues": [], "isLast": True, "total": 0})
        return 404 if " issue/" in request.call else 401, headers, ""

    def _route(self, request):
        parts = re.split("[ /]", request.call)
        keys = [parts.pop(2)] if parts[1] in ("issue", "project") and len(parts) > 2 else []
        resource = getattr(self, "_".join(parts).lower(), None)
        require(resource and not any(re.fullmatch(pattern, request.call) for pattern in self.absent), "Not found.", 404)
        return resource(request, *keys)

    def _run_hooks(self, moment, call):
        for hook in self._hooks:
            if hook[0] == moment and re.fullmatch(hook[1], call):
                hook[3] -= 1
                if hook[3] < 0:
                    self._hooks.remove(hook)
                    hook[2]()
                    return


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(Hangup, ConnectionError):
            super().handle()

    def do_GET(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, headers, body = self.server.jira.answer(self.command, self.path, self.headers, sent)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass
