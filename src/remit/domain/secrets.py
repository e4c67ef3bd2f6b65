"""Finds secrets in text. The gate's guard and all output use the same rules, so what is flagged is never shown."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar, cast

from remit.domain.private_keys import Span, is_whole_key, loose_key_lines, private_keys
from remit.domain.randomness import is_mixed, is_placeholder, is_random
from remit.domain.token_formats import FORMATS

T = TypeVar("T")

REDACTED = "[secret]"
_SHORTEST_TEXT = 16
_MARKS = {mark: [format for format in FORMATS if mark in format.marks] for each in FORMATS for mark in each.marks}

# Parts of the keys that GitHub, Azure's emulator and Telegram print in their documentation.
_DOCUMENTED = ("16C7e42F292c6912E7710c838347", "Eby8vdM02xNOcqFlqUwJPLlm", "AAHdqTcvCH1vGWJxfSeofSAs")

_ESCAPE = re.compile(r"\\{1,4}(?:[nrt/]|u00(?:2[bB]|3[dD])|u001b\[[\d;]{0,20}m)|\x1b\[[\d;]{0,20}m")
_ASSIGNED = r"""[\\"'\]]{0,5} {0,40}(?:: ?&?\w{1,10} ?=|:=|=>|[=:]) {0,40}(?:[bru]?\\{0,3}(?P<quote>["'`]))?"""
_VALUE = r"(?P<value>(?(quote)[\w+/=.~!@#$%^&*?-]|[\w+/=~!@#%^*-]){12,}+)(?![(\[.])"
# A pattern for each word, as one that starts with plain text is searched for many times faster.
_NAMED = {
    "secret": rf"secret(?:[_-]?access)?(?:[_-]?key(?:_base)?)?{_ASSIGNED}{_VALUE}",
    "token": rf"token{_ASSIGNED}{_VALUE}",
    "passw": rf"passw(?:or)?d{_ASSIGNED}{_VALUE}",
    "api": rf"api[_-]?key{_ASSIGNED}{_VALUE}",
    "bearer ": r"bearer (?P<value>[\w+/=.~-]{20,})",
}
_TAKES_HEX = re.compile(r"(?:api.?key|(?:client|app|api|webhook).?secret|(?:auth|access|api|bot).?token|bearer)")
_NO_CREDENTIAL = re.compile(r"(?:page|next|continuation|sync|csrf|xsrf|cancel|public|hashed|encrypted)")
# Hashes, encrypted values, templates, keys for tests or for publishing, and JWTs, which have a format of their own.
_NO_SECRET = re.compile(r"sha\d+[-:=]|[$%@#/]|pbkdf2|[a-z]{2}_test_|pk_|phc_|eyJ")
_IN_ADDRESS = re.compile(r"""://[\w.%+-]{0,100}:(?P<value>[^\s/@"'`<>(){}\[\]\\]{8,200})@(?P<host>[\w.-]{1,200})""")
_PRIVATE_HOST = re.compile(r"[\w-]+|127\..*|0\.0\.0\.0|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid|local(?:host)?)")
_CUT = re.compile(r"…+|\s\[(?:\.\.\. )?[\d,]+ (?:characters|bytes) left out[ .]*\]\s|\s\[The rest is in| \[… cut")
_WORD = re.compile(r"[\w+/-]{10,}+={0,2}")


class Secret(NamedTuple):
    name: str
    """Such as "a GitHub token"."""
    spans: tuple[Span, ...]
    """Where it is. A private key has one for each line."""
    parts: tuple[str, ...]
    """The text there, without escapes."""


def find_secrets(text: str) -> list[Secret]:
    """Returns the secrets in order. Placeholders and documented examples are none."""
    plain = _unescaped(text)
    keys = (_secret("a private key", plain, *lines) for lines in private_keys(plain))
    found = [*(key for key in keys if is_whole_key("".join(key.parts))), *_tokens(plain), *_credentials(plain)]
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.spans[0][0]):
        if not secrets or secrets[-1].spans[-1][1] <= secret.spans[0][0]:
            secrets.append(secret)
    return secrets


