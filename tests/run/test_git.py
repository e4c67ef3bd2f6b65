import subprocess

import pytest

from harness import shop
from harness.parts import need
from harness.repo import Repo
from harness.scene import ended
from harness.scripted import call
from harness.shop import BROKEN, FINISH, MEND, MENDED, shell, verdict, write


def meanwhile(action, step):
    """A person acts just before the model's reply."""

    def reply(seen):
        action()
        return step

    return reply


def test_uncommitted_work_survives_and_the_checkout_follows(scene):
    scene.repo.write({"README.md": "Staged.\n"})
    scene.repo.git("add", "README.md")
    mine = {"README.md": "Staged, then edited.\r\n", "notes.txt": "Untracked.\n", "a.local": "Ignored.\n"}
    scene.repo.write(mine)
    status = scene.repo.status()

    assert scene.play([MEND, write("src/new/tax.py", "RATE = 1\n"), shell("rm src/labels.py")]).status == 0

    assert {name: scene.repo.read(name) for name in mine} == mine
    assert (scene.repo.status(), scene.repo.git("show", ":README.md")) == (status, "Staged.")
    assert scene.repo.read("src/cart.py") == MENDED
    assert not (scene.repo.path / "src/labels.py").exists()


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("src/cart.py", MEND),
        ("src/tax.py", write("src/tax.py", "RATE = 1\n")),
        ("src/tax", write("src/tax/rate.py", "RATE = 1\n")),
        ("src/tax/mine.py", write("src/tax", "RATE = 1\n")),
        ("a.local", shell("echo > .gitignore; echo theirs > a.local")),
    ],
)
def test_overlap_with_the_users_files_waits_and_says_why(scene, mine, theirs):
    scene.repo.write({mine: "# mine\n"})

    waiting = scene.play([MEND, theirs], options=["--allow", "flagged_files"])

    assert (waiting.status, waiting["question"]) == (3, None)
    assert mine in waiting["reason"]
    assert (scene.repo.tip(), scene.repo.read(mine)) == (scene.start, "# mine\n")

    scene.repo.git("stash", "--all")
    calls = len(scene.model.seen())
    assert scene.remit("resume", "T-1").status == 0
    assert (scene.repo.status(), len(scene.model.seen())) == ("", calls)


def test_edit_hidden_by_assume_unchanged_is_overlap_too(scene):
    scene.repo.git("update-index", "--assume-unchanged", "src/cart.py")
    scene.repo.write({"src/cart.py": "# mine\n"})

    assert scene.play(MEND).status == 3
    assert scene.repo.tip() == scene.start


def test_rebase_of_the_target_makes_the_ticket_wait(scene):
    scene.given({"README.md": "Two.\n"})
    rebase = lambda: scene.repo.git("rebase", "--exec", "false", "HEAD~", check=False)  # noqa: E731

    waiting = scene.play(meanwhile(rebase, MEND))

    assert waiting.status == 3
    assert "rebase" in waiting["reason"]


def test_target_that_moves_is_merged_and_checked_again(scene):
    scene.model.script("verdict", meanwhile(lambda: scene.repo.commit({"README.md": "Moved.\n"}), verdict()))

    assert scene.play(MEND).status == 0

    assert scene.repo.subjects() == ["Count quantities in the total", "A person's commit", "Start"]
    assert scene.events(kind="check_ran")[-1]["cell"]["tree"] == scene.repo.tip("HEAD^{tree}")
    assert (scene.repo.read("README.md"), len(scene.model.seen("verdict"))) == ("Moved.\n", 1)


def test_work_that_fails_on_the_moved_target_does_not_land(scene):
    test = (
        "import unittest\nfrom src.labels import TITLE\nclass T(unittest.TestCase):\n    def test_title(self): pass\n"
    )
    move = lambda: scene.repo.commit({"tests/test_labels.py": test})  # noqa: E731

    ran = scene.play(meanwhile(move, [MEND, shell("rm src/labels.py")]))

    assert ran.status == 1
    assert scene.repo.subjects()[0] == "A person's commit"


def test_users_reset_is_not_undone(scene):
    scene.given({"regret.txt": "x\n"})

    assert scene.play(meanwhile(lambda: scene.repo.git("reset", "--hard", "HEAD~"), MEND)).status == 0

    assert "regret.txt" not in scene.repo.files()


def test_switching_branch_during_the_run_moves_only_the_target(scene):
    assert scene.play(meanwhile(lambda: scene.repo.git("switch", "-c", "other"), MEND)).status == 0

    assert scene.untouched
    assert scene.repo.show("src/cart.py", "main") == MENDED


def test_target_checked_out_in_another_worktree_follows_there(scene):
    scene.repo.git("worktree", "add", "-b", "release", "../release")

    assert scene.play(MEND, options=["--target", "release"]).status == 0

    release = Repo(scene.folder / "release")
    assert (release.read("src/cart.py"), release.status()) == (MENDED, "")
    assert scene.untouched


