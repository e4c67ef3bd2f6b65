import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest
import tomlkit

import remit
from harness.parts import need
from remit.sandbox import remove_tree


def connect(address):
    return f'python3 -c "import socket; socket.socket(socket.AF_UNIX).connect({address!r})"'


def test_tree_appears_in_place_of_the_checkout(scene, confined):
    scene.write(scene.checkout, {"mine": "user's", ".env": "KEY=1"})
    scene.write(scene.tree, {"mine": "candidate's"})
    assert scene.open().ok("pwd; ls -A; cat mine; touch new") == f"{scene.checkout}\nmine\ncandidate's"
    assert (scene.tree / "new").exists()
    assert not (scene.checkout / "new").exists()


def test_only_named_variables_come_in(scene, kind, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hush")
    monkeypatch.setenv("DATABASE_URL", "wanted")
    seen = scene.open(kind, env=("DATABASE_URL", "NOT_SET")).ok("env; cat /proc/$PPID/environ; true")
    assert "DATABASE_URL=wanted" in seen
    assert "hush" not in seen


def test_programs_in_the_home_folder_run_and_the_rest_stays_unseen(scene, home, monkeypatch):
    secrets = [".ssh/id_ed25519", ".cargo/credentials.toml", ".local/share/app/token", "notes", "tool/.env"]
    secrets += ["app/config/master.key", ".nvm/versions/node/v22/etc/npmrc"]
    folders = ["bin", ".cargo/bin", ".local/bin", "app/bin", ".nvm/versions/node/v22/bin"]
    scene.write(home, dict.fromkeys(secrets, "hush"))
    scene.write(home, {f"{folder}/tool{n}": f"#!/bin/sh\necho {n}" for n, folder in enumerate(folders)})
    scene.write(home, {"tool/bin/linked": f"#!/bin/sh\ncat {home}/tool/lib/data", "tool/lib/data": "5"})
    (home / ".local/bin/linked").symlink_to(home / "tool/bin/linked")
    monkeypatch.setenv("PATH", ":".join([os.environ["PATH"], *(str(home / f) for f in [".", *folders])]))
    shell = scene.open()

    assert shell.ok("tool0; tool1; tool2; tool3; tool4; linked").split() == list("012345")
    assert shell.run(f"grep -rl hush {home} ~").excerpt == ""
    assert shell.refuses(f"touch {home}/bin/planted")


def test_system_is_read_only_and_its_secrets_are_absent(scene, confined):
    shell = scene.open()
    shell.ok("test -r /etc/passwd && touch /tmp/a ~/a /dev/shm/a")
    for path in ("/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/run/docker.sock", "/var/log"):
        assert shell.refuses(f"test -e {path}"), path
    assert shell.run("ls /var/lib 2>/dev/null").excerpt.split() in ([], ["gems"])
    for path in ("/", "/usr", "/etc", "/etc/passwd", "/run", "/proc/sys/kernel/core_pattern"):
        assert shell.refuses(f"test -w {path}"), path
    assert shell.ok("grep CapEff /proc/self/status").endswith("0" * 16)


def test_hidden_folder_under_a_visible_one_shows_only_what_is_named(scene, confined):
    scene.write(scene.root, {"plain": "seen", "state/remit.db": "hush", "state/shared/file": "named"})
    shell = scene.open(read=(scene.root, scene.state / "shared"), hide=(scene.state,))
    assert shell.ok(f"cd {scene.root}; cat plain state/shared/file; touch ~/a") == "seennamed"
    assert shell.refuses(f"cat {scene.state}/remit.db")
    assert shell.refuses(f"touch {scene.state}/shared/file")


def test_unix_socket_is_reachable_only_in_a_folder_that_was_named(scene, confined):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        assert scene.open().refuses(connect(f"{folder}/socket"))
        scene.open(private=scene.state / "other", write=(Path(folder),)).ok(connect(f"{folder}/socket"))


def test_link_left_in_home_does_not_redirect_the_next_start(scene, confined):
    (victim := scene.root / "victim").mkdir()
    scene.write(victim, {"file": "mine"})
    shell = scene.open(network=True)
    shell.ok(f"rm -r ~/.gitconfig ~/.config; ln -s {victim}/file ~/.gitconfig; ln -s {victim} ~/.config")
    shell.close()
    shell.ok("git config user.name")
    assert scene.contents(victim) == {victim / "file": b"mine"}


@pytest.fixture
def git_shell(scene, confined):
    """A worktree whose own git folder borrows the user's objects through a link."""
    git = [need("git"), "-c", "user.name=A", "-c", "user.email=a@example.com"]
    scene.write(scene.checkout, {"file": "old\n"})
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        scene.host(*git, *step)
    data = scene.state / "git"
    scene.host(*git, "clone", "-q", f"--separate-git-dir={data}", ".", scene.tree)
    shutil.rmtree(data / "objects")
    (data / "objects").symlink_to(scene.checkout / ".git/objects")
    return scene.open(read=(data, data / "objects"), hide=(scene.state,))


def test_git_can_look(git_shell):
    seen = git_shell.ok("echo new > file; git status --short && git diff && git log --format=%s")
    assert {"M file", "+new", "First"} <= set(seen.splitlines())


def test_git_can_change_nothing(scene, git_shell):
    def git_data():
        pointer = (scene.tree / ".git").read_text()
        return pointer, scene.contents(scene.state / "git"), scene.contents(scene.checkout)

    before = git_data()
    for command in (
        "echo new > file; git commit -am Mine",
        "git update-ref refs/heads/mine HEAD",
        "git push origin HEAD:mine",
        "git config core.fsmonitor planted",
        "touch $(git rev-parse --git-dir)/hooks/pre-commit",
        "echo 'gitdir: planted' > .git",
        "rm -f .git",
        "mv .git aside",
        "touch planted; mv planted .git",
        "umount .git",
        "unshare -Urm true",
        "unshare -U true",
    ):
        assert git_shell.refuses(command), command
    assert git_data() == before


def test_throwaway_repository_is_writable(scene, confined):
    scene.host(need("git"), "init", "-q", scene.tree)
    scene.open().ok("git commit --allow-empty -m Hook")


UNPRIVILEGED = """
import asyncio, os, sys
from pathlib import Path
from remit.sandbox import Layout, Sandbox, choose, remove_tree

async def main(root):
    for folder in ("checkout/.venv", "state/tree"):
        (root / folder).mkdir(parents=True)
    (root / "checkout/.venv/file").write_text("user's")
    (root / "state/tree/.git").write_text("pointer")
    state = root / "state"
    layout = Layout(state / "tree", root / "checkout", state / "private", state / "cache", carry=(".venv",))
    async with Sandbox(choose("auto"), layout) as sandbox:
        for command in ("echo mine > .venv/file", "rm -f .git", "mkdir -p a/b; chmod 0 a/b a ~ /tmp"):
            print((await sandbox.run(command, timeout=60)).exit_code)
        await sandbox.close()
        print((await sandbox.run("cat .venv/file", timeout=60)).excerpt)
    remove_tree(state)
    print(os.getuid() != 0, state.exists(), (root / "checkout/.venv/file").read_text())

asyncio.run(main(Path.cwd()))
"""


def test_sandbox_works_for_a_user_who_is_not_root(scene):
    need("bwrap")
    root = Path(tempfile.mkdtemp())
    try:
        # Root's Python and this checkout may be closed to other users.
        for package in (remit, tomlkit):
            shutil.copytree(Path(package.__file__).parent, root / package.__name__)
        python, user = sys.executable, {}
        if os.getuid() == 0:
            python, user = need("/usr/bin/python3"), {"user": 65534, "group": 65534, "extra_groups": []}
            os.chown(root, 65534, 65534)
        env = {"PATH": os.environ["PATH"], "HOME": str(root)}
        seen = scene.host(python, "-c", UNPRIVILEGED, cwd=root, env=env, **user)
    finally:
        remove_tree(root)
    assert seen.split() == ["0", "1", "0", "mine", "True", "False", "user's"]
