import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from remit.domain.errors import RemitError
from remit.projects import default_carry
from remit.sandbox import caveats, remove_tree

BUBBLEWRAPS = {
    "old bubblewrap": '[ "$1" = --help ] && { "$real" --help | grep -v overlay; exit; }',
    "overlay refused": 'case "$*" in *--overlay*) echo "bwrap: Can\'t make overlay mount" >&2; exit 1; esac',
}


@pytest.fixture(params=["bubblewrap", *BUBBLEWRAPS, "container", "none"])
def kind(request, bwrap_in_front):
    if request.param not in BUBBLEWRAPS:
        return request.param
    bwrap_in_front(BUBBLEWRAPS[request.param])
    return "bubblewrap"


def test_views_are_writable_private_and_lasting(scene, kind):
    scene.write(scene.checkout, {"a/node_modules/x": "1", "a/node_modules/y": "2", ".env": "3"})
    before, carry = scene.contents(scene.checkout), ("a/node_modules", ".env", "absent")
    first = scene.open(kind, carry=carry)
    first.ok("rm a/node_modules/x; echo 4 | tee -a a/node_modules/y .env; mkdir absent")
    first.close()

    show = "cat a/node_modules/* .env"
    assert scene.open(kind, carry=carry).ok(show) == "24\n34"
    (tree := scene.state / "fresh-tree").mkdir()
    assert scene.open(kind, carry=carry, tree=tree, private=scene.state / "fresh").ok(show) == "123"
    assert scene.contents(scene.checkout) == before
    assert (scene.tree / "absent").is_dir()


@pytest.mark.parametrize("place", ["a", "a/node_modules", ".env"])
def test_link_in_the_tree_redirects_nothing(scene, kind, place):
    scene.write(scene.checkout, {"a/node_modules/x": "1", ".env": "2"})
    (victim := scene.root / "victim").mkdir()
    (scene.tree / place).parent.mkdir(exist_ok=True)
    (scene.tree / place).symlink_to(victim)
    assert scene.open(kind, carry=("a/node_modules", ".env")).ok("cat a/node_modules/x .env") == "12"
    assert not list(victim.iterdir())


def test_linked_venv_is_carried_and_its_target_never_changes(scene, kind):
    scene.host(sys.executable, "-m", "venv", "--without-pip", venv := scene.root / "envs/shop")
    (scene.root / "current").symlink_to(venv)
    (scene.checkout / ".venv").symlink_to(scene.root / "current")
    scene.open(kind, carry=(".venv",)).ok("""python -c 'import sys; open(sys.prefix + "/new", "w")'; ls .venv/new""")
    assert not (venv / "new").exists()


def test_link_in_the_checkout_cannot_carry_in_other_files(scene, confined):
    scene.write(scene.root, {"keys/id": "hush"})
    (scene.checkout / "node_modules").symlink_to(scene.root / "keys")
    assert scene.open(carry=("node_modules",)).refuses("cat node_modules/id")
    assert "sandbox.read" in caveats("bubblewrap", scene.checkout, ("node_modules",))[0]
    allowed = scene.open(carry=("node_modules",), read=(scene.root / "keys",), private=scene.state / "other")
    assert allowed.ok("cat node_modules/id") == "hush"


def test_venv_settings_cannot_show_a_folder_that_is_no_python(scene, confined):
    scene.write(scene.root, {"private/bin/key": "hush"})
    scene.write(scene.checkout, {".venv/pyvenv.cfg": f"home = {scene.root}/private/bin"})
    assert scene.open(carry=(".venv",)).refuses(f"cat {scene.root}/private/bin/key")


@pytest.mark.parametrize("entry", ["../state", "/etc", ".", ".git", "a/.git/config"])
def test_carry_stays_inside_the_repository(scene, entry):
    with pytest.raises(RemitError, match="carry cannot name"):
        scene.open(carry=(entry,)).run("true")


def test_default_carry_finds_packages_and_the_active_venv(scene, monkeypatch):
    files = ["env/pyvenv.cfg", "packages/a/package.json", "packages/a/node_modules/b/package.json"]
    files += ["packages/a/node_modules/b/node_modules/c", "packages/bare/package.json"]
    scene.write(scene.checkout, dict.fromkeys(files, ""))
    monkeypatch.setenv("VIRTUAL_ENV", str(scene.checkout / "env"))
    assert default_carry(scene.checkout) == (".venv", "env", "node_modules", "packages/a/node_modules")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert "env" not in default_carry(scene.checkout)


def test_remove_tree_goes_to_any_depth_and_follows_no_link(scene):
    scene.write(scene.checkout, {"file": "mine"})
    (scene.tree / "link").symlink_to(scene.checkout)
    (scene.root / "link").symlink_to(scene.checkout)
    nest = "import os\nfor _ in range(3000): os.mkdir('deep'); os.chdir('deep')"
    scene.host(sys.executable, "-c", nest, cwd=scene.tree)
    for path in (scene.tree, scene.root / "link", scene.root / "never/there"):
        remove_tree(path)
        assert not os.path.lexists(path)
    assert (scene.checkout / "file").read_text() == "mine"


def test_tree_can_be_removed_by_several_at_once(tmp_path):
    for number in range(300):
        (tmp_path / "tree" / str(number % 30) / str(number)).mkdir(parents=True)
        (tmp_path / "tree" / str(number % 30) / str(number) / "file").touch()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(remove_tree, [tmp_path / "tree"] * 4))

    assert not (tmp_path / "tree").exists()


def test_scripts_of_a_venv_that_is_copied_to_a_path_with_a_space_start(scene):
    (checkout := scene.root / "plain").mkdir()
    (tree := scene.root / "Application Support/tree").mkdir(parents=True)
    scene.host(sys.executable, "-m", "venv", "--without-pip", checkout / ".venv")
    scene.write(
        checkout, {".venv/bin/tool": f"#!{checkout}/.venv/bin/python -B\nimport sys; print(sys.prefix, sys.argv[1])"}
    )

    assert scene.open("none", checkout=checkout, tree=tree, carry=(".venv",)).ok("tool 'a b'") == f"{tree}/.venv a b"
