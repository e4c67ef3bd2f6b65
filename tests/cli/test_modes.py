from harness.scripted import call, say
from harness.shop import MEND, REQUEST, TESTS, shell, write


def test_ask_reads_the_users_edits_and_writes_nothing(scene):
    scene.repo.write({"src/labels.py": "TITLE = 'Uncommitted'\n"})
    scene.executor([call("read_file", path="src/labels.py"), MEND, shell("rm README.md")], say("It is [b]Uncommitted."))

    ran = scene.remit("ask", "What is the title?")

    assert (ran.status, ran.out.splitlines()[0]) == (0, "It is [b]Uncommitted.")
    assert "Uncommitted" in scene.results()[0]
    assert {seen.lane for seen in scene.model.seen()} == {"executor"}
    assert (scene.repo.status(), scene.repo.branches(), scene.leftovers()) == (" M src/labels.py", ["main"], [])
    assert scene.repo.git("stash", "list") == ""


def test_follow_up_carries_on_from_the_same_history(scene):
    scene.executor(say("In src/cart.py."), say("第二行。"), say("New chat."))
    scene.remit("ask", "Where is the total?")

    ran = scene.remit("ask", "--continue", "哪一行？", "--json")
    scene.remit("ask", "Something else")

    assert (ran["id"], ran["report"]) == ("T-1", "第二行。")
    second, third = scene.model.seen("executor")[1:]
    assert ("In src/cart.py." in second.text, second.last) == (True, "哪一行？")
    assert "In src/cart.py." not in third.text


def test_follow_up_needs_a_chat(scene):
    scene.play(MEND)

    assert "no chat" in scene.remit("ask", "--continue", "More?").err
    assert "not a chat" in scene.remit("ask", "--follow-up", "T-1", "More?").err


def test_coder_skips_the_manager_and_the_scope_still_holds(scene):
    ran = scene.play([MEND, shell("echo x >> README.md")], options=["--coder", "--scope", "src"])

    assert (ran.status, ran["files"], ran["criteria"]["implemented"]["ok"]) == (0, ["src/cart.py"], None)
    assert {seen.lane for seen in scene.model.seen()} == {"executor"}


def test_coder_cannot_get_round_the_checks(scene):
    assert scene.play(write("tests/test_cart.py", TESTS.replace("15)", "5)")), options=["--coder"]).status == 1
    assert scene.untouched


def test_template_adds_criteria_and_checks_beside_the_unchanged_request(scene):
    template = (
        "---\nacceptance: [The changelog has a line]\nchecks: [test -s CHANGES.md]\n---\nWrite in the past tense.\n"
    )
    scene.given({".remit/templates/release.md": template})

    ran = scene.play(
        MEND, call("finish", summary="Done"), write("CHANGES.md", "Fixed.\n"), options=["--template", "release"]
    )

    assert (ran.status, ran["request"]) == (0, REQUEST)
    assert ran["mandate"]["checks"] == ["python -m unittest", "test -s CHANGES.md"]
    assert len(scene.events(kind="sent_back")) == 1
    assert "Write in the past tense." in scene.model.seen("executor")[0].text
    assert "The changelog has a line" in scene.model.seen("verdict")[0].text


def test_unknown_template_is_refused_before_a_model_is_paid(scene):
    ran = scene.run("--template", "migrate")

    assert (ran.status, scene.model.seen()) == (2, [])
    assert "migration" in ran.err


def test_tell_follows_up_a_done_ticket_from_the_same_history(scene):
    scene.play(MEND)
    scene.executor(write("README.md", "Quantities count.\n"))

    scene.remit("tell", "T-1", "Mention it in the README.")
    ran = scene.remit("resume", "T-1", "--json")

    assert (ran.status, ran["files"], len(scene.repo.subjects())) == (0, ["README.md", "src/cart.py"], 3)
    assert "Mention it in the README." in scene.model.seen("executor")[2].last
    assert "merged already" in scene.model.seen("verdict")[1].text
