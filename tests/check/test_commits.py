"""Which commits a check compares, and what it says when it cannot."""

import asyncio

import pytest

from harness.repo import Repo
from remit.domain.errors import RemitError
from remit.git import Repository
from remit.tickets.check.checkout import ForeignPaths, has_uncommitted_work
from remit.tickets.check.commits import Merge, Sides, private_copy


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    repo = Repo.create(tmp_path / "origin", {"a": "1\n", "b": "1\n"})
    repo.git("switch", "-c", "topic")
    repo.commit({"a": "2\n"})
    return repo


def clone(repo, *options):
    repo.git("clone", *options, f"file://{repo.path}", "../clone")
    return Repo(repo.path.parent / "clone")


def on_main(repo, files):
    repo.git("switch", "main")
    repo.commit(files)
    repo.git("switch", "topic")


def sides(repo, ref="HEAD", target=None):
    async def find():
        return await Sides.find(await Repository.open(repo.path), ref, target)

    return asyncio.run(find())


def merged(repo, ref="HEAD", target=None):
    """The merge, and the paths that it changes."""
    found = sides(repo, ref, target)

    async def merge():
        copy = await private_copy(await Repository.open(repo.path), found.target.commit, repo.path.parent / "scratch")
        merge = await Merge.of(copy, found)
        return merge, [change.path for change in await copy.trees.changes(merge.base, merge.tree)]

    return asyncio.run(merge())


def test_default_target_is_the_remotes_default_branch_and_then_main_or_master(repo):
    assert str(sides(repo).target) == "main"
    repo.git("branch", "-m", "main", "master")
    assert str(sides(repo).target) == "master"

    repo.git("switch", "-c", "trunk", "master")
    copy = clone(repo)
    copy.git("branch", "main", "origin/topic")

    assert str(sides(copy, "origin/topic").target) == "origin/trunk"


@pytest.mark.parametrize("target", [None, "main", "origin/main", "refs/remotes/origin/main", "id"])
def test_detached_head_with_no_local_branch(repo, target):
    copy = clone(repo)
    copy.git("switch", "--detach")
    copy.git("branch", "-D", "topic")
    copy.git("remote", "set-head", "origin", "--delete")

    found = sides(copy, target=repo.tip("main") if target == "id" else target)

    assert (found.change.commit, found.target.commit) == (repo.tip("topic"), repo.tip("main"))


def test_tag_cannot_stand_in_for_the_target(repo):
    repo.git("tag", "main", "topic")

    assert sides(repo, target="main").target.commit == repo.tip("refs/heads/main")


def test_change_is_what_lies_since_the_merge_base_on_top_of_the_targets_tip(repo):
    on_main(repo, {"b": "2\n"})

    merge, paths = merged(repo)

    assert (merge.base, paths, merge.conflicts) == (repo.tip("main"), ["a"], ())


def test_conflict_leaves_the_change_on_its_merge_base_whatever_its_attributes_say(repo):
    start = repo.tip("main")
    repo.commit({".gitattributes": "a merge=union\n"})
    on_main(repo, {"a": "3\n"})

    merge, _ = merged(repo)

    assert (merge.base, merge.conflicts, merge.base_was_target) == (start, ("a",), True)


def test_targets_attributes_do_apply(repo):
    on_main(repo, {"a": "3\n", ".gitattributes": "a merge=union\n"})

    assert merged(repo)[0].conflicts == ()


def test_merge_base_that_the_target_only_merged_is_not_trusted(repo):
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-edit", "topic")
    repo.commit({"a": "3\n"})
    repo.git("switch", "topic")
    repo.commit({"a": "4\n"})

    assert not merged(repo)[0].base_was_target


def test_change_that_the_target_already_has_is_empty(repo):
    with pytest.raises(RemitError, match="nothing to check"):
        merged(repo, "main")
    on_main(repo, {"a": "2\n", "b": "2\n"})
    with pytest.raises(RemitError, match="nothing to check"):
        merged(repo)


def test_check_of_the_target_itself_gives_a_command_that_works(repo):
    with pytest.raises(RemitError, match="main is the target itself") as first_commit:
        merged(repo, "main")
    on_main(repo, {"b": "2\n"})
    with pytest.raises(RemitError, match="last commit alone") as later_commit:
        merged(repo, "main")

    *_, ref, _, target = str(later_commit.value).split()

    assert "last commit" not in str(first_commit.value)
    assert merged(repo, ref, target)[1] == ["b"]


@pytest.mark.parametrize("name", ["nowhere", "--output=x", "", "a\0b", "topic:a", "main..topic"])
def test_unknown_ref_is_refused(repo, name):
    with pytest.raises(RemitError, match=r"no commit or branch|cannot name a commit"):
        sides(repo, name)


def test_shallow_clone_is_told_how_to_get_the_history(repo):
    copy = clone(repo, "--depth=1")
    with pytest.raises(RemitError, match="shallow"):
        sides(copy, target="main")
    copy.git("fetch", "--depth=1", "origin", "main:main")
    with pytest.raises(RemitError, match="git fetch --unshallow"):
        sides(copy, target="main")

    copy.git("fetch", "--unshallow")

    assert sides(copy, target="main").merge_base == repo.tip("main")


def test_unrelated_history_and_a_missing_target_are_named(repo):
    repo.git("switch", "--orphan", "other")
    repo.commit({"c": "1\n"})
    with pytest.raises(RemitError, match="share no history"):
        sides(repo)
    repo.git("branch", "-m", "main", "trunk")
    with pytest.raises(RemitError, match="--target"):
        sides(repo)


def test_uncommitted_work_is_found_without_running_a_filter(repo):
    def is_dirty(ref="HEAD"):
        return asyncio.run(has_uncommitted_work(asyncio.run(Repository.open(repo.path)), repo.tip(ref)))

    repo.commit({".gitattributes": "a filter=tidy\n"})
    assert not is_dirty()
    repo.git("config", "filter.tidy.clean", "touch ../ran; cat")
    repo.git("config", "filter.tidy.required", "true")
    repo.write({"a": "9\n"})

    assert (is_dirty(), is_dirty("main")) == (True, False)
    assert not (repo.path.parent / "ran").exists()


@pytest.mark.parametrize(
    ("path", "touches"),
    [("web/node_modules/x.js", True), ("WEB/Node_Modules", True), ("web", True), ("web/node_modules.md", False)],
)
def test_carried_folder_is_foreign_if_the_checked_out_commit_wrote_to_it(repo, path, touches):
    repo.git("switch", "-c", "checked-out", "main")
    repo.commit({path: "x"})

    foreign = asyncio.run(ForeignPaths.find(asyncio.run(Repository.open(repo.path)), sides(repo, "topic")))

    assert foreign.touch("web/node_modules") is touches
