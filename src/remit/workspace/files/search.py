"""grep and glob. They run in the sandbox, because on the host a swapped link could lead them out of the worktree."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from shlex import quote

from remit.domain.errors import ToolError
from remit.workspace.files.encoding import replace_invalid
from remit.workspace.files.globs import quoted_regex

Run = Callable[[str], Awaitable[tuple[int | None, str]]]
"""Runs a bash command at the tree's root. Gives its exit code, or None if it timed out, and its output."""

MAX_RESULTS = 200
_MAX_BYTES = 24_000
_MAX_ROW = 500
_MAX_PATTERN = 4_000
_MAX_CONTEXT = 50

_RG = "rg --no-config --no-messages --hidden --no-ignore-dot --iglob '!.git'"
_GIT = "git -c core.quotePath=false -c grep.column=false -c submodule.recurse=false"
_NOT_GIT = quote(":(exclude,icase,glob)**/.git/**")
# Result rows get a ">" prefix, because the sandbox merges them with errors. One extra row shows that there are more.
_LIMIT_OUTPUT = (
    f"(export LC_ALL=C; cut -b 1-{4 * _MAX_ROW} | head -n {MAX_RESULTS + 1} | sed 's/^/>/' | head -c {_MAX_BYTES + 1})"
)
_NOT_SEARCHED = "Ignored and binary files are not searched."
_NOT_FOUND, _NOT_INSTALLED = 66, 127
# ripgrep has no look-around, and not every git or grep has -P.
_UNSUPPORTED = re.compile("USE_LIBPCRE|invalid option|not compiled|not supported")


class NotInSandbox(Exception):
    """The sandbox has no such path."""


@dataclass(frozen=True)
class GrepOptions:
    ignore_case: bool = False
    context: int = 0
    """Lines to show on each side of a match."""
    glob: str | None = None
    """Only these files of a folder are searched. After a `!`, only the others."""

    @property
    def flags(self) -> str:
        """As ripgrep, git and grep all spell them."""
        if self.context < 0:
            raise ToolError("context is a number of lines, from 0.")
        return "-i " * self.ignore_case + f"-C {min(self.context, _MAX_CONTEXT)} " * bool(self.context)


@dataclass(frozen=True)
class Search:
    run: Run
    seconds: float

    async def grep(self, pattern: str, path: str, options: GrepOptions) -> str:
        """Search a file or folder. An absolute path is a saved output, which git does not know."""
        wanted = f"{options.flags}-e {quote(_checked(pattern))} --"
        rg = f"{_RG} --sort path --crlf -nH --no-heading --color never {wanted}"
        greps = [f"grep -rnHIs {syntax} {wanted}" for syntax in ("-P", "-E")]
        if options.glob:
            with_rg, without = _listers(options.glob, path)
            commands = [_in_files(with_rg, rg), *(_in_files(without, grep) for grep in greps)]
        elif path.startswith("/"):
            commands = [f"{program} {_operand(path)}" for program in (rg, *greps)]
        else:
            git = f"{_GIT} grep --untracked --no-color -nI"
            commands = [f"{rg} {_operand(path)}"]
            commands += (f"{git} {syntax} {wanted} {_pathspec(path)}" for syntax in ("-P", "-E"))
        rows = await self._run_first_available(commands, path)
        return rows or f"No matches{' in the files that glob names' if options.glob else ''}. {_NOT_SEARCHED}"

    async def glob(self, pattern: str, folder: str) -> str:
        rows = await self._run_first_available(_listers(pattern, folder), folder)
        return rows or "No files match. Ignored files are not listed."

    async def _run_first_available(self, commands: list[str], path: str) -> str:
        for command in commands:
            code, rows, errors = await self._rows(command, path)
            if rows or not (code == _NOT_INSTALLED or _UNSUPPORTED.search(errors)):
                break
        if code == _NOT_FOUND:
            raise NotInSandbox
        if code == _NOT_INSTALLED:
            raise ToolError("Neither ripgrep nor git can be run here. Search with the shell.")
        if code > 1 and errors and not rows:
            raise ToolError(
                f"The search failed:\n{errors}\n"
                "In a pattern, put a backslash before each of ( [ { . * + ? that is meant literally."
            )
        return _bounded(rows)

    async def _rows(self, command: str, path: str) -> tuple[int, list[str], str]:
        """The command's exit code, the rows that it found, and what else it printed."""
        exists = f"[ -e {_operand(path)} ] || exit {_NOT_FOUND}"
        script = f'({exists}; {command} | {_LIMIT_OUTPUT}; exit "${{PIPESTATUS[0]}}") </dev/null'
        try:
            async with asyncio.timeout(self.seconds):
                code, output = await self.run(script)
        except TimeoutError:
            code, output = None, ""
        if code is None:
            raise ToolError("The search took too long. Give a narrower path or a simpler pattern.")
        printed = replace_invalid(output).split("\n")
        rows = [line[1:] for line in printed if line.startswith(">")]
        return code, rows, "\n".join(line for line in printed if not line.startswith(">")).strip()[:1000]


def _listers(glob: str, folder: str) -> list[str]:
    """Commands that list the folder's files that match: one with ripgrep, and one without."""
    wanted = _checked(glob).removeprefix("!")
    keep = f"grep -aE {'-v ' * (wanted != glob)}-e {quoted_regex(wanted, folder)}"
    rg = f"{_RG} --files -- {_operand(folder)}"
    # With no index, git lists what is on disk, and so no file that has been deleted.
    git = f"GIT_INDEX_FILE=/nonexistent/index {_GIT} ls-files -o --exclude-standard -- {_pathspec(folder)}"
    other = f"find {_operand(folder)} -type f" if folder.startswith("/") else git
    return [f"export LC_ALL=C; {lister} | sed 's|^\\./||' | {keep} | sort" for lister in (rg, other)]


def _in_files(lister: str, program: str) -> str:
    """Runs a search on the files listed. git lists links too, which a search of the folder would pass over."""
    names = 'while IFS= read -r name; do [ -L "$name" ] || printf "%s\\0" "$name"; done'
    # The status is the search's. /dev/null keeps it from the whole folder where no file is listed.
    return f"{{ ({lister}) 2>/dev/null | {names} | xargs -0 {program} /dev/null; }}"


def _bounded(rows: list[str]) -> str:
    shown: list[str] = []
    space_left = _MAX_BYTES
    for row in rows:
        space_left -= len(row.encode()) + 2
        if space_left < 0 or len(shown) == MAX_RESULTS:
            shown.append(f"[Only the first {len(shown)} are shown. Narrow the pattern or the path.]")
            break
        row = row.removeprefix("./").removesuffix("\r")
        shown.append(row if len(row) <= _MAX_ROW else f"{row[:_MAX_ROW]} […]")
    return "\n".join(shown)


def _checked(pattern: str) -> str:
    if not pattern:
        raise ToolError("The pattern is empty. Say what to look for.")
    if len(pattern) > _MAX_PATTERN:
        raise ToolError(f"The pattern is over {_MAX_PATTERN} characters long. Look for a part of it.")
    if "\n" in pattern or replace_invalid(pattern) != pattern:
        raise ToolError("The pattern contains a line break, a NUL or invalid Unicode. Look for one line of text.")
    return pattern


def _operand(path: str) -> str:
    """Even after `--`, a bare "-" would mean standard input."""
    return quote(path if path == "." or path.startswith("/") else f"./{path}")


def _pathspec(path: str) -> str:
    return f"{quote(f':(literal){path}')} {_NOT_GIT}"
