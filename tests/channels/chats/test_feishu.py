import asyncio
import base64
import json

import pytest
from pydantic import ValidationError

from harness.feishu import BOT, DIRECT, GROUP, LOST, SECRETS, FakeFeishu, Refused, encrypted, envelope, signed
from remit.app import App
from remit.channels.channel import BadSignature, HookClosed, Malformed
from remit.channels.chats.feishu.channel import FeishuChannel
from remit.channels.chats.feishu.settings import Feishu
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.notice import Link, Notice, Text
from remit.settings.home import Home
from remit.settings.user import Settings

pytestmark = pytest.mark.anyio
CHALLENGE = {"type": "url_verification", "challenge": "ping", "token": SECRETS["FEISHU_VERIFICATION_TOKEN"]}


@pytest.fixture
def feishu(monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    with FakeFeishu() as fake:
        yield fake


@pytest.fixture
def settings():
    return {}


@pytest.fixture
async def channel(feishu, settings, tmp_path):
    app = App(Home(tmp_path / "config.toml", tmp_path), Settings())
    made = FeishuChannel(app, Feishu(api_url=feishu.url, app_id="cli_remit", **settings))
    yield made
    await made.close()


async def heard(channel, message):
    [event] = channel.receive(*message.webhook()).events
    return await channel.complete(event)


def notice(root, key="T-1/done", **text):
    return Notice(key=key, source="feishu", thread=root.id, text=Text(**{"headline": "T-1 is done"} | text))


def words(text, **more):
    return {"tag": "text", "text": text, **more}


async def test_challenge_is_answered_though_unsigned(channel):
    assert channel.receive({}, encrypted(CHALLENGE)).reply == {"challenge": "ping"}


async def test_every_unsigned_failure_gets_the_same_answer(channel, feishu):
    cut = base64.b64encode(base64.b64decode(json.loads(encrypted(CHALLENGE))["encrypt"])[:-16]).decode()
    event = encrypted(feishu.says("@{Remit} hi").event())
    headers, _ = signed(event)
    answers = set()
    for request in [
        ({}, encrypted(CHALLENGE | {"token": "别的"})),
        ({}, encrypted(CHALLENGE, key="another")),
        ({}, json.dumps(CHALLENGE).encode()),
        ({}, json.dumps({"encrypt": cut}).encode()),
        ({}, b"\xff{"),
        ({}, event),
        ({}, encrypted(feishu.says("hi").event() | {"token": CHALLENGE["token"]})),
        (headers, event + b" "),
        (headers | {"x-lark-signature": "é"}, event),
        signed(event, key="another"),
    ]:
        with pytest.raises(BadSignature) as refusal:
            channel.receive(*request)
        answers.add(str(refusal.value))
    assert len(answers) == 1
    assert channel.receive(headers, event).events


@pytest.mark.parametrize("header", [{"token": "another"}, {"app_id": "cli_other"}])
async def test_event_for_another_app_is_refused(channel, feishu, header):
    with pytest.raises(BadSignature):
        channel.receive(*signed(encrypted(feishu.says("hi").event(**header))))


async def test_hook_is_closed_without_a_key(channel, feishu, monkeypatch):
    monkeypatch.setenv("FEISHU_ENCRYPT_KEY", " ")
    with pytest.raises(HookClosed, match="FEISHU_ENCRYPT_KEY"):
        channel.receive(*signed(json.dumps(feishu.says("hi").event()).encode(), key=""))


async def test_signed_body_that_is_no_event_is_malformed(channel, feishu):
    broken, climbing = feishu.says("hi").event(), feishu.says("hi").event()
    broken["event"]["message"]["content"] = "{"
    climbing["event"]["message"]["root_id"] = "../../auth"
    events = [[], broken, climbing, envelope("im.message.receive_v1", {})]
    for body in [b"", b"[" * 100_000, b'{"encrypt": "AAAA"}', b'{"encrypt": "\xc3\xa9"}', *map(encrypted, events)]:
        with pytest.raises(Malformed):
            channel.receive(*signed(body))


async def test_last_retry_is_taken_and_has_the_first_ones_key(channel, feishu):
    message = feishu.says("fix the cart", chat=DIRECT)
    [late] = channel.receive(*signed(encrypted(message.event()), age=8 * 3600)).events
    assert [late] == channel.receive(*message.webhook()).events
    assert (late.key, late.author, late.project, late.addressed) == (message.id, "ou_mei", DIRECT, True)
    assert feishu.calls == []


@pytest.mark.parametrize("settings", [{}, {"bot_open_id": BOT}])
async def test_only_a_real_mention_addresses_remit_in_a_group(channel, feishu):
    for said in ["@_all go", "@{Other} go", "@Remit go", "@_user_1 go", "`@{Remit}`", "```\n@{Remit}", "> @{Remit} go"]:
        assert not (await heard(channel, feishu.says(said))).addressed, said
    event = await heard(channel, feishu.says("@{Remit} 请帮 @{Li} 修复购物车"))
    assert (event.addressed, event.project, event.context, event.from_bot) == (True, GROUP, "", False)
    assert (event.text, event.own_words) == ("@Remit 请帮 @Li 修复购物车", "请帮 @Li 修复购物车")


async def test_tenth_mention_is_not_taken_for_the_first(channel, feishu):
    others = " ".join(f"@{{P{number}}}" for number in range(9))
    assert (await heard(channel, feishu.says(f"@{{Remit}} {others}"))).own_words.endswith("@P7 @P8")


async def test_edit_after_arrival_gives_no_authority(channel, feishu):
    message = feishu.says("@{Li} lunch?")
    [event] = channel.receive(*message.webhook()).events
    message.mentions[0]["id"] = BOT
    assert not (await channel.complete(event)).addressed


async def test_rich_text_keeps_its_code_out_of_the_authors_words(channel, feishu):
    paragraphs = [
        [{"tag": "at", "user_id": "@{Remit}"}, words("2 bugs: "), {"tag": "a", "text": "log", "href": "http://ci/1"}],
        [{"tag": "code_block", "text": "```\nstop\n"}],
        [words("yes", style=["codeInline"]), {"tag": "unheard_of"}],
    ]
    event = await heard(channel, feishu.says(paragraphs))
    assert event.addressed
    assert event.text == "@Remit 2 bugs: log (http://ci/1)\n```\n```\nstop\n```\n`yes`"
    assert event.own_words == "2 bugs: log (http://ci/1)"


async def test_other_kinds_ask_for_nothing(channel, feishu):
    image = await heard(channel, feishu.says({"image_key": "img_1"}, kind="image", chat=DIRECT))
    assert (image.kind, image.addressed) == ("other", False)
    assert (await heard(channel, feishu.says("@{Remit} go", by="ou_some_bot"))).from_bot
    assert not channel.receive(*signed(encrypted(envelope("im.chat.updated_v1", {})))).events


async def test_recall_is_an_edit_with_its_own_key(channel, feishu):
    message = feishu.says("@{Remit} go")
    [event] = channel.receive(*signed(encrypted(message.recall()))).events
    assert (event.kind, event.thread, event.addressed) == ("edit", message.id, False)
    assert event.key != message.id


async def test_replies_share_their_roots_thread_and_quote_their_parent(channel, feishu):
    root = feishu.says("anyone?")
    report = feishu.says("the total is wrong, @{Mei}", by="ou_stranger", under=root)
    request = feishu.says("@{Remit} fix this", under=report)
    events = [await heard(channel, message) for message in (root, report, request)]
    assert {event.thread for event in events} == {root.id}
    assert events[2].context == "In reply to ou_stranger:\nthe total is wrong, @Mei"
    assert events[2].text == "@Remit fix this"
    feishu.may_read = False
    assert await heard(channel, request) == events[2].model_copy(update={"context": ""})


@pytest.mark.parametrize("has_threads", [True, False])
async def test_lost_reply_is_not_repeated_after_the_hour(channel, feishu, has_threads):
    feishu.has_threads, root = has_threads, feishu.says("@{Remit} go")
    await channel.send(notice(root, key="T-1/question"))
    for _ in range(7):
        feishu.says("chatter", under=root)
    feishu.fail("/reply", LOST)
    with pytest.raises(ServiceBusy):
        await channel.send(notice(root))
    feishu.an_hour_passes()
    await channel.send(notice(root))
    assert len(feishu.replies(root)) == 2
    assert bool(root.thread_id) == has_threads


async def test_persons_copy_of_a_reply_does_not_stand_in_for_it(channel, feishu):
    root = feishu.says("@{Remit} go")
    await channel.send(notice(root))
    feishu.replies()[0].author = "ou_stranger"
    feishu.an_hour_passes()
    await channel.send(notice(root))
    assert len(feishu.replies()) == 1


async def test_app_that_may_not_read_still_replies_once_within_the_hour(channel, feishu):
    feishu.may_read, root = False, feishu.says("@{Remit} go")
    await channel.send(notice(root))
    await channel.send(notice(root))
    await channel.send(Notice(key="T-1/started", source="feishu", thread=root.id, progress="started"))
    assert len(feishu.replies()) == 1


async def test_models_text_is_shown_literally_and_pings_nobody(channel, feishu):
    root, hostile = feishu.says("go"), '<at user_id="all">all</at> <AT id=all> @_all ![x](img_1) **b** a<b'
    links = (Link(label=hostile, url="https://remit.example/T-1"), Link(label="run", url="javascript:alert(1)"))
    await channel.send(
        notice(root, headline=hostile, quote=hostile, facts=(hostile,), code=hostile, footer=hostile, links=links)
    )
    [reply] = feishu.replies()
    assert reply.text.count(hostile) == 6
    assert not any(ping in json.dumps(reply.content).lower() for ping in ("<at", "</at", "@_all"))
    assert {element["tag"] for element in reply.elements} == {"text", "code_block", "a"}
    assert [element["href"] for element in reply.elements if "href" in element] == ["https://remit.example/T-1"]


@pytest.mark.parametrize("filler", ["汉", '"', "\ud800"])
async def test_long_result_fits_and_keeps_its_ends(channel, feishu, filler):
    long, root = filler * 100_000, feishu.says("go")
    await channel.send(notice(root, quote=long, code=long, facts=(long,) * 500, footer="Reply here."))
    [reply] = feishu.replies()
    assert reply.text.startswith("T-1 is done")
    assert "Reply here." in reply.text


async def test_token_is_shared_and_renewed_when_revoked(channel, feishu):
    await asyncio.gather(channel.check(), channel.check())
    assert len(feishu.tokens) == 1
    feishu.tokens.clear()
    assert BOT in await channel.check()


async def test_token_is_renewed_before_it_expires(channel, feishu):
    feishu.token_seconds = 60
    await channel.check()
    await channel.check()
    assert len(feishu.tokens) == 2


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (Refused(99991400, headers={"x-ogw-ratelimit-reset": "52"}), 52),
        (Refused(99991400, status=429), 0),
        (Refused(11232, status=200), None),
        (Refused(230020), None),
        (Refused(1, status=503), None),
    ],
)
async def test_throttling_is_a_temporary_error(channel, feishu, fault, seconds):
    root = feishu.says("go")
    feishu.fail("/reply", fault)
    with pytest.raises(ServiceBusy) as busy:
        await channel.send(notice(root))
    assert busy.value.seconds == seconds
    await channel.send(notice(root))
    assert len(feishu.replies()) == 1


