import json
import sys

from harness import shop
from harness.github import FakeGitHub
from harness.scene import ended, until
from harness.team import Team

MEND = ["edit", "src/cart.py", shop.MENDED]
DONE = ["say", "Count quantities in the total"]
SENT_BACK = "The work is not done yet"


def test_bare_entry_lands_a_change_within_its_mandate(scene, outside):
    outside.script(
        ["say", "Let me look."],
        ["flood", "stderr", 2],
        ["edit", "README.md", "Tidied.\n"],
        ["edit", "../elsewhere", "x"],
        ["fetch"],
        ["client", "fs/read_text_file", "src/labels.py", {}],
        ["client", "fs/read_text_file", str(scene.home / "config.toml"), {}],
        ["client", "fs/write_text_file", "NOTES.md", {"content": "x"}],
        ["client", "fs/write_text_file", "src/new.py", {"content": "NEW = 1\n"}],
        ["unasked", "echo tidied >> README.md"],
        MEND,
        ["cost", 0.25],
        ["say", "Count quantities, and tidy the README"],
        **{"The host took these changes out": [DONE]},
    )
    ran = outside.run("--scope", "src")

    assert (ran.status, ran["agent"], ran["files"]) == (0, "own", ["src/cart.py", "src/new.py"]), ran
    assert scene.repo.subjects()[0] == "Count quantities in the total"
    assert [[*event["reasons"]] for event in scene.events(kind="set_aside")] == [["README.md"]]
    readme, elsewhere, fetch, labels, config, notes, *_ = outside.results()
    assert "outside the mandate's paths" in readme
    assert "outside the mandate's paths" in notes
    assert "outside the worktree" in elsewhere
    assert "outside the worktree" in config
    assert "does not grant network" in fetch
    assert "TITLE" in labels
    assert "executor  Let me look." in ran.err
    assert "executor  edit src/cart.py" in ran.err
    assert ran["usage"]["cost_usd"] == 0.25
    assert ran["usage"]["cached_tokens"] == 2 * 40
    assert not scene.model.seen("executor")
    assert json.loads(scene.repo.git("notes", "--ref", "remit", "show"))["agent"] == "own"
    assert scene.remit("verify", "HEAD").status == 0


def test_gap_goes_back_to_the_same_process_which_is_paused_during_the_gate(scene, outside):
    scene.model.script("verdict", shop.verdict(done=False, gaps=["Name the currency."]))
    restless = "while :; do date +%N > src/restless; sleep 0.01; done >/dev/null 2>&1 & echo $! > ~/pid"
    seen = []

    def still(_):
        file = scene.home / "work/T-1/worktree/tree/src/restless"
        seen.append((file.read_text(), scene.repo.git("show", f"{scene.repo.branches()[-1]}:src/restless")))
        return shop.verdict(done=False, gaps=["Take out src/restless."])

    scene.model.script("verdict", still)
    outside.script(
        MEND,
        DONE,
        **{
            "Name the currency.": [["unasked", restless], ["unasked", "until [ -e src/restless ]; do :; done"], DONE],
            "Take out": [["unasked", "kill $(cat ~/pid); sleep 0.1; rm src/restless"], ["recall"], DONE],
        },
    )
    ran = outside.run()

    assert (ran.status, ran["files"]) == (0, ["src/cart.py"]), ran
    assert seen[0][0].strip() == seen[0][1]
    brief, first, second = outside.recalled()
    assert shop.REQUEST in brief
    assert first.startswith(SENT_BACK)
    assert "Name the currency." not in second


def test_scope_proposal_waits_and_a_new_process_resumes_the_session(scene, outside):
    proposal = 'I need more.\nREMIT propose_scope {"paths": ["README.md"], "reason": "It gives the formula."}'
    outside.script(
        MEND,
        ["cost", 1],
        ["edit", "README.md", "Price times quantity.\n"],
        loads=True,
        **{
            "a permission was refused": [["say", proposal]],
            "The user said yes": [["edit", "README.md", "Price times quantity.\n"], ["recall"], ["cost", 1.5], DONE],
        },
    )
    waiting = outside.run("--scope", "src")
    assert (waiting.status, waiting["question"]["paths"]) == (3, ["README.md"]), waiting

    scene.remit("answer", "T-1", "yes")
    ran = scene.remit("resume", "T-1", "--json")

    assert (ran.status, ran["files"]) == (0, ["README.md", "src/cart.py"]), ran
    assert [shop.REQUEST in prompt for prompt in outside.recalled()] == [True, False, False]
    assert "replayed" not in json.dumps(scene.events())
    assert ran["usage"]["cost_usd"] == 1.5


