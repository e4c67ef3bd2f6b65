"""Which failures are retried, which make the ticket wait, and which end the call at once."""

import socket
from datetime import UTC, datetime, timedelta

import pytest

from harness.scripted import call, cut_stream, http_error, raw_response, say, stall, stream_error
from remit.models import ContextTooLong, ModelRefused, ModelUnavailable

KEY = "sk-scripted-0123456789"
HALF = call("read_file", path="half")
PASSING = {
    "500": http_error(500),
    "529": http_error(529, "Overloaded"),
    "429": http_error(429, "Slow down"),
    "dropped": cut_stream(HALF),
    "no finish reason": cut_stream(HALF, clean=True),
    "error event": stream_error("Overloaded"),
    "no events": raw_response("", "text/event-stream"),
    "garbage": raw_response("event: message_start\ndata: {not json\n\n", "text/event-stream"),
    "a proxy's page": raw_response("<html>Bad gateway</html>", "text/html", 502),
}


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_transient_failure_is_retried_and_leaves_nothing_behind(chat, fault):
    answer = chat.ask(fault, say("Whole."))

    assert (answer.text, answer.calls) == ("Whole.", ())
    assert len(chat.retries) == 1


@pytest.mark.parametrize("headers", [True, False])
def test_stalled_stream_is_retried(start, api, headers):
    chat = start(api, limits={"stall_seconds": 0.3})
    chat.server.always("executor", say("Whole."))

    assert chat.ask(stall(headers=headers)).text == "Whole."
    assert "went silent" in chat.retries[0][0]


def test_stream_of_nothing_but_pings_is_retried(start):
    chat = start(limits={"stall_seconds": 0.2})
    chat.server.always("executor", say("Whole."))

    assert chat.ask(stall(pings=True)).text == "Whole."
    assert "went silent" in chat.retries[0][0]


def test_outage_makes_the_ticket_wait_after_three_retries(start, api):
    chat = start(api, limits={"retry_seconds": 0.001})
    chat.server.always("executor", http_error(503, "Down for repairs"))

    with pytest.raises(ModelUnavailable, match="HTTP 503: Down for repairs") as outage:
        chat.ask()

    assert (len(chat.server.seen()), outage.value.retry_at) == (4, None)
    assert [wait for _, wait in chat.retries] == pytest.approx([0.001, 0.002, 0.004], rel=0.26)


def test_server_that_is_not_running_is_named(start, api):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ModelUnavailable, match=f"the connection to {url} failed"):
            start(api, provider={"base_url": url}).ask()


def test_retry_after_sets_the_wait(chat):
    chat.ask(http_error(429, headers={"Retry-After": "0.05"}), say("Hi."))

    assert [wait for _, wait in chat.retries] == [0.05]


def test_googles_quota_for_a_minute_is_waited_out(start):
    chat = start("google")
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.05s"}]
    error = {"code": 429, "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED"}
    chat.ask(http_error(429, {"error": error | {"details": details}}), say("Hi."))

    assert [wait for _, wait in chat.retries] == [0.05]


