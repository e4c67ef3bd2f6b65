import os

import pytest

from harness import toolchains as scenes
from harness.parts import need
from harness.shop import MEND, shell
from harness.toolchains import snapshot, user_runs

pytestmark = pytest.mark.ecosystems

SETTINGS = '[tools]\nnode = "20"\n\n[env]\nTOKEN = "hunter2"\n'


@pytest.fixture
def home(scene, monkeypatch):
    """mise has two versions of a `node`, of which the earlier alone passes the check."""
    need("mise")
    home = scenes.new_home(scene, monkeypatch)
    monkeypatch.setenv("MISE_OFFLINE", "1")
    for version, status in {"20.1.0": 0, "22.1.0": 1}.items():
        node = f"#!/bin/sh\necho node {version}\nexit {status}\n"
        home.write({f".local/share/mise/installs/node/{version}/bin/node": node})
    user_runs(home.path, "mise", "reshim")
    monkeypatch.setenv("PATH", str(home.path / ".local/share/mise/shims"), prepend=os.pathsep)
    scene.given({"remit.toml": 'checks = ["node && python -m unittest"]\n'})
    return home


@pytest.mark.parametrize("file", [".config/mise/config.toml", ".config/mise/conf.d/node.toml", "mise.toml"])
def test_toolchain_that_mises_global_settings_choose_is_used_and_their_secrets_are_not(scene, home, file):
    home.write({file: SETTINGS})
    before = snapshot(home.path / ".local/share/mise/installs")

    ran = scene.play(shell("node; mise env"), MEND)

    assert ran.status == 0, ran
    assert ("node 20.1.0" in str(scene.results()), "hunter2" in str(scene.results())) == (True, False)
    assert snapshot(home.path / ".local/share/mise/installs") == before


def test_version_that_is_not_installed_stops_the_run_and_the_doctor(scene, home):
    scene.given({"mise.toml": '[tools]\nnode = "18.0.0"\n'})

    assert "mise install" in scenes.cannot_start(scene)
    doctor = scene.remit("doctor")
    assert (doctor.status != 0, "mise install" in doctor.out) == (True, True), doctor
