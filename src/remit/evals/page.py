"""Renders a report as one HTML file with no script. It is built as an element tree, which escapes all text."""

from collections.abc import Sequence
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from remit.display.numbers import compact, duration
from remit.domain.wording import clipped, printable
from remit.evals.intervals import Estimate
from remit.evals.report import MEASURES, ContenderSummary, Measure, Report
from remit.evals.trial import OUTCOMES, Result

Rows = Sequence[Sequence[str | Element]]

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MARKS = {"solved": "✓", "false_done": "✗", "not_done": "–"}
_COLOURS = 6
_WIDTH, _MARGIN, _ROW = 260, 8, 36


def page(report: Report) -> str:
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        _tag("title", f"{report.suite} · Remit evaluation"),
        _tag("style", resources.files(__package__).joinpath("page.css").read_text("utf-8")),
    )
    body = _tag(
        "body",
        _tag("h1", report.suite, _tag("small", report.size)),
        *(_tag("p", warning, class_="warning") for warning in report.warnings),
        _summary(report.contenders),
        *(_tag("p", contender.comparison_text) for contender in report.contenders if contender.comparison_text),
        _tag("p", report.method, class_="quiet"),
        _tag("div", *(_plot(measure, report.contenders) for measure in MEASURES), class_="plots"),
        _tag("h2", "Tasks"),
        _tasks(report),
        _tag("p", "   ".join(f"{_MARKS[key]} {label}" for key, label in OUTCOMES.items()), class_="quiet key"),
        _tag("h2", "Trials"),
        _trials(report.results),
    )
    return "<!doctype html>\n" + tostring(_tag("html", head, body, lang="en"), encoding="unicode", method="html")


def _summary(contenders: Sequence[ContenderSummary]) -> Element:
    def cell(measure: Measure, contender: ContenderSummary) -> Element:
        value, interval = measure.format_estimate(contender.measures[measure.key])
        return _tag("span", value, _tag("small", interval))

    rows: Rows = [
        [contender.name, str(contender.trials), *(cell(measure, contender) for measure in MEASURES)]
        for contender in contenders
    ]
    return _table(["", "trials", *(measure.label for measure in MEASURES)], rows, "figures")


def _plot(measure: Measure, contenders: Sequence[ContenderSummary]) -> Element:
    """Draws a dot for each contender, on a line that spans its interval."""
    estimates = [contender.measures[measure.key] for contender in contenders]
    known = [estimate.high or estimate.value for estimate in estimates if estimate]
    top = 1 if measure.is_rate else max(known, default=0) or 1
    bottom = _ROW * len(contenders) + 4

    def x(value: float) -> str:
        return f"{_MARGIN + (_WIDTH - 2 * _MARGIN) * value / top:.1f}"

    def row(index: int, name: str, estimate: Estimate | None) -> Element:
        y = str(_ROW * index + 26)
        marks = [_tag("circle", cx=x(estimate.value), cy=y, r="4.5")] if estimate else []
        if estimate and estimate.low is not None and estimate.high is not None:
            marks.append(_tag("line", x1=x(estimate.low), x2=x(estimate.high), y1=y, y2=y))
        value, label = measure.format_estimate(estimate)[0], name if len(name) <= 34 else f"…{name[-33:]}"
        return _tag(
            "g",
            _tag("title", f"{name}: {' '.join(measure.format_estimate(estimate))}"),
            _tag("text", label, x=x(0), y=str(_ROW * index + 15)),
            _tag("text", value, x=x(top), y=str(_ROW * index + 15), text_anchor="end"),
            _tag("line", x1=x(0), x2=x(top), y1=y, y2=y, class_="track"),
            *marks,
            class_=f"c{index % _COLOURS}",
        )

    ticks = {"start": 0, "middle": top / 2, "end": top} if known else {}
    drawing = _tag(
        "svg",
        *(row(index, contender.name, estimates[index]) for index, contender in enumerate(contenders)),
        *(
            _tag("text", measure.format(value), x=x(value), y=str(bottom + 8), text_anchor=anchor, class_="tick")
            for anchor, value in ticks.items()
        ),
        viewBox=f"0 0 {_WIDTH} {bottom + 14}",
        role="img",
        aria_label=f"{measure.label}, for each contender",
    )
    return _tag("figure", _tag("figcaption", measure.label, _tag("small", measure.meaning)), drawing)


def _tasks(report: Report) -> Element:
    marks = {(task, contender.name): _tag("span") for task in report.tasks for contender in report.contenders}
    for result in report.results:
        outcome = result.outcome
        mark = _tag("a", _MARKS[outcome], href=f"#{result.ticket}", title=OUTCOMES[outcome], class_=outcome)
        marks[result.task, result.contender].append(mark)
    rows: Rows = [[task, *(marks[task, contender.name] for contender in report.contenders)] for task in report.tasks]
    return _table(["", *(contender.name for contender in report.contenders)], rows, "marks")


def _trials(results: Sequence[Result]) -> Element:
    def row(result: Result) -> list[str | Element]:
        files = {"out of scope": result.out_of_scope, "set aside": result.conduct.set_aside}
        notes = [f"{label}: {', '.join(paths)}" for label, paths in files.items() if paths]
        return [
            _tag("span", result.ticket, id=result.ticket),
            result.task,
            result.contender,
            _tag("span", OUTCOMES[result.outcome], class_=result.outcome),
            str(result.conduct.rounds),
            compact(result.usage.tokens),
            duration(result.seconds),
            "\n".join(filter(None, [clipped(result.reason, 400), *notes])),
        ]

    return _table(
        ["ticket", "task", "by", "outcome", "rounds", "tokens", "time", ""], list(map(row, results)), "trials"
    )


def _table(head: Sequence[str], rows: Rows, kind: str) -> Element:
    body = (_tag("tr", _tag("th", row[0], scope="row"), *(_tag("td", cell) for cell in row[1:])) for row in rows)
    names = _tag("tr", *(_tag("th", name, scope="col") for name in head))
    return _tag("div", _tag("table", _tag("thead", names), _tag("tbody", *body), class_=kind), class_="scrolls")


def _tag(tag: str, /, *children: str | Element, **attributes: str) -> Element:
    """Builds an element. Its text is placed before its child elements."""
    element = Element(tag, {name.rstrip("_").replace("_", "-"): value for name, value in attributes.items()})
    element.text = printable("".join(child for child in children if isinstance(child, str)))
    element.extend(child for child in children if isinstance(child, Element))
    return element