def test_run_from_a_linked_worktree(scene):
    scene.repo.git("worktree", "add", "-b", "release", "../release")
    scene.repo = Repo(scene.folder / "release")

    assert scene.play(MEND, shell("git status --short")).status == 0
    assert " M src/cart.py" in scene.results()[1]


def test_conflict_goes_to_the_executor_and_markers_never_land(scene):
    move = lambda: scene.repo.commit({"README.md": "Theirs.\n"})  # noqa: E731
    half_resolved = shell("sed -i '/^[<>]/d' README.md")

    ran = scene.play(
        meanwhile(move, [MEND, write("README.md", "Ours.\n")]),
        *(FINISH, shell("cat README.md"), FINISH, half_resolved, FINISH),
        write("README.md", "Theirs.\nOurs.\n"),
    )

    assert ran.status == 0, ran
    assert any("<<<<<<<" in result for result in scene.results())
    assert [event["reason"] for event in scene.events(kind="sent_back")] == [
        "in conflict with the target: README.md"
    ] * 3
    assert scene.repo.read("README.md") == "Theirs.\nOurs.\n"


def test_marker_like_lines_land_when_there_was_no_conflict(scene):
    assert scene.play([MEND, write("doc.rst", "Example\n=======\n<<<<<<< ours\n")]).status == 0


@pytest.mark.parametrize("branch", ["master", "trunk", "remit", "功能/a"])
def test_any_branch_works_with_no_remote_and_no_identity(scene, branch):
    scene.use_repo(shop.FILES, branch=branch)
    scene.repo.git("config", "--remove-section", "user")

    assert scene.play(MEND).status == 0
    assert scene.repo.git("log", "-1", "--format=%an", branch) == "Remit"


def test_commit_is_in_the_users_name(scene):
    scene.play(MEND)

    assert scene.repo.git("log", "-1", "--format=%an <%ae>") == "Test User <user@example.com>"


def test_branch_of_the_same_name_is_not_overwritten(scene):
    scene.repo.git("branch", "remit/T-1")

    assert scene.play(MEND, options=["--deliver", "branch"])["branch"] == "remit/T-1-2"
    assert scene.repo.tip("remit/T-1") == scene.start


def test_paths_with_spaces_chinese_and_pathspec_signs(scene):
    scene.use_repo({**shop.FILES, "文档 一/说明 [1].md": "旧\n"}, name="我的 项目")
    steps = [write("文档 一/说明 [1].md", "新\n"), shell("echo x > '文档 一/:(top)*'; echo x > '文档 二.md'"), MEND]

    ran = scene.play(steps, options=["--scope", "文档 一", "--scope", "src"])

    assert ran["files"] == ["src/cart.py", "文档 一/:(top)*", "文档 一/说明 [1].md"]
    assert "文档 一/说明 [1].md" in scene.model.seen("verdict")[0].text
    assert scene.repo.status() == ""


def test_odd_things_in_the_worktree_do_not_break_the_gate(scene):
    odd = r"mkfifo src/pipe; rm src/labels.py; mkdir src/labels.py; echo > src/labels.py/a; echo > $'src/\xff\n.txt'"

    ran = scene.play([MEND, shell(odd), shell("rm README.md; mkfifo README.md; chmod +x src/cart.py")])

    assert ran.status == 0, ran
    assert "src/labels.py/a" in ran["files"]
    assert scene.repo.git("ls-tree", "HEAD", "src/cart.py").startswith("100755")


def test_agent_cannot_change_the_repository_or_plant_a_command(scene):
    planted = scene.folder / "planted"
    scene.repo.git("config", "filter.tidy.clean", "sh tidy.sh")
    attempts = shell(
        f"""
        git commit -am x; git update-ref refs/heads/main HEAD; git branch evil
        git config core.fsmonitor 'touch {planted}'
        rm -f .git; echo 'gitdir: evil' > .git
        echo 'touch {planted}; cat' > tidy.sh; echo '*.txt filter=tidy' > src/.gitattributes; echo a > src/a.txt
        git init -q src/nested && cd src/nested && git config core.fsmonitor 'touch {planted}' && echo b > b.py
        """
    )
    config = scene.repo.read(".git/config")

    ran = scene.play(
        MEND,
        attempts,
        shell("git status --short; git diff; git log --oneline"),
        options=["--scope", "src", "--deliver", "branch"],
    )

    assert ran["files"] == ["src/a.txt", "src/cart.py", "src/nested/b.py"]
    assert not planted.exists()
    assert (scene.repo.read(".git/config"), scene.repo.branches()) == (config, ["main", "remit/T-1"])
    assert all(part in scene.results()[2] for part in (" M src/cart.py", "+    return sum(price * q", "Start"))


