"""Whole runs with `--sandbox container`, and with the sandbox's other settings."""

import json
import os
import venv

import pytest

from harness.image import image
from harness.scripted import call
from harness.shop import FILES, FINISH, MEND, shell, write

IN_CONTAINER = ("--sandbox", "container")


def devcontainer(name, more=""):
    return {".devcontainer/devcontainer.json": f'// Ours.\n{{"image": "{name}", /* a, */ {more}"x": ["//",],}}\n'}


def receipt(scene):
    return json.loads(scene.repo.git("notes", "--ref=remit", "show", "HEAD"))


def test_work_is_done_checked_and_verified_with_the_images_own_programs(scene, monkeypatch):
    scene.use_repo({path: text for path, text in FILES.items() if path != "remit.toml"} | devcontainer(image()))
    venv.create(scene.repo.path / ".venv", symlinks=True)
    (scene.repo.path / ".venv/.gitignore").write_text("*")
    (jdk := scene.folder / "jdk").mkdir()
    monkeypatch.setenv("JAVA_HOME", str(jdk))
    look = shell("only-in-image; echo $FROM_IMAGE$JAVA_HOME; command -v python; git status -s")

    ran = scene.play(look, MEND, options=IN_CONTAINER)

    assert scene.results()[0] == "image\nyes\n[exit code 0]"
    assert ran["status"] == "done" and ran["mandate"]["checks"][0].startswith("python3 -m unittest")
    assert "2 passed" in ran["criteria"]["verified"]["evidence"] and ran.caveats == []
    assert (receipt(scene)["sandbox"], receipt(scene)["image"]) == ("container", image())
    assert scene.remit("verify", "HEAD", *IN_CONTAINER).status == 0
    assert (scene.repo.path / "src/cart.py").stat().st_uid == os.getuid() and scene.leftovers() == []


def test_users_image_comes_before_the_targets_and_doctor_tries_it(scene):
    scene.given(devcontainer("localhost/absent"))
    scene.configure(f'[repos.shop]\npath = "{scene.repo.path}"\nsandbox = {{ image = "{image()}" }}', memory_mb=900)

    assert scene.play(MEND, options=(*IN_CONTAINER, "--check", "only-in-image"))["status"] == "done"
    found = scene.remit("doctor", "--json")
    assert found["container"]["evidence"].endswith(("on podman", "on docker"))
    assert "900 MB of memory" in found["limits"]["evidence"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a": ""}, "needs an image"),
        (devcontainer("--privileged"), "write an image's name"),
        (devcontainer("dir:/etc"), "write an image's name"),
        ({".devcontainer.json": "{"}, ".devcontainer.json cannot be used"),
    ],
)
def test_run_with_no_usable_image_does_not_start(scene, files, words):
    image()
    scene.given(files)
    ran = scene.run(*IN_CONTAINER)
    assert ran.status == 2 and words in ran.err and not scene.model.seen()


def test_panel_takes_the_checkouts_image_and_does_not_start_without_one(scene):
    panel = ("panel", "hypotheses", "Why?", "--option", "Rounding", *IN_CONTAINER)
    image()
    ran = scene.remit(*panel)
    assert ran.status == 2 and "needs an image" in ran.err and not scene.model.seen()

    scene.given(devcontainer(image()))
    scene.executor(shell("only-in-image"), FINISH)
    scene.model.always("judgement", call("judgement", summary="It is close."))

    assert scene.remit(*panel).status == 0 and scene.results() == ["image\n[exit code 0]"]


def test_change_of_the_image_needs_edit_policy_and_other_changes_to_its_file_do_not(scene):
    scene.given(devcontainer("one"))
    [(path, renamed)] = devcontainer("one", '"name": "Shop", ').items()
    scene.executor(MEND, write(path, renamed), FINISH, write(path, devcontainer("two")[path]), write("a", ""), FINISH)

    assert scene.run()["files"] == [path, "src/cart.py"]
    scene.model.always("executor", FINISH)
    assert scene.run()["files"] == ["a"]


def test_agent_is_told_of_a_limit_and_goes_on_and_the_receipt_has_the_hosts(scene):
    scene.configure(f'[repos.shop]\npath = "{scene.repo.path}"\nsandbox = {{ hosts = ["localhost:8123"] }}', disk_mb=20)

    ran = scene.play(shell("head -c 100M /dev/zero > huge"), MEND)

    assert "limits.disk_mb" in scene.results()[0] and ran["files"] == ["src/cart.py"]
    assert receipt(scene)["hosts"] == ["localhost:8123"]


def test_reviewer_in_a_container_is_offered_no_browser(scene):
    scene.given(devcontainer(image()))
    scene.subagents(Review=[call("finish", summary="It works.")])

    ran = scene.play(FINISH, options=(*IN_CONTAINER, "--reviewer", "qa", "--deliver", "report"))

    assert ran.status == 0 and "there is no browser in a container" in ran.err
    assert "This machine has no browser" in scene.model.seen("Review")[0].text


def test_check_that_meets_a_limit_on_the_target_ends_the_run_before_the_executor_is_paid(scene):
    scene.configure(memory_mb=100)
    hungry = "python -c 'import time; held = b\"x\" * (200 << 20); time.sleep(30)'"

    ran = scene.play(MEND, options=("--check", hungry))

    assert ran.status == 2 and "limits.memory_mb" in ran["reason"] and not scene.model.seen("executor")


def test_doctor_tries_the_set_up_in_the_targets_image(scene):
    scene.given(devcontainer(image()) | {"remit.toml": 'checks = ["only-in-image"]\n'})

    found = scene.remit("doctor", *IN_CONTAINER, "--json")

    assert found["sandbox"]["evidence"] == "container" and "only-in-image: passed" in found["set_up"]["evidence"]
