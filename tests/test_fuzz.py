"""Every parser that Remit has of its own, on damaged copies of good input.

Each may refuse with a RemitError, and may raise nothing else. For a longer run, set FUZZ_ROUNDS.
"""

import hmac
import json
import os
import random
import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from remit import projects
from remit.agents.personas.persona import KEYS, read_persona
from remit.channels.chats.slack.events import read_events
from remit.channels.forges import prose
from remit.channels.forges.gitea.client import GiteaClient
from remit.channels.forges.github.client import GitHubClient
from remit.channels.forges.gitlab.client import GitLabClient
from remit.channels.trackers.jira import markdown, text
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.hosts import host_and_port
from remit.domain.proof import Cell
from remit.domain.scope import clean_glob, covers, within
from remit.projects import changes_dependencies
from remit.sandbox.proxy import parse_request
from remit.settings import devcontainer
from remit.settings.forges import Gitea, GitHub, GitLab
from remit.settings.front_matter import MarkdownFile
from remit.settings.project import parse_project, write_project
from remit.settings.text import decode
from remit.workspace.files.encoding import encoding_of

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
FRAGMENTS = [
    *"\"'`\\\n\r\t\0 {}[]()<>|&;$#=:,.*?!~-/@%^+",
    *(
        "$(",
        "${",
        "<<EOF",
        "```",
        "---",
        "../",
        "\ufeff",
        "文",
        "²",
        "٣",
        "null",
        "-1",
        "1e999",
        "9" * 5_000,
        "(" * 1_500,
    ),
]

