"""A real PostgreSQL server, on a port of its own."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.parts import need

PASSWORD = "hush-hush-9"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Postgres:
    def __enter__(self):
        pytest.importorskip("psycopg")
        self.port = free_port()
        self._programs = Path(need("initdb")).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            os.chown(self._folder, 65534, 65534)
        self._run("initdb", "-NU", "remit", "-A", "password", "--pwfile=password", "--no-locale", "-E", "UTF8")
        self.start()
        return self

    def __exit__(self, *exception):
        if (self._folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -F"
        self._run("pg_ctl", "-l", "log", "-o", options, "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def database(self):
        """Creates an empty database, and returns its address."""
        name = f"board{next(self._numbers)}"
        self.query(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, name):
        return f"postgresql://remit:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    @staticmethod
    def connect(url):
        import psycopg

        return psycopg.connect(url, autocommit=True)

    def query(self, url, statement):
        with self.connect(url) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _run(self, program, *args):
        command = [self._programs / program, "-D", "data", *args]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._user)
        assert not done.returncode, done.stderr
