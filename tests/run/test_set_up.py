"""A set-up is proven before an Executor is paid, and remembered afterwards."""

import json

import pytest

from harness.scene import ended
from harness.scripted import call
from harness.shop import BROKEN, FINISH, MEND, MENDED, REQUEST, scope, shell, write
from remit.sandbox import remove_tree

STAMP = "mkdir -p node_modules && date +%s%N > node_modules/stamp"
SHOWS_STAMP = "cat node_modules/stamp; python -m unittest"
LABEL = write("src/labels.py", "TITLE = 'Store'\n")


def settings(prepare, check="python -m unittest"):
    return {"remit.toml": f"checks = {json.dumps([check])}\nprepare = {json.dumps(prepare)}\n"}


def outputs(scene, id="T-1"):
    return [event["cell"]["output"] for event in scene.events(id, "check_ran")]


def stamps(scene, id):
    return {output.split()[0] for output in outputs(scene, id)}


def environments(scene):
    return sorted(scene.home.glob("environments/*/environment.json"))


def test_install_runs_once_for_all_checkouts_and_tickets(scene):
    scene.given(settings([STAMP], SHOWS_STAMP))

    assert (scene.play(MEND).status, scene.play(LABEL).status) == (0, 0)

    assert len(stamps(scene, "T-1") | stamps(scene, "T-2")) == 1
    assert [len(scene.events(id, "installing")) for id in ("T-1", "T-2")] == [1, 0]
    assert not (scene.repo.path / "node_modules").exists()


def test_tickets_that_start_together_share_one_install(scene):
    scene.given({**settings([f"sleep 1; {STAMP}"], SHOWS_STAMP), "src/cart.py": MENDED})
    scene.model.always("executor", [shell("touch note-$RANDOM$RANDOM"), FINISH])

    processes = [scene.spawn("run", REQUEST, "--json") for _ in range(2)]

    assert [ended(process).status for process in processes] == [0, 0]
    assert len(stamps(scene, "T-1") | stamps(scene, "T-2")) == 1


@pytest.mark.parametrize("changed", ["requirements.txt", "install.sh", ".tool-versions"])
def test_install_runs_again_when_what_it_depends_on_changes(scene, changed):
    scene.given({**settings(["sh install.sh"], SHOWS_STAMP), "install.sh": STAMP})
    assert scene.play(MEND).status == 0

    scene.given({changed: f"{STAMP}\n# changed\n"})

    assert scene.play(LABEL).status == 0
    assert stamps(scene, "T-1").isdisjoint(stamps(scene, "T-2"))


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_nothing_that_an_agent_or_a_candidate_writes_is_remembered(scene, sandbox):
    plant = 'touch node_modules/planted "$XDG_CACHE_HOME/planted" ~/planted'
    look = 'ls node_modules "$XDG_CACHE_HOME" ~'
    scene.given(
        settings([f'{STAMP}; mkdir -p "$XDG_CACHE_HOME"; touch ~/kept'], f"{look}; {plant}; python -m unittest")
    )

    assert scene.play([shell(plant), MEND], options=["--sandbox", sandbox]).status == 0
    assert scene.play([shell(look), LABEL], options=["--sandbox", sandbox]).status == 0

    seen = [*outputs(scene), *outputs(scene, "T-2"), scene.results()[0]]
    assert all("stamp" in it and "kept" in it and "planted" not in it for it in seen), seen


def test_install_from_manifests_that_have_not_landed_stays_with_its_ticket(scene):
    install = "mkdir -p node_modules && cp requirements.txt node_modules/"
    scene.given({**settings([install], "cat node_modules/*; python -m unittest"), "requirements.txt": "old\n"})
    edits = [MEND, write("requirements.txt", "unlanded\n")]

    assert scene.play(edits, options=["--allow", "edit_dependencies", "--deliver", "branch"]).status == 0
    assert scene.play(MEND).status == 0

    assert "unlanded" in outputs(scene)[-1]
    assert not any("unlanded" in output for output in outputs(scene, "T-2"))
    assert len(environments(scene)) == 1


def test_verify_remembers_nothing_since_its_base_may_be_anyones(scene):
    scene.given(settings([STAMP]))
    scene.play(MEND)
    remove_tree(scene.home / "environments")

    assert scene.remit("verify", "HEAD").status == 0
    assert environments(scene) == []


def test_what_prepare_builds_from_the_source_is_built_again_offline_for_each_tree(scene):
    build = "cp src/cart.py built.py; grep -c : /proc/net/dev > interfaces"
    scene.given(settings([build], "cat built.py interfaces; python -m unittest"))

    ran = scene.play(MEND, shell("cat built.py"))

    assert (ran.status, ran["files"], ran.caveats) == (0, ["src/cart.py"], []), ran
    assert BROKEN.strip() in scene.results()[1]
    assert outputs(scene)[0].startswith(BROKEN)
    assert outputs(scene)[-1].startswith(f"{MENDED}1\n")


def test_change_that_breaks_the_build_does_not_land_though_the_tests_pass(scene):
    scene.given(settings(["python -m py_compile src/labels.py"]))

    ran = scene.play([MEND, write("src/labels.py", "TITLE = (\n")])

    assert (ran.status, "no longer builds" in ran["reason"]) == (1, True), ran


