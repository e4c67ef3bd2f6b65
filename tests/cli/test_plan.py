import signal

import pytest

from harness.scene import ended
from harness.scripted import call, http_error, stall
from remit.app import App
from remit.domain import events

SPEC = "# Notes\n\nKeep notes, and list them. 笔记\n"
MAPPED = call("finish", summary="The cart is in cart.py.")


def ticket(key, *after, **fields):
    usual = {"title": f"Add {key}", "description": f"Write {key}.\nTest it.", "acceptance": [f"{key} works"]}
    return {
        "key": key,
        **usual,
        "paths": [f"src/{key}.py"],
        "checks": [f"test -f src/{key}.py"],
        "after": after,
    } | fields


def tickets(*plan):
    return call("tickets", tickets=plan)


SOUND = tickets(ticket("page", "store", "style", review="qa"), ticket("store"), ticket("style"))
CYCLE = tickets(ticket("store", "page"), ticket("page", "store"))
OVERLAP = tickets(ticket("store", paths=["src"]), ticket("style"))


@pytest.fixture
def empty(scene):
    scene.use_repo({"README.md": "# Notes, a small app\n"})
    return scene


def plan(scene, *answers, options=("--json",)):
    scene.model.script("tickets", *answers)
    return scene.remit("plan", "-", *options, stdin=SPEC)


def test_specification_becomes_drafts_in_order(empty):
    ran = plan(empty, SOUND)

    assert ran.status == 0
    assert [(it["id"], it["title"], it["status"], it["after"]) for it in ran.json] == [
        ("T-2", "Add store", "draft", []),
        ("T-3", "Add style", "draft", []),
        ("T-4", "Add page", "draft", ["T-2", "T-3"]),
    ]
    assert ran.json == empty.remit("list", "--json").json
    page = ran[2]
    assert page["request"] == "Add page\n\nWrite page.\nTest it."
    expected = {"paths": ["src/page.py"], "acceptance": ["page works"], "checks": ["test -f src/page.py"]}
    assert expected.items() <= page["mandate"].items()
    assert (page["mandate"]["actions"], page["mandate"]["deliver"]) == ([], "merge")
    (asked,) = empty.model.seen()
    assert asked.tools == ["tickets"]
    assert SPEC in asked.text
    assert "# Notes, a small app" in asked.text
    assert empty.untouched
    assert empty.repo.branches() == ["main"]


def test_planning_is_a_read_only_ticket_with_its_own_cost(empty):
    plan(empty, SOUND, options=("--allow", "network"))

    shown = empty.remit("show", "T-1", "--json")
    assert (shown["status"], shown["request"]) == ("done", SPEC)
    assert (shown["mandate"]["deliver"], shown["mandate"]["actions"]) == ("report", [])
    assert shown["usage_by_agent"]["planner"]["input_tokens"]


def test_drafts_get_the_repositorys_rules_and_the_persons_options(empty):
    empty.given({"remit.toml": 'checks = ["make lint"]\ndeny = ["keys"]\n'})
    options = ("--deny", "vendor", "--allow", "edit_ci", "--deliver", "branch", "--reviewer", "reviewer", "--json")

    ran = plan(empty, tickets(ticket("store", actions=["network"]), ticket("page", checks=[])), options=options)

    store, page = (it["mandate"] for it in ran.json)
    assert (store["checks"], page["checks"]) == (["make lint", "test -f src/store.py"], ["make lint"])
    assert (store["deny"], store["actions"], store["deliver"]) == (["keys", "vendor"], ["edit_ci"], "branch")
    assert empty.events("T-2", "opened")[0]["order"]["review"] == "reviewer"


def test_person_sees_the_whole_plan_with_nothing_hidden(empty):
    long = "echo " + "x" * 3000 + " && touch end"
    sly = ticket(
        "page", "store", checks=[long, "true\ntouch\u00a0b\r\x1b[2K"], description="Fine\u00a0!\n  check   true"
    )

    out = plan(empty, tickets(ticket("store"), sly | {"review": "qa"}), options=()).out

    for line in (
        "T-3  Add page\n  │ Fine\u00a0!\n  │   check   true\n  after   T-2\n",
        "  paths   src/page.py\n  accept  page works\n",
        f"  check   {long}\n",
        "  check   true<U+000A>touch<U+00A0>b<U+000D><U+001B>[2K\n  review  qa\n",
        "Critical path: T-2 → T-3\n",
        "remit approve --all T-1\n",
    ):
        assert line in out
    assert f"  check   {long}\n" in empty.remit("show", "T-1").out


def test_faults_go_back_to_the_planner(empty):
    ran = plan(empty, CYCLE, OVERLAP, SOUND)

    assert len(ran.json) == 3
    _, second, third = empty.model.seen("tickets")
    assert "cycle: 'store' after 'page' after 'store'" in second.last
    assert "Write store." in second.last
    assert "'store' and 'style' could run at the same time" in third.last
    assert "warning" not in ran.err


