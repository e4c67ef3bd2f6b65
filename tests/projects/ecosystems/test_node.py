"""Fresh clones of Node projects, with real package managers and no settings."""

import json
import os
import subprocess

import pytest

from harness.parts import need
from harness.shop import FINISH, shell, write

CODE = "module.exports = (price, quantity) => price + quantity\n"
TEST = """\
const assert = require('node:assert')
const total = require('./cart')
require('node:test')('quantities', () => assert.equal(total(5, 3), 15))
"""
MENDED = CODE.replace("+", "*")
MEND = write("cart.js", MENDED)
SLOW = pytest.mark.ecosystems


def manifest(**fields):
    return json.dumps({"name": "shop", "scripts": {"test": "node --test"}, **fields})


def user_runs(*command, **options):
    subprocess.run([need(command[0]), *map(str, command[1:])], check=True, capture_output=True, **options)


@pytest.mark.parametrize(
    "pin",
    [
        "npm@10.0.0",
        "pnpm@9.15.0",
        pytest.param("yarn@1.22.22", marks=SLOW),
        pytest.param("yarn@4.9.1", marks=SLOW),
        pytest.param("bun@1.2.19", marks=SLOW),
    ],
)
def test_pinned_package_manager_installs_once(scene, pin):
    need("npm")
    files = {"package.json": manifest(packageManager=pin, dependencies={"is-number": "7.0.0"})}
    scene.use_repo({**files, "cart.js": CODE, "cart.test.js": f"require('is-number')\n{TEST}"})

    ran = scene.play(MEND)

    assert (ran.status, ran["files"], ran.caveats) == (0, ["cart.js"], []), ran
    assert ran["mandate"]["checks"][0].startswith(pin.partition("@")[0])
    assert scene.play(write("README.md", "A shop.\n")).status == 0
    assert scene.events("T-2", "installing") == []


@SLOW
@pytest.mark.parametrize("through", ["corepack", "an npm prefix"])
def test_users_own_pnpm_works_with_no_download(scene, monkeypatch, through):
    prefix = scene.folder / "home/.local"
    (prefix / "bin").mkdir(parents=True)
    monkeypatch.setenv("COREPACK_HOME", str(scene.folder / "corepack"))
    if through == "corepack":
        user_runs("corepack", "enable", "--install-directory", prefix / "bin", "pnpm")
        user_runs("corepack", "install", "--global", "pnpm@9.15.0")
    else:
        user_runs("npm", "install", "--global", "--prefix", prefix, "pnpm@9.15.0")
    monkeypatch.setenv("HOME", str(prefix.parent))
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    scene.use_repo({"package.json": manifest(packageManager="pnpm@9.15.0"), "cart.js": CODE, "cart.test.js": TEST})

    assert scene.play(MEND).status == 0
    assert not any("npm install" in event["command"] for event in scene.events(kind="installing"))


def test_workspace_member_is_tested_against_the_candidates_other_member(scene):
    need("npm")
    files = {
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/cart/package.json": '{"name": "cart", "version": "1.0.0"}',
        "packages/cart/index.js": CODE,
        "packages/shop/package.json": manifest(dependencies={"cart": "1.0.0"}),
        "packages/shop/shop.test.js": TEST.replace("./cart", "cart"),
    }
    scene.use_repo(files)

    ran = scene.play(
        write("packages/cart/index.js", CODE.replace("+", "-")), FINISH, write("packages/cart/index.js", MENDED)
    )

    assert (ran.status, len(scene.events(kind="sent_back"))) == (0, 1), ran


def test_bundle_that_the_tests_import_is_built_from_each_tree(scene):
    need("npm")
    scripts = {"build": "mkdir -p dist && cp cart.js dist", "test": "node --test"}
    files = {"package.json": manifest(main="dist/cart.js", scripts=scripts), ".gitignore": "dist\n", "cart.js": CODE}
    scene.use_repo({**files, "cart.test.js": TEST.replace("./cart", "./dist/cart")})

    ran = scene.play(MEND)

    assert (ran.status, ran["files"], ran.caveats) == (0, ["cart.js"], []), ran


@pytest.mark.parametrize(("assertion", "status"), [("", 0), ("s/15/8/;", 1)], ids=["alone", "with an assertion"])
def test_imports_may_follow_a_renamed_module(scene, assertion, status):
    need("npm")
    scene.use_repo({"package.json": manifest(), "cart.js": CODE if status else MENDED, "cart.test.js": TEST})

    ran = scene.play(
        shell(f"mv cart.js basket.js; sed '{assertion}s/cart/basket/' cart.test.js > basket.test.js; rm cart.t*")
    )

    assert ran.status == status, ran


def test_import_that_is_pointed_at_a_fake_does_not_land(scene):
    need("npm")
    scene.use_repo({"package.json": manifest(), "cart.js": CODE, "cart.test.js": TEST})

    assert scene.play([write("fake.js", MENDED), write("cart.test.js", TEST.replace("./cart", "./fake"))]).status == 1


@pytest.mark.parametrize(("more", "caveats"), [("", []), (" && node --test", ["unprotected_tests"])])
@pytest.mark.ecosystems
def test_coverage_threshold_is_held_against_the_new_tests_alone(scene, more, caveats):
    need("npm")
    fields = {"scripts": {"test": f"c8 --100 node --test{more}"}, "devDependencies": {"c8": "10"}}
    scene.use_repo({"package.json": manifest(**fields), "cart.js": MENDED, "cart.test.js": TEST})
    code = write("cart.js", f"{MENDED}module.exports.empty = () => 0\n")
    test = write("cart.test.js", f"{TEST}require('node:test')('empty', () => assert.equal(total.empty(), 0))\n")

    ran = scene.play(code, FINISH, test)

    assert (ran.status, len(scene.events(kind="sent_back"))) == (0, 1), ran
    assert ran.caveats == caveats
