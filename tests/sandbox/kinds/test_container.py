"""What only a container must get right. The `kind` and `confined` fixtures run the other tests on one too."""

import json
import sys
import tempfile
from pathlib import Path

import pytest

from remit.domain.errors import RemitError
from remit.sandbox import choose


@pytest.mark.integration
def test_hosts_locale_and_libraries_stay_out_and_its_linked_certificate_comes_in(scene, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:  # In /tmp, the sandbox could make the link itself.
        scene.write(scene.root, {"company.pem": "certificate"})
        Path(folder, "bundle.pem").symlink_to(scene.root / "company.pem")
        monkeypatch.setenv("SSL_CERT_FILE", f"{folder}/bundle.pem")
        monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
        monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/lib")
        shell = scene.open("container", network=True)

        assert shell.ok('echo $LANG $LC_ALL $LD_LIBRARY_PATH; cat "$SSL_CERT_FILE"') == "C.UTF-8\ncertificate"


@pytest.mark.parametrize(
    ("info", "words"),
    [
        ({"ServerErrors": ["Is the docker daemon running?"]}, "docker does not answer.*daemon running"),
        ({"KernelVersion": "6.10.14-linuxkit"}, "same Linux machine.*docker run"),
    ],
)
def test_docker_that_is_stopped_or_in_a_virtual_machine_is_refused(scene, monkeypatch, info, words):
    scene.write(scene.root, {"bin/docker": f"#!/bin/sh\necho '{json.dumps(info)}'"})
    monkeypatch.setenv("PATH", str(scene.root / "bin"))
    with pytest.raises(RemitError, match=f"(?s){words}"):
        choose("container")


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a Seatbelt that fails")
@pytest.mark.parametrize("wanted", ["auto", "container"])
def test_refusal_on_a_mac_gives_the_command_for_remits_own_container(monkeypatch, wanted):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(RemitError, match=r"(?s)docker build.*docker run") as refusal:
        choose(wanted)
    assert "--sandbox container" not in str(refusal.value)
