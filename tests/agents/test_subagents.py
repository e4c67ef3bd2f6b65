import json
import signal
import threading

import pytest

from harness.scene import ended
from harness.scripted import APIS, call, http_error, reply, say, stall
from harness.shop import FINISH, MEND, MENDED, REQUEST, shell, verdict, write
from remit.domain.conversation import Usage

DONE = call("finish", summary="Done.", evidence=["git diff"], confidence="high")
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


def start(task, paths=(), **options):
    return call("run_subagent", task=task, paths=list(paths), **options)


def after_all_arrive(barrier, step):
    def wait(seen):
        barrier.wait(timeout=60)
        return step

    return wait


def test_three_services_are_migrated_at_once_and_a_stray_change_does_not_land(scene):
    services = ("billing", "orders", "users")
    scene.given({f"services/{name}/api.py": "import old_client\n" for name in services} | {"shared/db.py": "V = 1\n"})
    barrier = threading.Barrier(3)

    def migrate(name):
        return after_all_arrive(barrier, shell(f"sed -i s/old_/new_/ services/{name}/api.py"))

    stray = [write("shared/db.py", "V = 2\n"), shell("echo 'V = 3' > shared/db.py; rm services/users/api.py")]
    scene.subagents(
        billing=[migrate("billing"), DONE],
        orders=[migrate("orders"), stray, shell("cat shared/db.py"), DONE],
        users=[migrate("users"), DONE],
    )

    ran = scene.play(
        [start(name, [f"services/{name}"]) for name in services], options=["--check", "! grep -r old_client services"]
    )

    assert (ran.status, ran["files"]) == (0, [f"services/{name}/api.py" for name in services])
    refused, undone, after = scene.results("orders")[1:]
    assert "your paths are services/orders" in refused
    assert "Undone, as you may not change them" in undone
    assert after.startswith("V = 1")
    assert "Conclusion: Done.\nEvidence (not run again):\n- git diff\nConfidence: high" in scene.results()[0]
    assert set(ran["usage_by_agent"]) == {"manager", "executor", "subagent-1", "subagent-2", "subagent-3"}


def test_reference_missed_in_a_wide_rename_shows_in_the_evidence_and_only_that_goes_back(scene):
    uses = {f"app/part{n % 5}/use{n}.py": "Basket()\n" * (2 if n < 3 else 1) for n in range(59)}
    scene.given(uses | {"app/part0/basket.py": "class Basket: ...\n"})
    assert len(scene.repo.git("grep", "Basket").splitlines()) == 63

    def rename(part):
        return shell(f"ls app/part{part}/*.py | grep -v use42 | xargs sed -i s/Basket/Trolley/")

    def judge(seen):
        evidence = seen.text.partition("$ grep -rn Basket app\n")[2].partition("[exit code")[0].strip()
        return verdict(done=not evidence, gaps=[f"Still there: {evidence}"] if evidence else [])

    scene.subagents(**{f"part{part}": [rename(part), DONE] for part in range(5)})
    scene.model.always("verdict", judge)
    claim = call("finish", summary="Rename Basket to Trolley", evidence=["grep -rn Basket app"])
    crew = [start(f"part{part}", [f"app/part{part}"]) for part in range(5)]

    ran = scene.play(crew, claim, write("app/part2/use42.py", "Trolley()\n"), claim, options=["--check", "true"])

    assert (ran.status, len(ran["files"])) == (0, 60)
    [sent_back] = scene.events(kind="sent_back")
    assert sent_back["reason"] == "the Manager found gaps: Still there: app/part2/use42.py:1:Basket()"
    assert len(scene.repo.git("grep", "Trolley").splitlines()) == 63


def test_overlapping_paths_take_turns_in_the_order_given(scene):
    append = lambda word: [shell(f"echo {word} >> src/labels.py"), DONE]  # noqa: E731
    scene.subagents(first=[shell("sleep 1"), *append("'# 1'")], second=append("'# 2'"))

    scene.play([start("first", ["src"]), start("second", ["src/*.py"]), MEND])

    assert scene.repo.read("src/labels.py").endswith("# 1\n# 2\n")
    assert [seen.lane for seen in scene.model.seen() if seen.lane in ("first", "second")] == ["first"] * 3 + [
        "second"
    ] * 2


