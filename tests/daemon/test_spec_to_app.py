"""From a README and a specification to a web app that runs, with scripted models."""

import json
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from harness.parts import need
from harness.scripted import call
from harness.shop import scope, shell, write

SPEC = """# Guestbook

One page, on Python's standard library alone. A visitor signs with a message of 1 to 140 characters.
Messages are kept in SQLite and shown newest first. `python3 -m guestbook PORT DATABASE` serves it.
"""
CHECK = "python3 -m unittest discover -s tests -v"


@dataclass
class Part:
    key: str
    title: str
    after: tuple[str, ...]
    files: dict[str, str]
    review: str | None = None

    def ticket(self):
        return {
            "key": self.key,
            "title": self.title,
            "description": f"Write {', '.join(self.files)}, with the standard library alone.",
            "acceptance": [f"A test covers the {self.key}."],
            "paths": list(self.files),
            "checks": [CHECK],
            "after": self.after,
            "review": self.review,
        }

    def step(self, seen):
        if seen.results:
            return call("finish", summary=self.title)
        return [write(path, dedent(content).lstrip()) for path, content in self.files.items()]


def case(imports, *lines):
    body = "".join(f"        {line}\n" for line in lines)
    return f"import unittest\n{imports}\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n{body}"


STORE = """
    import sqlite3


    class Store:
        def __init__(self, path):
            self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self.db.execute("create table if not exists messages (text)")

        def add(self, text):
            self.db.execute("insert into messages values (?)", [text])

        def all(self):
            return [text for (text,) in self.db.execute("select text from messages order by rowid desc")]
"""
PAGE = """
    from html import escape


    def page(messages):
        items = "".join(f"<li>{escape(text)}</li>" for text in messages)
        form = '<form method="post"><input name="text" aria-label="Message"><button>Sign</button></form>'
        return f"<!doctype html><title>Guestbook</title><h1>Guestbook</h1>{form}<ul>{items}</ul>"
"""
APP = """
    from urllib.parse import parse_qs

    from guestbook.page import page
    from guestbook.rules import is_valid


    def make_app(store):
        def app(request, respond):
            if request["REQUEST_METHOD"] == "GET":
                respond("200 OK", [("Content-Type", "text/html; charset=utf-8")])
                return [page(store.all()).encode()]
            form = parse_qs(request["wsgi.input"].read(int(request["CONTENT_LENGTH"])).decode())
            if is_valid(text := form.get("text", [""])[0]):
                store.add(text)
                respond("303 See Other", [("Location", "/")])
            else:
                respond("400 Bad Request", [])
            return []

        return app
"""
MAIN = """
    import sys
    from socketserver import ThreadingMixIn
    from wsgiref.simple_server import WSGIServer, make_server

    from guestbook.app import make_app
    from guestbook.store import Store


    class Server(ThreadingMixIn, WSGIServer):
        daemon_threads = True


    server = make_server("127.0.0.1", int(sys.argv[1]), make_app(Store(sys.argv[2])), Server)
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
"""
PARTS = [
    Part("layout", "Lay out the project", (), {
        ".gitignore": "__pycache__/\n",
        "guestbook/__init__.py": "LONGEST = 140\n",
        "tests/test_layout.py": case("import guestbook", "assert guestbook.LONGEST == 140"),
    }),
    Part("store", "Keep messages", ("layout",), {
        "guestbook/store.py": STORE,
        "tests/test_store.py": case(
            "from guestbook.store import Store",
            "store = Store(':memory:')", "store.add('a')", "store.add('b')", "assert store.all() == ['b', 'a']",
        ),
    }),
    Part("rules", "Refuse bad messages", ("layout",), {
        "guestbook/rules.py": "from guestbook import LONGEST\n\n\ndef is_valid(text):\n"
        "    return 0 < len(text.strip()) <= LONGEST\n",
        "tests/test_rules.py": case("from guestbook.rules import is_valid", "assert is_valid('a') > is_valid(' ')"),
    }),
    Part("page", "Draw the page", ("layout",), {
        "guestbook/page.py": PAGE,
        "tests/test_page.py": case("from guestbook.page import page", "assert '<li>&lt;b&gt;</li>' in page(['<b>'])"),
    }),
    Part("app", "Answer requests", ("store", "rules", "page"), {
        "guestbook/app.py": APP,
        "tests/test_app.py": case(
            "from guestbook.app import make_app\nfrom guestbook.store import Store",
            "(body,) = make_app(Store(':memory:'))({'REQUEST_METHOD': 'GET'}, print)", "assert b'Sign' in body",
        ),
    }),
    Part("command", "Serve the guestbook", ("app",), {
        "guestbook/__main__.py": MAIN,
        "README.md": "# Guestbook\n\nRun `python3 -m guestbook PORT DATABASE`.\n",
    }, review="qa"),
]  # fmt: skip
PARALLEL = ("store", "rules", "page")
SIGN = shell(
    'python3 -m guestbook 8000 "$TMPDIR/guestbook.db" >/dev/null 2>&1 &\n'
    "remit-browser open 127.0.0.1:8000 && remit-browser fill input Hello && remit-browser click button"
    " && remit-browser wait li && remit-browser screenshot signed && remit-browser snapshot ul"
)


