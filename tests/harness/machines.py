"""Machines that share a database and a git remote, and nothing else."""

import os
import subprocess

from harness.repo import Repo


def bare_remote(scene):
    """Makes a bare remote from the scene's repository."""
    scene.repo.git("clone", "--bare", "--no-hardlinks", ".", str(scene.folder / "remote.git"))
    return Repo(scene.folder / "remote.git")


class Machines:
    """The scene's own home folder is the user's machine."""

    def __init__(self, scene, database):
        self.scene = scene
        self.database = database
        self.remote = bare_remote(scene)
        self.configure()

    def configure(self, toml="", **limits):
        self.scene.configure(f'[repos.shop]\nurl = "{self.remote.path}"\n{toml}', **{"lease_seconds": 3, **limits})
        config = self.scene.home / "config.toml"
        config.write_text(f'database_url = "{self.database}"\n{config.read_text()}')

    def home(self, name):
        return self.scene.folder / f"machine-{name}"

    def spawn(self, name, *args, **options):
        self.home(name).mkdir(exist_ok=True)
        (self.home(name) / "config.toml").write_text((self.scene.home / "config.toml").read_text())
        return self.scene.spawn(*args, env={**os.environ, "REMIT_HOME": str(self.home(name))}, **options)

    def work(self, name, *options, quiet=False):
        """Starts a worker. `quiet` discards its progress, so that an unread pipe cannot fill up."""
        return self.spawn(name, "work", *options, **({"stderr": subprocess.DEVNULL} if quiet else {}))

    def workers(self, id="T-1"):
        """The machine of each attempt."""
        return [event["worker"].rpartition("machine-")[2] for event in self.scene.events(id, "claimed")]
