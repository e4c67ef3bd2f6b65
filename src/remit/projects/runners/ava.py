"""AVA, by listening to its events. Its own reports name a test's file only when there are several files."""

from remit.projects.runners.base import Reader, Run
from remit.projects.runners.node import NodeRunner
from remit.projects.runners.tap import PLAN, read_tap
from remit.projects.splice import Settings

_HOOK = r"""
const home = started(/(\/ava)\/(entrypoints\/)?cli\.m?js$/)
if (home && !args.some((arg) => /^(reset-cache|--version|--help)$/.test(arg))) {
  const report = begin('ava'), notes = [], broken = new Set()
  let stats, stopped
  const note = ({ type, testFile, title, skip, todo, knownFailing }) => {
    const name = `${String(testFile).replace(/^file:\/\//, '')} › ${title}`
    if (type === 'test-passed') notes.push([knownFailing ? 'skipped' : 'passed', name])
    else if (type === 'test-failed' || type === 'hook-failed') notes.push(['failed', name])
    else if (type === 'selected-test' && (skip || todo)) notes.push(['skipped', name])
    else if (/^(timeout|interrupt|internal-error)$/.test(type)) stopped = true
    else if (/^(uncaught-|unhandled-|missing-ava|worker-failed|process-exit)/.test(type)) broken.add(testFile)
  }
  import(require('url').pathToFileURL(`${home}/lib/run-status.js`)).then(({ default: { prototype } }) => {
    const { emitStateChange } = prototype
    prototype.emitStateChange = function (event) {
      stats = this.stats
      note(event)
      return emitStateChange.call(this, event)
    }
  }).catch(() => {})
  process.on('exit', () => {
    if (!stats) return
    notes.push(...[...broken].map((file) => ['failed', String(file)]))
    finish(report, notes, stopped || stats.remainingTests > 0 || stats.finishedWorkers + broken.size < stats.files)
  })
}
"""


class Ava(NodeRunner):
    name = "AVA"
    commands = ("ava",)
    settings = Settings("ava.config.*", {"package.json": "ava"})
    reports = "ava-*"
    hook = _HOOK

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {PLAN: read_tap} if run.has_option("--tap|-t$") else {}
