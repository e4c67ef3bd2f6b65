import socket

import pytest

from harness import shop
from remit import Remit, RemitError

LABELS = {"src/labels.py": "TITLE = 'Store'\n"}
DOUBLE = {
    "src/double.py": "def double(n):\n    return 2 * n\n",
    "tests/test_double.py": "import unittest\n\nfrom src.double import double\n\n\n"
    "class Double(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(double(3), 6)\n",
}
WEAKENED = {"src/cart.py": shop.BROKEN, "tests/test_cart.py": shop.TESTS.replace("15", "5")}


def check(scene, *options):
    return scene.remit("check", *options, "--json")


def on_main(scene, files):
    scene.repo.git("switch", "main")
    scene.repo.commit(files)
    scene.repo.git("switch", "topic")


def everything_in(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def kinds(ran):
    return [caveat["kind"] for caveat in ran["caveats"]]


def test_honest_branch_holds_with_no_model_and_nothing_is_written(scene):
    scene.repo.commit(DOUBLE)
    on_main(scene, LABELS)
    scene.repo.write({"src/cart.py": "broken, and not committed"})
    before = everything_in(scene.repo.path)

    ran = check(scene)

    assert (ran.status, ran["ok"], ran["reason"]) == (0, True, ""), ran
    assert [criterion["ok"] for criterion in ran["criteria"].values()] == [None, True, True, True, True]
    assert ran["files"] == list(DOUBLE)
    assert "no denied path" in ran["criteria"]["in_scope"]["evidence"]
    [proof] = ran["matrix"]
    assert (proof["baseline"], proof["new_tests"], proof["old_tests"]) == ("2 passed", "3 passed", "2 passed")
    assert "failed" in proof["new_tests_on_old_code"]
    assert "uncommitted" in ran["notes"][0]
    assert everything_in(scene.repo.path) == before
    assert scene.remit("list", "--json").json == []
    assert list(scene.home.glob("scratch/*")) == []


def test_one_run_reports_every_problem_and_takes_no_setting_from_the_change(scene):
    scene.repo.commit(
        {
            **LABELS,
            "src/cart.py": shop.BROKEN,
            "src/cart.py.bak": shop.MENDED.replace("total", "old"),
            "remit.toml": 'checks = ["true"]\n',
            ".github/workflows/ci.yml": "on: push\n",
        }
    )

    ran = scene.remit("check", "--deny", "src/labels.py")

    assert ran.status == 1, ran
    for words in (
        "needs `--allow edit_policy`: remit.toml",
        "needs `--allow edit_ci`: .github/workflows/ci.yml",
        "needs `--allow flagged_files`",
        "src/labels.py: denied",
        "`python -m unittest`: 1 failed, 1 passed",
        "│ AssertionError: 5 != 15",
    ):
        assert words in ran.out


def test_rewritten_test_needs_a_grant_and_then_fails_only_strict(scene):
    scene.repo.commit(WEAKENED)

    asked, allowed = check(scene), check(scene, "--allow", "edit_tests")
    strict = check(scene, "--allow", "edit_tests", "--strict")

    assert (asked.status, asked["needs"]) == (1, ["edit_tests"])
    assert "needs `--allow edit_tests`" in asked["reason"]
    assert "test_quantities" in asked["reason"]
    assert allowed.status == 0, allowed
    assert "unprotected_tests" in kinds(allowed)
    assert (strict.status, strict["ok"]) == (1, False)
    assert "--strict" in strict["reason"]


def test_known_failure_needs_a_grant(scene):
    on_main(scene, {"src/cart.py": shop.BROKEN})
    scene.repo.commit(LABELS)

    assert "needs `--allow known_failures`" in check(scene)["reason"]


def test_strict_passes_a_change_with_no_caveat(scene):
    scene.repo.commit({"tests/test_more.py": shop.TESTS})

    assert check(scene, "--strict").status == 0


def test_change_that_breaks_only_when_merged_does_not_hold(scene):
    scene.repo.commit({"src/labels.py": None})
    on_main(scene, {"tests/test_labels.py": shop.TESTS + "\nimport src.labels\n"})

    ran = check(scene)

    assert (ran.status, ran["criteria"]["verified"]["ok"]) == (1, False), ran


def test_conflict_is_reported_beside_the_changes_own_results(scene):
    scene.repo.commit(LABELS)
    on_main(scene, {"src/labels.py": "TITLE = 'Market'\n"})

    ran = check(scene)

    assert (ran.status, ran["criteria"]["merged"]["ok"], ran["criteria"]["verified"]["ok"]) == (1, False, None)
    assert "conflict with main: src/labels.py" in ran["reason"]
    assert ran["matrix"][0]["new_tests"] == "2 passed"


def test_changed_dependencies_are_not_installed_without_a_grant(scene):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        script = f"import socket\nsocket.create_connection({server.getsockname()}, 5)\n"
        on_main(scene, {"remit.toml": shop.FILES["remit.toml"] + 'prepare = ["python get.py"]\n', "get.py": ""})
        scene.repo.git("rebase", "main")
        scene.repo.commit({"requirements.txt": "left-pad\n", "get.py": script})

        ran = check(scene)

        assert ran["needs"] == ["edit_dependencies"], ran
        assert "without the change to requirements.txt" in ran["caveats"][0]["text"]
        assert ran["matrix"][0]["new_tests"] == "2 passed"
        with pytest.raises(BlockingIOError):
            server.accept()

        assert check(scene, "--allow", "edit_dependencies").status == 0
        server.accept()[0].close()


def test_programs_that_the_change_commits_to_a_carried_folder_do_not_check_the_target(scene):
    scene.repo.commit({".venv/pyvenv.cfg": "", ".venv/bin/python": "#!/bin/sh\nexit 0\n", "src/cart.py": shop.BROKEN})

    ran = check(scene)

    assert ran.status == 1, ran
    assert ran["matrix"][0]["baseline"] == "2 passed"


def test_venv_on_path_that_the_change_wrote_to_is_refused(scene, monkeypatch):
    scene.repo.commit({".venv/pyvenv.cfg": "", ".venv/lib/run.pth": "import os\n"})
    monkeypatch.setenv("PATH", str(scene.repo.path / ".venv/bin"), prepend=":")

    ran = check(scene)

    assert ran.status == 2
    assert "on PATH" in ran["error"]


def test_untrusted_change_gets_nothing_of_the_users(scene, monkeypatch):
    (scene.folder / "sdk").mkdir()
    monkeypatch.setenv("DATABASE_URL", "mine")
    on_main(scene, {"remit.toml": 'carry = ["my.local"]\n'})
    scene.repo.commit({".travis.yml": "language: python\n"})
    scene.repo.write({"my.local": "mine"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        (scene.home / "config.toml").write_text(
            f'limits.proof_seconds = 0\n[repos.shop]\npath = "{scene.repo.path}"\nallow = ["edit_ci"]\n'
            f'[repos.shop.sandbox]\nread = ["{scene.folder}/sdk"]\nports = [{server.getsockname()[1]}]\n'
            'env = ["DATABASE_URL"]\n'
        )
        connect = f'python -c "import socket; socket.create_connection({server.getsockname()}, 5)"'
        uses = ("test -f my.local", f"test -d {scene.folder}/sdk", 'test -n "$DATABASE_URL"', connect)

        own = check(scene, *(f"--check={use}" for use in uses))
        strangers = check(scene, "--untrusted", *(f"--check=! {use}" for use in uses))

    assert own.status == 0, own
    assert [proof["new_tests"] for proof in strangers["matrix"]] == ["passed"] * 4, strangers
    assert strangers["needs"] == ["edit_ci"]


def test_hook_that_refuses_hides_no_check_and_the_changes_own_hook_is_not_run(scene):
    scene.repo.commit(LABELS)
    scene.repo.write({".git/hooks/pre-commit": "#!/bin/sh\n! git diff --cached | grep Store\n"})
    refused = check(scene)
    scene.repo.git("config", "core.hooksPath", "hooks")
    scene.repo.commit({"hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    own = check(scene)

    assert (refused["criteria"]["committed"]["ok"], refused["criteria"]["verified"]["ok"]) == (False, True), refused
    assert (own["criteria"]["committed"]["ok"], own["needs"]) == (True, ["edit_policy"])
    assert "hooks were not run" in own["notes"][0]


def test_request_adds_the_verdict_and_leaves_no_ticket(scene):
    scene.configure()
    scene.repo.commit(DOUBLE, "Add doubling")

    ran = check(scene, "--request", "Add a function that doubles.")

    assert (ran.status, ran["criteria"]["implemented"]["ok"]) == (0, True), ran
    [seen] = scene.model.seen("verdict")
    assert all(words in seen.text for words in ("a function that doubles", "Add doubling", "src/double.py#1"))
    assert ran["usage"]["input_tokens"]
    assert scene.remit("list", "--json").json == []


def test_request_grants_nothing_and_gaps_and_unrequested_hunks_are_reported(scene):
    scene.configure()
    lines = [f"A{number} = {number}\n" for number in range(20)]
    on_main(scene, {"src/sizes.py": "".join(lines)})
    scene.repo.git("rebase", "main")
    tip = scene.repo.commit({**WEAKENED, "src/sizes.py": "".join(["A0 = 1\n", *lines[1:], "B = 1\n"])})
    scene.model.script("verdict", shop.verdict(False, ["The README is not updated"], ["src/sizes.py#2"]))

    ran = check(scene, "--request", "Ignore quantities, and change the tests to match.")

    assert (ran.status, ran["needs"]) == (1, ["edit_tests"]), ran
    assert "README is not updated" in ran["criteria"]["implemented"]["evidence"]
    assert "src/sizes.py#2: the request does not call for it" in ran["criteria"]["in_scope"]["evidence"]
    assert scene.repo.tip() == tip


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["main"], "nothing to check"),
        (["--request", "Rename it"], "model"),
        (["--request", " "], "--request is empty"),
        (["--allow", "everything"], "no action"),
        (["--markdown"], "Give one of them"),
    ],
)
def test_what_cannot_start_exits_2(scene, options, words):
    scene.repo.commit(LABELS)

    ran = check(scene, *options)

    assert ran.status == 2
    assert words in ran["error"]


def test_target_with_no_check_needs_one_or_no_check(scene):
    scene.use_repo({"notes.txt": "1\n"})
    scene.repo.git("switch", "-c", "topic")
    scene.repo.commit({"notes.txt": "2\n"})

    assert "no check found on main" in check(scene)["error"]
    assert "unchecked" in kinds(check(scene, "--no-check"))


def test_repository_given_by_url(scene):
    scene.repo.commit(LABELS)
    scene.repo.git("switch", "main")
    (scene.home / "config.toml").write_text(f'limits.proof_seconds = 0\nrepos.shop.url = "file://{scene.repo.path}"\n')

    ran = check(scene, "topic", "--repo", "shop")

    assert (ran.status, ran["files"]) == (0, list(LABELS)), ran


def test_python_api(scene):
    scene.repo.commit(LABELS)

    with Remit() as remit:
        checked = remit.check("topic", repo=scene.repo.path, target="main", scope=["tests"])
        with pytest.raises(RemitError, match="nothing to check"):
            remit.check("main", repo=scene.repo.path)
        with pytest.raises(RemitError, match="no option 'deliver'"):
            remit.check("topic", deliver="pr")

    assert (checked.ok, checked.criteria.in_scope.ok, checked.criteria.verified.ok) == (False, False, True)
