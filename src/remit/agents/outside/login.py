"""The user's login that an outside agent gets: files for its home folder, variables, and the secrets in them."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from remit.agents.outside.program import Program
from remit.domain.errors import GaveUp
from remit.git import Tree, Worktree
from remit.sandbox import files, nofollow

_REDACTED = "[secret]"
_SECRET_NAME = re.compile(r"key|token|secret|pass|credential|auth|login|^access$|^refresh$", re.IGNORECASE)
# Shorter, or without a digit, a value may be an ordinary word, and to replace it would garble honest work.
_SECRET = re.compile(r"(?=.*\d)\S{12,}|\S{24,}")
_TOKEN = re.compile(r"(?=[\w.+/-]*\d)[\w.+/-]{20,}")


class Login:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.variables = {name: os.environ[name] for name in program.entry.env if name in os.environ}
        self.files = {name: self._read(name) for name in program.entry.files if (Path.home() / name).exists()}
        found = [*_named_secrets(self.variables | program.entry.variables)]
        found += [secret for content in self.files.values() for secret in _secrets_in(content)]
        self._secrets = sorted(set(found), key=len, reverse=True)

    def copy_to(self, home: Path) -> None:
        """Writes copies, so that nothing that the agent changes reaches the user's own files."""
        written = {name: text.encode() for name, text in self._program.entry.home.items()}
        for name, content in (written | self.files).items():
            files.write_file(home, PurePath(name), content)

    def remove_from(self, home: Path) -> None:
        for name in self.files if home.exists() else ():
            files.remove(home, PurePath(name))

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _REDACTED)
        return text

    async def scrub(self, worktree: Worktree, target: Tree) -> list[str]:
        """Blanks the secrets in what the agent wrote, before a branch or a check gets it. Returns those paths."""
        scrubbed = []
        for path in await worktree.touched() if self._secrets else ():
            if file := nofollow.read(worktree.tree, path):
                content = file.content
                for secret in (secret.encode(errors="replace") for secret in self._secrets):
                    if secret in content and secret not in (target.read(path) or b""):
                        content = content.replace(secret, _REDACTED.encode())
                if content != file.content:
                    nofollow.write(worktree.tree, path, nofollow.File(file.mode, content))
                    scrubbed.append(path)
        return scrubbed

    def _read(self, name: str) -> bytes:
        path = Path.home() / name
        try:
            if path.is_file():
                return path.read_bytes()
            problem = "is not a file"
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
        setting = f"agents.{self._program.name}.files"
        raise GaveUp(f"~/{name} {problem}.\nName only files in {setting}, and folders in `read`.")


def _secrets_in(content: bytes) -> list[str]:
    text = content.decode("utf-8-sig", "replace")
    try:
        return [*_named_secrets(json.loads(text))]
    except (ValueError, RecursionError):
        lines = text.splitlines()
        suspect = (line for line in lines if len(lines) == 1 or _SECRET_NAME.search(line))
        return [token for line in suspect for token in _TOKEN.findall(line)]


def _named_secrets(value: object, name: str = "") -> Iterator[str]:
    match value:
        case dict():
            for key, inner in value.items():
                yield from _named_secrets(inner, key)
        case list():
            for inner in value:
                yield from _named_secrets(inner, name)
        case str() if _SECRET_NAME.search(name) and _SECRET.fullmatch(value.strip()) and "://" not in value:
            yield value.strip()
