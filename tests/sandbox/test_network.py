import os
import platform
import pwd
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.loopback import LoopbackServer
from harness.parts import need
from remit.sandbox.proxy import parse_request


@pytest.fixture
def postgres(scene):
    port, programs = scene.free_port(), Path(need("initdb")).resolve().parent
    user = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as data:
        if user:
            os.chown(data, 65534, 65534)
        scene.host(programs / "initdb", "-NU", "shop", "-A", "trust", data, cwd="/", **user)
        control = [programs / "pg_ctl", "-D", data, "-l", f"{data}/log"]
        scene.host(*control, "-o", f"-p {port} -k {data}", "start", cwd="/", **user)
        yield port
        subprocess.run([*control, "-m", "immediate", "stop"], cwd="/", capture_output=True, **user)


def test_postgres_on_the_host_works_once_its_port_is_named(scene, postgres):
    query = f"{need('psql')} -h localhost -p {postgres} -U shop postgres -Atc 'select 6 * 7'"
    refused = scene.open().run(query)
    assert refused.exit_code != 0
    assert f"ports = [{postgres}]" in refused.excerpt
    assert scene.open(ports=(postgres,), private=scene.state / "other").ok(query) == "42"


def test_no_advice_for_a_port_where_the_host_has_no_server(scene):
    output = scene.open().run(f"echo 'port {scene.free_port()}: Connection refused'; false")
    assert "ports =" not in output.excerpt


def test_hosts_network_is_there_only_when_granted(scene, confined):
    with socket.create_server(("127.0.0.1", 0)) as server:
        visit = f": </dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert scene.open().refuses(visit)
        scene.open(network=True, private=scene.state / "other").ok(visit)


class Greeter(LoopbackServer):
    def respond(self, exchange, raw):
        exchange.send_whole(200, b"hello", {})


def test_named_hosts_alone_are_reached_and_a_refusal_says_how_to_allow_one(scene, confined):
    need("curl")
    with Greeter() as named, Greeter() as other:
        shell = scene.open(hosts=(named.origin.removeprefix("http://"),))
        post = "curl -fsS -d x"
        for way in ("", "--noproxy ''", "--noproxy '' --proxytunnel"):
            assert shell.ok(f"{post} {way} {named.origin}") == "hello"
            assert shell.refuses(f"{post} {way} {other.origin}")
        refused = shell.run(f"{post} --noproxy '' {other.origin}").excerpt
        assert f"refused {other.origin.removeprefix('http://')}" in refused and "sandbox.hosts" in refused
        shell.close()
        assert shell.ok(f"{post} --noproxy '' {named.origin}") == "hello"


def test_proxy_refuses_a_field_that_hides_another():
    with pytest.raises(ValueError):
        parse_request(b"GET http://named.example/ HTTP/1.1\r\nAccept: */*\nHost: other.example\r\n\r\n")


def test_granted_network_does_not_bring_abstract_sockets(scene, confined):
    landlock = Path("/proc/kallsyms").read_text().count("hook_unix_stream_connect")
    if not landlock or tuple(map(int, platform.release().split(".")[:2])) < (6, 12):
        pytest.skip("needs Landlock on Linux 6.12")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{scene.sleeper()}")
        server.listen()
        connect = f'python3 -c "import socket; socket.socket(socket.AF_UNIX).connect({server.getsockname()})"'
        scene.open("none").ok(connect)
        assert scene.open(network=True).refuses(connect)


def test_index_settings_come_without_their_credentials(scene, confined, home, monkeypatch):
    url = "https://me:hush@{}.example/simple".format
    settings = {
        ".config/pip/pip.conf": f"[global]\nindex-url = {url('pip')}?token=hush\nclient-cert = hush",
        ".npmrc": f"registry={url('npm')}\n//npm.example/:_authToken=hush\n_auth=hush",
        ".config/uv/uv.toml": f'publish-token = "hush"\n[[index]]\nurl = "{url("uv")}"',
        ".cargo/config.toml": f'[registries.own]\nindex = "{url("cargo")}"\ntoken = "hush"',
        ".config/go/env": f"GOPROXY={url('go')}\nGOAUTH=hush",
        "company.pem": "certificate",
    }
    scene.write(home, settings)
    scene.write(scene.tree, {"Cargo.toml": ""})
    monkeypatch.setenv("XDG_DATA_HOME", f"{pwd.getpwuid(os.getuid()).pw_dir}/.local/share")  # Rootless Podman's images.
    monkeypatch.setenv("HTTPS_PROXY", url("proxy"))
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "company.pem"))
    seen = scene.open(network=True).ok('env; cat "$SSL_CERT_FILE"; grep -rh "" ~ "$CARGO_HOME"')

    assert "hush" not in seen
    assert "certificate" in seen.replace("certificates", "")
    for name in ("pip", "npm", "uv", "cargo", "go", "proxy"):
        assert f"https://{name}.example/simple" in seen
    assert "proxy.example" not in scene.open(private=scene.state / "offline").ok("env")
