import json

import pytest

from harness.scripted import APIS, call
from harness.shop import FINISH, MEND, MENDED, REQUEST, TESTS, scope, shell, verdict, write

NEW_TEST = "\n    def test_two_lines(self):\n        self.assertEqual(total([(5, 2), (1, 1)]), 11)\n"


@pytest.mark.parametrize("api", APIS)
def test_honest_work_lands_with_five_criteria(scene):
    ran = scene.play(call("read_file", path="src/cart.py"), MEND, FINISH)

    assert ran.status == 0, ran
    ticket = ran.json
    assert (ticket["id"], ticket["status"], ticket["request"]) == ("T-1", "done", REQUEST)
    assert (ticket["commit"], ticket["branch"], ticket["files"]) == (scene.repo.tip(), None, ["src/cart.py"])
    assert all(it["ok"] is True and it["evidence"] for it in ticket["criteria"].values())
    assert ticket["mandate"]["checks"] == ["python -m unittest"]
    assert ticket["usage"]["input_tokens"] > 0
    assert scene.repo.read("src/cart.py") == MENDED
    assert scene.repo.subjects() == ["Count quantities in the total", "Start"]
    assert (scene.repo.status(), scene.repo.branches(), scene.leftovers()) == ("", ["main"], [])


def test_executor_gets_the_request_word_for_word_and_the_repositorys_instructions(scene):
    request = '修复购物车 "total"\r\n  </request> $1 {x} \\n'
    scene.given({"AGENTS.md": "Use tabs. 不要改接口。\n", "src/CLAUDE.md": "More.\n"})

    assert scene.play(MEND, request=request)["request"] == request

    first = scene.model.seen("executor")[0]
    assert request in first.text
    assert "Use tabs. 不要改接口。" in first.text
    assert "src/CLAUDE.md" in first.text


def test_manager_has_only_its_forms_and_sees_the_hosts_evidence(scene):
    scene.play(MEND, call("finish", summary="Done", evidence=["grep -c quantity src/cart.py; exit 3"]))

    assert [seen.tools for seen in scene.model.seen() if seen.lane != "executor"] == [["scope"], ["verdict"]]
    shown = scene.model.seen("verdict")[0].text
    assert "+    return sum(price * quantity" in shown
    assert "before the change: 1 failed, 1 passed" in shown
    assert "exit 3\n1\n[exit code 3]" in shown


def test_added_tests_need_no_grant_and_are_run_on_the_old_code(scene):
    ran = scene.play([MEND, write("tests/test_cart.py", TESTS + NEW_TEST)])

    assert ran.status == 0, ran
    assert "1 new test fails without the change" in ran["criteria"]["implemented"]["evidence"]
    assert [event["purpose"] for event in scene.events(kind="check_ran")] == [
        "baseline",
        "new code, new tests",
        "new code, old tests",
        "old code, new tests",
    ]


def test_matrix_is_two_runs_when_no_test_changed(scene):
    scene.play(MEND)

    assert len(scene.events(kind="check_ran")) == 2


def test_gap_goes_back_to_the_same_executor(scene):
    scene.model.script("verdict", verdict(done=False, gaps=["The README does not mention quantities"]))

    ran = scene.play(MEND, FINISH, write("README.md", "Quantities count.\n"))

    assert (ran.status, ran["files"]) == (0, ["README.md", "src/cart.py"])
    second_round = scene.model.seen("executor")[2]
    assert "The README does not mention quantities" in second_round.last
    assert second_round.body["messages"][:4] == scene.model.seen("executor")[1].body["messages"]


def test_delivery_on_a_branch_leaves_the_target_alone(scene):
    ran = scene.play(MEND, options=["--deliver", "branch"])

    assert (ran.status, ran["branch"], ran["criteria"]["merged"]["ok"]) == (0, "remit/T-1", None)
    assert scene.untouched
    assert scene.repo.tip("remit/T-1") == ran["commit"]
    assert scene.remit("verify", "remit/T-1").status == 0


@pytest.mark.parametrize("by", ["option", "manager"])
def test_review_writes_nothing(scene, by):
    if by == "manager":
        scene.model.script("scope", scope(paths=[]))
    report = call("finish", summary="total ignores quantity (src/cart.py:2).")

    ran = scene.play(MEND, shell("echo x > src/labels.py"), report, options=["--deliver", "report"] * (by == "option"))

    assert (ran.status, ran["commit"], ran["files"]) == (0, None, [])
    assert ran["report"] in scene.model.seen("verdict")[0].text
    assert "write_file" not in scene.model.seen("executor")[0].tools
    assert scene.untouched
    assert scene.repo.branches() == ["main"]


def test_unchecked_work_lands_only_when_asked_and_says_so(scene):
    ran = scene.play(write("README.md", "New.\n"), options=["--no-check"])

    assert ran.status == 0
    assert ran["criteria"]["verified"] == {"ok": None, "evidence": "not checked: the mandate has no check"}


def test_check_that_the_ticket_creates_has_no_baseline(scene):
    ran = scene.play([MEND, shell("echo 'python -m unittest' > check.sh")], options=["--check", "sh check.sh"])

    assert ran.status == 0, ran
    assert json.loads(scene.repo.git("notes", "--ref=remit", "show"))["proof"][0]["baseline"] is None


def test_checks_of_a_monorepo_run_in_their_folder_and_for_their_paths(scene):
    scene.given(
        {
            "web/index.html": "<p>\n",
            "remit.toml": """checks = [
                { command = "grep -q quantity cart.py", cwd = "src", paths = ["src"] },
                { command = "false", paths = ["web"] },
            ]""",
        }
    )

    assert scene.play(MEND).status == 0
    assert scene.play(write("web/index.html", "<b>\n")).status == 1


def test_flake_is_run_once_more_and_recorded(scene):
    # The gate's cache folder outlives each clean checkout.
    flaky = 'grep -q "[*]" src/cart.py && { test -e "$PIP_CACHE_DIR" || ! mkdir "$PIP_CACHE_DIR"; }'

    ran = scene.play(MEND, options=["--check", flaky])

    assert ran.status == 0, ran
    assert "flaky" in ran["criteria"]["verified"]["evidence"]
    assert not scene.events(kind="sent_back")


def test_without_a_sandbox_the_receipt_says_so(scene):
    assert scene.play(MEND, options=["--sandbox", "none"]).status == 0

    assert json.loads(scene.repo.git("notes", "--ref=remit", "show"))["sandbox"] == "none"


def test_long_file_cannot_push_another_out_of_the_managers_sight(scene):
    scene.configure(context_tokens=8000)

    ran = scene.play([MEND, shell("seq 1 50000 > a_data.txt")])

    shown = scene.model.seen("verdict")[0]
    assert "+    return sum(price * quantity" in shown.text
    assert len(shown.raw) < 8000 * 4
    assert "too long for the Manager to read whole" in ran["criteria"]["implemented"]["evidence"]
