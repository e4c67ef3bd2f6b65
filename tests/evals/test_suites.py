import venv

from harness import shop
from harness.repo import Repo
from remit.evals.suite import Suite


def test_each_starter_task_fails_at_its_base_and_passes_with_its_solution(scene):
    ran = scene.remit("eval", "check", "starter", "--json")

    assert ran.status == 0, ran
    assert [finding["task"] for finding in ran.json if "the solution passes" in finding["evidence"]] == [
        *Suite.load("starter").tasks
    ]


def test_copy_has_the_sources_submodules_and_its_editable_install_of_the_copys_own_code(scene, write_suite):
    library = Repo.create(scene.folder / "library", {"rate.txt": "19\n"})
    scene.repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "library")
    base = scene.repo.commit({"lib/tax.py": "RATE = 0\n"})
    venv.create(scene.repo.path / ".venv", symlinks=True)
    next(scene.repo.path.glob(".venv/lib/*/site-packages")).joinpath("shop.pth").write_text(f"{scene.repo.path}/lib")
    task = {
        "request": "Use the library's rate.",
        "repo": "shop",
        "base": base,
        "hidden.checks": "python -c 'import tax; print(tax.RATE)' | cmp - library/rate.txt",
        "solution.commit": scene.repo.commit({"lib/tax.py": "RATE = 19\n"}),
    }

    ran = scene.remit("eval", "check", write_suite(scene.folder / "suite.toml", tax=task))

    assert ran.status == 0, ran
    assert "the solution passes" in ran.out


def test_malformed_suite_names_the_task_and_the_field(scene, task, write_suite):
    mistakes = {
        "tasks.cart.request is missing": {"request": None},
        "tasks.cart.request is not valid: the task is empty": {"request": " "},
        "Did you mean tasks.cart.request?": {"request": None, "requets": "Do it."},
        "tasks.cart is not valid: base is missing": {"base": None},
        "tasks.cart.base is no commit": {"base": "--all"},
        "tasks.cart.repo cannot be used": {"repo": "nowhere"},
        "tasks.cart.solution.commit is no commit": {"solution.commit": "0" * 40},
        "tasks.cart.hidden is not valid: checks is empty": {"hidden.checks": []},
        "tasks.cart.hidden.files is not valid: '../x' leads out": {'hidden.files."../x"': ""},
        "tasks.cart.hidden.files is not valid: '.git/config' is not": {'hidden.files.".git/config"': ""},
        "tasks.cart.hidden.files is not valid: put each path in quotes": {"hidden.files.a.py": ""},
        "tasks.cart.allow[1] must be one of": {"allow": ["network"]},
    }
    for message, change in mistakes.items():
        fields = {key: value for key, value in (task | change).items() if value is not None}
        ran = scene.remit("eval", write_suite(scene.folder / "suite.toml", cart=fields))
        assert ran.status == 2
        assert message in ran.err
    assert "cannot read the suite" in scene.remit("eval", "missing.toml").err
    assert "there is no agent 'cloud'" in scene.remit("eval", "starter", "--agent", "cloud").err
    assert "no task 'kart'" in scene.remit("eval", "starter", "--task", "kart").err

    inside = write_suite(scene.repo.path / "suite.toml", cart=task | {"base": "main"})
    scene.repo.commit({"suite.toml": inside.read_text()})
    assert "tasks.cart.base holds this suite" in scene.remit("eval", inside).err


def test_task_that_cannot_tell_solved_from_unsolved_is_found_before_a_model_is_paid(scene, task, write_suite):
    suite = write_suite(
        scene.folder / "suite.toml",
        easy=task | {"hidden.checks": "true"},
        wrong=task | {'solution.files."README.md"': "Mended.\n"},
        toolless=task | {"hidden.checks": "no-such-runner"},
    )

    ran = scene.remit("eval", suite)

    assert ran.status == 2
    assert "easy: its hidden checks pass with no change" in ran.err
    assert "wrong: its hidden checks fail with the solution" in ran.err
    assert "toolless: its hidden checks cannot run here" in ran.err
    assert scene.model.seen() == []


def test_mine_keeps_commits_whose_tests_fail_before_and_pass_after_and_its_suite_runs(scene):
    labels = "import unittest\n\nfrom src import labels\n\n\nclass Labels(unittest.TestCase):\n    def test(self):\n"
    pinned = f"{labels}        self.assertEqual(labels.TITLE, 'Shop')\n"
    scene.use_repo(shop.FILES | {"src/cart.py": shop.MENDED})
    scene.repo.commit({"tests/test_labels.py": pinned, "README.md": "A tested shop.\n"}, "Pin the title")
    message = 'Call it "Store"\n\nAs in C:\\store, or """store""".\n\nSigned-off-by: Test User <user@example.com>'
    renamed = {"src/labels.py": "TITLE = 'Store'\n", "tests/test_labels.py": pinned.replace("Shop", "Store")}
    commit = scene.repo.commit(renamed, message)
    scene.repo.commit({"README.md": "A store.\n"}, "Reword")
    scene.repo.commit({"README.md": "?\n", "tests/test_labels.py": pinned}, "Break it")

    mined = scene.remit("eval", "mine", "--json")

    assert mined["tasks"] == [f"{commit[:8]}-call-it-store"], mined
    assert [skipped["reason"] for skipped in mined["skipped"]] == [
        "its hidden checks fail with the solution",
        "it adds or changes no test",
        "its hidden checks pass with no change",
    ]
    [task] = Suite.load(str(scene.repo.path / "suite.toml")).tasks.values()
    assert (task.request, task.allow) == (message.rpartition("\n\n")[0], ("edit_tests",))
    assert "exists" in scene.remit("eval", "mine").err

    scene.executor([shop.write(path, content) for path, content in renamed.items()], shop.FINISH)
    assert [result["outcome"] for result in scene.remit("eval", "suite.toml", "--json")["results"]] == ["solved"]
