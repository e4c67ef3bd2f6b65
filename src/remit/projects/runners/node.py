"""What Node's runners share: a script that `NODE_OPTIONS` loads into each process until a runner starts."""

import json
import re

from remit.projects.runners.base import Launch, Runner
from remit.projects.runners.tally import IncompleteReport
from remit.projects.tree import Tree, npm_scripts

SCRIPT = r".*\.[cm]?[jt]sx?"

_PRELUDE = r"""
'use strict'
const fs = require('fs'), path = require('path')
const { appendFileSync } = fs // a test may replace it
let main = process.argv[1] || ''
try { main = fs.realpathSync(main) } catch {}
const args = process.argv.slice(2)

// The runner's package, if this process is that runner and no test started it.
function started(pattern) {
  const found = require('worker_threads').isMainThread && !process.env.NODE_TEST_CONTEXT && pattern.exec(main)
  return found && main.slice(0, found.index) + found[1]
}

// Programs that tests start get no hooks.
function leave() {
  const ours = /\s*--require "?[^"\s]*(?: [^"\s-][^"\s]*)*\/remit-\w+\.cjs"?/g
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || '').replace(ours, '').trim()
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS
}

// An empty report, which is how a crash leaves it.
function begin(runner) {
  leave()
  const report = path.join(__dirname, '..', `${runner}-${Date.now()}-${process.pid}`)
  appendFileSync(report, '')
  return report
}

function finish(report, notes, stopped) {
  const lines = notes.map(([outcome, name]) => `${outcome}\t${name.replace(/[\r\n]+/g, ' ')}\n`)
  appendFileSync(report, lines.join('') + (stopped ? 'stopped\n' : 'finished\n'))
}
"""
_PASS = re.compile(r" +[✓✔√] (.*?)(?: \(\d+(?:\.\d+)? ?m?s\))?")


class NodeRunner(Runner):
    marker = r"(.*/)?package\.json"
    narrows_to = SCRIPT
    hook: str
    """JavaScript. If it throws, the runner starts as it would without it."""

    def prepare(self, launch: Launch) -> None:
        # Coverage tools leave out what is in a folder of this name.
        name = self.name.lower().replace(":", "_")
        path = launch.write(f"node_modules/remit-{name}.cjs", f"{_PRELUDE}try {{{self.hook}}} catch {{}}")
        launch.add("NODE_OPTIONS", f"--require {json.dumps(str(path), ensure_ascii=False)}")


class Outline:
    """Follows a report that indents tests under their suites."""

    def __init__(self) -> None:
        self._suites: list[str] = []

    def passed(self, line: str) -> list[str] | None:
        """Return the suites and the name of the test that this line reports as passed."""
        depth, odd = divmod(len(line) - len(line.lstrip(" ")), 2)
        if odd or not 0 < depth <= len(self._suites) + 1:
            return None  # something that a test printed
        del self._suites[depth - 1 :]
        if match := _PASS.fullmatch(line):
            return [*self._suites, match[1]]
        self._suites.append(line.strip())
        return None


def script_behind(command: str, cwd: str, tree: Tree) -> str | None:
    """Return the script that a command such as `npm test` runs, unless a `pre` script runs first."""
    asked = re.fullmatch(r"(?:npm|pnpm|yarn|bun(?= run)) (?:run )?([\w:-]+)", command.strip())
    scripts = npm_scripts(tree, cwd)
    return scripts.get(asked[1]) if asked and f"pre{asked[1]}" not in scripts else None


def one_name_per_test(names: list[str], expected: int) -> list[str]:
    """Drop names that repeat because one test has several errors, but not because several tests share them."""
    if len(names) < expected:
        raise IncompleteReport
    distinct = list(dict.fromkeys(names))
    return distinct if len(distinct) >= expected else names
