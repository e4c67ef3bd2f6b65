import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

import remit as package
from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, REQUEST, shell, write
from remit import AsyncRemit, Remit, RemitError


@pytest.fixture
def remit(scene):
    with Remit() as client:
        yield client


def test_run_lands_a_change_and_returns_what_the_command_prints(scene, remit):
    scene.executor(MEND, write("README.md", "Not asked for.\n"), shell("echo more >> README.md"), FINISH, FINISH)

    ticket = remit.run(REQUEST, repo=scene.repo.path, scope=["src/**"], checks=["python -m unittest"])

    assert (ticket.status, ticket.commit, ticket.files) == ("done", scene.repo.tip(), ("src/cart.py",))
    assert ticket.criteria.verified.ok
    assert (ticket.mandate.origin, ticket.mandate.paths) == ("python", ("src/**",))
    printed = scene.remit("list", "--json").json[0]
    del printed["blocked_by"], printed["critical"]
    assert ticket.model_dump(mode="json") | {"opened_at": ticket.opened_at.isoformat()} == printed
    with pytest.raises(ValidationError, match="frozen"):
        ticket.status = "failed"


def test_events_are_those_of_the_log(scene, remit):
    scene.play(MEND)

    events, logged = remit.events("T-1"), scene.events()

    assert [event.model_dump(exclude={"at"}) for event in events] == [
        {name: value for name, value in event.items() if name != "at"} for event in logged
    ]
    assert (events[-1].kind, events[-1].status) == ("ended", "done")


def test_a_question_returns_a_waiting_ticket_that_an_answer_carries_on(scene, remit):
    proposal = call("propose_scope", paths=["README.md"], reason="It describes the old total.")
    scene.executor(MEND, proposal, write("README.md", "Quantities count.\n"), FINISH)

    waiting = remit.run(REQUEST, repo=scene.repo.path, scope=["src/**"])
    assert (waiting.status, waiting.question.choices) == ("waiting", ("yes", "no", "defer"))
    assert waiting.question.model_dump(mode="json") == scene.remit("show", waiting.id, "--json")["question"]

    assert remit.answer(waiting.id, "yes").question is None
    assert remit.resume(waiting.id).files == ("README.md", "src/cart.py")


def test_held_work_lands_with_another_message(scene, remit):
    scene.executor(MEND, FINISH)
    held = remit.run(REQUEST, repo=scene.repo.path, land="ask")
    assert (held.status, held.question.kind, scene.untouched) == ("waiting", "land", True)
    assert held.question.held.message.startswith("Count quantities")

    landed = remit.land(held.id, "My words")

    assert (landed.status, landed.commit, scene.repo.subjects()[0]) == ("done", scene.repo.tip(), "My words")
    with pytest.raises(RemitError, match="does not wait for approval"):
        remit.land(held.id)


def test_added_tickets_are_on_the_commands_board(scene, remit):
    first = remit.add("First", repo=scene.repo.path)
    second = remit.add("Second", repo=scene.repo.path, after=[first.id], priority=3)

    assert [(ticket["id"], ticket["after"]) for ticket in scene.remit("list", "--json").json] == [
        ("T-1", []),
        ("T-2", ["T-1"]),
    ]
    assert remit.tickets() == [first, second]
    assert remit.stop(first.id).status == remit.ticket(first.id).status == "stopped"
    with pytest.raises(RemitError, match="comes after T-1"):
        remit.resume(second.id)


def test_failed_work_is_a_result_and_no_error(scene, remit):
    scene.configure(rounds=0)
    scene.executor(write("src/labels.py", "TITLE = 'Store'\n"), FINISH)
    scene.model.always("verdict", call("verdict", done=False, gaps=["The total is still wrong."], unrequested=[]))

    assert remit.run(REQUEST, repo=scene.repo.path, no_check=True).status == "failed"
    assert scene.untouched


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repo": "/no/such/folder"}, "/no/such/folder"),
        ({"scope": "src/**"}, "Pass a list"),
        ({"allow": ["everything"]}, "`allow`"),
        ({"deliver": "email"}, "`deliver`"),
        ({"mode": "coder"}, "there is no option 'mode'"),
        ({"checks": ["true"], "no_check": True}, "contradict"),
        ({"model": "nobody:model"}, "nobody"),
    ],
)
def test_what_cannot_start_raises_and_opens_no_ticket(scene, remit, options, message):
    with pytest.raises(RemitError, match=message):
        remit.run(REQUEST, **{"repo": scene.repo.path, **options})
    assert remit.tickets() == []


def test_a_set_up_that_does_not_work_raises(scene, remit):
    with pytest.raises(RemitError, match="no-such-runner"):
        remit.run(REQUEST, repo=scene.repo.path, checks=["no-such-runner"])
    assert not scene.model.seen("executor")


def test_unknown_tickets_and_broken_settings_raise(scene, remit):
    for method in (remit.ticket, remit.events, remit.resume, remit.stop):
        with pytest.raises(RemitError, match="there is no ticket T-9"):
            method("T-9")
    (scene.home / "config.toml").write_text("[limits]\nstep = 3\n")
    with pytest.raises(RemitError, match="step"):
        Remit()


def test_cancelling_an_async_run_stops_it_and_keeps_its_work(scene):
    scene.executor(MEND, shell("sleep 60"))

    async def cancel_during_the_sleep():
        async with AsyncRemit() as remit:
            ticket = await remit.add(REQUEST, repo=scene.repo.path)
            running = asyncio.create_task(remit.resume(ticket.id))
            while len(scene.model.seen("executor")) < 2:
                assert not running.done()
                await asyncio.sleep(0.05)
            running.cancel()
            await asyncio.wait([running])
            return await remit.ticket(ticket.id)

    ticket = asyncio.run(cancel_during_the_sleep())

    assert ticket.status == "stopped"
    assert scene.repo.git("show", f"{ticket.branch}:src/cart.py") == MENDED.strip()


def test_the_blocking_client_works_inside_an_event_loop(scene, remit):
    scene.executor(MEND, FINISH)

    async def notebook_cell():
        return remit.run(REQUEST, repo=scene.repo.path)

    assert asyncio.run(notebook_cell()).status == "done"


def test_both_clients_have_the_same_methods():
    methods = [{name for name in vars(client) if not name.startswith("_")} for client in (Remit, AsyncRemit)]
    assert methods[0] == methods[1]


def test_importing_the_package_loads_no_library_and_it_is_typed():
    code = "import json, sys, remit; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"asyncio", "pydantic", "sqlalchemy", "typer"} & set(loaded)
    assert Path(package.__file__).with_name("py.typed").exists()
