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
def test_passing_failure_is_retried_and_leaves_nothing_behind(talk, fault):
    answer = talk.ask(fault, say("Whole."))

    assert (answer.text, answer.calls) == ("Whole.", ())
    assert len(talk.retries) == 1


@pytest.mark.parametrize("headers", [True, False])
def test_stalled_stream_is_retried(start, api, headers):
    talk = start(api, limits={"stall_seconds": 0.3})
    talk.server.always("executor", say("Whole."))

    assert talk.ask(stall(headers=headers)).text == "Whole."
    assert "went silent" in talk.retries[0][0]


def test_stream_of_nothing_but_pings_is_retried(start):
    talk = start(limits={"stall_seconds": 0.2})
    talk.server.always("executor", say("Whole."))

    assert talk.ask(stall(pings=True)).text == "Whole."
    assert "went silent" in talk.retries[0][0]


def test_outage_makes_the_ticket_wait_after_three_retries(start, api):
    talk = start(api, limits={"retry_seconds": 0.001})
    talk.server.always("executor", http_error(503, "Down for repairs"))

    with pytest.raises(ModelUnavailable, match="HTTP 503: Down for repairs") as outage:
        talk.ask()

    assert (len(talk.server.seen()), outage.value.retry_at) == (4, None)
    assert [wait for _, wait in talk.retries] == pytest.approx([0.001, 0.002, 0.004], rel=0.26)


def test_server_that_is_not_running_is_named(start, api):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ModelUnavailable, match=f"the connection to {url} failed"):
            start(api, provider={"base_url": url}).ask()


def test_retry_after_sets_the_wait(talk):
    talk.ask(http_error(429, headers={"Retry-After": "0.05"}), say("Hi."))

    assert [wait for _, wait in talk.retries] == [0.05]


def test_googles_quota_for_a_minute_is_waited_out(start):
    talk = start("google")
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.05s"}]
    error = {"code": 429, "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED"}
    talk.ask(http_error(429, {"error": error | {"details": details}}), say("Hi."))

    assert [wait for _, wait in talk.retries] == [0.05]


def test_googles_quota_for_a_day_makes_the_ticket_wait(start):
    talk = start("google")
    quota = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    details = [quota, {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.05s"}]
    error = {"code": 429, "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED"}

    with pytest.raises(ModelUnavailable, match="today's quota"):
        talk.ask(http_error(429, {"error": error | {"details": details}}))
    assert talk.retries == []


def test_long_retry_after_makes_the_ticket_wait_until_then(talk):
    before = datetime.now(UTC)
    with pytest.raises(ModelUnavailable) as limit:
        talk.ask(http_error(429, headers={"Retry-After": "7200"}))

    assert before <= limit.value.retry_at - timedelta(hours=2) <= datetime.now(UTC)
    assert talk.retries == []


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
def test_usage_limit_makes_the_ticket_wait_at_once(talk, fault, retry_at):
    with pytest.raises(ModelUnavailable, match="usage limit") as limit:
        talk.ask(fault)

    assert (limit.value.retry_at, talk.retries) == (retry_at, [])


@pytest.mark.parametrize(
    ("status", "setting"), [(401, "MY_KEY"), (403, "api_key_env"), (404, "models.default"), (400, "base_url")]
)
def test_refusal_comes_at_once_with_the_setting_and_without_the_key(start, api, monkeypatch, status, setting):
    monkeypatch.setenv("MY_KEY", KEY)
    talk = start(api, provider={"api_key_env": "MY_KEY"})

    with pytest.raises(ModelRefused, match=setting) as refusal:
        talk.ask(http_error(status, f"No good: {KEY}\x1b[2J"))

    assert "No good: [key] [2J" in str(refusal.value)
    assert len(talk.server.seen()) == 1


def test_stand_in_key_does_not_garble_the_error(start, monkeypatch):
    monkeypatch.setenv("MY_KEY", "x")
    talk = start(provider={"api_key_env": "MY_KEY"})

    with pytest.raises(ContextTooLong, match="maximum context length"):
        talk.ask(http_error(400, "The maximum context length is 4096 tokens"))

    assert talk.models.secrets() == set()


def test_redirect_is_not_followed(start, api):
    talk, elsewhere = start(api), start(api)

    with pytest.raises(ModelRefused, match="base_url"):
        talk.ask(lambda seen: http_error(307, headers={"Location": elsewhere.server.origin + seen.path}))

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
def test_context_too_long_is_known_in_each_wording(talk, status, message, limit):
    with pytest.raises(ContextTooLong) as error:
        talk.ask(http_error(status, message))

    assert (error.value.limit, talk.retries) == (limit, [])


def test_context_too_long_is_known_inside_a_stream(talk):
    with pytest.raises(ContextTooLong):
        talk.ask(stream_error("Your input exceeds the context window.", "context_length_exceeded"))
