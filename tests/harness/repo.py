"""A user's repository."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Repo:
    path: Path

    @classmethod
    def create(cls, path, files, branch="main"):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-b", branch)
        repo.git("config", "user.name", "Test User")
        repo.git("config", "user.email", "user@example.com")
        if files:
            repo.commit(files, "Start")
        return repo

    @classmethod
    def clone(cls, url, path):
        identity = ("-c", "user.name=Maya", "-c", "user.email=maya@example.com")
        subprocess.run(["git", "clone", "-q", *identity, url, path], check=True)
        return cls(path)

    def git(self, *args, check=True):
        done = subprocess.run(["git", "-c", "core.quotePath=false", *args], cwd=self.path, capture_output=True)
        assert not (check and done.returncode), done.stderr.decode()
        return done.stdout.decode(errors="replace").rstrip("\n")

    def write(self, files):
        """None removes a file, and one that starts with `#!` is executable."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
                continue
            data = content if isinstance(content, bytes) else content.encode()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            if data.startswith(b"#!"):
                file.chmod(0o755)

    def commit(self, files, message="A person's commit"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "--no-verify", "--no-gpg-sign", "-m", message)
        return self.tip()

    def tip(self, branch="HEAD"):
        return self.git("rev-parse", branch)

    def read(self, name):
        """Returns the file's text in the checkout."""
        return (self.path / name).read_bytes().decode()

    def show(self, name, at="HEAD"):
        """Returns the file's text in a commit."""
        return self.git("show", f"{at}:{name}") + "\n"

    def files(self, at="HEAD"):
        return self.git("ls-tree", "-r", "--name-only", at).splitlines()

    def subjects(self, at="HEAD"):
        return self.git("log", "--format=%s", at).splitlines()

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").splitlines()

    def status(self):
        return self.git("status", "--porcelain")
