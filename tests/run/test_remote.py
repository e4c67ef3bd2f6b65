"""A git remote as the target."""

import json

import pytest

from harness import shop
from harness.graph import Graph
from harness.machines import bare_remote
from harness.postgres import free_port
from harness.scripted import call
from harness.shop import MEND, shell, verdict, write

ON_SHOP = ("--repo", "shop")
TOKEN = "t0ken-hush-hush"


@pytest.fixture
def remote(scene):
    remote = bare_remote(scene)
    scene.configure(f'[repos.shop]\nurl = "{remote.path}"')
    return remote


def push(scene, remote, files):
    scene.repo.git("pull", "--ff-only", str(remote.path), "main")
    scene.repo.commit(files)
    scene.repo.git("push", str(remote.path), "main")


def test_work_lands_on_the_remote_and_can_be_verified_and_undone(scene, remote):
    ran = scene.play(MEND, options=ON_SHOP)

    assert (ran.status, ran["commit"], ran["repo"]) == (0, remote.tip("main"), f"file://{remote.path}")
    assert (remote.show("src/cart.py"), remote.branches(), scene.untouched) == (shop.MENDED, ["main"], True)
    assert json.loads(remote.git("notes", "--ref=remit", "show", "main"))["ticket"] == "T-1"
    (scene.home / "clones").rename(scene.folder / "old-clones")
    assert scene.remit("verify", "HEAD", *ON_SHOP).status == 0
    assert scene.remit("verify", "HEAD~", *ON_SHOP).status == 1
    assert scene.remit("undo", "T-1").status == 0
    assert remote.show("src/cart.py") == shop.BROKEN


def test_plan_is_drawn_up_for_the_remote(scene, remote):
    ticket = {"key": "a", "title": "Mend", "description": "Mend it.", "acceptance": ["It adds up"], "paths": ["src"]}
    scene.model.always("tickets", call("tickets", tickets=[ticket | {"checks": ["true"], "after": []}]))
    scene.model.always("executor", call("finish", summary="A cart."))
    (spec := scene.folder / "spec.md").write_text("Mend the cart.")

    planned = scene.remit("plan", spec, *ON_SHOP, "--json")

    assert [it["repo"] for it in planned.json] == [f"file://{remote.path}"]


def test_each_step_is_on_the_remote_before_its_result_is_stored(scene, remote):
    """The remote's hook looks into the store at each push."""
    hook = f"""#!/bin/sh
        grep -q refs/remit/work/ || exit 0
        python -c "import sqlite3; print(*sqlite3.connect('{scene.home}/remit.db').execute(
            'select count(*) from events where kind = ?', ['tool_ended']).fetchone())" >> {scene.folder}/stored
    """
    remote.write({"hooks/post-receive": hook})
    steps = [MEND, call("read_file", path="README.md"), shell("echo > made.txt"), call("ask_user", question="Well?")]

    assert scene.play(*steps, options=ON_SHOP).status == 3

    assert (scene.folder / "stored").read_text().split() == ["0", "2"]
    assert "made.txt" in remote.files("refs/remit/work/T-1")
    assert "[skip ci]" in remote.git("log", "-1", "--format=%B", "refs/remit/work/T-1")


def test_commit_and_note_pushed_meanwhile_are_kept(scene, remote):
    def someone_pushes(seen):
        push(scene, remote, {"theirs.txt": "x\n"})
        return verdict()

    # The note arrives just as Remit pushes its own, which is then refused.
    hook = """#!/bin/sh
        grep -q refs/notes/remit && mkdir once 2>/dev/null || exit 0
        env -i PATH="$PATH" git -c user.name=A -c user.email=a@example.com notes --ref=remit add -m theirs main
    """
    remote.write({"hooks/pre-receive": hook})
    scene.model.script("verdict", someone_pushes)

    assert scene.play(MEND, options=ON_SHOP).status == 0

    assert remote.subjects()[1:] == ["A person's commit", "Start"]
    assert remote.git("notes", "--ref=remit", "show", "main~") == "theirs"
    assert "T-1" in remote.git("notes", "--ref=remit", "show", "main")


