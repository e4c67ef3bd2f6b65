"""Mocha, by listening to its runner's events, whatever the reporter."""

import re
from collections.abc import Iterable

from remit.projects.runners.base import Reader, Run
from remit.projects.runners.node import NodeRunner, Outline
from remit.projects.runners.tally import IncompleteReport, Tally
from remit.projects.splice import Settings

_SUMMARY = re.compile(r"  (\d{1,9}) passing \(\d+\w+\)")
_COUNT = re.compile(r"  (\d{1,9}) (pending|failing)")
_HOOK = r"""
const home = started(/(\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/)
if (home) {
  const { prototype } = require(home).Runner, { emit } = prototype
  const outcomes = { pass: 'passed', fail: 'failed', pending: 'skipped' }, notes = []
  let runner, report, ended
  prototype.emit = function (event, test) {
    if (event === 'start' && !runner) { // any later one was made by a test
      runner = this
      report = begin('mocha')
      // An error can still come after the last test.
      process.on('exit', () => ended && finish(report, notes, runner.failures && runner.suite.bail()))
    } else if (this === runner && outcomes[event]) {
      notes.push([outcomes[event], (test.titlePath ? test.titlePath() : [test.title]).join(' > ')])
    }
    if (this === runner && event === 'end') ended = true
    return emit.apply(this, arguments)
  }
}
"""


class Mocha(NodeRunner):
    name = "Mocha"
    commands = ("mocha", "_mocha")
    settings = Settings(".mocharc .mocharc.* mocha.opts", {"package.json": "mocha"})
    reports = "mocha-*"
    hook = _HOOK

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY.pattern: _read_log}


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    passed: list[str] = []
    outline = Outline()
    awaited = range(0)  # the numbers of the failures that are yet to be listed
    title: list[str] = []
    for line in lines:
        if end := _SUMMARY.fullmatch(line):
            if awaited:
                raise IncompleteReport
            tally.add_run(passed=int(end[1]), skipped=0, failed=(), named=passed)
            passed, outline = [], Outline()
        elif count := _COUNT.fullmatch(line):
            if count[2] == "failing":
                awaited = range(1, int(count[1]) + 1)
            else:
                tally.add_run(passed=0, skipped=int(count[1]), failed=(), named=())
        elif awaited and (title or line.startswith(f"  {awaited[0]}) ")):
            title.append(line.strip().removeprefix("" if title else f"{awaited[0]}) "))
            if line.endswith(":"):
                tally.add(" > ".join(title).removesuffix(":"), "failed")
                awaited, title = awaited[1:], []
        elif not awaited and (names := outline.passed(line)):
            passed.append(" > ".join(names))
    if awaited:
        raise IncompleteReport
