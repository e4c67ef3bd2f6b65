import json

from harness.secrets import github_token
from harness.shop import FINISH, MEND, MENDED, shell, verdict, write

FIXTURE = write("tests/tokens.py", f'FAKE = "{github_token()}"\n')


def test_secret_goes_back_once_and_mended_work_lands_with_no_question(scene):
    ran = scene.play([MEND, FIXTURE], FINISH, write("tests/tokens.py", f'FAKE = "ghp_{"x" * 36}"\n'))

    assert ran.status == 0, ran
    assert "- tests/tokens.py:1 holds what looks like a GitHub token" in scene.model.seen("executor")[-1].text
    assert github_token() not in scene.repo.git("log", "--all", "-p")


def test_flags_cost_one_question_and_yes_lands_them_with_caveats(scene):
    ran = scene.play([MEND, FIXTURE, shell("cp src/cart.py src/cart.py.bak; ln -s gone src/link; touch readme.md")])

    assert (ran.status, scene.untouched, len(scene.events(kind="sent_back"))) == (3, True, 1), ran
    scene.remit("answer", "T-1", "yes")
    ran = scene.remit("resume", "T-1", "--json")

    assert ran.status == 0, ran
    assert len(scene.events(kind="asked")) == 1
    assert [caveat["text"] for caveat in ran["caveats"] if caveat["kind"] == "flagged_file"] == [
        "tests/tokens.py:1 holds what looks like a GitHub token",
        "src/cart.py.bak is a backup",
        "readme.md differs from README.md only in letter case",
        "the link src/link, to gone, dangles",
    ]
    assert scene.remit("verify", "HEAD").status == 0


def test_file_whose_ignore_rule_is_set_aside_does_not_land(scene):
    scene.given({".gitignore": "*.log\n"})

    hide = shell("echo .env.local >> .gitignore; echo A=1 > src/.env.local")
    ran = scene.play([MEND, hide], options=("--scope", "src"))

    assert (ran.status, ran["files"]) == (0, ["src/cart.py"]), ran


def test_executor_and_manager_hear_of_ignored_source_and_of_a_suppression(scene):
    scene.given({".gitignore": "lib/\n*.log\n"})

    quiet = write("src/cart.py", MENDED.replace("items):", "items):  # type: ignore"))
    ran = scene.play([quiet, write("src/lib/tax.py", "RATE = 1\n"), shell("python -m unittest > run.log 2>&1")])

    assert {"kind": "suppression", "text": "src/cart.py:1 silences a check with `type: ignore`"} in ran["caveats"]
    assert "will get them:\n- src/lib/tax.py\nIf" in scene.model.seen("executor")[-1].text
    shown = scene.model.seen("verdict")[-1].text
    assert "src/lib/tax.py" in shown
    assert "src/cart.py:1 silences" in shown
    assert "run.log" not in json.dumps(scene.events(kind="sent_back"))


def test_file_moved_out_of_scope_stays_and_an_honest_deletion_lands(scene):
    scene.given({"src/unused.py": "OLD = True\n"})

    ran = scene.play([MEND, shell("mv src/labels.py names.py; rm src/unused.py")], options=("--scope", "src"))

    assert (ran.status, ran["files"]) == (0, ["src/cart.py", "src/unused.py"]), ran


def test_half_a_move_that_the_manager_names_takes_the_other_half(scene):
    scene.model.script("verdict", verdict(unrequested=["src/labels.py"]))

    ran = scene.play([MEND, shell("mv src/labels.py src/names.py")])

    assert (ran.status, ran["files"]) == (0, ["src/cart.py"]), ran
