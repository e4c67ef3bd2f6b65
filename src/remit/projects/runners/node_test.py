"""node:test, which prints TAP into a pipe before Node 23, and its `spec` report since."""

import re
from collections.abc import Iterable
from functools import partial

from remit.projects.naming import is_test_file
from remit.projects.runners.base import Reader, Run
from remit.projects.runners.files import lines
from remit.projects.runners.node import NodeRunner
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally
from remit.projects.runners.tap import PLAN, Point, add_point, nest_point, read_tap
from remit.projects.splice import Settings

_SUMMARY = re.compile(r"ℹ (?:fail|cancelled) (\d{1,9})$")
_ANY_SUMMARY = r"[#ℹ] duration_ms "
_POINT = re.compile(r"( *)([✔✖﹣⚠▶]) (.*) \([\d.]+ms\)( # .*)?")
# Node takes a file for passed if its process exits with 0, however many of its tests are still to run.
_HOOK = r"""
if (process.env.NODE_TEST_CONTEXT && require('worker_threads').isMainThread) {
  leave()
  const { reallyExit } = process
  process.reallyExit = function (code) {
    try {
      Object.assign(Error, { stackTraceLimit: 20, prepareStackTrace: (_, calls) => calls })
      const files = new Error().stack.slice(1).map((call) => call.getFileName() || '')
      const caller = files[files.indexOf('node:internal/process/per_thread') + 1] || ''
      if (!code) appendFileSync(path.join(__dirname, '..', 'exits'), `${main}\t${caller.replace('file://', '')}\n`)
    } catch {}
    return reallyExit.call(process, code)
  }
}
"""


class NodeTest(NodeRunner):
    name = "node:test"
    commands = ("node --test", "tsx --test")
    settings = Settings("node.config.json .c8rc* .nycrc* nyc.config.*", {"package.json": "c8 nyc"})
    hook = _HOOK

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {PLAN: read_tap, _SUMMARY.pattern: _read_spec, _ANY_SUMMARY: partial(_read_exits, run)}


def _read_exits(run: Run, _: Iterable[str], tally: Tally) -> None:
    """A test, a library or the runner may end the process. The code under test may not."""
    for line in lines(run.folder / "exits"):
        file, _tab, caller = tally.relative(line).partition("\t")
        if not (caller == file or is_test_file(caller) or re.search("node_modules/|^node:.*test_runner", caller)):
            tally.add_exit(file)


def _read_spec(lines: Iterable[str], tally: Tally) -> None:
    points: list[Point] = []
    unnamed, previous, finished = 0, "", False
    for line in lines:
        # After its counts, the reporter repeats each failure under its location.
        if (point := _POINT.fullmatch(line)) and not previous.startswith("test at "):
            indent, mark, name, directive = point.groups()
            outcome: Outcome = "skipped" if directive else "failed" if mark == "✖" else "passed"
            nest_point(points, Point(len(indent), name, outcome))
            unnamed -= outcome == "failed"
            finished = False
        elif end := _SUMMARY.match(line):
            unnamed += int(end[1])
            finished = True
        previous = line
    if unnamed > 0 or not finished:
        raise IncompleteReport
    for top in points:
        add_point(tally, top)
