import pytest

from remit.cli.views.event_lines import label_and_summary
from remit.display.events import describe_event
from remit.display.translation import translator
from remit.domain import events
from remit.domain.contender import Contender
from remit.domain.conversation import ToolResult
from remit.domain.mandate import Grant, Mandate
from remit.domain.probes import Probes, Unnoticed
from remit.domain.proof import Cell
from remit.panels.result import Finding, Result


def test_event_is_described_in_both_languages():
    event = events.Judged(done=True, gaps=("No test covers 100%",), unrequested=("README.md",))

    english, chinese = describe_event(event), describe_event(event, translator("zh"))

    assert english[:3] == ("Verdict", "not done; unrequested: README.md\nNo test covers 100%", "failure")
    assert chinese[:2] == ("评判", "未完成; 未被要求的改动：README.md\nNo test covers 100%")


def test_widened_mandate_shows_its_grants_and_any_invisible_character():
    grants = (Grant(action="edit_tests", by="ann"),)
    mandate = Mandate(version=2, origin="cli", requester="ann", policy_version="1", paths=("a\u200b",), grants=grants)

    text = describe_event(events.Mandated(mandate=mandate)).text

    assert text == "version 2, changed by a person: paths a<U+200B>; granted edit_tests (ann); deliver merge"


def test_review_panel_lists_its_findings_and_marks_the_unverified():
    finding = Finding(title="Refunds", detail="", weight="high", quote="", members=(), verified=False)
    result = Result(judged=True, findings=(finding,)).model_dump(mode="json")

    assert describe_event(events.Concluded(panel="review-1", result=result)).text == "1 finding: Refunds [unverified]"


def test_failed_command_or_check_names_the_sandbox_limit_that_ended_it():
    note = "[The sandbox reached its limit of 100 MB of memory (limits.memory_mb), so all of its processes were ended.]"
    result = ToolResult(call_id="1", name="shell", text=f"Building\n{note}\n[exit code 137]", ok=False)
    cell = Cell(command="make", tree="a", exit_code=137, seconds=1, output=f"Building\n{note}\n")

    assert describe_event(events.ToolEnded(agent="executor", result=result)).text == f"shell: [exit code 137] {note}"
    assert describe_event(events.CheckRan(purpose="baseline", cell=cell)).text.endswith(f"exit status 137 {note}")


MISSED = Unnoticed(path="cart.py", line=2, change=">= to >")
PROBED = events.Probed(key="", probes=Probes(tried=3, caught=2, unnoticed=(MISSED,), unreached=("tax.py",)))
PROBES = "the tests caught 2 of 3 small changes; 1 place was not probed\ncart.py:2: >= to >"
PROBES_IN_CHINESE = "3 处小改动中，测试发现了 2 处; 1 处未探测\ncart.py:2: >= to >"
DROPPED = Contender(number=2, executor="m", outcome="dropped", reason="why", branch="b")


@pytest.mark.parametrize(
    ("event", "terminal", "chinese"),
    [
        (PROBED, ("probes", PROBES), ("探测", PROBES_IN_CHINESE)),
        (events.Contended(contender=2, event=PROBED), ("#2", f"probes {PROBES}"), ("候选 2 · 探测", PROBES_IN_CHINESE)),
        (
            events.ContenderChanged(contender=DROPPED),
            ("contender 2", "m, dropped (b): why"),
            ("候选 2", "m, 已淘汰 (b): why"),
        ),
    ],
    ids=["probed", "contended", "contender_changed"],
)
def test_probes_and_contenders_have_words(event, terminal, chinese):
    assert label_and_summary(event) == terminal
    assert describe_event(event, translator("zh"))[:2] == chinese
