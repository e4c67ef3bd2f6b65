"""Reads a shell script far enough to tell which programs it runs, and where. Nothing is run."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from remit.projects.tree import join, name_of

_TOKEN = re.compile(
    r"""
      (?P<comment>\#.*)
    | (?P<redirect>\d*(?:>>|>&|<&|<<-?|>|<)|&>)
    | (?P<operator>&&|\|\||[;&|()\n])
    | (?P<word>(?:\$\((?:[^()]|\([^()]*\))*+\)|`[^`]*`|'[^']*'|"(?:\\.|[^"\\])*+"|\\.|[^\s;&|()<>])++)
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*+)"|\\(.)""")
_CAPTURE = re.compile(r"\$\(((?:[^()]|\([^()]*\))*+)\)|`([^`]*)`")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?[-=]([^{}]*))?\})")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OWN_FOLDER = re.compile(
    r"""\$\(dirname\s+(?:--\s+)?"?\$(?:0|\{0\}|\{?BASH_SOURCE(?:\[0\])?\}?)"?\)|\$\{(?:0|BASH_SOURCE)%/\*\}"""
)
_CD_AND_PWD = re.compile(r"""\$\(\s*cd\s+(?:--\s+)?"?([^"\s]+)"?(/[^"\s]*)?[^()]*pwd[^()]*\)""")
_COMPARISON = re.compile(r"(diff|cmp|grep|test -[efsd]) ")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{", "export", "local"})
_BLOCKS = {"if": "fi", "case": "esac", "for": "done", "while": "done", "until": "done", "{": "}", "(": ")"}
_GIVES_UP = re.compile(r"\s*exit(?: (?:[1-9]\d*|\$\?))?")
# Stands for the repository's root in a path that a script builds.
ROOT = "/<root>"

# Words that only lead up to the real program, with those of their options that take a value.
_LAUNCHERS = {
    ("env",): ("-u",),
    ("exec",): (),
    ("time",): (),
    ("nice",): ("-n",),
    ("timeout",): ("-k", "-s"),
    ("xvfb-run",): ("-s",),
    ("cross-env",): (),
    ("npx",): ("-p", "--package"),
    ("bunx",): (),
    ("uvx",): ("--from", "--with", "--python", "-p"),
    ("npm", "exec"): ("-p", "--package"),
    ("pnpm", "exec"): (),
    ("yarn", "exec"): (),
    ("bundle", "exec"): (),
    ("uv", "run"): ("--with", "--extra", "--group", "--only-group", "--python", "-p", "--package", "--project"),
    ("uv", "tool", "run"): ("--from", "--with"),
    ("pipx", "run"): ("--spec",),
    ("poetry", "run"): (),
    ("pipenv", "run"): (),
    ("pdm", "run"): (),
    ("hatch", "run"): (),
}


@dataclass(frozen=True)
class Step:
    """One program with its arguments."""

    words: tuple[str, ...]
    cwd: str
    inspected: bool = False
    """Its output is captured, piped or compared next, so another step is the real check."""
    written: tuple[str, ...] = field(default=(), compare=False)
    """The words with their quotes and variables."""

    @property
    def command_line(self) -> str:
        """The step as a command, without its launchers."""
        return " ".join(self.written) if self.written else shlex.join(self.words)

    @cached_property
    def program(self) -> str:
        return re.sub(r"^(python|pypy)[\d.]*$", "python", name_of(self.words[0]))

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    def path(self, word: str) -> str:
        return locate(self.cwd, word)

    def values(self, *options: str) -> list[str]:
        """Return the values of these options, given as `-c x` or `--config=x`."""
        spaced = [b for a, b in zip(self.words, self.words[1:], strict=False) if a in options]
        return spaced + [w.partition("=")[2] for w in self.words if "=" in w and w.split("=")[0] in options]

    def operands(self, *valued: str) -> list[str]:
        """Return the arguments that are neither options nor values of the `valued` options."""
        pairs = zip(self.words, self.arguments, strict=False)
        return [word for before, word in pairs if not word.startswith("-") and before not in valued]

    def as_module(self) -> "Step":
        """Turn `python -m pytest -q` into `pytest -q`. Return any other step unchanged."""
        if self.program in ("python", "coverage") and "-m" in self.words[:-1]:
            index = self.words.index("-m")
            if not any(word.endswith(".py") for word in self.words[:index]):
                return Step(self.words[index + 1 :], self.cwd, self.inspected)
        return self


def locate(cwd: str, word: str) -> str:
    """Return the path from the root that a word names."""
    return join(f"./{word.removeprefix(ROOT)}") if word.startswith(ROOT) else join(cwd, word)


def steps(script: str, cwd: str, own_folder: str = ".", *, inspected: bool = False) -> Iterator[Step]:
    """Yield every step of the script, whether or not a run would reach it."""
    script = _OWN_FOLDER.sub(lambda _: f"{ROOT}/{own_folder}", script.replace("\\\n", " "))
    script = _CD_AND_PWD.sub(r"\1\2", script).replace("$(git rev-parse --show-toplevel)", ROOT)
    variables: dict[str, str] = {}
    outer: list[str] = []
    commands = [command for command in _commands(script) if command[0] or command[2] in "()"]
    for (raw, passed_on, operator), (following, _, _) in pairwise([*commands, ([], False, "")]):
        passed_on |= _COMPARISON.match(" ".join(following)) is not None
        variables["PWD"] = f"{ROOT}/{cwd}"
        for captured in (a or b for word in raw if word[0] != "'" for a, b in _CAPTURE.findall(word)):
            yield from steps(captured, cwd, own_folder, inspected=True)
        words = _unwrap([_expand(word, variables) for word in raw], variables)
        if words[:1] in (["cd"], ["pushd"]):
            cwd = locate(cwd, words[-1])
        elif words:
            written = (shlex.quote(words[0]), *raw[len(raw) - len(words) + 1 :])
            yield Step(tuple(words), cwd, inspected or passed_on, written)
        if operator == "(":
            outer.append(cwd)
        elif operator == ")" and outer:
            cwd = outer.pop()


def statements(script: str) -> list[str] | None:
    """Split a script at each `&&`, `;` and line end outside a block. None if its parts cannot run one by one."""
    script = script.replace("\\\n", " ") + "\n"
    found: list[str] = []
    chain: list[re.Match[str]] = []
    joints: list[re.Match[str]] = []
    closers: list[str] = []
    for token in _TOKEN.finditer(script):
        text, previous = token[0], chain[-1][0] if chain else "\n"
        if text in ("&", "<<", "<<-"):
            return None
        if token.lastgroup == "comment" or (text == "\n" and previous in ("\n", "&&", "||", "|") and not closers):
            continue
        if text in ("\n", ";") and not closers:
            found += _split_chain(script, chain, joints)
            chain, joints = [], []
            continue
        chain.append(token)
        starts_command = previous in _KEYWORDS or previous in ("\n", ";", "&&", "||", "|", "(", ")")
        if text in ("(", "{") or (starts_command and text in _BLOCKS):
            closers.append(_BLOCKS[text])
        elif closers[-1:] == [text] and (starts_command or text == ")"):
            closers.pop()
        elif text in ("&&", "||") and not closers:
            joints.append(token)
    return None if chain else found


def _split_chain(script: str, chain: list[re.Match[str]], joints: list[re.Match[str]]) -> list[str]:
    if not chain:
        return []
    start, end = chain[0].start(), chain[-1].end()
    if joints and joints[-1][0] == "||" and _GIVES_UP.fullmatch(script[joints[-1].end() : end]):
        end, joints = joints[-1].start(), joints[:-1]
    if any(joint[0] == "||" for joint in joints):
        joints = []
    starts, ends = [start, *(joint.end() for joint in joints)], [*(joint.start() for joint in joints), end]
    return [script[first:last].strip() for first, last in zip(starts, ends, strict=True)]


def is_simple(command: str) -> bool:
    """Whether the command is one program with plain arguments, so that more can be appended."""
    return all(token.lastgroup == "word" for token in _TOKEN.finditer(command)) and not _CAPTURE.search(command)


def quoted_words(command: str) -> list[str]:
    """Split a simple command into words, keeping their quotes."""
    return [token[0] for token in _TOKEN.finditer(command)]


def unquote(word: str) -> str:
    return _QUOTED.sub(lambda quoted: "".join(filter(None, quoted.groups())), word)


def _commands(script: str) -> Iterator[tuple[list[str], bool, str]]:
    """Yield each command's words, whether its output goes elsewhere, and the operator that ends it."""
    words: list[str] = []
    redirect, passed_on = "", False
    for token in _TOKEN.finditer(script + "\n"):
        if token.lastgroup == "redirect":
            redirect = token[0]
        elif token.lastgroup == "word" and redirect:
            passed_on |= redirect in (">", "1>", ">>") and not token[0].endswith(("/dev/null", ".log"))
            redirect = ""
        elif token.lastgroup == "word":
            words.append(token[0])
        elif token.lastgroup == "operator":
            judged = token[0] == "|" and not re.match(r"\s*(tee|tail|cat)\b", script[token.end() :][:40])
            yield words, passed_on or judged, token[0]
            words, redirect, passed_on = [], "", False


def _expand(word: str, variables: dict[str, str]) -> str:
    if word.startswith("'"):
        return unquote(word)
    return _VARIABLE.sub(lambda m: variables.get(m[1] or m[2], m[3] or m[0]), unquote(word))[:4096]


def _unwrap(words: list[str], variables: dict[str, str]) -> list[str]:
    """Drop keywords and launchers from the front, and note assignments."""
    while words:
        launcher = next((x for x in _LAUNCHERS if x == (name_of(words[0]), *words[1:3])[: len(x)]), None)
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            variables[assignment[1]] = assignment[2]
            words = words[1:]
        elif words[0] in _KEYWORDS:
            words = words[1:]
        elif launcher:
            words = words[len(launcher) :]
            while words and words[0] != "-m" and re.match(r"-|\d", words[0]):
                words = words[2 if words[0] in _LAUNCHERS[launcher] else 1 :]
            words = ["python", *words] if words[:1] == ["-m"] else words
        else:
            break
    return words