def test_no_more_run_at_once_than_the_limit(scene):
    scene.configure(subagents=1)
    scene.subagents(first=[shell("sleep 1"), DONE], second=[DONE])

    scene.play([start("first"), start("second"), MEND])

    assert [seen.lane for seen in scene.model.seen() if seen.lane in ("first", "second")] == [
        "first",
        "first",
        "second",
    ]


def test_commands_and_file_tools_see_one_worktree(scene):
    script = "mkdir src/sub; mv src/labels.py src/sub/; ln -s sub/labels.py src/labels.py; chmod +x src/sub/*"
    scene.subagents(
        mover=[
            write("src/new.py", "A = 1\n"),
            shell(f"cat src/new.py; python -m unittest 2>&1 | tail -1; {script}"),
            call("read_file", path="src/sub/labels.py"),
            DONE,
        ]
    )

    ran = scene.play(MEND, start("mover", ["src"]))

    assert scene.results("mover")[1].startswith("A = 1\nOK")
    assert "TITLE" in scene.results("mover")[2]
    assert ran["files"] == ["src/cart.py", "src/labels.py", "src/new.py", "src/sub/labels.py"]
    assert (scene.repo.path / "src/labels.py").is_symlink()
    assert scene.repo.git("ls-tree", "HEAD", "src/sub/labels.py").startswith("100755")


def test_subagent_without_paths_changes_nothing_and_cannot_spawn_or_ask(scene):
    attempts = [MEND, shell("echo x > README.md"), start("inner", ["**"]), call("ask_user", question="May I?")]
    scene.subagents(reader=[attempts, DONE])

    ran = scene.play(start("reader"), MEND)

    assert ran["files"] == ["src/cart.py"]
    assert scene.model.seen("reader")[0].tools == ["read_file", "grep", "glob", "lsp", "shell", "finish"]
    assert ["there is no tool" in result for result in scene.results("reader")] == [True, False, True, True]
    assert len(scene.events(kind="spawned")) == 1


def test_subagents_paths_never_reach_past_the_mandate(scene):
    scene.subagents(wide=[[write("README.md", "x"), shell("echo x > README.md; echo x > src/AGENTS.md"), MEND], DONE])

    ran = scene.play(start("outside", ["docs"]), start("wide", ["**"]), options=["--scope", "src"])

    assert "outside the mandate" in scene.results()[0]
    assert (ran["files"], scene.events(kind="set_aside")) == (["src/cart.py"], [])


def test_context_is_fresh_unless_shared(scene):
    scene.subagents(fresh=[DONE], shared=[DONE])

    scene.play(shell("echo only-the-$((6*7))-parent"), [start("fresh"), start("shared", context="shared"), MEND])

    assert "only-the-42-parent" not in scene.model.seen("fresh")[0].text
    assert "only-the-42-parent" in scene.model.seen("shared")[0].text
    assert REQUEST in scene.model.seen("fresh")[0].text


