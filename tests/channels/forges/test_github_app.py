"""Remit as a GitHub App."""

import time

import pytest

from harness import shop
from harness.github import PROJECT
from harness.github.app import APP_ID, FakeApp
from harness.repo import Repo
from remit.app import App
from remit.channels.forges.github.client import GitHubChannel
from remit.domain.errors import ServiceRefused
from remit.settings.forges import GitHub
from remit.settings.home import Home
from remit.settings.user import Repo as Entry
from remit.settings.user import Settings

pytestmark = pytest.mark.anyio


@pytest.fixture
def app(github, tmp_path):
    (tmp_path / "key.pem").write_text((fake := FakeApp(github)).pem, newline="\r\n")
    return fake


@pytest.fixture
async def channel(github, app, tmp_path):
    github.host(Repo.create(tmp_path / "shop", shop.FILES))
    table = GitHub(api_url=github.api_url, handle="remit-bot", app_id=APP_ID, private_key_file=tmp_path / "key.pem")
    settings = Settings(github=table, repos={"shop": Entry(path=tmp_path / "shop", github=PROJECT)})
    opened = GitHubChannel(App(Home(tmp_path / "config.toml", tmp_path), settings), table)
    yield opened
    await opened.close()


async def test_token_serves_the_api_and_git_and_is_renewed_before_it_expires(github, app, channel, monkeypatch):
    remote = await channel.app.forge_remote(await channel.app.repository("shop"))
    assert "posts as an app" in await channel.check()
    assert await remote.fetch("refs/heads/main") and app.issued == 1

    later = time.time() + 55 * 60
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        patch.setattr("jwt.decode", lambda *args, **options: {"exp": later})  # It has its own clock.
        assert await remote.fetch("refs/heads/main") and app.issued == 2
    assert 401 not in [call.status for call in github.calls]

    github.tokens.clear()
    assert "reachable" in await channel.check() and app.issued == 3


async def test_wrong_key_and_a_choice_of_installations_are_named(app, channel, tmp_path):
    app.installations.append({"id": 10, "account": {"login": "Other"}})
    with pytest.raises(ServiceRefused, match=r"installation_id`: 9 \(Acme\)"):
        await channel.check()

    (tmp_path / "key.pem").write_text("a client secret")
    with pytest.raises(ServiceRefused, match="not an RSA private key"):
        await channel.check()