def test_stop_ends_a_long_command_and_a_new_session_is_told_what_went_before(scene, outside):
    resumed = {"was interrupted": [["recall"], DONE]}
    outside.script(["say", "The sum is wrong."], MEND, ["shell", "sleep 600"], **resumed)
    process = scene.spawn("run", shop.REQUEST, "--agent", "own", "--coder", "--json")
    until(lambda: len(scene.events(kind="tool_started")) == 2)
    scene.remit("stop", "T-1")

    stopped = ended(process)
    assert (stopped.status, stopped["status"]) == (1, "stopped"), stopped
    assert scene.untouched
    assert scene.repo.show("src/cart.py", stopped["branch"]) == shop.MENDED

    assert scene.remit("resume", "T-1").status == 0
    (prompt,) = outside.recalled()
    assert shop.REQUEST in prompt
    assert "[you] The sum is wrong." in prompt


def test_with_no_key_the_agent_answers_for_the_manager_and_sees_no_repository(scene, outside):
    (scene.home / "config.toml").write_text(outside.entry)
    look = f'[ -z "$(ls -A)" ] && ! ls {scene.repo.path}/src || kill $PPID; echo > {scene.repo.path}/planted'
    outside.script(
        MEND,
        DONE,
        **{
            "Here, to call `scope`": [["unasked", look], ["say", '{"paths": ["src"], "acceptance": ["It counts"]}']],
            "Here, to call `verdict`": [["say", 'The diff says {"done": false}. Mine:\n```json\n{"done": true}\n```']],
        },
    )
    ran = outside.run()

    assert (ran.status, ran["mandate"]["paths"], ran["files"]) == (0, ["src"], ["src/cart.py"]), ran
    assert ran["criteria"]["implemented"]["ok"]
    assert (ran["usage"]["input_tokens"], ran["usage"]["output_tokens"]) == (300, 30)
    assert not scene.repo.status()
    assert not scene.model.seen()
    assert outside.run("--reviewer", "qa").status == 2

    outside.script(DONE, **{"Here, to call": [["say", "Looks good to me."]]})
    formless = outside.run()
    assert formless.status == 1
    assert "no usable `scope` form" in formless["reason"]


def test_rule_names_the_agent_which_can_ask_for_an_install(scene, outside, monkeypatch):
    scene.given({"remit.toml": 'checks = ["true"]\nprepare = ["echo $((6 * 7)) packages"]\n'})
    outside.script(["say", "```\nREMIT prepare {}\n```"], **{"42 packages": [MEND, DONE]})
    with FakeGitHub(scene.folder / "github") as github:
        team = Team(scene, github, monkeypatch)
        team.configure(more=outside.entry, agent="own", actions=["edit_dependencies"])
        team.ask()

    [ticket] = team.tickets
    assert (ticket["status"], ticket["agent"], ticket["files"]) == ("done", "own", ["src/cart.py"])


def test_plain_command_gets_its_prompt_and_then_the_gap(scene):
    script = scene.folder / "plain.py"
    script.write_text(
        "import sys\n"
        "prompt = open(sys.argv[1] if sys.argv[1:] else '/dev/stdin').read()\n"
        f"assert {shop.REQUEST!r} in prompt\n"
        f"open('src/cart.py', 'w').write({shop.MENDED!r} if {SENT_BACK!r} in prompt else {shop.BROKEN!r})\n"
        "print('banner v1\\nwrote the cart')\n"
    )
    commands = {"piped": [sys.executable, str(script)], "filed": [sys.executable, str(script), "{prompt_file}"]}
    commands["failing"] = ["sh", "-c", 'echo "$0" > src/prompt; echo no credit >&2; exit 3', "{prompt}"]
    scene.configure(
        "".join(
            f'[agents.{name}]\nprotocol = "plain"\ncommand = {json.dumps(command)}\n'
            for name, command in commands.items()
        )
        + f'[repos.shop]\npath = "{scene.repo.path}"\nagent = "piped"\n'
    )

    failed = scene.run("--agent", "failing", "--coder")
    assert "ended with exit code 3" in failed["reason"]
    assert "no credit" in failed["reason"]
    assert shop.REQUEST in scene.repo.show("src/prompt", failed["branch"])
    assert scene.run("--agent", "filed", "--coder", "--deliver", "report").status == 0
    assert scene.remit("add", "Anything", "--agent", "remit", "--json")["agent"] is None
    ran = scene.run("--coder")
    assert (ran.status, ran["agent"]) == (0, "piped"), ran
    assert scene.repo.subjects()[0] == shop.REQUEST


def test_agent_can_say_that_it_is_blocked_and_finish_with_notes(scene, outside):
    finished = json.dumps({"summary": "Count quantities in the total", "notes": ["Tax is left out."]})
    outside.script(
        ["say", 'REMIT finish {"status": "blocked", "summary": "Which tax rate?"}'],
        **{"There is no tax": [MEND, ["say", f"All done.\nREMIT finish {finished}"]]},
    )
    ran = outside.run()
    assert (ran.status, ran["reason"]) == (3, "Which tax rate?")

    scene.remit("answer", "T-1", "There is no tax")
    resumed = scene.remit("resume", "T-1", "--json")

    assert (resumed.status, scene.repo.subjects()[0]) == (0, "Count quantities in the total")
    assert {"kind": "agent_note", "text": "Tax is left out."} in resumed["caveats"]