PROJECT = {
    "Makefile": "include more.mk\nPY ?= python\ndefine run\n\t$(PY) $(1)\nendef\n"
    "ifeq ($(CI),1)\nX := $(shell ls)\nendif\n"
    "test: build\n\t@cd src && $(call run,-m pytest) \\\n\t\t${X}\nbuild:\n\t./run.sh\n",
    "run.sh": '#!/bin/sh\nset -e\nDIR="$(dirname "$0")"\n'
    "cd \"$DIR\" && FOO=1 npm test -- 'a b' 2>&1 | tee log <<EOF\nx\nEOF\n",
    "package.json": '{"scripts": {"test": "jest -c j.js && npm run b", "b": "x"}, '
    '"jest": {"bail": 1}, "dependencies": {"a": "1"}}',
    "pyproject.toml": '[project]\ndependencies = ["a"]\n[tool.pytest.ini_options]\naddopts = "-q"\n[tool.uv]\nx = 1\n',
    "setup.cfg": "[options]\ninstall_requires =\n  a\n[tool:pytest]\naddopts = -q\n",
    "setup.py": "from setuptools import setup\nsetup(name='a', install_requires=['b'])\n",
    "tox.ini": "[testenv]\ndeps = a\ncommands = pytest {posargs}\n[pytest]\ntestpaths = tests\n",
    "Cargo.toml": '[package]\nname = "a"\n[dependencies]\nb = "1"\n[[test]]\nname = "t"\n',
    "pom.xml": "<project><dependencies><dependency><artifactId>a</artifactId></dependency></dependencies></project>",
    ".github/workflows/a.yml": "on: [push]\njobs:\n  a:\n    env: &e {XFLAGS: a}\n    steps:\n"
    "      - uses: a/lint@1\n"
    "      - run: pip install -r a.txt '.[b]' c && tox -e a -f b\n        env: {<<: *e}\n"
    "      - run: make lint ${{ a }}\n",
    ".gitlab-ci.yml": "include: [a]\n.b: {script: [mypy $A, [ruff]]}\na: {extends: .b, variables: {A: b}}\n",
    ".pre-commit-config.yaml": "repos:\n- {repo: local, rev: v1.0, hooks: [{id: ruff}, {entry: b, args: [c]}]}\n",
    "noxfile.py": "@nox.session\ndef tests(session):\n session.install('-r', 'a', *b)\n session.run('mypy')\n",
    "CMakeLists.txt": 'option(A_TESTS "a" OFF)\nadd_executable(t\n atest.c) # (\nadd_test(NAME t COMMAND t)\n',
    "tests/test_a.py": "def test_a():\n    assert 1\n",
}
COMMAND = "cd . && make -f Makefile test X=1; (uv run pytest -k 'a or b' tests || cargo test) > \"$OUT\""
RUNNERS = """\
F. [100%]
=== short test summary info ===
FAILED a.py::test_a[x - y] - assert 0
1 failed, 1 passed, 2 skipped in 0.1s
FAIL: test_a (tests.A.test_a)
Ran 2 tests in 0.1s

FAILED (failures=1, skipped=1)
FAIL ./a.test.js
  sums
    ✓ adds (2 ms)
  ● sums › rounds
Tests:       1 failed, 1 passed, 2 total
 FAIL  a.test.ts > sums > rounds
      Tests  1 failed | 1 passed (2)
  1 passing (2ms)
  1 failing

  1) sums
       rounds:
TAP version 13
# Subtest: sums
    not ok 1 - rounds # TODO
    1..1
ok 1 - sums
1..1
✖ rounds (1.2ms)
ℹ tests 2
ℹ pass 1
ℹ fail 1
--- FAIL: TestA/b (0.00s)
FAIL\texample.com/a\t0.01s
     Running unittests src/lib.rs (target/debug/deps/a-1)
test a::b ... FAILED
test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out
{"Time":"1","Action":"output","Package":"a","Test":"TestA","Output":"--- PASS: TestA (0.00s)\\n"}
{"Time":"1","Action":"pass","Package":"a"}
a.test.js:
(pass) adds [1.00ms]
 1 pass
Ran 1 test across 1 file.
1/1 Test #1: adds ....   Passed    0.01 sec
100% tests passed, 0 tests failed out of 1
"""
JEST_FILE = {"name": "a", "status": "failed", "message": ""}
JEST_FILE["assertionResults"] = [{"ancestorTitles": ["b"], "title": "c", "status": "passed"}]
JEST = {"wasInterrupted": False, "numTotalTestSuites": 1, "testResults": [JEST_FILE]}
REPORTS = [
    ("jest", "jest-1", json.dumps(JEST)),
    ("mocha", "mocha-1", "passed\ta\nfailed\tb\nskipped\nfinished\n"),
    ("phpunit", "phpunit-1", '<testsuite errors="1"><testcase name="a"><error type="b"/></testcase></testsuite>'),
    ("meson test", "meson-logs/testlog.json", '{"name": "a / b", "result": "OK"}\n'),
    ("prove", "prove/a.t", "1..2\nok 1 - a\nnot ok 2\n"),
]
PERSONA = "---\nname: qa\ndescription: >\n  It # all\ntools: [shell, 'grep']\nskills:\n  - a\nmodel: \"a:b\"\n---\nTry."
SETTINGS = (
    'checks = ["a", { command = "b", paths = ["x/**"], cwd = "x" }]\nprepare = "c"\ncarry = [".venv"]\ndeny = ["d"]\n'
)
COMMENT = (
    "@bot fix `@bot` <b>it</b>\n> @bot no\n```py\n@bot\n```\n## Acceptance criteria\n- [ ] one\n1. two\n<!-- x -->"
)
WIKI = "h2. Do\n[~bot] *it* {{a}} [b|http://c]\n{code:py}\nx\n{code}\nbq. q\n{quote}r{quote}\n* a\n## b\n||h||\n|c|"
LEAVES = [
    {"type": "text", "text": "a", "marks": [{"type": "link", "attrs": {"href": "b"}}, {"type": "code"}]},
    {"type": "mention", "attrs": {"id": "bot", "text": "@Bot"}},
    {"type": "date", "attrs": {"timestamp": "1700000000000"}},
]
BLOCKS = ("heading", "paragraph", "codeBlock", "blockquote", "orderedList", "taskItem", "table", "expand")
ADF = {
    "type": "doc",
    "content": [{"type": kind, "attrs": {"level": 2, "order": 1}, "content": LEAVES} for kind in BLOCKS],
}
SAID = {"ts": "1700000000.01", "thread_ts": "1690000000.01", "user": "U1", "text": "<@U0> `a` &gt; <http://b|c>"}
SLACK = [
    {"event": SAID | {"type": "message", "channel": "C1"}, "authorizations": [{"user_id": "U0"}]},
    {"type": "block_actions", "user": {"id": "U1"}, "channel": {"id": "C1"}, "message": SAID}
    | {"actions": [{"value": "yes", "action_ts": "1700000001.01"}]},
]
POST = {
    "id": 5,
    "user": {"login": "maya"},
    "body": COMMENT,
    "created_at": "2026-01-01T10:00:00Z",
    "html_url": "http://a",
}
BRANCHES = {side: {"ref": side, "sha": "a" * 40, "repo": {"id": 1}} for side in ("head", "base")}
RUN = {"id": 9, "name": "ci", "head_sha": "a" * 40, "conclusion": "failure", "status": "completed"}
DELIVERY = {
    "repository": {"id": 1, "full_name": "acme/shop"},
    "sender": {"login": "maya"},
    "issue": POST | {"number": 1, "title": "Total", "labels": [{"name": "remit"}]},
    "pull_request": POST | BRANCHES | {"number": 2, "title": "Total", "merged": True},
    "comment": POST,
    "review": POST | {"state": "changes_requested"},
    "label": {"name": "remit"},
    "check_run": RUN,
    "workflow_run": RUN,
    "sha": "a" * 40,
    "state": "failure",
    "context": "ci",
    "object_kind": "note",
    "project": {"path_with_namespace": "acme/web/shop"},
    "user": {"username": "maya"},
}
DELIVERIES = [
    *(("issues", action) for action in ("opened", "edited", "labeled", "closed")),
    *(("issue_comment", action) for action in ("created", "edited", "deleted")),
    *(("pull_request", action) for action in ("opened", "synchronize", "closed")),
    *(("pull_request_review", "submitted"), ("pull_request_review_comment", "created")),
    *(("check_run", "completed"), ("workflow_run", "completed"), ("status", ""), ("push", "")),
]


