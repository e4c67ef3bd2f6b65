"""Partial and sparse clones."""

import pytest

from harness.shop import MEND, MENDED, shell, write

FAR = {f"far/{number}/notes.txt": f"{number}\n" for number in range(12)}


@pytest.mark.parametrize("filter", ["blob:none", "tree:0"])
def test_partial_clone_gets_what_it_lacks_in_a_few_fetches(scene, clone, filter):
    scene.given(FAR)
    clone("--sparse", f"--filter={filter}")
    packs = len(list(scene.repo.path.glob(".git/objects/pack/*.pack")))

    ran = scene.play(MEND, shell("git status --short"), options=["--check", "grep 11 far/11/notes.txt"])

    assert (ran.status, scene.repo.status(), "far" in scene.results()[1]) == (0, "", False)
    assert len(list(scene.repo.path.glob(".git/objects/pack/*.pack"))) - packs in (1, 2)


def test_partial_clone_whose_remote_is_down_gives_a_command_that_works(scene, clone):
    origin = clone("--sparse", "--filter=blob:none")
    away = origin.path.rename(scene.folder / "away")

    ran = scene.remit("run", "Mend the cart.")

    assert (ran.status != 0, scene.model.seen()) == (True, [])
    assert "`git fetch --refetch --no-filter origin`" in " ".join((ran.out + ran.err).split())
    away.rename(origin.path)
    scene.repo.git("fetch", "--refetch", "--no-filter", "origin")
    origin.path.rename(away)
    assert scene.play(MEND).status == 0


@pytest.mark.parametrize("how", [["src"], ["--sparse-index", "src"], ["--no-cone", "/src/", "/remit.toml"]])
def test_sparse_checkout_stays_sparse_and_clean(scene, how):
    scene.given(FAR)
    scene.repo.git("sparse-checkout", "set", *how)
    outside = [write("far/1/notes.txt", "changed\n"), write("far/new/a.txt", "new\n"), shell("rm far/2/notes.txt")]

    ran = scene.play([MEND, *outside, write("stray.txt", "x\n")], options=["--scope", "src", "--scope", "far"])

    assert ran["files"] == ["far/1/notes.txt", "far/2/notes.txt", "far/new/a.txt", "src/cart.py"]
    assert (scene.repo.read("src/cart.py"), scene.repo.show("far/1/notes.txt")) == (MENDED, "changed\n")
    assert (scene.repo.status(), (scene.repo.path / "far").exists()) == ("", False)