def test_googles_quota_for_a_day_makes_the_ticket_wait(start):
    chat = start("google")
    quota = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    details = [quota, {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.05s"}]
    error = {"code": 429, "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED"}

    with pytest.raises(ModelUnavailable, match="today's quota"):
        chat.ask(http_error(429, {"error": error | {"details": details}}))
    assert chat.retries == []


def test_long_retry_after_makes_the_ticket_wait_until_then(chat):
    before = datetime.now(UTC)
    with pytest.raises(ModelUnavailable) as limit:
        chat.ask(http_error(429, headers={"Retry-After": "7200"}))

    assert before <= limit.value.retry_at - timedelta(hours=2) <= datetime.now(UTC)
    assert chat.retries == []


@pytest.mark.parametrize(
    ("api", "fault", "retry_at"),
    [
        (
            "openai-responses",
            http_error(429, {"error": {"message": "No.", "code": "insufficient_quota"}}),
            None,
        ),
        ("openai-chat", http_error(402, "Insufficient Balance"), None),
        ("google", http_error(429, "You exceeded your current quota, please check your plan"), None),
        ("anthropic", http_error(400, "Your credit balance is too low"), None),
        (
            "anthropic",
            http_error(
                400,
                "You have reached your API usage limits. You will regain access on 2031-02-01 at 00:00 UTC.",
            ),
            datetime(2031, 2, 1, tzinfo=UTC),
        ),
    ],
)
def test_usage_limit_makes_the_ticket_wait_at_once(chat, fault, retry_at):
    with pytest.raises(ModelUnavailable, match="usage limit") as limit:
        chat.ask(fault)

    assert (limit.value.retry_at, chat.retries) == (retry_at, [])


@pytest.mark.parametrize(
    ("status", "setting"), [(401, "MY_KEY"), (403, "api_key_env"), (404, "models.default"), (400, "base_url")]
)
def test_refusal_comes_at_once_with_the_setting_and_without_the_key(start, api, monkeypatch, status, setting):
    monkeypatch.setenv("MY_KEY", KEY)
    chat = start(api, provider={"api_key_env": "MY_KEY"})

    with pytest.raises(ModelRefused, match=setting) as refusal:
        chat.ask(http_error(status, f"No good: {KEY}\x1b[2J"))

    assert "No good: [key] [2J" in str(refusal.value)
    assert len(chat.server.seen()) == 1


def test_dummy_key_does_not_garble_the_error(start, monkeypatch):
    monkeypatch.setenv("MY_KEY", "x")
    chat = start(provider={"api_key_env": "MY_KEY"})

    with pytest.raises(ContextTooLong, match="maximum context length"):
        chat.ask(http_error(400, "The maximum context length is 4096 tokens"))

    assert chat.models.secrets() == set()


def test_redirect_is_not_followed(start, api):
    chat, elsewhere = start(api), start(api)

    with pytest.raises(ModelRefused, match="base_url"):
        chat.ask(lambda seen: http_error(307, headers={"Location": elsewhere.server.origin + seen.path}))

    assert elsewhere.server.seen() == []


@pytest.mark.parametrize(
    ("api", "status", "message", "limit"),
    [
        (
            "openai-chat",
            400,
            "This model's maximum context length is 128000 tokens. However, you sent 130001",
            128000,
        ),
        ("openai-chat", 400, "Input tokens exceed the configured limit of 272000 tokens.", 272000),
        (
            "openai-chat",
            429,
            "Request too large for x on tokens per min (TPM): Limit 30000, Requested 40000",
            30000,
        ),
        ("openai-chat", 400, "InvalidParameter: Range of input length should be [1, 30720]", 30720),
        (
            "openai-chat",
            400,
            "The prompt (length 9000) is longer than the maximum model length of 8192.",
            8192,
        ),
        ("openai-chat", 400, "request (9000 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("openai-chat", 500, "the input length exceeds the context length", None),
        ("openai-chat", 413, "Payload too big", None),
        ("openai-responses", 400, "Your input exceeds the context window of this model.", None),
        ("anthropic", 400, "prompt is too long: 210266 tokens > 200000 maximum", 200000),
        (
            "anthropic",
            400,
            "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
            200000,
        ),
        (
            "google",
            400,
            "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)",
            1048576,
        ),
    ],
)
def test_context_too_long_is_known_in_each_wording(chat, status, message, limit):
    with pytest.raises(ContextTooLong) as error:
        chat.ask(http_error(status, message))

    assert (error.value.limit, chat.retries) == (limit, [])


def test_context_too_long_is_known_inside_a_stream(chat):
    with pytest.raises(ContextTooLong):
        chat.ask(stream_error("Your input exceeds the context window.", "context_length_exceeded"))
