"""What a check found. Text in it has passed `shown`, so any view may print it."""

from remit.domain.actions import Action
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria, CriterionName
from remit.domain.frozen import Frozen
from remit.domain.probes import Probes
from remit.domain.receipt import Proof
from remit.domain.secrets import redacted
from remit.domain.wording import counted, printable


class Problem(Frozen):
    criterion: CriterionName
    text: str
    needs: Action | None = None
    """The grant that would accept it."""
    output: str = ""
    """The end of the failing command's output. It is never posted."""


class Checked(Frozen):
    """The result of `remit check`, as `--json` prints it."""

    ok: bool
    reason: str
    """Empty if it holds."""
    criteria: Criteria
    caveats: tuple[Caveat, ...]
    probes: Probes
    problems: tuple[Problem, ...]
    needs: tuple[Action, ...]
    matrix: tuple[Proof, ...]
    left_out: tuple[LeftOut, ...]
    notes: tuple[str, ...]
    """What else was not checked."""
    ref: str
    commit: str
    target: str
    target_commit: str
    merge_base: str
    files: tuple[str, ...]
    usage: Usage

    @property
    def outcome(self) -> str:
        gaps = counted(sum(not caveat.only_informs for caveat in self.caveats), "caveat")
        if self.ok:
            return "holds" if all(caveat.only_informs for caveat in self.caveats) else f"holds, with {gaps}"
        if not self.problems:
            return f"does not hold: it has {gaps}, and the check is strict"
        return "needs approval" if all(problem.needs for problem in self.problems) else "does not hold"

    @property
    def probes_in_words(self) -> str:
        return f"the tests caught {self.probes.caught} of {counted(self.probes.tried, 'small change')}"


def shown(text: str) -> str:
    """Without secrets or control characters. GitHub's runner reads `##[` anywhere in a line as a command."""
    return printable(redacted(text)).replace("##[", "## [")
