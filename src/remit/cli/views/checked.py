"""A check's result in the terminal."""

from collections.abc import Iterator

from rich.text import Text

from remit.cli.views import screens
from remit.cli.views.terminal import lines, mark, text
from remit.display.numbers import spending
from remit.domain.wording import headline, listed
from remit.tickets.check.result import Checked

_MOST_ITEMS = 20


def ending(checked: Checked) -> Text:
    """No line starts with the change's own text, which a CI service could take for a command."""
    style = "green" if checked.ok else "yellow" if checked.outcome == "needs approval" else "red"
    cost = f" · {spending(checked.usage)}" if checked.usage.tokens else ""
    left_out = listed((headline(step.command, 30) for step in checked.left_out), 3)
    return lines(
        *_outputs(checked),
        Text.assemble((f"{checked.commit[:7]} ", "bold"), (checked.outcome, style), cost),
        *_criteria(checked),
        *_matrix(checked),
        _row(Text("·", "dim"), "probes", checked.probes_in_words) if checked.probes.tried else None,
        *_rows(Text("!", "yellow"), "caveat", [caveat.text for caveat in checked.caveats]),
        *_rows(mark(None), "not run", [f"from CI: {left_out}"] * bool(left_out)),
        *_rows(mark(None), "note", list(checked.notes)),
    )


def _criteria(checked: Checked) -> Iterator[Text]:
    for name, result in checked.criteria:
        if problems := [problem.text for problem in checked.problems if problem.criterion == name]:
            yield from _rows(mark(False), name.replace("_", " "), problems)
        else:
            yield screens.criterion(name, result)


def _matrix(checked: Checked) -> Iterator[Text]:
    """The cells that the criteria do not give already."""
    for proof in checked.matrix:
        cells = {
            "new code, new tests": None if checked.criteria.verified.ok is not False else proof.new_tests,
            "new code, old tests": proof.old_tests,
            "old code, new tests": proof.new_tests_on_old_code,
        }
        if shown := "; ".join(f"{name}: {outcome}" for name, outcome in cells.items() if outcome):
            which = f"{headline(proof.check, 40)}: " * (len(checked.matrix) > 1)
            yield _row(Text("·", "dim"), "matrix", which + shown)


def _outputs(checked: Checked) -> Iterator[Text]:
    for problem in (problem for problem in checked.problems if problem.output):
        yield text(f"Output for {_one_line(problem.text, 100)}", "bold")
        yield text("".join(f"  │{line[1:]}\n" for line in problem.output.splitlines()), "dim")


def _rows(sign: Text, label: str, items: list[str]) -> Iterator[Text]:
    more = [f"and {len(items) - _MOST_ITEMS} more (--json has all)"] * (len(items) > _MOST_ITEMS)
    return (_row(sign, label, item) for item in (*items[:_MOST_ITEMS], *more))


def _row(sign: Text, label: str, words: str) -> Text:
    return Text.assemble("  ", sign, f" {label:<12} ", text(_one_line(words, 1_000)))


def _one_line(words: str, width: int) -> str:
    return headline(" ".join(words.split()), width)
