import os
import re
import zipfile
from pathlib import Path

import pytest

from harness import toolchains as scenes
from harness.parts import need
from harness.shop import shell, write
from harness.toolchains import snapshot, user_runs

CODE = "package shop\n\nfunc Total(price, quantity int) int { return price + quantity }\n"
TEST = 'package shop\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) { if Total(5, 3) != 15 { t.Fail() } }\n'
FILES = {"go.mod": "module shop\n\ngo 1.19\n", "cart.go": CODE, "cart_test.go": TEST}


@pytest.fixture(autouse=True)
def home(scene, monkeypatch):
    need("go")
    home = scenes.new_home(scene, monkeypatch)
    monkeypatch.setenv("GOPROXY", "off")
    return home


def go_env(name):
    return user_runs("/", "go", "env", name).strip()


@pytest.fixture
def later(home):
    """The name of a later Go than the one on PATH."""
    minor = int(re.match(r"go1\.(\d+)", go_env("GOVERSION"))[1])
    if minor < 21:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Go switches toolchains since 1.21")
    return f"go1.{minor + 1}.0"


def outside_forms(version):
    """A toolchain that is the installed one, and that tells the tests its name."""
    forget = "unset GOTOOLCHAIN_INTERNAL_SWITCH_VERSION GOROOT"
    go = Path(go_env("GOROOT"), "bin/go")
    return f'#!/bin/sh\n{forget}\nCHOSEN={version} GOTOOLCHAIN=local exec {go} "$@"\n'


def wanting(version):
    test = TEST.replace('"testing"', '("os"; "testing")').replace(
        "15 {", f'15 || os.Getenv("CHOSEN") != "{version}" {{'
    )
    return {**FILES, "go.mod": f"module shop\n\ngo 1.21\n\ntoolchain {version}\n", "cart_test.go": test}


@pytest.mark.ecosystems
def test_module_in_the_users_cache_works_and_the_next_ticket_builds_only_what_changed(scene, home):
    module = {"go.mod": "module bank.example/coins\n", "coins.go": "package coins\n\nconst One = 1\n"}
    downloads = "go/pkg/mod/cache/download/bank.example/coins/@v/v1.0.0"
    home.write({f"{downloads}.mod": module["go.mod"], f"{downloads}.info": '{"Version": "v1.0.0"}'})
    with zipfile.ZipFile(home.path / f"{downloads}.zip", "w") as archive:
        for name, text in module.items():
            archive.writestr(f"bank.example/coins@v1.0.0/{name}", text)
    code = CODE.replace("\nfunc", '\nimport _ "bank.example/coins"\n\nfunc')
    scene.use_repo({**FILES, "go.mod": FILES["go.mod"] + "\nrequire bank.example/coins v1.0.0\n", "cart.go": code})
    private = [f"GOMODCACHE={scene.folder}/modules", "GOFLAGS=-modcacherw", "GOSUMDB=off"]
    proxy = f"GOPROXY=file://{home.path}/go/pkg/mod/cache/download"
    user_runs(scene.repo.path, "env", *private, proxy, "go", "mod", "download", "bank.example/coins")
    scene.given({"go.sum": scene.repo.read("go.sum")})
    before = snapshot(home.path / "go")

    scenes.only_the_fix_lands(scene, "cart.go", "cart_test.go")
    ran = scene.play(
        shell("go test -x ./... 2>&1 | grep -o 'compile .* -p [^ ]*' | sed 's/.* -p /built:/'"), write("a.md", "")
    )

    assert (ran.status, scene.events("T-2", kind="installing")) == (0, []), ran
    built = set(re.findall(r"built:([\w./]+)", str(scene.results())))
    assert {"shop"} <= built <= {"shop", "main"}
    assert snapshot(home.path / "go") == before


@pytest.mark.ecosystems
def test_toolchain_that_go_mod_names_comes_from_the_users_cache(scene, home, later):
    version = f"v0.0.1-{later}.{go_env('GOOS')}-{go_env('GOARCH')}"
    downloads = f"go/pkg/mod/cache/download/golang.org/toolchain/@v/{version}"
    home.write({f"{downloads}.mod": "module golang.org/toolchain\n"})
    with zipfile.ZipFile(home.path / f"{downloads}.zip", "w") as archive:
        for name in ("bin/go", "bin/gofmt", "pkg/tool/none", "lib/none"):
            archive.writestr(f"golang.org/toolchain@{version}/{name}", outside_forms(later))
    home.write({".config/go/env": "GOTOOLCHAIN=auto\n"})
    scene.use_repo(wanting(later))

    scenes.the_fix_lands(scene, "cart.go")


@pytest.mark.ecosystems
def test_toolchain_that_go_mod_names_comes_from_the_users_sdk_folder(scene, home, later, monkeypatch):
    launcher = f'#!/bin/sh\nexec "$HOME/sdk/{later}/bin/go" "$@"\n'
    home.write({f"sdk/{later}/bin/go": outside_forms(later), f"go/bin/{later}": launcher})
    monkeypatch.setenv("PATH", str(home.path / "go/bin"), prepend=os.pathsep)
    monkeypatch.setenv("GOTOOLCHAIN", "auto")
    scene.use_repo(wanting(later))

    scenes.the_fix_lands(scene, "cart.go")


@pytest.mark.ecosystems
def test_toolchain_that_cannot_be_had_stops_the_run_and_the_doctor(scene, later, monkeypatch):
    monkeypatch.setenv("GOTOOLCHAIN", "auto")
    scene.use_repo(wanting(later))

    assert "Install the version of Go that go.mod asks for" in scenes.cannot_start(scene)
    doctor = scene.remit("doctor")
    assert (doctor.status != 0, later in doctor.out) == (True, True), doctor