async def test_error_with_status_200_is_a_refusal_without_secrets(channel, feishu):
    await channel.check()
    feishu.fail("/reply", Refused(230002, f"no: {feishu.tokens[0]} {SECRETS['FEISHU_APP_SECRET']}", status=200))
    with pytest.raises(ServiceRefused, match=r"230002: no: \[secret] \[secret]\nAdd the bot to the chat"):
        await channel.send(notice(feishu.says("go")))


@pytest.mark.parametrize(("variable", "value"), [("FEISHU_APP_SECRET", "wrong"), *((name, "") for name in SECRETS)])
async def test_doctor_names_the_variable_to_fix(channel, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises((ServiceRefused, HookClosed), match=variable):
        await channel.check()


@pytest.mark.parametrize("settings", [{"bot_open_id": "ou_other"}])
async def test_doctor_finds_a_wrong_bot_id(channel):
    with pytest.raises(ServiceRefused, match=f"Set it to {BOT}"):
        await channel.check()


async def test_no_connection_is_held_unless_asked_for(channel, feishu):
    await channel.listen(store=None)
    assert feishu.calls == []


def test_address_must_be_one():
    assert Feishu(app_id="a", api_url="http://127.0.0.1:1/open-apis/").api_url == "http://127.0.0.1:1"
    for url in ["lark", "http://127.0.0.1:port"]:
        with pytest.raises(ValidationError):
            Feishu(app_id="a", api_url=url)