def test_each_has_its_own_model_but_only_from_the_users_providers(scene, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-not-chosen")
    monkeypatch.setenv("DEEPSEEK_BASE_URL", scene.model.url)
    scene.configure('subagent = "scripted:small"')
    scene.subagents(usual=[DONE], picked=[DONE])

    scene.play([start("usual"), start("picked", model="scripted:large"), start("away", model="deepseek:chat"), MEND])

    assert [scene.model.seen(lane)[0].body["model"] for lane in ("usual", "picked")] == ["small", "large"]
    assert "not a model of the user's providers" in scene.results()[2]


@pytest.mark.parametrize("api", APIS)
def test_result_is_checked_against_the_schema(scene):
    results = [{"count": "three"}, {"count": 3}]
    scene.subagents(count=[DONE, *(call("finish", summary="Counted.", result=result) for result in results)])

    scene.play(start("count", schema=SCHEMA), MEND)

    assert json.dumps(SCHEMA) in scene.model.seen("count")[0].text
    assert "$.count: 'three' is not of type 'integer'" in scene.results("count")[1]
    assert 'checked against your schema: {"count": 3}' in scene.results()[0]


def test_bad_schema_starts_nothing_and_a_reference_is_never_fetched(scene):
    scene.subagents(remote=[call("finish", summary="{}"), http_error(400)])

    scene.play([start("bad", schema={"type": "thing"}), start("remote", schema={"$ref": scene.model.url}), MEND])

    assert "not a valid JSON Schema" in scene.results()[0]
    assert "the schema cannot be checked" in scene.results("remote")[0]


def test_one_that_fails_or_hits_its_limit_returns_its_partial_work(scene):
    scene.configure(steps=3)
    scene.subagents(
        broken=[reply(write("docs/a.md", "Half.\n"), text="Wrote the first half."), http_error(400, "no")],
        slow=[shell(f"echo {number}") for number in range(3)],
        good=[MEND, DONE],
    )

    ran = scene.play([start("broken", ["docs"]), start("slow"), start("good", ["src"])])

    broken, slow, good = scene.results()[:3]
    assert all(part in broken for part in ("did not finish", "Wrote the first half.", "docs/a.md"))
    assert "limit of 3 steps" in slow
    assert "finished" in good
    assert (ran.status, ran["files"]) == (0, ["docs/a.md", "src/cart.py"])


def test_their_spending_counts_against_the_ticket(scene):
    scene.configure("[providers.scripted.prices]\nmodel = { input = 0, output = 10 }", cost_usd=1)
    scene.subagents(costly=[reply(MEND, usage=Usage(output_tokens=200_000))])

    ran = scene.play(start("costly", ["src"]))

    assert (ran.status, ran["usage"]["cost_usd"] > 2) == (1, True)
    assert "cost limit" in ran["reason"]


def test_interrupted_subagents_carry_on_from_their_own_histories(scene):
    thinking = stall(DONE)
    scene.subagents(quick=[write("a.txt", "a"), DONE], slow=[shell("sleep 1"), MEND, thinking, DONE])
    scene.executor([start("quick", ["a.txt"]), start("slow", ["src"])], FINISH)
    process = scene.spawn("run", REQUEST)
    thinking.wait()
    process.send_signal(signal.SIGINT)
    assert ended(process).status == 130

    ran = scene.remit("resume", "T-1", "--json")

    assert (ran.status, ran["files"]) == (0, ["a.txt", "src/cart.py"])
    assert [len(scene.model.seen(lane)) for lane in ("quick", "slow")] == [2, 4]


def test_persona_adds_its_prompt_and_can_only_narrow(scene):
    persona = "---\nname: auditor\ndescription: Audits\ntools: Read, Bash, Task, run_subagent\n---\nTrust nothing.\n"
    scene.given({".claude/agents/auditor.md": persona, ".remit/personas/broken.md": "---\ntools: [a\n---\nx\n"})
    scene.subagents(audit=[shell("echo x >> src/labels.py"), DONE])

    ran = scene.play([start("audit", ["src"], persona="auditor"), start("other", persona="nobody"), MEND])

    audit = scene.model.seen("audit")[0]
    assert (audit.tools, audit.system.endswith("Trust nothing.")) == (["read_file", "shell", "finish"], True)
    assert ran["files"] == ["src/cart.py"]
    assert "auditor (Audits)" in scene.model.seen("executor")[0].text
    assert "cartographer" in scene.results()[1]
    assert "broken.md" in ran.err


def test_planner_has_its_own_context_and_only_reads(scene):
    scene.configure('planner = "scripted:planner"')
    plan = call("finish", summary="1. Multiply in src/cart.py.")
    scene.subagents(mend=[[call("read_file", path="src/labels.py"), MEND], say("Nearly there."), plan])

    scene.play(call("plan", goal="mend the total"), shell("cat src/cart.py"), MEND)

    planner = scene.model.seen("mend")[0]
    assert (planner.tools, planner.body["model"]) == (["read_file", "grep", "glob", "lsp", "finish"], "planner")
    assert "1. Multiply in src/cart.py." in scene.results()[0]
    assert MENDED not in scene.results()[1]
    assert "TITLE" not in scene.model.seen("executor")[-1].text


def test_executor_has_at_most_fifteen_functions_in_a_small_first_request(scene):
    scene.play(MEND)

    first = scene.model.seen("executor")[0]
    assert len(first.tools) <= 15
    assert len(first.raw) < 8_700
