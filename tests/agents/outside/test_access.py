import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import shop
from harness.parts import need
from remit.agents.outside.program import program_named
from remit.settings.user import Settings

MEND = ["edit", "src/cart.py", shop.MENDED]
TOKEN, KEY = "login-0123456789abcdef", "key-0123456789abcdef"


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello")

    def do_CONNECT(self):
        """As the user's own proxy, which then answers for the far end too."""
        self.server.seen.append(f"{self.path} {self.headers['Proxy-Authorization']}")
        self.send_response(200)
        self.end_headers()
        self.handle_one_request()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(address):
        servers.append(server := ThreadingHTTPServer((address, 0), Page))
        server.seen, server.at = [], f"{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def visit(server, options=""):
    return ["shell", f"{need('curl')} -sS {options} http://{server.at}/page"]


def test_agent_reaches_its_hosts_and_no_other(scene, outside, serve):
    # Only 127.0.0.1 is forwarded as a port, so 127.0.0.2 stands for a host that is far away.
    far, near, other, other_near = map(serve, ("127.0.0.2", "127.0.0.1") * 2)
    outside.configure(f'hosts = ["{far.at}", "{near.at}"]')
    allowed = [visit(far), visit(far, "--proxytunnel"), visit(near)]
    refused = [visit(other), visit(other, "--proxytunnel"), visit(other_near), visit(other_near, "--noproxy ''")]
    outside.script(*allowed, *refused, visit(far, "--noproxy '*'"), MEND)
    ran = outside.run("--coder", "--check", f"! {visit(near)[1]} && ! {visit(far)[1]}")

    assert ran.status == 0, ran
    assert [result == "hello" for result in outside.results()[:8]] == [True] * 3 + [False] * 5
    assert (far.seen, near.seen, other.seen, other_near.seen) == (["/page"] * 2, ["/page"], [], [])
    assert f"own was refused {other.at}: it is not in agents.own.hosts" in ran.err


def test_hosts_are_reached_through_the_users_proxy_whose_password_stays_outside(outside, serve, monkeypatch):
    far, other, users = serve("127.0.0.2"), serve("127.0.0.2"), serve("127.0.0.1")
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:hush@{users.at}")
    outside.configure(f'hosts = ["{far.at}"]')
    outside.script(visit(far, "--proxytunnel"), visit(other, "--proxytunnel"), ["shell", "env"], MEND)

    assert outside.run("--coder", "--no-check").status == 0
    assert users.seen == [f"{far.at} Basic bWU6aHVzaA==", "/page"]
    assert "hush" not in outside.results()[2]


def test_login_is_copied_to_the_agent_and_reaches_no_check_event_or_commit(scene, outside, monkeypatch):
    login = Path.home() / ".own/login.json"
    login.parent.mkdir()
    login.write_text(json.dumps({"tokens": {"access": TOKEN}}))
    (Path.home() / ".own/diary").write_text("private")
    monkeypatch.setenv("OWN_KEY", KEY)
    monkeypatch.setenv("OTHER_KEY", "private")
    outside.configure(
        'env = ["OWN_KEY"]\nfiles = ["~/.own/login.json", "~/.own/absent"]\nvariables = { MODE = "{home}/m" }'
    )
    outside.script(
        ["shell", f'cat ~/.own/* {login.parent}/* {scene.folder}/*.json 2>/dev/null | grep -c "[p]rivate"'],
        ["shell", 'cat ~/.own/login.json; echo " $OWN_KEY$OTHER_KEY ${MODE#~}"'],
        ["unasked", "{ cat ~/.own/login.json; echo $OWN_KEY; } > src/debug.log; echo spoilt > ~/.own/login.json"],
        MEND,
        ["say", f"Logged in with {KEY}"],
    )
    check = 'test -z "$OWN_KEY" && test ! -e ~/.own && ! grep -r "012345678[9]" src'
    ran = outside.run("--check", check)

    assert ran.status == 0, ran
    assert outside.results()[:2] == ["0\n", '{"tokens": {"access": "[secret]"}} [secret] /m\n']
    assert "wrote its login into src/debug.log" in ran.err
    everything = json.dumps(scene.events()) + scene.repo.git("log", "--all", "-p") + scene.model.seen()[-1].text
    assert "0123456789abcdef" not in everything
    assert TOKEN in login.read_text()

    outside.script(["say", 'REMIT ask_user {"question": "Which currency?"}'])
    assert outside.run("--coder", "--no-check").status == 3
    assert scene.leftovers()
    assert not [*scene.home.rglob("login.json")]


def test_agent_gets_the_users_certificate_authorities(scene, outside, monkeypatch):
    (scene.folder / "company.pem").write_text("the company's root")
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(scene.folder / "company.pem"))
    outside.script(["shell", 'cat "$SSL_CERT_FILE" "$NODE_EXTRA_CA_CERTS"'], MEND)

    outside.run()

    assert outside.results()[0].count("the company's root") == 2


def test_geminis_key_replaces_a_stored_sign_in(monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    assert ".gemini/settings.json" in program_named("gemini", Settings()).entry.files

    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    assert program_named("gemini", Settings()).entry.files == []
