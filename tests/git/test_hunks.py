import asyncio
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.repo import Repo
from remit.git import Repository
from remit.git.hunks import hunks, labelled, without

LINES = st.lists(
    st.sampled_from([b"def f():\n", b"  a\n", b"  b\r\n", b"\n", b"\xff\r\x0c\n", b"@@ -1 +1 @@\n"]), max_size=40
)
CONTENT = st.builds(lambda lines, end: b"".join(lines) + end, LINES, st.sampled_from([b"", b"last"]))


async def trees_with(repo, *versions):
    trees = (await Repository.open(repo.path)).trees
    made = [
        await trees.replaced("HEAD", {path: await trees.store(content, None) for path, content in files.items()})
        for files in versions
    ]
    return trees, *made


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(old=CONTENT, new=CONTENT, context=st.sampled_from([0, 3]))
def test_undoing_every_hunk_gives_the_old_bytes_and_widening_keeps_the_labels(tmp_path, old, new, context):
    repo = Repo(tmp_path / "r") if (tmp_path / "r").exists() else Repo.create(tmp_path / "r", {"other": ""})

    async def play():
        trees, base, tree = await trees_with(repo, {"a.py": old}, {"a.py": new})
        assert without(new, (await hunks(trees, base, tree, context)).get("a.py", [])) == old
        diff = await trees.diff(base, tree)
        plain, wide = "".join(labelled(diff)), "".join(labelled(diff, await trees.diff(base, tree, "function")))
        marks = re.compile(r"(?m)^[-+].*|a\.py#\d+$")
        assert marks.findall(wide) == marks.findall(plain)

    asyncio.run(play())


@pytest.mark.parametrize("name", ["with space.txt", 'quo"te\t.txt', "文档/a#1.txt"])
def test_hunks_of_a_renamed_file_are_its_edits(tmp_path, name):
    old = b"".join(b"line %d\n" % number for number in range(30))
    new = old.replace(b"line 2\n", b"two\n").replace(b"line 25\n", b"")

    async def play():
        trees, base, tree = await trees_with(Repo.create(tmp_path / "r", {"other": ""}), {"old.txt": old}, {name: new})
        first, second = (await hunks(trees, base, tree))[name]
        assert (first.label, without(new, [second])) == (f"{name}#1", old.replace(b"line 2\n", b"two\n"))

    asyncio.run(play())
