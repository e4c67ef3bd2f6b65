"""PHPUnit, by the JUnit report that a prepended script asks it for."""

import re
from collections.abc import Sequence

from remit.projects.runners.base import Launch, Run, Runner
from remit.projects.runners.files import File
from remit.projects.runners.junit import Case, outcome_of, read_junit
from remit.projects.runners.tally import Outcome, Tally
from remit.projects.shell import Step
from remit.projects.splice import Settings
from remit.projects.tree import Tree, name_of, read_text

_HOOK = r"""<?php
(function () {
    $words = $_SERVER['argv'] ?? [''];
    if (!preg_match('/^phpunit(-[\d.]+)?(\.phar)?$/', basename($words[0]))) return;
    if (preg_grep('/^--($|version|help|list-|check-|migrate-)/', $words)) return;
    putenv('PHP_INI_SCAN_DIR'); // programs that tests start get no hook
    unset($_SERVER['PHP_INI_SCAN_DIR'], $_ENV['PHP_INI_SCAN_DIR']);
    $report = sprintf('%s/phpunit-%.6F', dirname(__DIR__), microtime(true));
    if (!@touch($report)) return;
    if (preg_match('/\0--log-junit[=\0]([^\0]+)/', implode("\0", $words), $theirs)) {
        $path = $theirs[1][0] === '/' ? $theirs[1] : getcwd() . '/' . $theirs[1];
        @unlink($path);
        register_shutdown_function(function () use ($path, $report) { @copy($path, $report); });
    } else {
        array_splice($_SERVER['argv'], 1, 0, ['--log-junit', $report]);
    }
})();
"""


class Phpunit(Runner):
    name = "PHPUnit"
    marker = r"(.*/)?phpunit\.(dist\.)?xml(\.dist)?"
    settings = Settings("phpunit.xml* phpunit.dist.xml")
    reports = "phpunit-*"

    def starts(self, step: Step, tree: Tree) -> bool:
        programs = step.operands("-d")[:1] if step.program == "php" else [step.program]
        return any(name_of(program) in ("phpunit", "phpunit.phar") for program in programs)

    def prepare(self, launch: Launch) -> None:
        hook = launch.write("php/remit.php", _HOOK)
        launch.write("php/remit.ini", f"auto_prepend_file='{hook}'\n")
        launch.add("PHP_INI_SCAN_DIR", f":{hook.parent}")  # the empty entry stands for PHP's own folder

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        read_junit(reports, tally, _outcome)
        settings = (read_text(run.tree, path) for path in run.tree.paths if re.fullmatch(self.marker, path))
        stops = run.has_option("--stop-on") or any(re.search(r'stopOn\w+="true"', text) for text in settings)
        tally.stopped_early |= stops and bool(tally.results().failed)


def _outcome(case: Case) -> Outcome:
    """Count a test that asserts nothing as skipped: the report calls it an error, but the run passes."""
    is_risky = case.result and all("RiskyTest" in (result.type or "") for result in case.result)
    return "skipped" if is_risky else outcome_of(case)