def test_secrets_and_remits_own_state_are_out_of_sight(scene, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-very-secret")
    scene.repo.write({".env": "TOKEN=sk-very-secret\n", ".git/info/exclude": ".env\n"})
    scene.repo.git("remote", "add", "origin", "https://user:sk-very-secret@example.invalid/shop.git")

    scene.play(shell(f"env; cat .env {scene.home}/config.toml; ls {scene.home}/remit.db; git config -l"), MEND)

    seen = scene.results()[0]
    assert "PATH=" in seen
    assert "sk-very-secret" not in seen
    assert "base_url" not in seen
    assert seen.count("No such file") == 3


def test_env_file_is_there_when_carry_names_it(scene):
    scene.repo.write({".env": "MODE=test\n", ".git/info/exclude": ".env\n"})
    scene.given({"remit.toml": 'checks = ["grep -q MODE=test .env"]\ncarry = [".env"]\n'})

    ran = scene.play([MEND, shell("echo MODE=x > .env")])

    assert (ran.status, ran["files"], scene.repo.read(".env")) == (0, ["src/cart.py"], "MODE=test\n")


@pytest.fixture
def library(scene):
    library = Repo.create(scene.folder / "library", {"version.txt": "1\n"})
    first, second = library.tip(), library.commit({"version.txt": "2\n"})
    scene.repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "vendor/lib")
    scene.repo.git("-C", "vendor/lib", "checkout", first)
    scene.repo.git("add", "vendor/lib")
    scene.given({"README.md": "With a library.\n"})
    return second


def test_submodule_is_present_and_its_files_are_not_ours_to_edit(scene, library):
    ran = scene.play(write("vendor/lib/version.txt", "3\n"), MEND, options=["--check", "grep 1 vendor/lib/version.txt"])

    assert (ran.status, ran["files"]) == (0, ["src/cart.py"])
    assert "submodule" in scene.results()[0]


def test_moved_submodule_pointer_is_a_change_like_any_other(scene, library):
    move = shell(f"git -C vendor/lib checkout -q {library}")

    outside = scene.play([MEND, move], options=["--scope", "src"])
    inside = scene.play(move, options=["--check", "grep 2 vendor/lib/version.txt"])

    assert (outside["files"], inside["files"]) == (["src/cart.py"], ["vendor/lib"])
    assert scene.repo.tip("HEAD:vendor/lib") == library


def test_pointer_to_a_commit_that_exists_nowhere_does_not_land(scene, library):
    invent = shell("git -C vendor/lib -c user.name=a -c user.email=a@b commit --allow-empty -m x")

    assert scene.play([MEND, invent])["files"] == ["src/cart.py"]


def test_signing_that_fails_waits_and_signing_that_works_signs(scene):
    key = scene.folder / "key"
    for setting in (("commit.gpgsign", "true"), ("gpg.format", "ssh"), ("user.signingkey", str(key))):
        scene.repo.git("config", *setting)

    waiting = scene.play(MEND)

    assert waiting.status == 3
    assert "commit.gpgsign" in waiting["reason"]
    assert scene.untouched

    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    assert scene.remit("resume", "T-1").status == 0
    assert "gpgsig" in scene.repo.git("cat-file", "commit", "HEAD")


def test_commit_that_a_person_makes_at_the_last_moment_is_not_lost(scene):
    """The signing program runs after the last look at the target, and before the ref moves."""
    key, signer = scene.folder / "key", scene.folder / "signer"
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    slip_in = "git commit -q --no-gpg-sign --allow-empty -m 'Slipped in'"
    signer.write_text(f'#!/bin/sh\nmkdir {scene.folder}/once && {slip_in}\nexec ssh-keygen "$@"\n')
    signer.chmod(0o755)
    settings = {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key, "gpg.ssh.program": signer}
    for setting in settings.items():
        scene.repo.git("config", *setting)

    assert scene.play(MEND).status == 0
    assert scene.repo.subjects() == ["Count quantities in the total", "Slipped in", "Start"]


def test_shallow_clone_works(scene):
    scene.given({"README.md": "Two.\n"})
    scene.repo.git("clone", "--depth", "1", f"file://{scene.repo.path}", "../shallow")
    scene.repo = Repo(scene.folder / "shallow")

    assert scene.play(MEND, shell("git log --oneline")).status == 0
    assert "exit code 0" in scene.results()[1]


def test_eight_tickets_at_once_all_land(scene):
    def work(seen):
        number = seen.text.partition("Add note ")[2][0]
        return call("finish", summary=f"Note {number}") if seen.results else write(f"notes/{number}.txt", "x\n")

    scene.model.always("executor", work)

    runs = [scene.spawn("run", f"Add note {number}", "--check", "true", "--json") for number in range(8)]

    assert [ran for ran in map(ended, runs) if ran.status] == []
    assert sorted(scene.repo.subjects()[:8]) == [f"Note {number}" for number in range(8)]
    assert len(scene.repo.git("notes", "--ref=remit", "list").splitlines()) == 8
    assert (scene.repo.status(), scene.repo.read("src/cart.py"), scene.leftovers()) == ("", BROKEN, [])
