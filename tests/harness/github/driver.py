"""Calls the channel as the intake would, for tests of the channel alone."""

from harness.github.world import PROJECT
from remit.app import App
from remit.channels.channel import Followed
from remit.channels.forges.github.client import GitHubChannel
from remit.settings.forges import GitHub
from remit.settings.home import Home
from remit.settings.user import Repo, Settings


class Driver:
    def __init__(self, github, monkeypatch, checkout):
        monkeypatch.setenv("REMIT_HOME", str(github.folder / "remit-home"))
        self._github = github
        self._table = GitHub(**github.settings(monkeypatch, hook=True))
        repos = {"shop": Repo(path=checkout, github=PROJECT), "cloned": Repo(url=str(github.remote.path))}
        self._app = App(Home.find(), Settings(repos=repos))
        self._channels = []
        self._cursor = None
        self.restarted()

    def restarted(self):
        self.channel = GitHubChannel(self._app, self._table)
        self._channels.append(self.channel)
        return self.channel

    def delivered(self):
        """The events of every delivery so far."""
        return [
            event for delivery in self._github.deliveries for event in self.channel.receive(*delivery.signed()).events
        ]

    async def poll(self, threads=(), commits=()):
        polled = await self.channel.poll(self._cursor, Followed(threads, {PROJECT: commits} if commits else None))
        self._cursor = polled.cursor
        return list(polled.events)

    async def aclose(self):
        for channel in self._channels:
            await channel.close()
