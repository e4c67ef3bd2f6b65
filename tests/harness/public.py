"""Downloads released sources with pip, npm and apt, from whatever mirrors those tools are configured to use."""

import sys

from harness.parts import missing
from harness.toolchains import user_runs


def from_pypi(folder, name, version):
    options = ["--quiet", "--no-deps", "--no-binary", name]
    user_runs(folder, sys.executable, "-m", "pip", "download", *options, f"{name}=={version}")
    return folder / f"{name}-{version}.tar.gz"


def from_npm(folder, name, version):
    user_runs(folder, "npm", "pack", "--silent", f"{name}@{version}")
    return folder / f"{name}-{version}.tgz"


def from_debian(folder, name, version):
    """Returns the upstream archive of a Debian 12 source package, without Debian's patches."""
    where = ["Origin: Debian", "Codename: bookworm"]
    mirrors = user_runs(folder, "apt-get", "indextargets", "--format", "$(REPO_URI)", *where).split()
    if not mirrors:
        missing("apt has no Debian 12 mirror")
    # apt gets lists of its own, so the machine needs no `deb-src` line and is left unchanged.
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "sources.list").write_text(f"deb-src {mirrors[0]} bookworm main\n")
    paths = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "."}
    options = [f"-oDir::{key}={folder / path}" for key, path in paths.items()]
    user_runs(folder, "apt-get", *options, "update", "-qq")
    user_runs(folder, "apt-get", *options, "source", "-qq", "--download-only", "--only-source", name)
    return folder / f"{name}_{version}.orig.tar.gz"