def secret_spans(text: str) -> list[Span]:
    """Returns what must not be shown, in order: the secrets, and what may be left of one that was clipped."""
    if len(text) < _SHORTEST_TEXT:
        return []
    plain = _unescaped(text)
    found = [span for secret in (*_tokens(plain), *_credentials(plain)) for span in secret.spans]
    found += [line for lines in private_keys(plain) for line in lines]
    found += [*loose_key_lines(plain), *_beside_cuts(text, plain)]
    spans: list[Span] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def redacted(text: str) -> str:
    """Replaces each secret. Lines keep their numbers, and JSON stays valid."""
    pieces, at = [], 0
    for start, end in secret_spans(text):
        pieces.append(text[at:start])
        at = end
    return REDACTED.join([*pieces, text[at:]])


def redacted_bytes(content: bytes) -> bytes:
    """For a log or a patch in any encoding, whose other bytes must stay as they are."""
    return redacted(content.decode("latin-1")).encode("latin-1")


def redacted_document(document: T) -> T:
    """Redacts each string in a JSON value but a `request`, which is promised word for word."""
    value: Any = document
    if isinstance(value, str):
        value = redacted(value)
    elif isinstance(value, dict):
        value = {
            key: item if key == "request" and isinstance(item, str) else redacted_document(item)
            for key, item in value.items()
        }
    elif isinstance(value, list | tuple):
        value = [redacted_document(item) for item in value]
    return cast(T, value)


def _unescaped(text: str) -> str:
    """Returns ASCII of the same length, in which no escape or colour code sticks to a word."""

    def replace(escape: re.Match[str]) -> str:
        return {"/": "/", "b": "+", "d": "="}.get(escape[0][-1].lower(), " ") * len(escape[0])

    text = text if text.isascii() else text.encode("ascii", "replace").decode()
    return _ESCAPE.sub(replace, text) if "\\" in text or "\x1b" in text else text


def _secret(name: str, text: str, *spans: Span) -> Secret:
    return Secret(name, spans, tuple(text[start:end] for start, end in spans))


def _tokens(text: str) -> Iterator[Secret]:
    for format in dict.fromkeys(format for mark in _MARKS if mark in text for format in _MARKS[mark]):
        for found in format.find(text):
            if _is_real(value := found["value"][:400]) and (is_random(value, 0.75) or not re.search("[_-]", value)):
                yield _secret(format.name, text, found.span())


def _credentials(text: str) -> Iterator[Secret]:
    """Yields values of no known format, which only their name or place shows to be secret."""
    lower = text.lower()
    for pattern in (pattern for word, pattern in _NAMED.items() if word in lower):
        for found in re.finditer(pattern, lower):
            start, end = found.span("value")
            before = re.split(r"[^a-z_-]", lower[max(0, found.start() - 16) : found.start()])[-1]
            if _is_credential(before + lower[found.start() : start], text[start:end][:400]):
                yield _secret("a password" if "passw" in pattern else "a key or token", text, (start, end))
    for found in _IN_ADDRESS.finditer(text):
        value = found["value"]
        is_chosen = re.search(r"\d", value) or (is_mixed(value) and is_random(value))
        if is_chosen and value[0] not in "$%" and _is_real(value) and not _PRIVATE_HOST.fullmatch(found["host"]):
            yield _secret("a password in an address", text, found.span("value"))


def _is_credential(name: str, value: str) -> bool:
    if _NO_CREDENTIAL.search(name) or _NO_SECRET.match(value) or len(value) < (12 if "passw" in name else 20):
        return False
    if not re.search(r"\d", value):
        return is_mixed(value) and is_random(value, 0.3) and _is_real(value)
    # Under any other name, a value in one case is nearly always a hash, an id or a test vector.
    return bool(is_mixed(value) or _TAKES_HEX.search(name)) and is_random(value) and _is_real(value)


def _is_real(value: str) -> bool:
    return not is_placeholder(value) and not any(example in value for example in _DOCUMENTED)


def _beside_cuts(text: str, plain: str) -> Iterator[Span]:
    """Text is often shortened before it is redacted, and part of a token has no format to be known by."""
    if not ("…" in text or "left out" in text or "[The rest" in text):
        return
    cuts = {at for cut in _CUT.finditer(text) for at in cut.span()}
    has_key = "PRIVATE KEY" in plain
    for found in _WORD.finditer(plain):
        if found.start() in cuts or found.end() in cuts:
            word = found[0][:400]
            is_generated = word != word.lower() and re.search(r"[A-Za-z0-9]{10}", word) and is_random(word)
            if is_generated or (has_key and is_mixed(word)):
                yield found.span()