def script(scene):
    together = threading.Barrier(len(PARALLEL), timeout=90)

    def executor(seen):
        (part,) = (part for part in PARTS if f"<request>\n{part.title}\n" in seen.text)
        assert SPEC not in seen.text
        if part.key in PARALLEL and not seen.results:
            together.wait()
        return part.step(seen)

    scene.model.script("tickets", call("tickets", tickets=[part.ticket() for part in PARTS]))
    scene.model.always("executor", executor)
    scene.subagents(Review=[SIGN, call("finish", summary="I signed the guestbook.")])


def test_specification_becomes_a_web_app_that_runs(scene):
    need("chromium"), need("ffmpeg")
    scene.use_repo({"README.md": "# Guestbook\n"})
    (spec := scene.folder / "SPEC.md").write_text(SPEC)
    script(scene)

    assert scene.remit("plan", spec).status == 0
    assert [ticket["status"] for ticket in scene.remit("work", "--until-idle", "--json").json] == ["draft"] * len(PARTS)
    assert scene.remit("approve", "--all").status == 0
    worked = scene.remit("work", "--until-idle", "--json")

    assert [ticket["status"] for ticket in worked.json] == ["done"] * len(PARTS), worked
    assert all(ticket["criteria"]["verified"]["ok"] for ticket in worked.json)
    landed = scene.repo.subjects()[::-1]
    place = {part.key: landed.index(part.title) for part in PARTS}
    assert all(place[blocker] < place[part.key] for part in PARTS for blocker in part.after)
    assert len(landed) == 1 + len(PARTS)

    (review,) = scene.remit("show", worked.json[-1]["id"], "--json")["reviews"]
    assert re.search(r"listitem.*Hello", scene.results("Review")[0])
    demo = {attachment["media_type"]: Path(attachment["file"]).read_bytes()[:4] for attachment in review["attachments"]}
    assert demo == {"image/png": b"\x89PNG", "video/webm": b"\x1a\x45\xdf\xa3"}

    command = [sys.executable, "-m", "guestbook", "0", scene.folder / "guestbook.db"]
    scene.processes.append(server := subprocess.Popen(command, cwd=scene.repo.path, stdout=subprocess.PIPE, text=True))
    url, fetch = server.stdout.readline().strip(), build_opener(ProxyHandler({})).open
    fetch(url, b"text=First").close()
    with fetch(url, b"text=%3CSecond%3E") as response:
        assert b"<li>&lt;Second&gt;</li><li>First</li>" in response.read()
    with pytest.raises(HTTPError, match="400") as refused:
        fetch(url, b"text=" + b"x" * 141)
    refused.value.close()


def test_later_ticket_gets_the_dependencies_that_the_first_one_added(scene):
    need("npm")
    scene.use_repo({"README.md": "# Greeter\n"})
    manifest = {"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"greet": "file:vendor/greet"}}
    test = "require('node:test')('%s', () => require('node:assert').equal(require('greet'), 'hello'));\n"
    layout = {
        ".gitignore": "node_modules\n",
        "package.json": json.dumps(manifest),
        "vendor/greet/package.json": json.dumps({"name": "greet", "version": "1.0.0"}),
        "vendor/greet/index.js": "module.exports = 'hello';\n",
        "first.test.js": test % "first",
    }
    parts = [
        Part("layout", "Add the dependencies", (), layout),
        Part("more", "Use them", ("layout",), {"second.test.js": test % "second"}),
    ]
    scene.model.script("tickets", call("tickets", tickets=[part.ticket() | {"checks": ["npm test"]} for part in parts]))
    scene.model.script("scope", scope(needs=[{"action": "edit_dependencies", "quote": "Add the dependencies"}]))
    scene.executor(*(part.step for part in parts for _ in range(2)))

    scene.remit("plan", "-", stdin="Greet, with the package `greet`.")
    scene.remit("approve", "--all")
    first, second = (worked := scene.remit("work", "--until-idle", "--json")).json

    assert (first["mandate"]["actions"], second["mandate"]["actions"]) == (["edit_dependencies"], [])
    assert second["status"] == "done", worked
    assert "2 passed" in second["criteria"]["verified"]["evidence"]
