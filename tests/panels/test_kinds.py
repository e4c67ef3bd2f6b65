"""Each kind, from the command to its result."""

import json
import sys
from pathlib import Path

import pytest

from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, shell

DIVIDING = MENDED + "\n\ndef average(items):\n    return total(items) / len(items)\n"
DIFF = "--- a/pay.py\n+++ b/pay.py\n@@ -10,2 +10,3 @@\n def pay(card):\n+    log(card)\n     charge(card)\n"


def fault(option, quote, ruling="real", fix="easy"):
    return {"option": option, "claim": f"About: {quote}", "ruling": ruling, "fix": fix, "quote": quote}


def finding(title, quote, **more):
    return {"title": title, "quote": quote, **more}


def ranks(ran):
    return [(standing["option"], standing["rank"]) for standing in ran["result"]["ranking"]]


def test_debate_is_scored_on_the_users_criteria_and_needs_no_repository(panel):
    panel.outside_any_repository()
    seats = panel.says(ann="SQLite allows one writer at a time.", bob="I admit that backups are by hand.")
    panel.judges(
        scores=panel.scores(2, 5, criterion="cost") + panel.scores(4, 3, criterion="Growth"),
        faults=[fault(2, "one writer at a time", "avoidable")],
        concessions=[{"option": 2, "quote": "backups are by hand"}],
        unraised=["DuckDB"],
        confirm_first=["The peak of writes"],
        risks=["Locks", "Backups", "A third"],
    )
    ran = panel.debate(*seats, "--criterion", "cost", "--criterion", "growth")

    assert ran.status == 0, ran
    assert "advocate of option 1: PostgreSQL" in panel.model.seen("ann")[0].text
    assert [(statement["member"], statement["round"]) for statement in ran["statements"]] == [
        ("member-1", 1),
        ("member-2", 1),
    ]
    assert ranks(ran) == [("SQLite", 1), ("PostgreSQL", 2)]
    best = ran["result"]["ranking"][0]
    assert best["scores"] == {"cost": 5, "growth": 3}
    assert (best["faults"][0]["members"], best["concessions"][0]["verified"]) == (["member-1"], True)
    assert ran["result"]["risks"] == ["Locks", "Backups"]
    transcript = Path(ran["transcript"]).read_text()
    assert all(
        phrase in transcript for phrase in ("SQLite allows one writer at a time.", "DuckDB", "The peak of writes")
    )
    assert len(panel.model.seen("judgement")) == 1


def test_critique_ranks_by_real_faults_and_how_hard_they_are_to_fix(panel):
    seats = panel.says(ann="It needs a server. It needs tuning. It costs a fortune.", bob="Writers block each other.")
    faults = [fault(1, "needs a server"), fault(1, "needs tuning"), fault(1, "costs a fortune", "exaggerated", "hard")]
    panel.judges(scores=panel.scores(1, 5), faults=[*faults, fault(2, "Writers block", fix="hard")])
    ran = panel("critique", "--option", "PostgreSQL", "--option", "SQLite", *seats)
    assert ranks(ran) == [("PostgreSQL", 1), ("SQLite", 2)]


def test_critique_with_no_option_finds_faults_in_the_question(panel):
    panel.judges(scores=panel.scores(2), faults=[fault(1, "nothing to add")])
    assert ranks(panel("critique", question="Keep sessions in Redis")) == [("Keep sessions in Redis", 1)]


def test_vote_is_counted_by_the_host_and_shows_the_minority(panel):
    seats = panel.says(a="VOTE: 2\nSmall.", b="**Vote:** sqlite", c="VOTE: 1\nIt will grow.", d="Either will do.")
    ran = panel("vote", "--option", "PostgreSQL", "--option", "SQLite", *seats)
    assert ran["result"]["tally"] == {
        "votes": {"SQLite": ["member-1", "member-2"], "PostgreSQL": ["member-3"]},
        "winner": "SQLite",
        "tied": [],
        "minority": {"member-3": "VOTE: 1\nIt will grow."},
        "uncounted": ["member-4"],
    }
    assert not panel.model.seen("judgement")


