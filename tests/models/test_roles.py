"""Choosing a model, its address and its key."""

import asyncio
import subprocess
import sys

import pytest

from harness.scripted import ScriptedModel, call, reply, say
from remit.domain.conversation import Usage
from remit.domain.errors import RemitError
from remit.models import Models
from remit.settings.user import Settings

KEY = "sk-scripted-0123456789"
LOCAL = {"base_url": "http://127.0.0.1:8000/v1"}


def models_for(override=None, **settings):
    return Models(Settings.model_validate(settings), override)


def test_role_falls_back_to_default_and_the_option_wins():
    models = {"default": "ollama:qwen3:8b", "manager": "ollama:big"}

    assert models_for(models=models).ref("executor") == "ollama:qwen3:8b"
    assert models_for(models=models).ref("manager") == "ollama:big"
    assert models_for("ollama:chosen", models=models).ref("manager") == "ollama:chosen"


@pytest.mark.parametrize(
    ("api", "key_variable", "url_variable", "header"),
    [
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "x-api-key"),
        ("openai-responses", "OPENAI_API_KEY", "OPENAI_BASE_URL", "authorization"),
        ("google", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "x-goog-api-key"),
        ("google", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "x-goog-api-key"),
        ("openai-chat", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL", "authorization"),
    ],
)
def test_usual_key_alone_gives_a_priced_model(chat, monkeypatch, key_variable, url_variable, header):
    monkeypatch.setenv(key_variable, f"{KEY}\r\n")
    monkeypatch.setenv(url_variable, chat.server.url)
    chat.models = models_for()

    usage = Usage(input_tokens=1000, output_tokens=10, cached_tokens=500)
    chat.ask(reply(call("read_file"), reasoning="Look first.", usage=usage))
    chat.answer()
    chat.ask(say("Read."))
    chat.run(chat.models.__aexit__())

    assert chat.history[1].usage.cost_usd > 0
    assert chat.seen.headers[header].removeprefix("Bearer ") == KEY
    assert chat.models.secrets() == {KEY}


def test_nothing_from_the_environment_reaches_another_provider(chat, monkeypatch):
    for name in (
        "OPENAI_API_KEY",
        "OPENAI_ORG_ID",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "GEMINI_API_KEY",
    ):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway-Token: {KEY}")

    chat.ask(say("Hi."))

    assert KEY not in str(chat.seen.headers)
    assert not any(chat.seen.headers[name] for name in ("authorization", "x-api-key", "x-goog-api-key"))


@pytest.mark.parametrize(
    ("ref", "local", "message"),
    [
        (None, LOCAL, "no model is set.*ANTHROPIC_API_KEY"),
        ("gpt", LOCAL, "--model is 'gpt'.*provider:model"),
        ("local:", LOCAL, "provider:model"),
        ("antropic:x", LOCAL, "Did you mean 'anthropic'"),
        ("openai:x", LOCAL, "OPENAI_API_KEY is not set.*providers.openai.api_key_env"),
        (
            "local:x",
            LOCAL | {"api_key_env": "UNSET_KEY"},
            "UNSET_KEY is not set.*providers.local.api_key_env",
        ),
        ("local:x", LOCAL | {"api_key_env": KEY}, "api_key_env is not a variable's name"),
        ("local:x", LOCAL | {"api_key_env": "PASTED_KEY"}, "PASTED_KEY holds .* outside ASCII"),
        ("local:x", {}, "providers.local.base_url is not set"),
        ("local:x", {"base_url": "127.0.0.1:8000"}, "base_url is not an http"),
        ("local:x", {"base_url": "http://127.0.0.1:port"}, "base_url is not an http"),
        ("local:x", {"base_url": f"http://me:{KEY}@127.0.0.1"}, "base_url has a user name"),
    ],
)
def test_bad_choice_is_refused_with_the_fix(monkeypatch, ref, local, message):
    monkeypatch.setenv("PASTED_KEY", f"“{KEY}”")

    with pytest.raises(RemitError, match=f"(?s){message}") as error:
        models_for(ref, providers={"local": local}).require("manager", "executor")

    assert KEY not in str(error.value)


def test_unusable_proxy_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("all_proxy", f"gopher://me:{KEY}@127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "")
    # Warming connects to nothing.
    models = models_for("local:x", providers={"local": {"base_url": "https://models.invalid"}})

    with pytest.raises(RemitError, match="ALL_PROXY") as error:
        asyncio.run(models.warm("executor"))

    assert KEY not in str(error.value)


def run_python(settings, code):
    program = (
        "import asyncio, sys, tomllib\nfrom remit.models import Models\n"
        "from remit.settings.user import Settings\n"
        f"models = Models(Settings.model_validate(tomllib.loads({settings!r})))\n{code}"
    )
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_libraries_load_only_on_warming_and_only_the_one_in_use():
    show = "print(*sorted({'pydantic_ai', 'openai', 'anthropic', 'google.genai'} & set(sys.modules)))\n"
    with ScriptedModel() as model:
        warm = "asyncio.run(models.warm('executor'))"
        result = run_python(model.settings(), f"models.require('executor')\n{show}{warm}\n{show}")

    assert result.stdout.splitlines() == ["", "openai pydantic_ai"]


def test_missing_extra_gives_the_install_command():
    with ScriptedModel("google") as model:
        # None in sys.modules is how Python marks a package as absent.
        result = run_python(model.settings(), "sys.modules['google'] = None; models.require('executor')")

    assert 'pip install ".[google]"' in result.stderr
