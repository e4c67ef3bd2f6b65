"""The long connection, through the real SDK in its own process."""

import asyncio
import signal
import subprocess
import sys

from harness.feishu import ACCESS_KEY, APP, DIRECT, SECRETS, FakeFeishu, Refused, envelope
from remit.app import App
from remit.channels.chats.feishu.channel import FeishuChannel
from remit.channels.chats.feishu.settings import Feishu
from remit.settings.home import Home
from remit.settings.user import Settings

LISTENER = """
import asyncio, sys
from remit.channels.chats.feishu import connection
from remit.channels.chats.feishu.settings import Feishu

async def take(payload):
    print("storing", flush=True)
    await asyncio.Event().wait()

asyncio.run(connection.stay_connected(Feishu(api_url=sys.argv[1], app_id=sys.argv[2]), sys.argv[3], take, 0))
"""


def test_events_are_acknowledged_once_stored_and_a_lost_connection_returns(tmp_path, monkeypatch, caplog, capfd):
    monkeypatch.setenv("FEISHU_APP_SECRET", SECRETS["FEISHU_APP_SECRET"])
    app = App(Home(tmp_path / "config.toml", tmp_path), Settings(limits={"retry_seconds": 0}))
    stored, troubles = [], [OSError("the disk is full")]

    async def store(events):
        if troubles:
            raise troubles.pop()
        stored.extend(events)

    def play(feishu):
        connection, message = feishu.connection(), feishu.says("修复\n" * 30_000, chat=DIRECT)
        assert (connection.deliver(message.event()), stored) == (500, [])
        assert connection.deliver(message.event(), parts=3) == 200
        assert connection.deliver(envelope("im.message.receive_v1", {"message": 1})) == 200
        connection.drop()
        connection = feishu.connection()
        assert connection.deliver(message.recall()) == 200
        assert [(event.kind, event.thread) for event in stored] == [("message", message.id), ("edit", message.id)]
        assert stored[0].text.count("修复") == 30_000
        return connection

    async def listen(feishu):
        channel = FeishuChannel(app, Feishu(api_url=feishu.url, app_id=APP, long_connection=True))
        listening = asyncio.create_task(channel.listen(store))
        connection = await asyncio.to_thread(play, feishu)
        listening.cancel()
        assert await asyncio.to_thread(connection.closed.wait, 30)
        await channel.close()

    with FakeFeishu() as feishu:
        feishu.fail("/endpoint", Refused(1000040345, f"bad secret {SECRETS['FEISHU_APP_SECRET']}", status=200))
        asyncio.run(listen(feishu))

    shown = "\n".join(record.getMessage() for record in caplog.records if record.name.startswith("remit"))
    assert "refused with code 1000040345" in shown
    assert "was lost" in shown
    shown += "".join(capfd.readouterr())
    assert not any(secret in shown for secret in (ACCESS_KEY, SECRETS["FEISHU_APP_SECRET"]))


def test_connection_dies_with_its_parent_and_leaves_the_event_unacknowledged():
    with FakeFeishu() as feishu:
        command = [sys.executable, "-c", LISTENER, feishu.url, APP, SECRETS["FEISHU_APP_SECRET"]]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
            try:
                connection = feishu.connection()
                connection.push(feishu.says("go").event())
                assert parent.stdout.readline() == "storing\n"
            finally:
                parent.send_signal(signal.SIGKILL)
        assert connection.closed.wait(30)
        assert connection.acknowledgements.empty()
