"""The labels that people see for stored names."""

from functools import cache

from remit.display.translation import ENGLISH, Translator


class Labels:
    def __init__(self, _: Translator) -> None:
        self.statuses = {
            "draft": _("Draft"),
            "todo": _("To do"),
            "running": _("Running"),
            "waiting": _("Waiting"),
            "done": _("Done"),
            "failed": _("Failed"),
            "stopped": _("Stopped"),
        }
        self.criteria = {
            "implemented": _("Implemented"),
            "committed": _("Committed"),
            "merged": _("Merged"),
            "verified": _("Verified"),
            "in_scope": _("In scope"),
        }
        self.check_purposes = {
            "baseline": _("Baseline"),
            "old code, new tests": _("Old code, new tests"),
            "new code, old tests": _("New code, old tests"),
            "new code, new tests": _("New code, new tests"),
            "evidence": _("Evidence"),
            "batch": _("Batch"),
        }
        self.questions = {
            "scope": _("The Executor asks to widen the scope"),
            "text": _("The Executor asks"),
            "blocked": _("The Executor cannot go on"),
            "tests": _("The gate asks"),
            "land": _("Waiting for approval"),
        }
        self.actions = {
            "edit_tests": _("Change existing tests"),
            "edit_dependencies": _("Change dependencies"),
            "edit_ci": _("Change CI"),
            "edit_policy": _("Change instructions and settings"),
            "known_failures": _("Accept tests that fail on the target too"),
            "flagged_files": _("Accept flagged files"),
            "network": _("Use the network"),
        }
        self.columns = self.statuses | {"failed": _("Failed or stopped")}
        self.modes = {
            "manager": _("Manager"),
            "coder": _("Coder"),
            "chat": _("Chat"),
            "plan": _("Plan"),
            "panel": _("Panel"),
        }
        self.phases = {
            "preparing": _("Preparing"),
            "scoping": _("Setting the scope"),
            "working": _("Working"),
            "checking": _("Running checks"),
            "probing": _("Probing the tests"),
            "reviewing": _("Reviewing"),
            "judging": _("Judging"),
            "queueing": _("In the merge queue"),
            "landing": _("Landing"),
            "mapping": _("Mapping the code"),
            "planning": _("Planning"),
            "reproducing": _("Reproducing"),
        }
        self.agents = {
            "manager": _("Manager"),
            "executor": _("Executor"),
            "planner": _("Planner"),
            "host": _("Host"),
            "checks": _("Checks"),
            "judge": _("Judge"),
        }
        self.decisions = {
            "accept": _("Accepted"),
            "stop": _("Stopped"),
            "ignore": _("Ignored"),
            "context": _("Context"),
            "unavailable": _("Unavailable"),
        }
        self.deliveries = {"merge": _("Merge"), "branch": _("Branch"), "pr": _("Pull request"), "report": _("Report")}
        self.landings = {"auto": _("Land what passes"), "ask": _("Ask first"), "clean": _("Ask if it has a caveat")}
        self.outcomes = {"working": _("Working"), "dropped": _("Dropped"), "passed": _("Passed"), "chosen": _("Chosen")}
        self.roles = {"viewer": _("Viewer"), "operator": _("Operator")}
        self.choices = {"yes": _("Yes"), "no": _("No"), "defer": _("Defer")}


@cache
def labels(_: Translator = ENGLISH) -> Labels:
    return Labels(_)
