"""The HTTP layer: authentication, pagination, ETags, rate limits and faults."""

import base64
import hashlib
import json
import re
import threading
from copy import deepcopy
from dataclasses import dataclass
from email.utils import formatdate
from urllib.parse import parse_qsl, urlencode, urlsplit

from harness.git_http import serve_git
from harness.github.rest import REPO, ROUTES, Answer, Listing, refusal
from harness.github.world import BOT, PROJECT, SECRET, TOKEN, World
from harness.loopback import Exchange, LoopbackServer
from harness.repo import Repo

LOST = Answer(0)


@dataclass
class Call:
    line: str
    """`METHOD /path`."""
    headers: dict
    status: int = 0


class _Exchange(Exchange):
    do_GET = do_PATCH = Exchange.do_POST  # noqa: N815

    def date_time_string(self, timestamp=None):
        return formatdate(self.server.clock, usegmt=True)


class FakeGitHub(LoopbackServer, World):
    """Laid out as an Enterprise Server is, with the API under /api/v3."""

    source, project, token = "github", PROJECT, TOKEN

    def __init__(self, folder):
        LoopbackServer.__init__(self)
        World.__init__(self, folder)
        self.RequestHandlerClass = _Exchange
        self.api_url = f"{self.origin}/api/v3"
        self.git_url = f"{self.origin}/{PROJECT}.git"
        self.page_size = 100
        self.page_origin = self.origin
        self.calls = []
        self.tokens = {TOKEN}
        self.app = None
        self.served = []
        """Each API call's method, path, arguments and answer."""
        self._faults = []
        self._lock = threading.Lock()

    def settings(self, monkeypatch, hook=False):
        """The `[github]` table, with its variables set."""
        monkeypatch.setenv("FAKE_GITHUB_TOKEN", TOKEN)
        monkeypatch.setenv("FAKE_GITHUB_SECRET", SECRET)
        table = {"api_url": self.api_url, "handle": BOT, "token_env": "FAKE_GITHUB_TOKEN"}
        return table | ({"webhook_secret_env": "FAKE_GITHUB_SECRET"} if hook else {})

    def host(self, repo, name="origin"):
        """Make this the checkout's remote, with its main branch pushed."""
        repo.git("push", str(self.remote.path), "main")
        repo.git("remote", "add", name, self.git_url)

    def clone(self, folder):
        return Repo.clone(self.remote.path, folder)

    @property
    def may_push(self):
        return self.roles.get(self.account, "write") in ("write", "maintain", "admin")

    def intercept(self, pattern, act, times=1):
        """For the next calls whose `METHOD /path` matches, `act(serve)` gives the answer."""
        self._faults += [(re.compile(pattern), act)] * times

    def fail(self, pattern, status=502, message="Server Error", headers=None, times=1):
        self.intercept(pattern, lambda serve: Answer(status, {"message": message}, headers or {}), times)

    def throttle(self, pattern, status=403, seconds=1, secondary=False):
        spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(self.clock) + seconds)}
        self.fail(pattern, status, "API rate limit exceeded", {"Retry-After": str(seconds)} if secondary else spent)

    def lose_answer(self, pattern, then=lambda: None):
        """The call takes effect, and the connection drops."""

        def act(serve):
            serve()
            then()
            return LOST

        self.intercept(pattern, act)

    def respond(self, exchange, raw):
        url = urlsplit(exchange.path)
        call = Call(f"{exchange.command} {url.path}", {name.lower(): it for name, it in exchange.headers.items()})
        with self._lock:
            self.calls.append(call)
            fault = next((fault for fault in self._faults if fault[0].search(call.line)), None)
            if fault:
                self._faults.remove(fault)

        def serve():
            try:
                with self._lock:
                    return self._serve_call(exchange.command, url, call.headers, raw)
            except Answer as answer:
                return answer

        answer = fault[1](serve) if fault else serve()
        call.status = answer.status
        if answer is LOST:
            exchange.close_connection = True
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        exchange.send_whole(answer.status, b"" if answer.body is None else body, answer.headers)

    def _serve_call(self, method, url, headers, raw):
        if url.path.startswith("/storage/"):
            signed_only = refusal(400, "Only one auth mechanism allowed")
            return signed_only if "authorization" in headers else Answer(200, self.logs[int(url.path[9:])].encode())
        if url.path.startswith(f"/{PROJECT}.git/"):
            return self._git(method, url, headers, raw)
        if not headers.get("user-agent"):
            return refusal(403, "Please make sure your request has a User-Agent header")
        if url.path.startswith("/api/v3/app/"):
            return self.app.answer(method, url.path.removeprefix("/api/v3"), headers.get("authorization", ""))
        if headers.get("authorization", "").partition(" ")[2] not in self.tokens:
            return refusal(401, "Bad credentials")
        if headers.get("x-github-api-version", "2022-11-28") != "2022-11-28":
            return refusal(400, "Unsupported X-GitHub-Api-Version")
        path = "/graphql" if url.path == "/api/graphql" else url.path.partition("/api/v3")[2].replace("/graphql", "")
        path, query = path.replace("/repositories/1", REPO), dict(parse_qsl(url.query))
        for its_method, pattern, endpoint in ROUTES:
            if its_method == method and (found := pattern.fullmatch(path)):
                result = endpoint(self, query if method == "GET" else json.loads(raw), *found.groups())
                answer = self._page(result, path, query) if isinstance(result, Listing) else result
                answer = answer if isinstance(answer, Answer) else Answer(200, answer)
                self.served.append(
                    (
                        method,
                        path,
                        query if method == "GET" else json.loads(raw),
                        Answer(answer.status, deepcopy(answer.body)),
                    )
                )
                return _tagged(answer, headers) if method == "GET" and answer.status == 200 else answer
        return refusal(404, "Not Found")

    def _page(self, listing, path, query):
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        items, headers = listing.items[(page - 1) * size : page * size], {}
        if page * size < len(listing.items):  # Links name a repository by its id.
            url = f"{self.page_origin}/api/v3/repositories/1{path[len(REPO) :]}"
            headers["Link"] = f'<{url}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return Answer(200, {listing.inside: items} if listing.inside else items, headers)

    def _git(self, method, url, headers, raw):
        login = base64.b64decode(headers.get("authorization", "").removeprefix("Basic ")).decode()
        if login not in (f"x-access-token:{token}" for token in self.tokens):
            return Answer(401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        if "git-receive-pack" in url.geturl() and not self.may_push:
            return Answer(403)
        return Answer(*serve_git(self.folder, method, url, headers, raw))


def _tagged(answer, headers):
    """An ETag covers the body alone, so a page's stays the same when another page comes after it."""
    body = json.dumps(answer.body).encode()
    tag = f'W/"{hashlib.sha256(body).hexdigest()}"'
    if headers.get("if-none-match") == tag:
        return Answer(304, headers={"ETag": tag})
    return Answer(200, body, {**answer.headers, "ETag": tag, "Content-Type": "application/json"})
