"""Vitest, by a reporter that runs beside the project's own."""

import re
from collections import Counter
from collections.abc import Iterable

from remit.projects.runners.base import Reader, Run
from remit.projects.runners.node import NodeRunner, one_name_per_test
from remit.projects.runners.tally import IncompleteReport, Tally, counts
from remit.projects.splice import Settings

_SUMMARY = re.compile(r" +Tests  (no tests|.*\(\d+\))")
_FILES = re.compile(r" +Test Files  (.*\(\d+\))")
_SECTION = re.compile(r"⎯+ (Failed Suites|Failed Tests|Unhandled Errors) .*")
_FAILURE = re.compile(r" FAIL  +(.*?)(?: \[ .* \])?")
_PASS = re.compile(r" ✓ (\S+\.[cm]?[jt]sx? > .*?)(?: \d+ms)?")
_HOOK = r"""
let report
module.exports = class {
  onTestRunEnd(modules, errors) { this.onFinished(modules.map((module) => module.task), errors) } // since version 3
  onFinished(files = [], errors = []) {
    if (!report || errors.length) return
    const notes = []
    let stopped = false
    const visit = (task, name) => {
      const { state, errors = [] } = task.result || {}
      if (task.tasks) {
        task.tasks.forEach((inner) => visit(inner, `${name} > ${inner.name}`))
        if (state === 'fail' && errors.length) notes.push(['failed', name])
      } else {
        notes.push([state === 'fail' ? 'failed' : state === 'pass' && !task.fails ? 'passed' : 'skipped', name])
        if (state === 'run' || (!state && task.mode === 'run')) stopped = true
      }
    }
    const label = (file) => (file.projectName ? `|${file.projectName}| ` : '') + file.filepath
    for (const file of [...files].sort((a, b) => (label(a) < label(b) ? -1 : 1))) visit(file, label(file))
    finish(report, notes, stopped || (this.bails && notes.some(([outcome]) => outcome === 'failed')))
    report = undefined
  }
  onInit(vitest) {
    this.bails = vitest.config.bail > 0
    report = process.env.REMIT_VITEST_REPORT
    delete process.env.REMIT_VITEST_REPORT
  }
}
const runsTests = !args.some((arg) => /^(bench|list|init|--|--version|-v|--help|-h)$/.test(arg))
if (started(/(\/vitest)\/vitest\.mjs$/) && runsTests) {
  const named = args.some((arg) => arg.startsWith('--reporter'))
  // A reporter on the command line replaces those in the settings, whose work a later step may need.
  const settings = [...fs.readdirSync('.'), ...args].filter((name) => /vite.*\.[cm]?[jt]s$/.test(name))
  const needed = (name) => /outputFile|reporters\s*:[^\]]*(new |\.\/)/.test(fs.readFileSync(name, 'utf8'))
  if (named || !settings.some(needed)) {
    process.env.REMIT_VITEST_REPORT = begin('vitest')
    process.argv.push(...(named ? [] : ['--reporter=default']), `--reporter=${__filename}`)
  }
}
"""


class Vitest(NodeRunner):
    name = "Vitest"
    commands = ("vitest",)
    settings = Settings("vitest.config.* vitest.*.config.* vitest.workspace.* vitest.projects.* vitest.setup.*")
    reports = "vitest-*"
    hook = _HOOK

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY.pattern: _read_log}


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    failures: dict[str, list[str]] = {}
    passed: list[str] = []
    section, files = "", Counter[str]()
    for line in lines:
        if heading := _SECTION.fullmatch(line):
            section = heading[1]
            failures[section] = []
        elif section and (failure := _FAILURE.fullmatch(line)):
            failures[section].append(failure[1])
        elif match := _PASS.fullmatch(line):
            passed.append(match[1])
        elif summary := _FILES.fullmatch(line):
            files = _all_accounted_for(summary[1])
        elif summary := _SUMMARY.fullmatch(line):
            tests = _all_accounted_for(summary[1])
            failed = one_name_per_test(failures.get("Failed Tests", []), tests["failed"])
            failed += dict.fromkeys(failures.get("Failed Suites", []))
            if "Unhandled Errors" in failures or len({f.partition(" > ")[0] for f in failed}) < files["failed"]:
                raise IncompleteReport
            skipped = tests["skipped"] + tests["todo"] + tests["expected"]
            tally.add_run(passed=tests["passed"], skipped=skipped, failed=failed, named=passed)
            failures, passed, section = {}, [], ""
    if failures:
        raise IncompleteReport


def _all_accounted_for(summary: str) -> Counter[str]:
    """Parse a summary, and raise if it is incomplete: `1 failed (3)` means that two never ran."""
    total = re.search(r"\((\d{1,9})\)$", summary)
    if total and counts(summary).total() < int(total[1]):
        raise IncompleteReport
    return counts(summary)
