"""Finding the caveats: what the checks did not show."""

from collections.abc import Iterator, Sequence

from remit.domain.caveats import Caveat
from remit.domain.events import Finished
from remit.domain.mandate import Mandate
from remit.domain.proof import Row
from remit.domain.secrets import redacted
from remit.domain.wording import listed, printable

PARTIAL_DIFF = Caveat(kind="partial_diff", text="the diff was too long for the Manager to read whole")


def caveats_of(mandate: Mandate, rows: Sequence[Row], sandbox: str) -> tuple[Caveat, ...]:
    found = [*_of_checks(mandate, rows), *_of_steps(rows), *_of_tests(mandate, rows)]
    if sandbox == "none":
        found.append(("unsandboxed", "the agents' commands and the checks ran with no sandbox"))
    return tuple(Caveat(kind=kind, text=printable(text)) for kind, text in found)


def notes_of(claim: Finished) -> tuple[Caveat, ...]:
    return tuple(Caveat(kind="agent_note", text=printable(redacted(note))) for note in claim.notes)


def _of_checks(mandate: Mandate, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    if not rows:
        yield "unchecked", "no check covers the changed paths" if mandate.checks else "no check was run"
        return
    if dropped := [
        f"`{check}`" for check in mandate.checks if check.source and check not in (row.check for row in rows)
    ]:
        yield "unchecked", f"{listed(dropped)} no longer passes on the target, and was left out"
    if any(row.new_tests.stale_build for row in rows):
        yield "unchecked", "`prepare` could not run again offline, so what it builds came from the target's source"
    if any(row.new_tests.build_error for row in rows):
        yield "unchecked", "the project's build fails, as it does on the target, so the checks ran without it"
    suites = [row for row in rows if row.runs_tests and not row.check.source and not row.is_later_step]
    if not suites:
        yield "unread_results", "no check runs tests"
    if unread := [f"`{row.check}`" for row in suites if not (row.new_tests.results and row.new_tests.results.ran)]:
        yield "unread_results", f"no test results were read from {listed(unread)}, so only the exit status counted"
    if flaky := [f"`{row.check}`" for row in rows if row.is_flaky]:
        yield "flaky", f"{listed(flaky)} failed once, and passed on a second run"


def _of_steps(rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    """What the checks did not reach."""
    if failing := [f"`{step}`" for row in rows for step in row.unproven_steps]:
        yield "unchecked", f"{listed(failing, 4)} comes after a known failure, and fails on the target when run alone"
    if hiding := [f"`{row.check}`" for row in rows if row.hides_steps]:
        yield "unchecked", f"a known failure may hide later steps of {listed(hiding)}: give each a check of its own"
    if exits := sorted({name for row in rows for name in row.exits_in(row.new_tests)}):
        yield "unchecked", f"the process exited before the tests in {listed(exits, 4)} had run"
    suites = [row for row in rows if row.new_tests.results or (row.runs_tests and not row.is_later_step)]
    unrun = [set(row.unrun) for row in suites if not row.check.source]
    if unrun and (paths := sorted(set.intersection(*unrun))):
        yield "unchecked", f"the change adds tests that no check ran: {listed(paths, 4)}"


def _of_tests(mandate: Mandate, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    if paths := sorted({path for row in rows for path in row.unprotected}):
        yield "unprotected_tests", f"tests in {listed(paths, 4)} ran as the change has them, not as the target does"
    if lines := sorted({line for row in rows for line in row.runner_uses}):
        yield "unprotected_tests", f"the code detects or alters the test run, at {listed(lines, 4)}"
    if rewritten := sorted(mandate.tests_granted("edit_tests")):
        yield "unprotected_tests", f"the target's tests were changed, with consent: {listed(rewritten, 4)}"
    if known := sorted({test for row in rows for test in row.new_tests.faults}):
        yield "known_failures", f"tests still fail, as they do on the target: {listed(known, 4)}"