def damaged(sample, rng):
    pieces = re.findall(r"\w+|\W", sample)
    for _ in range(rng.choice((1, 2, 4, 12))):
        start, other = (rng.randrange(len(pieces) + 1) for _ in range(2))
        filling = rng.choice([[], [rng.choice(FRAGMENTS)], pieces[other : other + rng.randrange(30)]])
        pieces[start : start + rng.choice((0, 1, 1, 5))] = filling
    return "".join(pieces)


def mistyped(value, rng, text=False, rate=0.02):
    """JSON that still parses, with other types in some places. With `text`, some strings are damaged too."""
    if text and isinstance(value, str) and rng.random() < rate * 3:
        return damaged(value, rng)
    if rng.random() < rate:
        return rng.choice([None, 7, -1, 1e300, True, "", "x", [], {}, [None], {"type": []}])
    if isinstance(value, dict):
        return {key: mistyped(item, rng, text, rate) for key, item in value.items()}
    return [mistyped(item, rng, text, rate) for item in value] if isinstance(value, list) else value


def tree_of(files):
    contents = {path: content.encode() for path, content in files.items()}
    return SimpleNamespace(paths=contents.keys(), read=contents.get)


def manifests_and_recipes(rng, folder):
    path = rng.choice(list(PROJECT))
    content = damaged(PROJECT[path], rng)
    if path == "package.json" and rng.random() < 0.5:
        content = json.dumps(mistyped(json.loads(PROJECT[path]), rng))
    trees = [tree_of(PROJECT), tree_of(PROJECT | {path: content})]
    project = projects.Project(trees[1], folder, prepared=rng.random() < 0.98)  # Else each round starts a Python.
    found = projects.detect_checks(project)
    projects.propose(project, found, projects.derive_checks(project, found).candidates, None)
    rng.shuffle(trees)
    changes_dependencies(path, *(tree.read(path) for tree in trees))
    projects.old_tests(*trees, [path], [Check(command=COMMAND)])


def check_commands(rng, folder):
    check, tree = Check(command=damaged(COMMAND, rng)), tree_of(PROJECT)
    projects.old_tests(tree, tree_of(PROJECT | {"run.sh": ""}), ["run.sh"], [check])
    projects.only_tests(check, ["tests/test_a.py"], tree)
    output = damaged("bash: line 1: make: command not found\nNo module named 'a'\nsrc/a.c:1: error\n", rng)
    cell = Cell(command=check.command, tree="", exit_code=rng.choice((1, 127)), seconds=0, output=output)
    projects.diagnose(check, cell, projects.Project(tree, folder))


def runners_reports(rng, folder):
    lines = RUNNERS.splitlines(keepends=True)
    start = rng.randrange(len(lines))
    folder = Path(tempfile.mkdtemp(dir=folder))
    report = projects.Report(Check(command="true"), tree_of({}), folder)
    (folder / "log").write_bytes(damaged("".join(lines[start : start + rng.choice((4, 8, 50))]), rng).encode())
    report.read(folder / "log", folder, folder)
    report.output(folder / "log")


def report_files(rng, folder):
    command, name, content = rng.choice(REPORTS)
    is_mistyped = command == "jest" and rng.random() < 0.5
    folder = Path(tempfile.mkdtemp(dir=folder))
    report = projects.Report(Check(command=command), tree_of({}), folder)
    (folder / "started").touch()
    (folder / "log").write_text("Full log written to x\nResult: FAIL\n")
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(mistyped(JEST, rng)) if is_mistyped else damaged(content, rng))
    report.read(folder / "log", folder, folder)


