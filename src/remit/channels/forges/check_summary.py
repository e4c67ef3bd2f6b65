"""A check's result as Markdown, for a pull request or a job summary on any forge.

Names in it come from a stranger. Every word that is more than letters and digits goes into a code span,
where no forge makes a mention, a reference, a link or HTML of it.
"""

import re
from collections.abc import Iterable, Sequence

from remit.domain.caveats import Caveat
from remit.domain.receipt import Proof
from remit.domain.wording import counted, fence_for, headline, visible
from remit.tickets.check.result import Checked

MAX_BYTES = 60_000  # A comment on GitHub holds 65,536 characters.
_MOST_ITEMS, _MOST_CHARS = 32, 500
_MARKS = {True: "✅", False: "❌", None: "➖"}
_WORD = re.compile(r"(?<!\S)(\(?)`([^`]+)`(?=[),.:;]*(?:\s|$))([),.:;]*)|(\S*[^\s,.:;]|\S+)([,.:;]*)")
_LAST_ASIDE = re.compile(r"(.*?) \(([^`]+)\)", re.DOTALL)
_PLAIN = re.compile(r"\(?(?!GH-)[+−]?[^\W_]+(?:['’-][^\W_]+)*[.:]?\)?|[·→]", re.IGNORECASE)
_JOINER = "\u2060"


def summary(checked: Checked) -> str:
    most = _MOST_ITEMS
    while len((text := _summary(checked, most)).encode()) > MAX_BYTES and most:
        most //= 2
    return text


def not_started(error: str) -> str:
    """Only the first line: a command's output may follow it."""
    return f"## ⚠️ Remit check could not start\n\nCause: {_text(headline(error, _MOST_CHARS))}\n\nThe log has the rest."


def _summary(checked: Checked, most: int) -> str:
    criteria = [
        (f"{_MARKS[result.ok]} {name.replace('_', ' ')}", _text(_quoted(result.evidence, checked), in_table=True))
        for name, result in checked.criteria
    ]
    unnoticed = (f"{_code(f'{probe.path}:{probe.line}')}: {_code(probe.change)}" for probe in checked.probes.unnoticed)
    # The parenthesis quotes the step's output.
    left_out = (
        f"{_code(step.command)} in {_code(step.source)}: {_text(step.reason.partition(' (')[0])}"
        for step in checked.left_out
    )
    blocks = [
        f"## {_MARKS[checked.ok]} Remit check: the change {checked.outcome}",
        f"{_side(checked.ref, checked.commit)} against {_side(checked.target, checked.target_commit)}.",
        _list("In the way", (_text(problem.text) for problem in checked.problems), most),
        _table(("Criterion", "Evidence"), criteria),
        _matrix(checked.matrix, most),
        _list("Caveats", map(_caveat, checked.caveats), most),
        f"### Probes\n\n{checked.probes_in_words.capitalize()}." * bool(checked.probes.tried),
        _bullets(unnoticed, most),
        _list("Left out", (*map(_text, checked.notes), *left_out), most),
    ]
    return "\n\n".join(filter(None, blocks))


def _quoted(evidence: str, checked: Checked) -> str:
    """Marks each check's command, so that it becomes one code span."""
    commands = "|".join(re.escape(proof.check) for proof in checked.matrix)
    return re.sub(rf"(?:^|(?<=[;:] ))({commands})(?=: )", r"`\1`", evidence) if commands else evidence


def _caveat(caveat: Caveat) -> str:
    found = _LAST_ASIDE.fullmatch(caveat.text) if caveat.kind == "untested_change" else None
    return f"{_code(caveat.kind)}: " + (f"{_text(found[1])} ({_code(found[2])})" if found else _text(caveat.text))


def _side(name: str, commit: str) -> str:
    return _code(name) if commit.startswith(name) else f"{_code(name)} at {_code(commit[:7])}"


def _matrix(proofs: Sequence[Proof], most: int) -> str:
    if not proofs:
        return ""
    header = ("Check", "Old code, old tests", "New code, new tests", "New code, old tests", "Old code, new tests")
    rows = []
    for proof in proofs[:most]:
        cells = (proof.baseline, proof.new_tests, proof.old_tests, proof.new_tests_on_old_code)
        outcomes = (_text(cell, in_table=True) if cell else "not run" for cell in cells)
        rows.append((_code(proof.check, in_table=True), *outcomes))
    more = f"\n\nAnd {counted(len(proofs) - most, 'more check')}." * (len(proofs) > most)
    legend = "\n\nThe last column should fail: that shows that the new tests need the change." * any(
        proof.new_tests_on_old_code for proof in proofs
    )
    return f"### Proof matrix\n\n{_table(header, rows)}{more}{legend}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _list(title: str, items: Iterable[str], most: int) -> str:
    return (bullets := _bullets(items, most)) and f"### {title}\n\n{bullets}"


def _bullets(items: Iterable[str], most: int) -> str:
    every = list(items)
    shown = [*every[:most], *[f"and {len(every) - most} more"] * (len(every) > most)]
    # A leading "1." would start a list inside this one.
    return "\n".join("- " + re.sub(r"^(\d+)(?=[.)])", r"\1\\", item) for item in shown)


def _text(sentence: str, *, in_table: bool = False) -> str:
    def render(found: re.Match[str]) -> str:
        opening, quoted, closing, word, stop = found.groups("")
        is_plain = word and _PLAIN.fullmatch(word)
        return opening + (word if is_plain else _code(quoted or word, in_table=in_table)) + closing + stop

    return _WORD.sub(render, _line(sentence))


def _code(text: str, *, in_table: bool = False) -> str:
    # Bots read the raw text, code included.
    text = _line(text).replace("@", f"@{_JOINER}") or " "
    if in_table:  # Parsers disagree on whether a backslash escapes the one that escapes a pipe.
        text = text.replace("\\|", f"\\{_JOINER}|").replace("|", "\\|")
    fence, space = fence_for(text, least=1), " " * ("`" in text)
    return f"{fence}{space}{text}{space}{fence}"


def _line(text: str) -> str:
    return headline(visible(" ".join(text.split())[: _MOST_CHARS + 1]), _MOST_CHARS)