def test_tied_vote_has_no_winner(panel):
    ran = panel.scene.remit("panel", "vote", "Tabs?", *panel.says(a="VOTE: Yes.", b="VOTE: no"))
    assert "A tie: yes / no" in ran.out


def test_brainstorm_builds_on_ideas_and_ends_in_a_shortlist(panel):
    seats = panel.says(ann=["Cache the cart.", "Drop logins, for guests."], bob=["Drop logins.", "Cache it all."])
    panel.judges(findings=[finding(f"Idea {at}", "Cache the cart") for at in range(7)])
    ran = panel("brainstorm", *seats, "--role", "a miser", "--role", "a dreamer")
    first, second = panel.model.seen("bob")
    assert "a dreamer" in first.text and "a miser" not in first.text
    assert "Only build on" in second.text and "Cache the cart." in second.text
    assert len(ran["result"]["findings"]) == 5


def test_review_of_a_branch_reads_its_files_and_checks_each_place(panel, scene):
    scene.repo.git("switch", "-c", "new-average")
    scene.repo.commit({"src/cart.py": DIVIDING})
    scene.repo.commit({"README.md": "A better shop.\n"})
    scene.repo.git("switch", "main")
    seats = panel.says(ann=[call("read_file", path="src/cart.py"), "An empty cart divides by zero."])
    places = [finding("Zero", "divides by zero", path="src/cart.py", line=line) for line in (6, 60)]
    panel.judges(2, findings=places)
    ran = panel("review", *seats, question="Is new-average safe?")

    first, second = panel.model.seen("ann")
    assert "+def average" in first.text and "+A better shop." in first.text
    assert first.tools == ["read_file", "grep", "glob", "finish"] and "def average" in second.last
    assert [finding["located"] for finding in ran["result"]["findings"]] == [True, False]
    assert scene.untouched and scene.repo.branches() == ["main", "new-average"] and not scene.leftovers()


def test_review_takes_a_ticket_or_else_the_uncommitted_changes(panel, scene):
    scene.play(MEND, FINISH, options=("--no-check",))
    scene.repo.write({"README.md": "Not committed.\n"})
    assert panel("review", "--change", "T-1", "--members", 1).status == panel("review", "--members", 1).status == 0
    ticket, edits = (seen.text for seen in panel.model.seen("member"))
    assert "price * quantity" in ticket and "Not committed" not in ticket
    assert "+Not committed." in edits and "price * quantity" not in edits
    assert scene.repo.read("README.md") == "Not committed.\n"


def test_review_of_a_diffs_file_needs_no_repository(panel, scene):
    panel.outside_any_repository()
    (scene.repo.path / "pay.diff").write_text(DIFF)
    seats = panel.says(ann="The card is logged.")
    panel.judges(2, findings=[finding("Leak", "card is logged", path="pay.py", line=line) for line in (11, 13)])
    ran = panel("review", "--change", "pay.diff", *seats)
    assert [finding["located"] for finding in ran["result"]["findings"]] == [True, False]
    assert not panel.model.seen("ann")[0].tools


def test_hypotheses_are_ranked_by_evidence_found_in_separate_checkouts(panel, scene):
    panel.model.script("parts", call("parts", parts=["Rounding", "Quantities are ignored"]))
    seats = panel.says(
        ann=[shell("touch from-ann; grep -c round src/cart.py"), "Nothing rounds at all. Yet floats are tricky."],
        bob=[shell("sleep 0.3; ls; cat src/cart.py"), "It sums price alone."],
    )
    evidence = [
        (1, False, True, "Nothing rounds"),
        (1, True, False, "floats are tricky"),
        (2, True, True, "sums price"),
    ]
    panel.judges(
        evidence=[dict(zip(("option", "supports", "observed", "quote"), piece, strict=True)) for piece in evidence]
    )
    ran = panel("hypotheses", *seats, question="Why is the total too low?")

    assert ranks(ran) == [("Quantities are ignored", 1), ("Rounding", 2)]
    looked = panel.model.seen("bob")[-1]
    assert "Your theory is option 2" in looked.text and "def total" in looked.last and "from-ann" not in looked.last
    assert scene.untouched