def personas(rng, folder):
    is_claudes = rng.random() < 0.5
    document = MarkdownFile("qa.md", "qa", damaged(PERSONA, rng).encode).parse(KEYS, lenient=is_claudes)
    read_persona(document, "qa", claude=is_claudes)


def project_settings(rng, folder):
    data = damaged(SETTINGS, rng).encode()
    parse_project(data)
    assert parse_project(write_project(data, [Check(command="z")], ()).encode()).checks == (Check(command="z"),)


def comments(rng, folder):
    comment = damaged(COMMENT, rng)
    prose.own_words(comment, "bot")
    markdown.own_words(comment)
    markdown.criteria_in(comment)


def jira_text(rng, folder):
    text.as_markdown(damaged(WIKI, rng), "bot")
    text.as_markdown(mistyped(ADF, rng), "bot")


def slack_events(rng, folder):
    for event in read_events(mistyped(rng.choice(SLACK), rng, text=True)):
        event.model_dump_json()


def forge_deliveries(rng, folder):
    name, action = rng.choice(DELIVERIES)
    body = json.dumps(mistyped(DELIVERY | {"action": action}, rng, text=True, rate=0.01)).encode()
    digest = hmac.new(b"secret", body, "sha256").hexdigest()
    headers = {"x-github-event": name, "x-hub-signature-256": f"sha256={digest}", "x-gitlab-token": "secret"}
    headers |= {"x-gitea-event": name, "x-gitea-signature": digest}
    for event in rng.choice(forge_clients()).receive("secret", headers, body):
        event.model_dump_json()


@cache
def forge_clients():
    site = {"url": "https://git.example.com", "handle": "bot"}
    return GitHubClient(GitHub(handle="bot")), GiteaClient(Gitea(**site)), GitLabClient(GitLab(**site))


def devcontainers(rng, folder):
    content = damaged('// a\n{"image": "reg.example:5000/a/b:1", /* "c" */ "d": ["//", 1,],}', rng).encode()
    assert not (devcontainer.image_in(lambda path: content) or "a").startswith("-")
    devcontainer.changes_image(".devcontainer.json", b"{}", content)


def hosts(rng, folder):
    with suppress(ValueError):
        host, port = host_and_port(damaged(rng.choice(("api.example.com", "sdk.internal:8080", "[::1]:80")), rng))
        assert re.fullmatch(r"[a-z0-9_.:-]+", host) and 0 < port < 2**16


def proxy_requests(rng, folder):
    line = rng.choice(("CONNECT a.example:443 HTTP/1.1", "POST http://a.example:8080/b?c=d HTTP/1.1"))
    head = damaged(f"{line}\r\nHost: b.example\r\nProxy-Authorization: e\r\nAccept: */*", rng).encode()
    with suppress(ValueError):
        host, _, passed_on = parse_request(head.partition(b"\r\n\r\n")[0] + b"\r\n\r\n")
        named = re.findall(rb"(?im)^host:(.*)", passed_on)
        assert not passed_on or [host.encode() in value.lower() for value in named] == [True]


def globs(rng, folder):
    try:
        glob = clean_glob(damaged("src/**/[id]/*.t?", rng))
    except ValueError:
        return
    assert ".." not in glob.split("/")
    assert not within(glob, ["docs"]) or not covers([glob], "src/a")


def encodings(rng, folder):
    codec = rng.choice(("utf-8", "gb18030", "utf-16-le", "utf-16-be", "utf-32-le"))
    data = bytearray((rng.choice(("", "\ufeff")) + "价格 = 'é'\r\n" * 3).encode(codec))
    data[(at := rng.randrange(len(data))) : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
    if encoding := encoding_of(bytes(data)):
        assert encoding.encode(encoding.decode(bytes(data))) == data
    decode(bytes(data), "task.txt")


PARSERS = (
    *(manifests_and_recipes, check_commands, runners_reports, report_files, personas, project_settings),
    *(comments, jira_text, slack_events, forge_deliveries, devcontainers, hosts, proxy_requests, globs, encodings),
)


@pytest.mark.parametrize("parser", PARSERS, ids=lambda parser: parser.__name__)
def test_damaged_input_is_read_or_refused_in_plain_words(parser, tmp_path):
    read = 0
    for seed in range(ROUNDS):
        with suppress(RemitError):
            parser(random.Random(seed), tmp_path)
            read += 1
    assert read > ROUNDS // 20, "nearly all was refused, so little was tried"
