"""Ordinary projects, with their real tools and no set-up."""

import hashlib
import json
import os
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness.parts import need
from remit.sandbox import caveats

SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)


def test_editable_install_imports_the_candidates_code(scene, kind):
    scene.host(sys.executable, "-m", "venv", "--without-pip", ".venv")
    script = f"#!/bin/sh\nexec '{scene.checkout}/.venv/bin/python' -c 'import shop; print(shop.OWNER)'"
    installed = {f".venv/{SITE}/shop.pth": f"{scene.checkout}/src\n", ".venv/bin/shop": script}
    scene.write(scene.checkout, {"src/shop.py": "OWNER = 'user'", **installed})
    scene.write(scene.tree, {"src/shop.py": "OWNER = 'candidate'"})

    assert scene.open(kind, carry=(".venv",)).ok("shop") == "candidate"
    assert scene.host(".venv/bin/shop") == "user"
    assert any("editable" in note for note in caveats(kind, scene.checkout, (".venv",))) == (kind == "none")


def test_venv_outside_the_checkout_works_read_only(scene, monkeypatch):
    scene.host(sys.executable, "-m", "venv", "--without-pip", venv := scene.root / "envs/shop")
    scene.write(venv / SITE, {"library.py": "print('found')", "shop.pth": str(scene.checkout)})
    monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    shell = scene.open()
    assert shell.ok("python -c 'import library'") == "found"
    assert shell.refuses("touch $VIRTUAL_ENV/planted")
    assert "would not test the changed code" in caveats("none", scene.checkout, ())[-1]


def test_user_site_packages_are_found(scene, home):
    site = scene.host(need("/usr/bin/python3"), "-c", "import site; print(site.getusersitepackages())")
    scene.write(Path(site), {"library.py": "print('found')"})
    assert scene.open().ok("/usr/bin/python3 -c 'import library'") == "found"


def test_quick_edit_of_the_same_size_is_seen(shell):
    edit_and_run = "echo 'print({})' > m.py; touch -d @1700000000 m.py; python3 -c 'import m'".format
    assert [shell.ok(edit_and_run(1)), shell.ok(edit_and_run(2))] == ["1", "2"]


def test_pyenv_python(scene, monkeypatch):
    root = scene.host(need("pyenv"), "root")
    version = scene.host("pyenv", "versions", "--bare").split()[-1]
    monkeypatch.setenv("PATH", f"{root}/shims:{os.environ['PATH']}")
    monkeypatch.delenv("PYENV_VERSION", raising=False)
    scene.write(scene.tree, {".python-version": version})
    assert scene.open().ok("python -c 'import ssl, sys; print(sys.prefix)'") == f"{root}/versions/{version}"


def test_uv_adds_a_dependency_and_can_make_the_venv_anew(scene, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    scene.host(need("uv"), "venv", "-q", "--python", sys.executable)
    before = scene.contents(scene.checkout)
    scene.write(scene.tree, {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"'})
    online = scene.open(carry=(".venv",), network=True)
    online.ok("uv add six && uv venv --clear && uv sync")
    online.close()
    scene.open(carry=(".venv",)).ok("uv run python -c 'import six'")
    assert scene.contents(scene.checkout) == before


@pytest.mark.ecosystems
def test_vitest_runs_and_npm_can_reinstall(scene):
    manifest = {"type": "module", "scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3.2.4"}}
    manifest["overrides"] = {"vite": "6"}
    scene.write(scene.checkout, {"package.json": json.dumps(manifest)})
    need("npm")
    user = scene.open(tree=scene.checkout, private=scene.state / "user", network=True)
    user.ok("npm install --no-audit", timeout=150)
    before = scene.contents(scene.checkout)
    test = "import {test, expect} from 'vitest'; test('adds', () => expect(1 + 1).toBe(2))"
    scene.write(
        scene.tree,
        {name: (scene.checkout / name).read_text() for name in ("package.json", "package-lock.json")},
    )
    scene.write(scene.tree, {"sum.test.js": test, "vitest.config.js": "export default {}"})

    offline = scene.open(carry=("node_modules",))
    assert "1 passed" in offline.ok("npm test")
    offline.close()
    online = scene.open(carry=("node_modules",), network=True)
    online.ok("npm install --no-audit is-number@7 && npm ci --no-audit --prefer-offline", timeout=150)
    online.close()
    assert "1 passed" in offline.ok("test -d node_modules/is-number && npm test")
    assert scene.contents(scene.checkout) == before


def test_go_test_uses_the_users_module_cache_offline(scene, monkeypatch):
    need("go")
    monkeypatch.setenv("GOMODCACHE", str(scene.root / "modules"))
    versions, module = scene.root / "modules/cache/download/example.com/six/@v", "module example.com/six\n"
    scene.write(versions, {"v1.0.0.mod": module, "v1.0.0.info": '{"Version": "v1.0.0"}'})
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/six@v1.0.0/go.mod", module)
        archive.writestr("example.com/six@v1.0.0/six.go", "package six\nconst N = 6\n")
    test = 'package shop\nimport ("testing"; "example.com/six")\n'
    test += "func TestSix(t *testing.T) { if six.N != 6 { t.Fail() } }"
    scene.write(scene.tree, {"go.mod": "module shop\nrequire example.com/six v1.0.0\n", "a_test.go": test})
    assert "--- PASS: TestSix" in scene.open().ok("go test -mod=mod -vet=off -v", timeout=150)


@pytest.fixture
def downloaded_crate(scene, monkeypatch):
    """A cargo home in which the user has fetched `six` from a mirror that is now gone."""
    cargo, mirror, port = need("cargo"), scene.root / "mirror", scene.free_port()
    scene.write(mirror, {"six/Cargo.toml": '[package]\nname = "six"\nversion = "1.0.0"'})
    scene.write(mirror, {"six/src/lib.rs": "pub const N: u8 = 6;"})
    with tarfile.open(mirror / "six.crate", "w:gz") as archive:
        archive.add(mirror / "six", "six-1.0.0")
    checksum = hashlib.sha256((mirror / "six.crate").read_bytes()).hexdigest()
    entry = {"name": "six", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    url = f"http://127.0.0.1:{port}/"
    scene.write(mirror, {"3/s/six": json.dumps(entry), "config.json": json.dumps({"dl": url + "{crate}.crate"})})
    settings = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+{url}"'
    scene.write(scene.root, {"cargo/config.toml": settings})
    monkeypatch.setenv("CARGO_HOME", str(scene.root / "cargo"))

    manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nsix = "1"'
    project = {"Cargo.toml": manifest, "src/lib.rs": "#[test] fn six() { assert_eq!(six::N, 6) }"}
    scene.write(scene.checkout, project)
    scene.write(scene.tree, project)
    server = scene.open("none", private=scene.state / "mirror", cache=scene.state / "mirror-cache")
    server.ok(f"python3 -m http.server -b 127.0.0.1 -d {mirror} {port} &")
    server.ok(f"until : </dev/tcp/127.0.0.1/{port}; do sleep 0.05; done")
    scene.host(cargo, "fetch")
    server.close()


def test_cargo_test_uses_the_users_registry_offline(scene, downloaded_crate):
    before = scene.contents(scene.root / "cargo")
    assert "1 passed" in scene.open().ok("cargo test --lib", timeout=150)
    assert scene.contents(scene.root / "cargo") == before
