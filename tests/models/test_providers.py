"""Bedrock, Vertex, Azure OpenAI and OpenRouter, and what is particular to OpenAI and Anthropic."""

import json
import os
from urllib.parse import parse_qs

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from harness.loopback import LoopbackServer
from harness.scripted import call, http_error, openrouter, raw_response, reply, say, stream_error
from harness.scripted.streams import named_event, sign
from remit.domain.conversation import Image, Prompt, Usage
from remit.domain.errors import RemitError
from remit.models import ContextTooLong, ModelRefused, Models
from remit.settings.user import Settings

READ = call("read_file", path="cart.py")
CLAUDE_ON_BEDROCK = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"
HOSTED = {
    "bedrock": (CLAUDE_ON_BEDROCK, {"region": "us-east-1"}),
    "vertex": ("vertex:gemini-3.8-flash", {"project": "shop"}),
    "vertex-claude": ("vertex:claude-sonnet-4-5@20250929", {"api": "vertex", "project": "shop"}),
    "openrouter": ("openrouter:anthropic/claude-sonnet-4.5", {}),
}


class TokenServer(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.status = 200

    def respond(self, exchange, raw):
        assert parse_qs(raw.decode())["assertion"]
        body = {"access_token": "ya29.minted", "expires_in": 3600} if self.status == 200 else {"error": "invalid_grant"}
        exchange.send_whole(self.status, json.dumps(body).encode(), {"Content-Type": "application/json"})


@pytest.fixture(autouse=True)
def tokens(monkeypatch, tmp_path):
    """No SDK finds the credentials of whoever runs the tests, asks a metadata service, or leaves this machine."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "AZURE_", "CLOUD_ML"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with TokenServer() as server:
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, server.origin)
        yield server


@pytest.fixture(params=HOSTED)
def hosted(request, start, monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "team-key-0123456789")
    ref, table = HOSTED[request.param]
    return start(request.param, ref, table | {"api_key_env": "TEAM_KEY"})


def test_conversation_with_reasoning_calls_and_an_image_is_carried_and_priced(hosted):
    usage = Usage(input_tokens=1_000, output_tokens=100)
    first = hosted.ask(reply(READ, text="Reading.", reasoning="The cart first.", usage=usage))
    hosted.answer("a picture", image=Image(media_type="image/png", base64="aGVsbG8h"))
    hosted.ask(say("Done."))

    assert (first.text, first.calls[0].name, first.usage.tokens) == ("Reading.", "read_file", 1_100)
    assert first.usage.cost_usd > 0
    assert hosted.seen.turns[1].reasoning == sign("The cart first.")
    assert (hosted.seen.system, hosted.seen.images) == ("You fix code.", ["aGVsbG8h"])
    assert hosted.seen.headers["Authorization"] == "Bearer team-key-0123456789"
    assert "unused" not in str(hosted.seen.headers)
    assert hosted.server.refusals == []


def test_throttling_is_retried_and_a_long_prompt_is_reported_in_the_providers_words(hosted):
    assert hosted.ask(http_error(429, "Slow down"), stream_error("Busy"), say("Whole.")).text == "Whole."
    assert ["Slow down" in hosted.retries[0][0], "Busy" in hosted.retries[1][0]] == [True, True]
    hosted.history.append(Prompt(text="More."))

    with pytest.raises(ContextTooLong) as too_long:
        hosted.ask(http_error(400, "prompt is too long: 210000 tokens > 200000 maximum"))
    assert too_long.value.limit == 200_000


def test_bedrock_signs_with_the_profiles_keys_in_its_region_and_marks_the_cache(start, monkeypatch, tmp_path):
    profile = "[profile team]\nregion = eu-west-1\naws_access_key_id = TEAMKEYID\naws_secret_access_key = secret\n"
    (tmp_path / "AWS_CONFIG_FILE").write_text(profile)
    chat = start("bedrock", CLAUDE_ON_BEDROCK, {"profile": "team"})

    answer = chat.ask(reply(READ, usage=Usage(input_tokens=900, cached_tokens=800, output_tokens=5)))

    assert chat.seen.headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=TEAMKEYID/")
    assert "/eu-west-1/bedrock/" in chat.seen.headers["Authorization"]
    assert chat.seen.raw.count(b'"cachePoint"') == 3
    assert (answer.usage.input_tokens, answer.usage.cached_tokens) == (900, 800)


@pytest.mark.parametrize(
    ("api", "table", "advice"),
    [
        ("bedrock", {}, "AWS_REGION"),
        ("bedrock", {"region": "us-east-1"}, "AWS_BEARER_TOKEN_BEDROCK"),
        ("bedrock", {"profile": "nobody"}, "AWS_PROFILE"),
        ("vertex", {}, "gcloud auth application-default login"),
    ],
)
def test_cloud_account_that_is_not_set_up_names_what_to_set(start, api, table, advice):
    with pytest.raises(ModelRefused, match=advice):
        start(api, HOSTED[api][0], table).ask()


@pytest.mark.parametrize("api", ["vertex", "vertex-claude"])
def test_vertex_uses_a_service_account_and_its_project(start, api, tokens, tmp_path, monkeypatch):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "from-file", "client_email": "bot@example.com"}
    account |= {"private_key": key.decode(), "token_uri": f"{tokens.origin}/token"}
    (tmp_path / "GOOGLE_APPLICATION_CREDENTIALS").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west1")
    chat = start(api, HOSTED[api][0], {"api": "vertex"})

    tokens.status = 400
    with pytest.raises(ModelRefused, match="signed in"):
        chat.ask()
    tokens.status = 200
    chat.ask(READ)

    assert chat.seen.path.startswith("/v1/projects/from-file/locations/europe-west1/")
    assert chat.seen.headers["Authorization"] == "Bearer ya29.minted"


def test_azure_needs_only_its_endpoint_and_key(start, monkeypatch):
    chat = start("openai-responses", "azure:gpt-4.1", {"api": None, "base_url": None})
    chat.server.prefix = "/openai"
    with pytest.raises(RemitError, match="AZURE_OPENAI_ENDPOINT is not set"):
        chat.ask()
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{chat.server.origin}/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-0123456789")

    assert chat.ask(READ).usage.cost_usd > 0
    assert (chat.seen.body["model"], chat.seen.headers["Authorization"]) == ("gpt-4.1", "Bearer azure-0123456789")


def test_table_named_like_a_cloud_with_only_an_address_is_an_openai_compatible_server(start):
    assert start("openai-chat", "bedrock:model", {"api": None}).ask(say("Hello.")).text == "Hello."


def test_openrouter_marks_the_cache_and_its_own_cost_counts(start):
    chat = start("openrouter", HOSTED["openrouter"][0], {"api": "openai-chat"})

    assert chat.ask(READ).usage.cost_usd == openrouter.COST
    assert chat.seen.raw.count(b'"cache_control"') == 2


@pytest.mark.parametrize(
    ("variable", "sent"),
    [("ANTHROPIC_API_KEY", ["sk-ant-0123456789", None]), ("ANTHROPIC_AUTH_TOKEN", [None, "Bearer sk-ant-0123456789"])],
)
def test_anthropic_gets_one_credential_in_its_own_header(start, monkeypatch, variable, sent):
    monkeypatch.setenv(variable, "sk-ant-0123456789")
    chat = start("anthropic", "anthropic:claude-sonnet-5-5")

    chat.ask(READ)

    assert [chat.seen.headers[name] for name in ("x-api-key", "Authorization")] == sent
    assert Models(Settings()).ref("default").startswith("anthropic:")


def test_openai_address_with_only_the_chat_api_works(start, monkeypatch):
    chat = start("openai-chat", "openai:local", {"api": None, "base_url": None})
    monkeypatch.setenv("OPENAI_BASE_URL", chat.server.url)

    assert chat.ask(say("Hello.")).text == "Hello."
    chat.history.append(Prompt(text="More."))
    assert chat.ask(say("Again.")).text == "Again."
    assert chat.server.refusals == ["no such route: /v1/responses"]


def test_conversation_keeps_one_cache_key_unless_the_server_refuses_it(start):
    chat = start("openai-responses")
    chat.ask(READ)
    chat.answer()
    chat.ask(READ)
    chat.ask(READ, messages=(Prompt(text="Another task."),))
    chat.ask(http_error(400, "Unknown parameter: 'prompt_cache_key'."), READ, messages=(Prompt(text="Again."),))

    first, second, other, _, last = (seen.body.get("prompt_cache_key") for seen in chat.server.seen())
    assert (first == second != other, last) == (True, None)


def test_delay_named_inside_a_stream_is_kept(start):
    chat = start("openai-responses")

    chat.ask(stream_error("Rate limit reached. Please try again in 41.5ms.", "rate_limit_exceeded"), READ)

    assert chat.retries[0][1] == pytest.approx(0.0415)


def anthropic_stream(blocks, **ending):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    events = [named_event("message_start", message=message | {"usage": {"input_tokens": 9, "output_tokens": 1}})]
    for index, block in enumerate(blocks):
        events.append(named_event("content_block_start", index=index, content_block=block))
        events.append(named_event("content_block_stop", index=index))
    events += [named_event("message_delta", delta=ending, usage={"output_tokens": 5}), named_event("message_stop")]
    return raw_response(b"".join(events), "text/event-stream")


def test_refusal_ends_the_call_with_its_reason(start):
    details = {"type": "refusal", "explanation": "It looks like malware."}

    with pytest.raises(ModelRefused, match=r"declined to answer \(It looks like malware"):
        start("anthropic").ask(anthropic_stream([], stop_reason="refusal", stop_details=details))


def test_text_on_either_side_of_a_thinking_block_goes_back_in_its_place(start):
    thinking = [{"type": "thinking", "thinking": text, "signature": sign(text)} for text in ("Hm.", "Yes.")]
    blocks = [thinking[0], {"type": "text", "text": "First."}, thinking[1], {"type": "text", "text": "Second."}]
    chat = start("anthropic")

    assert chat.ask(anthropic_stream(blocks, stop_reason="end_turn")).text == "First.\n\nSecond."
    chat.history.append(Prompt(text="Go on."))
    chat.ask(READ)

    assert chat.seen.body["messages"][1]["content"] == blocks
