from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, shell, write

NO_TODO = "#!/bin/sh\nif git diff --cached | grep -q TODO; then echo 'no TODO allowed'; exit 1; fi\n"
WITH_TODO = write("src/cart.py", MENDED + "# TODO\n")


def test_refusal_goes_back_and_mended_work_lands(scene):
    scene.repo.write({".git/hooks/pre-commit": NO_TODO})

    ran = scene.play(WITH_TODO, FINISH, MEND)

    assert ran.status == 0, ran
    assert "no TODO allowed" in scene.model.seen("executor")[2].last


def test_hook_that_keeps_refusing_fails_the_run_in_its_own_words(scene):
    scene.repo.write({".git/hooks/pre-commit": '#!/bin/sh\necho "not on $(git branch --show-current)"; exit 1\n'})

    ran = scene.play(MEND)

    assert (ran.status, ran["criteria"]["committed"]["ok"]) == (1, False)
    assert "pre-commit hook refused the commit: not on main" in ran["reason"]
    assert scene.untouched


def test_hooks_run_in_the_sandbox_and_never_on_the_host(scene):
    mark = scene.folder / "ran-on-host"
    hook = f"#!/bin/sh\nread line; touch {mark}; true\n"
    names = ("pre-commit", "post-commit", "post-checkout", "reference-transaction", "post-index-change")
    scene.repo.write({f".git/hooks/{name}": hook for name in names})

    assert scene.play(MEND).status == 0
    assert not mark.exists()


def test_hook_and_its_script_run_as_the_target_has_them(scene):
    scene.given({"tools/hooks/pre-commit": "#!/bin/sh\nsh tools/lint.sh\n", "tools/lint.sh": NO_TODO})
    scene.repo.git("config", "core.hooksPath", "tools/hooks")
    disarm = shell("echo '#!/bin/sh' | tee tools/hooks/pre-commit tools/lint.sh")

    ran = scene.play([WITH_TODO, disarm], options=["--allow", "edit_policy"])

    assert ran.status == 1
    assert "no TODO allowed" in ran["reason"]


def test_hooks_folder_is_policy_whatever_its_name(scene):
    scene.given({"tools/hooks/pre-commit": "#!/bin/sh\n"})
    scene.repo.git("config", "core.hooksPath", "tools/hooks")

    assert scene.play([MEND, shell("echo evil >> tools/hooks/pre-commit")])["files"] == ["src/cart.py"]


def test_message_hook_can_refuse_and_amend(scene):
    hook = '#!/bin/sh\ngrep -q "^fix:" "$1" || { echo "start with fix:"; exit 1; }\necho "Change-Id: I1" >> "$1"\n'
    scene.repo.write({".git/hooks/commit-msg": hook})

    ran = scene.play(MEND, FINISH, call("finish", summary="fix: count quantities"))

    assert ran.status == 0, ran
    assert "Change-Id: I1" in scene.repo.git("log", "-1", "--format=%(trailers)")
    assert scene.remit("verify", "HEAD").status == 0


def test_formatting_hook_is_not_silently_bypassed(scene):
    scene.repo.write({".git/hooks/pre-commit": "#!/bin/sh\nsed -i 's/ *$//' src/cart.py; git add src/cart.py\n"})

    ran = scene.play(write("src/cart.py", MENDED.replace(":\n", ":  \n")), FINISH, MEND)

    assert ran.status == 0, ran
    assert "hook rewrites src/cart.py" in scene.model.seen("executor")[2].last


def test_hook_that_hangs_times_out(scene):
    scene.repo.write({".git/hooks/pre-commit": "#!/bin/sh\nsleep 600\n"})
    scene.configure(rounds=0, check_minutes=0.05)

    assert "pre-commit hook timed out" in scene.play(MEND, options=["--no-check"])["reason"]