def test_protected_branch_makes_the_ticket_wait_with_the_remotes_words(scene, remote):
    remote.write({"hooks/update": '#!/bin/sh\ntest "$1" != refs/heads/main || { echo "main is protected"; exit 1; }'})

    ran = scene.play(MEND, options=ON_SHOP)

    assert (ran.status, remote.tip("main")) == (3, scene.start)
    assert "main is protected" in ran["reason"]
    remote.write({"hooks/update": None})
    assert scene.remit("resume", "T-1").status == 0
    assert remote.show("src/cart.py") == shop.MENDED


def test_branch_is_delivered_to_the_remote(scene, remote):
    ran = scene.play(MEND, options=(*ON_SHOP, "--deliver", "branch"))

    assert (ran["commit"], remote.tip("main")) == (remote.tip("remit/T-1"), scene.start)


@pytest.mark.parametrize("then", ["resume", "stop"])
def test_remote_that_goes_away_makes_the_ticket_wait(scene, remote, then):
    away = scene.folder / "away"

    def unplug(seen):
        remote.path.rename(away)
        return write("src/more.py", "")

    ran = scene.play(MEND, unplug, options=ON_SHOP)

    assert (ran["status"], "cannot be reached" in ran["reason"]) == ("waiting", True)
    assert len(scene.events(kind="tool_ended")) == 1
    if then == "stop":
        assert scene.remit("stop", "T-1", "--json")["status"] == "stopped"
    away.rename(remote.path)
    assert scene.remit("resume", "T-1", "--json")["files"] == ["src/cart.py", "src/more.py"]


def test_many_tickets_share_one_clone(scene, remote):
    graph = Graph(scene, seed=3, size=6, options=ON_SHOP, blockers=[0])
    graph.add()
    (scene.home / "clones").rename(scene.folder / "old-clones")

    scene.remit("work", "--until-idle", "--slots", 6)

    graph.assert_landed(remote)
    assert [len(scene.events(f"T-{number}", "claimed")) for number in graph.after] == [1] * 6
    assert len(list(scene.home.glob("clones/*"))) == 1


def test_agent_sees_neither_the_url_nor_its_credential(scene, remote, monkeypatch):
    url = f"http://bot:{TOKEN}@127.0.0.1:{free_port()}/secret-place.git"
    (rules := scene.folder / "gitconfig").write_text(f'[url "{remote.path}"]\ninsteadOf = {url}\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(rules))
    scene.configure(f'[repos.shop]\nurl = "{url}"')
    look = shell("pwd; env; git remote -v; git config -l; git log --all; cat $(git rev-parse --git-dir)/config")

    ran = scene.play(look, MEND, options=ON_SHOP)

    assert (ran.status, ran["repo"]) == (0, url.replace(f"bot:{TOKEN}@", ""))
    assert "Start" in scene.results()[0]
    assert not any(word in seen.text for seen in scene.model.seen() for word in (TOKEN, "secret-place"))
    holders = [it.name for it in scene.home.rglob("*") if it.is_file() and TOKEN.encode() in it.read_bytes()]
    assert holders == ["config.toml"]


@pytest.mark.parametrize("account", [f"bot:{TOKEN}", TOKEN])
def test_unreachable_remote_is_explained_without_its_credential(scene, account):
    scene.configure(f'[repos.shop]\nurl = "http://{account}@127.0.0.1:{free_port()}/shop.git"')

    ran, doctor = scene.run(*ON_SHOP), scene.remit("doctor")

    assert (ran.status, doctor.status) == (2, 1)
    for words in (ran.err, doctor.out):
        assert "cannot be reached" in " ".join(words.split())
        assert TOKEN not in words


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('path = "/a"\nurl = "/b"', "either path"),
        ("allow = []", "either path"),
        ('url = "shop.git"', "https://host/path"),
    ],
)
def test_repository_needs_one_place(scene, table, words):
    scene.configure(f"[repos.shop]\n{table}")

    assert words in scene.run(*ON_SHOP).err


def test_machine_that_does_not_know_the_url_lets_the_ticket_wait(scene, remote):
    scene.remit("add", shop.REQUEST, *ON_SHOP)
    scene.configure()

    scene.remit("work", "--until-idle")

    shown = scene.remit("show", "T-1", "--json")
    assert (shown["status"], "has no repository with url" in shown["reason"]) == ("waiting", True)