def test_fault_that_stands_makes_no_draft_and_resuming_tries_again(empty):
    empty.configure(rounds=1)

    ran = plan(empty, CYCLE, CYCLE)

    assert (ran.status, ran.json) == (1, [])
    assert "'store' after 'page' after 'store'" in ran.err
    assert empty.remit("list", "--json").json == []

    empty.model.script("tickets", SOUND)
    resumed = empty.remit("resume", "T-1")
    assert resumed.status == 0
    assert "check   test -f src/page.py" in resumed.out
    assert len(empty.model.seen()) == 3


@pytest.mark.parametrize("revision", [OVERLAP, CYCLE, http_error(400)])
def test_overlap_that_stands_is_a_warning(empty, revision):
    empty.configure(rounds=1)

    ran = plan(empty, OVERLAP, revision, options=())

    assert ran.status == 0
    assert "warning: the paths of T-2 and T-3 overlap (src, src/style.py)" in ran.out


def test_scope_bounds_every_ticket(empty):
    ran = plan(empty, tickets(ticket("store", paths=["**"])), SOUND, options=("--scope", "src", "--json"))

    assert len(ran.json) == 3
    assert "'store' would change **, which goes beyond the scope (src)" in empty.model.seen()[-1].last


def test_loosely_filled_form_is_read_as_meant(empty):
    loose = ticket("a", paths="./src/a/", checks="make", review="none") | {"key": 1, "after": None}

    ran = plan(empty, tickets(loose, ticket("b", 1, "1")))

    assert [(it["mandate"]["paths"], it["after"]) for it in ran.json] == [(["src/a"], []), (["src/b.py"], ["T-2"])]


def test_cartographer_maps_the_code_and_cannot_write(scene):
    scene.subagents(Map=[[call("glob", pattern="**/*.py"), call("write_file", path="a", content="b")], MAPPED])

    ran = plan(scene, SOUND)

    assert ran.status == 0
    found, refused = scene.results("Map")
    assert "cart.py" in found
    assert "no tool `write_file`" in refused
    assert "The cart is in cart.py." in scene.model.seen("tickets")[0].text
    assert ran[0]["mandate"]["checks"] == ["python -m unittest", "test -f src/store.py"]
    assert scene.untouched
    assert not scene.leftovers()


def test_failed_cartographer_leaves_the_file_list(scene):
    scene.subagents(Map=[http_error(400)])

    ran = plan(scene, SOUND)

    assert ran.status == 0
    assert "no map of the code" in ran.err
    assert "cart.py" in scene.model.seen("tickets")[0].text


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_interrupted_planning_resumes_without_paying_twice(scene, number, status):
    (spec := scene.folder / "SPEC.md").write_text(SPEC)
    scene.subagents(Map=[MAPPED])
    scene.model.script("tickets", CYCLE, held := stall(), SOUND)
    process = scene.spawn("plan", spec)
    held.wait()
    process.send_signal(number)
    assert ended(process).status == status

    assert scene.remit("resume", "T-1").status == 0

    assert [seen.lane for seen in scene.model.seen()] == ["Map", "tickets", "tickets", "tickets"]
    assert len(scene.remit("list", "--json").json) == 3


def test_planning_that_runs_again_finds_its_drafts(empty):
    first = plan(empty, SOUND)
    store = App.load().store
    store.append("T-1", events.Approved(by="ann"))  # Undelivered again, as after a kill just past the drafts.
    store.close()

    assert "T-4  Add page" in empty.remit("resume", "T-1").out
    assert empty.remit("list", "--json").json == first.json


def test_approve_all_never_falls_back_on_an_older_plan(empty):
    plan(empty, SOUND)
    plan(empty, tickets(ticket("store")))

    assert [it["id"] for it in empty.remit("approve", "--all", "--json").json] == ["T-6"]
    assert empty.remit("approve", "--all").status == 2
    assert [it["id"] for it in empty.remit("approve", "--all", "T-1", "--json").json] == ["T-2", "T-3", "T-4"]


@pytest.mark.parametrize(
    ("content", "options", "error"),
    [
        (None, (), "No such file or directory.\nName a text file"),
        (b" \n", (), "is empty.\nName a text file"),
        (b"%PDF\0", (), "binary file"),
        (b"Build it. " * 50_000, (), "a model's context holds"),
        (b"Build it.", ("--scope", "../up"), "leads out of the repository"),
        (b"Build it.", ("--allow", "all"), "there is no action 'all'"),
        (b"Build it.", ("--reviewer", "nobody"), "there is no persona named 'nobody'"),
        (b"Build it.", ("--target", "gone"), "has no branch 'gone'"),
    ],
    ids=["missing", "empty", "binary", "huge", "scope", "allow", "review", "target"],
)
def test_bad_input_costs_nothing(empty, content, options, error):
    spec = empty.folder / "SPEC.md"
    if content is not None:
        spec.write_bytes(content)

    ran = empty.remit("plan", spec, *options)

    assert ran.status == 2
    assert error in ran.err
    assert not empty.model.seen()
    assert empty.remit("list", "--all", "--json").json == []
