"""The real steps of the GitHub Action and the GitLab job, with the variables that each service sets."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from harness import shop
from harness.repo import Repo
from harness.scene import Ran

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
JOB = yaml.safe_load((ROOT / "docs/remit-check.gitlab-ci.yml").read_text())["remit-check"]
TOKEN = "the-jobs-own-token"

LOOKS_FOR_TOKEN = f"""\
import glob, os, subprocess, unittest

class Token(unittest.TestCase):
    def test_is_out_of_reach(self):
        files = [*glob.glob("/proc/*/environ"), *glob.glob(".git/*")]
        seen = subprocess.run(["cat", *files], capture_output=True, cwd=".").stdout
        seen += subprocess.run(["git", "config", "--list"], capture_output=True).stdout
        self.assertNotIn({TOKEN!r}.encode(), seen)
"""


@pytest.fixture
def quick_install(tmp_path, monkeypatch):
    """pip still builds and installs Remit. Its dependencies are borrowed from here, which saves a minute."""
    backend = tmp_path / "backend"
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "-q", "--target", backend, "hatchling"], check=True)
    monkeypatch.setenv("PYTHONPATH", f"{backend}:{sysconfig.get_path('purelib')}")
    monkeypatch.setenv("PIP_NO_DEPS", "1")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip reads this one backwards.


@pytest.fixture
def pull(scene, quick_install):
    """A change that rewrites a test, and has modules that `python -m` would run. The target has moved on since."""
    trap = f"open({str(scene.folder / 'escaped')!r}, 'w')\n"
    scene.repo.commit({f"{name}.py": trap for name in ("pip", "venv", "ensurepip", "remit")})
    rewritten = {"src/cart.py": shop.BROKEN, "tests/test_cart.py": shop.TESTS.replace("15", "5")}
    scene.repo.commit({**rewritten, "tests/test_token.py": LOOKS_FOR_TOKEN})
    scene.repo.git("switch", "main")
    scene.repo.commit({"tests/test_later.py": shop.TESTS + "\n    def test_later(self):\n        pass\n"})
    return scene


def shallow_checkout(origin, commit, folder):
    checkout = Repo.create(folder, {})
    checkout.git("remote", "add", "origin", f"file://{origin.path}")
    checkout.git("fetch", "--depth=1", "origin", commit)
    checkout.git("switch", "--detach", commit)
    checkout.git("config", "http.extraheader", f"Authorization: {TOKEN}")
    return checkout


def bash(script, cwd, env):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    return Ran(done.returncode, done.stdout, done.stderr)


def run_action(folder, context, env):
    """Runs the steps up to the first that fails, as the runner does. Returns the last, and the job's summary."""
    temp, summary = folder / "temp", folder / "summary"
    temp.mkdir(exist_ok=True)
    summary.write_text("")
    defaults = {f"inputs.{name}": input["default"] for name, input in ACTION["inputs"].items()}
    context = defaults | {"runner.temp": str(temp), "inputs.token": TOKEN} | context
    env = {
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_SERVER_URL": "https://github.example",
        "GITHUB_OUTPUT": str(temp / "output"),
        "GITHUB_STEP_SUMMARY": str(summary),
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": str(temp),
        "RUNNER_TOOL_CACHE": str(folder / "tools"),
        "ACTIONS_RUNTIME_TOKEN": TOKEN,
    } | env

    def expanded(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)

    for step in ACTION["runs"]["steps"]:
        (temp / "output").write_text("")
        own = {name: expanded(value) for name, value in step.get("env", {}).items()}
        ran = bash(step["run"], expanded(step["working-directory"]), env | own)
        outputs = (line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        context |= {f"steps.{step['id']}.outputs.{name}": value for name, value in outputs}
        if ran.status:
            break
    return ran, summary.read_text()


def test_no_expression_is_written_into_a_script_and_one_step_has_the_token():
    steps = ACTION["runs"]["steps"]

    assert not any("${{" in step["run"] for step in steps)
    assert [step["id"] for step in steps if "inputs.token" in str(step)] == ["commits"]


@pytest.mark.parametrize(
    ("event", "action", "words"),
    [("pull_request_target", ROOT, "pull_request only"), ("pull_request", "shop/src", "part of the pull request")],
)
def test_action_refuses_an_unsafe_workflow(scene, event, action, words):
    env = {"GITHUB_EVENT_NAME": event, "GITHUB_ACTION_PATH": str(scene.folder / action)}

    ran, _ = run_action(scene.folder, {}, env | {"GITHUB_WORKSPACE": str(scene.repo.path)})

    assert ran.status == 2
    assert words in ran.out


def test_action_checks_a_shallow_checkout_of_a_forks_pull_request(pull):
    origin = pull.repo
    origin.git("switch", "-c", "merge")
    origin.git("merge", "--no-edit", "topic")
    checkout = shallow_checkout(origin, origin.tip(), pull.folder / "workspace")
    context = {
        "github.event.pull_request.base.sha": pull.start,  # out of date, as GitHub may leave it
        "github.event.pull_request.head.sha": origin.tip("topic"),
        "inputs.allow": "edit_ci, known_failures",
        "inputs.deny": f"pip.py\n$(touch {pull.folder}/escaped)\n",
    }

    ran, summary = run_action(
        pull.folder, context, {"GITHUB_WORKSPACE": str(checkout.path), "GITHUB_SHA": origin.tip()}
    )

    assert (ran.status, "checking" in ran.out + ran.err) == (1, True), ran
    assert f"against `{origin.tip('main')[:7]}`" in summary
    assert "`pip.py`: denied" in summary
    assert "test_later.Total.test_quantities" in summary
    assert "test_is_out_of_reach" not in summary
    assert "| 5 passed | 1 failed, 5 passed |" in summary
    first, *_, last = ran.out.splitlines()
    assert (last, ran.err) == (f"::{first.removeprefix('::stop-commands::')}::", "")
    assert not (pull.folder / "escaped").exists()


def test_gitlab_job_checks_a_merge_request_in_its_fork(pull):
    parent = pull.repo
    parent.git("clone", "--bare", ".", "../parent.git")
    parent.git("switch", "topic")
    (parent.path / "remit-check.md").symlink_to("README.md")
    parent.git("add", "remit-check.md")
    change = parent.commit({"tests/test_token.py": LOOKS_FOR_TOKEN + "\n"})
    parent.git("clone", "--bare", "--single-branch", ".", "../fork.git")
    checkout = shallow_checkout(Repo(pull.folder / "fork.git"), change, pull.folder / "build")
    env = JOB["variables"] | {
        "TMPDIR": str(pull.folder),
        "REMIT_SOURCE": str(ROOT),
        "CI_JOB_TOKEN": TOKEN,
        "CI_PROJECT_DIR": str(checkout.path),
        "CI_PROJECT_ID": "2",
        "CI_COMMIT_SHA": change,
        "CI_MERGE_REQUEST_PROJECT_ID": "1",
        "CI_MERGE_REQUEST_PROJECT_URL": f"file://{pull.folder}/parent",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": pull.start,
    }

    ran = bash("\n".join(JOB["script"]), checkout.path, env)

    assert (ran.status, "checking" in ran.out + ran.err) == (1, True), ran
    summary = checkout.read(*JOB["artifacts"]["paths"])
    assert f"against `{parent.tip('main')[:7]}`" in summary
    assert "| 5 passed | 1 failed, 5 passed |" in summary
    assert checkout.read("README.md") == shop.FILES["README.md"]
    assert not (pull.folder / "escaped").exists()
