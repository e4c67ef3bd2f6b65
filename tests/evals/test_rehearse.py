import pytest

from harness.shop import BROKEN, MENDED, TESTS, write


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def history(scene):
    doubled = {"src/cart.py": MENDED.replace("sum(", "2 * sum("), "tests/test_cart.py": TESTS.replace("15", "30")}
    commits = [{"src/cart.py": MENDED}, {"requirements.txt": "rich\n"}, doubled, {"src/cart.py": BROKEN}]
    return [scene.repo.commit(files, f"Change {number}") for number, files in enumerate(commits)]


def test_each_commit_gets_what_would_have_happened_with_no_model_and_no_change(scene, history):
    scene.repo.write({"src/labels.py": "uncommitted"})
    before = contents(scene.repo.path)

    ran = scene.remit("rehearse", "--json")

    assert [it["commit"] for it in ran.json] == history
    assert ([it["outcome"] for it in ran.json], ran.status) == (["lands", "question", "question", "fails"], 1)
    reasons = ("2 passed", "edit_dependencies", "test_quantities", "test_quantities")
    assert all(words in it["reason"] for words, it in zip(reasons, ran.json, strict=True)), ran
    assert "[4/4]" in ran.err
    assert (contents(scene.repo.path), scene.model.seen(), scene.remit("list", "--json").json) == (before, [], [])
    assert list(scene.home.glob("scratch/*")) == []


def test_questions_do_not_fail_it(scene, history):
    scene.repo.git("branch", "older", "HEAD~")

    ran = scene.remit("rehearse", "--commits", "2", "--target", "older")

    assert ran.status == 0, ran
    assert ran.out.endswith("Of 2 commits, 2 would ask.\n")


def test_merge_is_replayed_whole_on_its_first_parent(scene):
    scene.repo.git("switch", "-c", "side")
    scene.repo.commit({"src/cart.py": "broken ("})
    scene.repo.commit({"src/cart.py": MENDED})
    scene.repo.git("switch", "main")
    scene.repo.git("merge", "--no-ff", "side", "-m", "Merge")

    assert [(it["subject"], it["outcome"]) for it in scene.remit("rehearse", "--json").json] == [("Merge", "lands")]


def test_install_is_remembered_for_the_first_real_run(scene):
    scene.given({"remit.toml": 'checks = ["python -m unittest"]\nprepare = ["mkdir library"]', "src/cart.py": MENDED})
    assert scene.remit("rehearse").status == 0

    assert scene.play(write("README.md", "New.\n")).status == 0
    assert scene.events(kind="installing") == []


def test_set_up_that_does_not_work_cannot_start(scene):
    scene.given({"remit.toml": 'checks = ["no-such-runner"]'})

    ran = scene.remit("rehearse", "--json")

    assert (ran.status, [it["outcome"] for it in ran.json]) == (2, ["cannot_start"])
    assert "no-such-runner" in ran.json[0]["reason"]


def test_branch_with_one_commit_has_nothing_to_replay(scene):
    ran = scene.remit("rehearse")

    assert (ran.status, "no commit with a parent" in ran.err) == (2, True)
