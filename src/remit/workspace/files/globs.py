"""Translates globs to regular expressions for `grep -E`.

ripgrep's own globs override `.gitignore`, and they disagree with git's.
"""

import re
import shlex

from remit.domain.errors import ToolError

_TOKEN = re.compile(r"(?:^|(?<=[/{,]))\*\*/|\*+|\[[!^]?[\w.-]+\]|\\.|.", re.ASCII)
_WILDCARDS = {"**/": "(.*/)?", "*": "[^/]*", "?": "[^/]\0*"}
_BRACES = {"{": "(", ",": "|", "}": ")"}
# grep runs on bytes, as no locale can be counted on. `?` must still take all of a UTF-8 character.
_CONTINUATION = r"$'[\x80-\xbf]'"


def quoted_regex(glob: str, folder: str) -> str:
    """A shell word that matches the paths, from the root, that the glob names under the folder.

    A glob with no slash matches at any depth, and a folder's plain name matches all below it.
    """
    start = "" if folder == "." else _literal(f"{folder}/")
    if start and glob.removeprefix("./").startswith(f"{folder}/"):
        start = f"({start})?"  # The glob may be from the root too.
    anywhere = "" if "/" in glob.rstrip("/") else "(.*/)?"
    names = [name for name in glob.split("/") if name not in ("", ".")] or ["**"]
    below = "" if "*" in names[-1] else "(/.*)?"
    regex = f"^{start}{anywhere}{_translate('/'.join(names))}{below}$"
    return _CONTINUATION.join(map(shlex.quote, regex.split("\0")))


def _translate(glob: str) -> str:
    regex, depth = "", 0
    for token in _TOKEN.findall(glob):
        if token == "{" or (depth and token in _BRACES):
            depth += (token == "{") - (token == "}")
            regex += _BRACES[token]
        elif token in _WILDCARDS:
            regex += _WILDCARDS[token]
        elif token.startswith("**"):
            regex += ".*"
        elif token.startswith("[") and len(token) > 1:
            # Real paths hold brackets too: app/[id]/page.tsx.
            regex += f"({_literal(token)}|{token.replace('[!', '[^')})" if _is_set(token) else _literal(token)
        else:
            regex += _literal(token[-1])
    if depth:
        raise ToolError("The pattern has a { that is never closed. Close it, or write \\{ for the character.")
    return regex


def _is_set(token: str) -> bool:
    """Whether grep would take the brackets for a set: [a-f] is one, [post-id] is not."""
    ranges = re.findall(r"(\w)-(\w)", token)
    return len(ranges) == token.count("-") and all(low <= high for low, high in ranges)


def _literal(text: str) -> str:
    return re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", text)
