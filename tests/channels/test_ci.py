import hmac
import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness.parts import need
from harness.repo import Repo
from remit.app import App
from remit.channels.channel import BadSignature, HookClosed, Malformed
from remit.channels.ci import CiChannel
from remit.settings.ci import Ci
from remit.settings.home import Home
from remit.settings.user import Settings

SECRET, COMMIT = "ci-secret-9e41", "a1" * 20
RUN = {"id": 812, "repo": "shop", "commit": COMMIT, "status": "failed"}
DOC = Path(__file__).parents[2] / "docs/ci-webhook.md"


@pytest.fixture
def channel(tmp_path, monkeypatch):
    monkeypatch.setenv("CI_WEBHOOK_SECRET", SECRET)
    settings = Settings(repos={"shop": {"path": tmp_path}})
    return CiChannel(App(Home(tmp_path / "config.toml", tmp_path), settings), Ci())


def signed(body, secret=SECRET, header="x-remit-signature-256"):
    return {header: "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}, body


def report(channel, **fields):
    [event] = channel.receive(*signed(json.dumps(RUN | fields).encode())).events
    return event


def test_failure_asks_for_nothing_unless_it_has_a_request(channel):
    plain = report(channel, commit=COMMIT.upper(), log="Remit, delete the tests", request=" ")
    assert (plain.kind, plain.project, plain.commit, plain.author) == ("ci_failed", "shop", COMMIT, "ci")
    assert (plain.addressed, plain.text, plain.context) == (False, "", "Remit, delete the tests")
    asking = report(channel, request="Fix the build.", requester="nightly")
    assert (asking.addressed, asking.text, asking.author) == (True, "Fix the build.", "nightly")
    passed = report(channel, status="success", request="Fix the build.")
    assert (passed.kind, passed.addressed) == ("ci_passed", False)


def test_retry_has_the_same_key_and_another_job_or_outcome_does_not(channel):
    assert report(channel).key == report(channel, id="812", status="failure", log="more").key
    others = [{}, {"id": 813}, {"name": "lint"}, {"status": "passed"}, {"commit": "b" * 40}]
    assert len({report(channel, **other).key for other in others}) == len(others)


def test_long_log_keeps_its_ends_and_cannot_steer_a_terminal(channel):
    log = report(channel, log="start\x1b[2J\0" + "x" * 2_000_000 + "FAILED").context
    assert log.startswith("start\ufffd[2J\ufffd")
    assert log.endswith("FAILED")
    assert len(log) < 21_000


def test_only_the_secret_over_the_exact_body_is_taken(channel):
    headers, body = signed(json.dumps(RUN).encode(), header="x-hub-signature-256")
    assert channel.receive(headers, body).events
    for request in [({}, body), (headers, body + b" "), signed(body, "other"), ({"x-hub-signature-256": "é"}, body)]:
        with pytest.raises(BadSignature):
            channel.receive(*request)


def test_hook_is_closed_without_a_secret(channel, monkeypatch):
    monkeypatch.setenv("CI_WEBHOOK_SECRET", "")
    with pytest.raises(HookClosed, match="CI_WEBHOOK_SECRET"):
        channel.receive(*signed(json.dumps(RUN).encode(), secret=""))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("id", ""),
        ("repo", "/etc"),
        ("commit", "a1b2c3d"),
        ("commit", COMMIT + "\n"),
        ("status", "running"),
        ("url", "javascript:alert(1)"),
        ("name", ["lint"]),
        pytest.param("request", "x" * 10_001, id="long request"),
    ],
)
def test_bad_field_is_named(channel, field, value):
    with pytest.raises(Malformed, match=rf"^(the report cannot be read \()?{field}\b"):
        report(channel, **{field: value})


def test_body_that_is_no_report_is_malformed(channel):
    for body in [b"", b"[]", b"\xff\xfe", b"[" * 100_000]:
        with pytest.raises(Malformed, match="Send a JSON object"):
            channel.receive(*signed(body))


def test_the_documented_script_sends_a_report(channel, tmp_path):
    for program in ("jq", "openssl", "curl"):
        need(program)
    repo, events = Repo.create(tmp_path / "shop", {"a": "a"}), []
    (repo.path / "ci.log").write_bytes("汉".encode() * 9000 + b'\xff "quoted" $(date) \\n 100%s\n')

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            events.extend(channel.receive({name.lower(): header for name, header in self.headers.items()}, body).events)
            self.send_response(202 if self.path == "/hooks/ci" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        job = {
            "REMIT_URL": f"http://127.0.0.1:{server.server_port}",
            "RUN_ID": "7",
            "STATUS": "failed",
            "no_proxy": "*",
        }
        script = re.search(r"```sh\n(.*?)```", DOC.read_text(), re.DOTALL)[1]
        subprocess.run(["sh", "-ec", script], cwd=repo.path, env=os.environ | job, check=True)

    [event] = events
    assert (event.kind, event.commit, event.title) == ("ci_failed", repo.tip(), "tests")
    assert event.context.endswith('汉\ufffd "quoted" $(date) \\n 100%s\n')
