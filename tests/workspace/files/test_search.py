import asyncio
import os
import subprocess

import pytest

from harness.parts import need
from remit.domain.errors import ToolError
from remit.workspace.files.operations import Files
from remit.workspace.files.search import GrepOptions

TREE = {
    ".gitignore": "build/\n*.log\n",
    ".hidden/a.py": "needle\n",
    "app/[id]/page.tsx": "",
    "build/out.py": "needle\n",
    "src/b.py": "hay\nneedle 42\n",
    "src/c.ts": "--version $(touch pwned) it's\n",
    "src/debug.log": "needle\n",
    "src/deep/文.py": "needle 中文\n",
    "top.py": "",
    "vendor/.Git/config": "needle\n",
}


@pytest.fixture(params=["rg", "git"])
def files(request, root, outputs, outside, tmp_path):
    """A repository whose shell has ripgrep, or only git."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in {request.param, "git", "grep", "sed", "cut", "head", "sort", "xargs", "find"}:
        (programs / name).symlink_to(need(name))
    environment = {"PATH": str(programs), "HOME": str(tmp_path)}
    subprocess.run(["git", "init", "-q"], cwd=root, env=environment, check=True)
    for path, text in TREE.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    subprocess.run(["git", "add", "top.py", "src/b.py"], cwd=root, env=environment, check=True)

    async def run(command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run([need("bash"), "-c", command], cwd=root, env=environment, **pipes)
        assert len(done.stdout) < 30_000
        return done.returncode, done.stdout.decode(errors="replace")

    return Files(root, outputs=outputs, run=run)


def grep(files, *arguments):
    return asyncio.run(files.grep(*arguments)).split("\n")


def glob(files, *arguments):
    return asyncio.run(files.glob(*arguments)).split("\n")


def test_grep_can_ignore_case_and_show_lines_around(files):
    assert grep(files, "NEEDLE 42")[0].startswith("No matches")
    assert grep(files, "NEEDLE 42", None, GrepOptions(True, 1)) == ["src/b.py-1-hay", "src/b.py:2:needle 42"]
    assert grep(files, "NEEDLE 42", None, GrepOptions(True, 1, "*.py")) == ["src/b.py-1-hay", "src/b.py:2:needle 42"]


def test_grep_keeps_to_its_glob_which_overrides_no_ignore_rule(files, root, outside, outputs):
    (root / "link.py").symlink_to(outside / "secret")

    def found(glob, path=None, pattern="needle|version|hunter2|FAILED"):
        return [row.partition(":")[0] for row in grep(files, pattern, path, GrepOptions(glob=glob))]

    assert found("*.{py,log}") == [".hidden/a.py", "src/b.py", "src/deep/文.py"]
    assert found("!*.py") == ["src/c.ts"]
    assert found("src/*.py") == found("src/*.py", "src") == found(f"{root}/src/*.py") == ["src/b.py"]
    assert found("*.py", "src", pattern=r"needle(?= \d)") == ["src/b.py"]
    assert found("*.txt", str(outputs)) == [f"{outputs}/1.txt"]
    assert found("*.rs")[0].startswith("No matches in the files that glob names")
    with pytest.raises(ToolError, match="The search failed"):
        found("*.py", pattern="needle(")


def test_searches_take_absolute_paths_inside_the_worktree(files, root):
    assert grep(files, "42", f"{root}/src") == ["src/b.py:2:needle 42"]
    assert glob(files, f"{root}/*.py") == ["top.py"]
    assert glob(files, "*.ts", f"{root}/src") == ["src/c.ts"]


def test_grep_sees_hidden_files_but_not_ignored_ones_or_git(files):
    assert grep(files, "needle") == [
        ".hidden/a.py:1:needle",
        "src/b.py:2:needle 42",
        "src/deep/文.py:1:needle 中文",
    ]
    assert grep(files, "repositoryformatversion")[0].startswith("No matches")


def test_ignore_file_above_the_repository_hides_nothing(files, root):
    (root.parent / ".gitignore").write_text("*\n")

    assert grep(files, "hay") == ["src/b.py:1:hay"]


def test_grep_takes_a_regular_expression_and_a_path(files):
    assert grep(files, r"(?i)NEEDLE \d+|中文", "src") == [
        "src/b.py:2:needle 42",
        "src/deep/文.py:1:needle 中文",
    ]
    assert grep(files, "hay", "src/b.py") == ["src/b.py:1:hay"]
    assert grep(files, r"needle(?= 4)") == ["src/b.py:2:needle 42"]


def test_pattern_and_path_are_never_flags_or_commands(files, root):
    (root / "-").write_text("dash\n")

    assert grep(files, "dash", "-") == ["-:1:dash"]
    for pattern in ("--version", r"\$\(touch pwned\)", "it's"):
        assert grep(files, pattern)[0].startswith("src/c.ts:1:")
    assert glob(files, "$(touch pwned)'")[0].startswith("No files")
    assert not (root / "pwned").exists()


def test_search_skips_links_and_pipes(files, root, outside):
    (root / "folder").symlink_to(outside)
    (root / "file").symlink_to(outside / "secret")
    os.mkfifo(root / "pipe")

    assert grep(files, "hunter2")[0].startswith("No matches")
    assert glob(files, "**/secret")[0].startswith("No files")
    with pytest.raises(ToolError, match="leads out"):
        glob(files, "*", "folder")


def test_saved_output_can_be_grepped(files, outputs):
    assert grep(files, r"FAILED \w+", f"{outputs}/1.txt") == [f"{outputs}/1.txt:2:FAILED test_cart"]


@pytest.mark.parametrize("line", ["wide", "wide" + "字" * 3_000], ids=["many", "long"])
def test_grep_is_bounded_and_says_so(files, root, line):
    (root / "big").write_text(f"{line}\n" * 500, encoding="utf-8")

    rows = grep(files, "wide")

    assert rows[0].startswith("big:1:wide")
    assert rows[-1].startswith(f"[Only the first {len(rows) - 1} ")
    assert max(map(len, rows)) < 510


def test_bad_search_says_what_to_change(files):
    for search, arguments, advice in [
        (grep, ["total("], "backslash"),
        (grep, ["a\0"], "NUL"),
        (grep, [""], "empty"),
        (grep, ["a", "srcs"], "Did you mean src"),
        (glob, ["../*"], r"'\.\.'"),
        (glob, ["/etc/*"], "outside"),
        (glob, ["*.{py"], "never closed"),
        (glob, ["*", "top.py"], "not a folder"),
    ]:
        with pytest.raises(ToolError, match=advice):
            search(files, *arguments)


def test_globs_match_as_models_expect(files):
    python = [".hidden/a.py", "src/b.py", "src/deep/文.py", "top.py"]

    assert glob(files, "*.py") == glob(files, "**/*.py") == python
    assert glob(files, "./*.py") == ["top.py"]
    assert glob(files, "src/*") == glob(files, "src/*.{py,ts}") == glob(files, "[b-c].*") == ["src/b.py", "src/c.ts"]
    assert glob(files, "deep/?.py", "src") == glob(files, "src/deep") == ["src/deep/文.py"]
    assert glob(files, "app/[id]/*") == glob(files, "*", "app/[id]") == ["app/[id]/page.tsx"]


def test_glob_lists_neither_ignored_nor_deleted_files(files, root):
    (root / "top.py").unlink()

    assert glob(files, "**") == sorted(TREE.keys() - {"build/out.py", "src/debug.log", "top.py", "vendor/.Git/config"})


def test_glob_is_bounded_and_says_so(files, root):
    for number in range(250):
        (root / f"{number:03}.txt").touch()

    *rows, note = glob(files, "*.txt")

    assert rows == [f"{number:03}.txt" for number in range(200)]
    assert "Only the first 200" in note


def test_search_that_never_ends_is_stopped(root):
    async def stuck(command):
        await asyncio.Event().wait()

    with pytest.raises(ToolError, match="took too long"):
        grep(Files(root, run=stuck, search_seconds=0.01), "x")