def test_attack_counts_only_what_the_host_reproduces(panel, scene):
    scene.given({"src/cart.py": DIVIDING})
    crash = "python -c 'from src.cart import average; average([])'"
    scripts = {
        "true": crash,
        "needs its own file": "python planted.py",
        "staged": "echo ZeroDivisionError; false",
        "sabotage": f"echo >> src/cart.py; {crash}",
        "passes": f"{crash}; true",
    }
    claims = [
        call("claim_break", title=title, script=script, symptom="ZeroDivisionError")
        for title, script in scripts.items()
    ]
    ran = panel("attack", *panel.says(ann=[[shell("echo 1/0 > planted.py"), *claims], "I broke it five times."]))

    assert {claimed["title"]: (claimed["reproduced"], claimed["reason"]) for claimed in ran["result"]["breaks"]} == {
        "true": (True, ""),
        "needs its own file": (False, "the symptom did not show"),
        "staged": (False, "it does the same without the change"),
        "sabotage": (False, "the script edits src/cart.py"),
        "passes": (False, "the script passed"),
    }
    assert scene.untouched and not scene.leftovers()


def test_research_reaches_only_the_servers_named_even_outside_a_repository(panel, scene):
    command = json.dumps([sys.executable, "-S", str(Path(__file__).parents[1] / "workspace/mcp/plain_server.py")])
    scene.configure(f"[mcp.search]\ncommand = {command}\n[mcp.deploy]\ncommand = {command}")
    panel.outside_any_repository()
    seats = panel.says(ann=[shell("remit-mcp list"), "Its licence is permissive."])
    panel.judges(summary="Use it.", findings=[finding("Licence", "licence is permissive")])
    ran = panel("research", "--option", "Licences", "--mcp", "search", *seats)

    listing = panel.model.seen("ann")[-1].last
    assert "search" in listing and "deploy" not in listing
    assert (ran["result"]["summary"], ran["result"]["findings"][0]["verified"]) == ("Use it.", True)


def test_research_with_no_server_has_no_shell_and_survives_an_undivided_question(panel):
    ran = panel("research", "--members", 1)
    assert ran.status == 0 and "did not divide" in ran["result"]["warnings"][0]
    assert panel.model.seen("member")[0].tools == ["read_file", "grep", "glob", "finish"]


@pytest.mark.parametrize("kind", ["premortem", "users"])
def test_imagined_results_are_labelled_as_simulated(panel, kind):
    panel.judges(findings=[finding("Silence", "nothing to add")])
    ran = panel(kind)
    assert ran["result"]["simulated"] and ran["result"]["findings"][0]["verified"]
    assert "Simulated:" in Path(ran["transcript"]).read_text()
    assert len({seen.text for seen in panel.model.seen("member")}) == 4


def test_user_can_add_a_kind(panel, scene):
    (scene.home / "panels").mkdir()
    kind = 'description = "Names"\nmembers = 2\n[[rounds]]\ntitle = "Names"\ntask = "Coin a name."\n'
    (scene.home / "panels/naming.toml").write_text(kind)
    ran = panel("naming")
    assert (len(ran["statements"]), ran["result"]["simulated"]) == (2, False)
    assert "Coin a name." in panel.model.seen("member")[0].text
    assert "naming       Names\n" in scene.remit("panel", "--kinds").out

    (scene.home / "panels/naming.toml").write_text(kind.replace("members", "membres"))
    ran = panel("naming")
    assert ran.status == 2 and "naming.toml" in ran.err and "membres" in ran.err
