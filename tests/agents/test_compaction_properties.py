"""Histories of any shape, compacted as the loop does it, with a scripted model to summarise."""

import asyncio
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.scripted import call, say
from remit.agents.caller import Caller
from remit.agents.context import Context
from remit.agents.history import History
from remit.agents.tokens import message_tokens, room_for_input
from remit.app import App
from remit.domain import events
from remit.domain.conversation import Prompt, Reply, ToolCall, ToolResult
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.models import Models
from remit.store import Journal

LIMIT = 8_000
REQUEST = "Mend the total. 规则: never touch src/labels.py."
OPENED = events.Opened(
    order=Order(request=REQUEST, repo="/shop", target="main"),
    mandate=Mandate(origin="cli", requester="user", policy_version="1"),
)

texts = st.builds(str.__mul__, st.sampled_from(["a", "文", '"\n']), st.sampled_from([0, 5, 300, 2_000, 9_000]))
turns = st.tuples(texts, st.lists(st.tuples(texts, texts), max_size=6), texts)
summaries = st.sampled_from(
    [call("summary", goal=goal, progress=[], decisions=[], next_steps=[]) for goal in ("Mend", "", "x" * 50_000)]
    + [say("No.")]
)


def turn_events(number, said, calls, told):
    made = [
        ToolCall(id=f"{number}-{at}", name="shell", arguments=json.dumps({"command": command}))
        for at, (command, _) in enumerate(calls)
    ]
    yield events.Replied(agent="executor", reply=Reply(text=said, calls=tuple(made)))
    for made_call, (_, text) in zip(made, calls, strict=True):
        yield events.ToolEnded(
            agent="executor", result=ToolResult(call_id=made_call.id, name=made_call.name, text=text)
        )
    if told or not calls:
        yield events.Prompted(agent="executor", text=told)


async def play(app, script):
    journal = Journal(app.store, app.store.open(OPENED))
    journal.record(events.Prompted(agent="executor", text=REQUEST))
    async with Models(app.settings) as models:
        history = History(journal, "executor")
        caller = Caller(journal, models, app.settings.limits)
        context = Context(caller, history, "You write code.", (), app.folder(journal.ticket.id))
        for number, turn in enumerate(script):
            journal.record(*turn_events(number, *turn))
            history.catch_up()
            messages = (await context.request()).messages

            assert messages[0] == Prompt(text=REQUEST)
            assert sum(map(message_tokens, messages)) <= room_for_input(LIMIT)
            calls = [made_call.id for message in messages if isinstance(message, Reply) for made_call in message.calls]
            assert calls == [message.call_id for message in messages if isinstance(message, ToolResult)]
            assert History(journal, "executor").messages == list(messages), "a resumed run would send another history"
    return len(journal.all(events.Folded)), len(journal.all(events.Summarised))


def test_every_request_fits_keeps_the_task_and_pairs_each_call_with_its_result(scene):
    scene.configure(context_tokens=LIMIT)
    app, compactions = App.load(), []

    @settings(max_examples=25)
    @given(st.lists(turns, min_size=3, max_size=12), summaries)
    def check(script, summary):
        scene.model.always("summary", summary)
        compactions.append(asyncio.run(play(app, script)))

    check()
    folds, summarised = map(sum, zip(*compactions, strict=True))
    assert folds > 10 < summarised