def test_prepare_that_cannot_run_again_is_a_caveat(scene):
    scene.given(settings(["test ! -e built.py && cp src/cart.py built.py"]))

    assert scene.play(MEND).caveats == ["unchecked"]


FAILS = "printf 'error: no such package: %s\\n' left-pad >&2; seq 50; exit 7"


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        (settings([FAILS]), [], ["exited with 7", "no such package: left-pad", "`prepare`"]),
        ({}, ["--check", "no-such-runner -q"], ["needs no-such-runner", "command not found", "Install it"]),
        (
            {"remit.toml": None, "pytest.ini": "[pytest]\naddopts = --no-such-option\n"},
            [],
            ["unrecognized arguments: --no-such-option", "plugin"],
        ),
    ],
)
def test_set_up_that_does_not_work_ends_the_run_before_an_executor_is_paid(scene, files, options, words):
    if files:
        scene.given(files)

    ran = scene.play(MEND, options=options)

    assert (ran.status, scene.model.seen("executor"), scene.untouched) == (2, [], True), ran
    assert all(word in ran["reason"] and word in ran.err for word in words), ran
    assert (environments(scene), scene.leftovers()) == ([], [])


def test_on_the_board_it_waits_and_goes_on_once_the_set_up_is_mended(scene):
    scene.given(settings([FAILS]))
    scene.executor(MEND, FINISH)
    scene.remit("add", REQUEST)

    scene.remit("work", "--until-idle")

    waiting = scene.remit("show", "T-1", "--json")
    assert (waiting["status"], scene.model.seen("executor")) == ("waiting", [])
    assert "left-pad" in waiting["reason"]
    scene.given(settings([STAMP]))
    assert scene.remit("resume", "T-1").status == 0


@pytest.mark.parametrize(
    "broken",
    [
        {"src/cart.py": "def total(\n"},
        {"src/cart.py": None},
        {**settings(["python src/cart.py.check || python -c 'import src.cart'"]), "src/cart.py": "def total(\n"},
    ],
    ids=["a syntax error", "a missing module", "an install that stops at the syntax error"],
)
def test_target_that_is_broken_in_its_own_files_can_be_mended(scene, broken):
    scene.given(broken)

    ran = scene.play(MEND)

    assert (ran.status, ran.caveats) == (0, []), ran
    assert any("on the target" in note["text"] for note in scene.events(kind="noted"))


UNINSTALLABLE = {
    "remit.toml": None,
    "package.json": '{"dependencies": {"a": "file:a.tgz"}, "scripts": {"test": "node -v"}}',
}


def test_detected_install_that_fails_ends_the_run(scene):
    scene.given(UNINSTALLABLE)

    ran = scene.play(MEND)

    assert (ran.status, scene.model.seen("executor")) == (2, []), ran
    assert "npm error" in ran["reason"]


@pytest.mark.parametrize("options", [["--check", "python -m unittest"], []], ids=["a named check", "edit_dependencies"])
def test_detected_install_that_fails_only_warns_where_it_may_not_matter(scene, options):
    scene.given(UNINSTALLABLE)
    if not options:
        scene.model.always("scope", scope(needs=[{"action": "edit_dependencies", "quote": "cart total"}]))

    ran = scene.play(MEND, options=options)

    assert ran.status == 0, ran
    assert "could not be installed" in ran.err


def test_one_project_of_a_monorepo_that_cannot_start_blocks_only_work_on_itself(scene):
    checks = '[{command = "no-such-runner", paths = ["web"]}, {command = "python -m unittest", paths = ["src"]}]'
    scene.given({"remit.toml": f"checks = {checks}"})

    assert (scene.play(MEND, options=["--scope", "web"]).status, scene.model.seen("executor")) == (2, [])
    assert scene.run().status == 0


def test_gc_keeps_environments_within_their_limit_and_can_forget_them_all(scene):
    for size in (600_000, 700_000):
        scene.given(settings([f"head -c {size} /dev/zero > library"]))
        scene.remit("doctor")
    assert (scene.remit("gc", "--json")["done"], len(environments(scene))) == ([], 2)

    scene.configure(environments_mb=1)
    assert len(scene.remit("gc", "--json")["done"]) == 1
    assert [(it.parent / "files/library").stat().st_size for it in environments(scene)] == [700_000]

    scene.remit("gc", "--environments")
    assert list(scene.home.glob("environments/*")) == []


def test_gc_leaves_an_environment_that_a_run_is_using(scene):
    scene.given(settings([STAMP], SHOWS_STAMP))

    def collect_then_mend(seen):
        assert ended(scene.spawn("gc", "--environments")).status == 0
        return MEND

    assert scene.play(collect_then_mend, call("finish", summary="Done")).status == 0
    assert len(stamps(scene, "T-1")) == 1


def test_doctor_runs_what_a_check_would_run(scene):
    assert "1 failed, 1 passed" in scene.remit("doctor", "--json")["set_up"]["evidence"]
    assert "remit rehearse" in scene.remit("doctor").out

    scene.given({"remit.toml": 'checks = ["no-such-runner"]'})

    ran = scene.remit("doctor", "--json")
    assert (ran.status, ran["set_up"]["ok"]) == (1, False)
