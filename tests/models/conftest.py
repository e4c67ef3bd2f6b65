import asyncio
import os
from contextlib import ExitStack

import pytest

from harness.scripted import APIS, ScriptedModel
from remit.domain.conversation import Prompt, Request, ToolResult, ToolSpec
from remit.models import Models
from remit.settings.user import Settings

PATH = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = tuple(ToolSpec(name=name, description="A tool.", parameters=PATH) for name in ("read_file", "finish"))


class Chat:
    """A conversation with a real client, whose server is scripted."""

    def __init__(self, server, runner, models):
        self.server = server
        self.history = [Prompt(text="Fix the cart.")]
        self.retries = []
        self.models = models
        self.run = runner.run

    def request(self, **fields):
        return Request(**{"system": "You fix code.", "messages": tuple(self.history), "tools": TOOLS} | fields)

    def ask(self, *steps, role="executor", **fields):
        """Scripts the steps, gets one reply, and adds it to the history as the store would return it."""
        self.server.script("executor", *steps)
        model = self.models.get(role)
        reply = self.run(model.reply(self.request(**fields), lambda *retry: self.retries.append(retry)))
        self.history.append(type(reply).model_validate_json(reply.model_dump_json()))
        return self.history[-1]

    def answer(self, text="done", **fields):
        calls = self.history[-1].calls
        self.history += [ToolResult(call_id=call.id, name=call.name, text=text, **fields) for call in calls]

    @property
    def seen(self):
        return self.server.seen()[-1]


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_AUTH_TOKEN", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def start():
    """Starts a Chat. Its provider's table takes `provider`, and the other keywords are settings."""
    with ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner())

        def start(api="openai-chat", ref="scripted:model", provider=None, limits=None, **settings):
            server = stack.enter_context(ScriptedModel(api))
            server.route = lambda seen: "executor"
            table = {"api": api, "base_url": server.url} | (provider or {})
            settings |= {
                "providers": {ref.partition(":")[0]: table},
                "models": {"default": ref},
                "limits": {"retry_seconds": 0} | (limits or {}),
            }
            models = runner.run(Models(Settings.model_validate(settings)).__aenter__())
            stack.callback(lambda: runner.run(models.__aexit__()))
            return Chat(server, runner, models)

        yield start


@pytest.fixture
def chat(start, api):
    return start(api)
