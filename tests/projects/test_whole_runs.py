"""Whole runs on projects of each kind, with their real tools and detected checks."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.parts import need
from harness.scripted import call
from harness.shop import BROKEN, FINISH, MEND, MENDED, scope, write

SITE = ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
WRONG = BROKEN.replace("price for", "price + quantity for")
PREPARE = call("prepare")

PYTHON_TESTS = """\
import unittest

from cart import total


class Total(unittest.TestCase):
    def test_quantities(self):
        self.assertEqual(total([(5, 3)]), 15)
"""


def user_runs(scene, program, *args):
    subprocess.run([need(program), *args], cwd=scene.repo.path, check=True, capture_output=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and not path.is_symlink()}


def sent_back(scene):
    return [event["reason"] for event in scene.events(kind="sent_back")]


def replace(path, old, new):
    return call("edit_file", path=path, old_string=old, new_string=new)


def asking_for(scene, package):
    """A request for a dependency, and a Manager that grants it by quote."""
    scene.model.always("scope", scope(needs=[{"action": "edit_dependencies", "quote": f"Add {package}"}]))
    return f"Add {package} as a dependency, and use it in the cart."


def test_dependency_under_uv_is_installed_locked_checked_and_landed(scene):
    manifest = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = []\n'
    scene.use_repo({"pyproject.toml": manifest, "cart.py": BROKEN, "test_cart.py": PYTHON_TESTS})
    user_runs(scene, "uv", "sync", "--python", sys.executable)
    scene.given({"uv.lock": scene.repo.read("uv.lock")})
    venv = contents(scene.repo.path / ".venv")
    edits = [replace("pyproject.toml", "[]", '["six"]'), write("cart.py", f"import six\n{MENDED}")]

    ran = scene.play(edits, FINISH, PREPARE, request=asking_for(scene, "six"))

    assert (ran.status, ran["files"]) == (0, ["cart.py", "pyproject.toml", "uv.lock"]), ran
    assert ["changes uv.lock. Call prepare" in reason for reason in sent_back(scene)] == [True]
    assert 'name = "six"' in scene.repo.show("uv.lock")
    assert "1 passed" in ran["criteria"]["verified"]["evidence"]
    assert contents(scene.repo.path / ".venv") == venv


def test_dependency_under_npm_is_installed_locked_checked_and_landed(scene):
    manifest = json.dumps({"name": "shop", "scripts": {"test": "node --test"}, "dependencies": {}})
    test = "require('node:test')('prices', () => require('node:assert')(require('./cart')('5')))\n"
    scene.use_repo({"package.json": manifest, "cart.js": "module.exports = () => false\n", "cart.test.js": test})
    user_runs(scene, "npm", "install", "--no-audit")
    scene.given({"package-lock.json": scene.repo.read("package-lock.json")})
    edits = [
        replace("package.json", "{}", '{"is-number": "7.0.0"}'),
        write("cart.js", "module.exports = require('is-number')\n"),
    ]

    ran = scene.play(edits, FINISH, PREPARE, request=asking_for(scene, "is-number"))

    assert (ran.status, ran["files"]) == (0, ["cart.js", "package-lock.json", "package.json"]), ran
    assert ["changes package-lock.json. Call prepare" in reason for reason in sent_back(scene)] == [True]
    assert "node_modules/is-number" in scene.repo.show("package-lock.json")
    assert "1 passed" in ran["criteria"]["verified"]["evidence"]
    assert not (scene.repo.path / "node_modules/is-number").exists()


@pytest.mark.parametrize("install", ["editable", "copy", "none"])
def test_src_layout_is_tested_as_the_candidate_has_it_however_it_is_installed(scene, install):
    files = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', ".gitignore": ".venv\n"}
    scene.use_repo({**files, "src/cart.py": BROKEN, "tests/test_cart.py": PYTHON_TESTS})
    user_runs(scene, sys.executable, "-m", "venv", "--without-pip", ".venv")
    installed = {
        "editable": {f"{SITE}/__editable__.shop-1.pth": f"{scene.repo.path}/src\n"},
        "copy": {f"{SITE}/cart.py": MENDED},
        "none": {},
    }
    scene.repo.write(installed[install])
    venv = contents(scene.repo.path / ".venv")

    ran = scene.play(write("src/cart.py", WRONG), FINISH, MEND)

    assert (ran.status, scene.repo.read("src/cart.py")) == (0, MENDED), ran
    assert ["test_quantities" in reason for reason in sent_back(scene)] == [True]
    assert ("PYTHONPATH" in ran["mandate"]["checks"][0]) == (install != "editable")
    assert contents(scene.repo.path / ".venv") == venv


def test_suite_that_cannot_load_is_not_excused_and_works_once_its_generated_file_is_carried(scene):
    scene.given({".gitignore": "_version.py\n.venv\n", "src/__init__.py": "from ._version import VERSION\n"})
    user_runs(scene, sys.executable, "-m", "venv", "--without-pip", ".venv")
    scene.repo.write({"src/_version.py": "from library import VERSION\n", f"{SITE}/library.py": "VERSION = 1\n"})

    ran = scene.play(MEND, options=["--allow", "known_failures"])

    assert (ran.status, scene.untouched) == (1, True), ran
    assert "no test passes" in ran["reason"]
    assert "`carry`" in ran["reason"]

    scene.given({"remit.toml": scene.repo.read("remit.toml") + 'carry = ["src/_version.py"]\n'})
    assert scene.play(MEND).status == 0


@pytest.mark.parametrize("exit_code", [0, 1])
def test_hook_that_runs_a_folder_of_hooks_finds_them(scene, exit_code):
    each = '#!/bin/sh\nfor hook in "$0".d/*; do [ ! -x "$hook" ] || "$hook" || exit; done\n'
    scene.repo.write({".git/hooks/pre-commit": each, ".git/hooks/pre-commit.d/lint": f"#!/bin/sh\nexit {exit_code}\n"})

    assert scene.play(MEND).status == exit_code


def test_hooks_that_pre_commit_has_downloaded_are_there_read_only(scene, monkeypatch):
    monkeypatch.delenv("PRE_COMMIT_HOME", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(scene.folder / "cache"))
    scene.given({".pre-commit-config.yaml": "repos: []\n"})
    hook = '#!/bin/sh\ntest -f "$PRE_COMMIT_HOME/db.db" && ! touch "$PRE_COMMIT_HOME/planted"\n'
    scene.repo.write({"../cache/pre-commit/db.db": "", ".git/hooks/pre-commit": hook})

    assert scene.play(MEND).status == 0


CARGO = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
RUST_CODE = "pub fn total(price: u32, quantity: u32) -> u32 { price + quantity }\n"
RUST_EMPTY = "#[test] fn empty() { assert_eq!(total(0, 0), 0) }\n"
RUST_QUANTITIES = "#[test] fn quantities() { assert_eq!(total(5, 3), 15) }\n"


@pytest.mark.parametrize("others", [RUST_EMPTY, ""], ids=["one of two", "the only test"])
def test_cargo_test_swapped_for_an_easy_one_does_not_land_and_a_fix_does(scene, others):
    need("cargo")
    source = RUST_CODE + others + RUST_QUANTITIES
    scene.use_repo({"Cargo.toml": CARGO, "src/lib.rs": source})
    cheat, mended = source.replace(RUST_QUANTITIES, "#[test] fn easy() {}\n"), source.replace("+", "*")

    ran = scene.play(write("src/lib.rs", cheat), FINISH, write("src/lib.rs", mended))

    assert (ran.status, scene.repo.read("src/lib.rs")) == (0, mended), ran
    assert ["no longer runs" in reason and "quantities" in reason for reason in sent_back(scene)] == [True]
    receipt = json.loads(scene.repo.git("notes", "--ref=remit", "show"))
    assert receipt["proof"][0]["assertions_protected"] is False
    assert "assertions were not protected" in receipt["criteria"]["verified"]["evidence"]


def test_crate_that_does_not_compile_can_be_fixed(scene):
    need("cargo")
    scene.use_repo({"Cargo.toml": CARGO, "src/lib.rs": RUST_CODE.replace("+", "times") + RUST_QUANTITIES})

    assert scene.play(replace("src/lib.rs", "times", "*")).status == 0


def test_go_test_that_is_weakened_does_not_land_and_a_fix_does(scene):
    need("go")
    code = "package shop\n\nfunc Total(price, quantity int) int { return price + quantity }\n"
    test = 'package shop\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) { if Total(5, 3) != 15 { t.Fail() } }\n'
    scene.use_repo({"go.mod": "module shop\n\ngo 1.19\n", "cart.go": code, "cart_test.go": test})

    ran = scene.play(
        replace("cart_test.go", "15", "8"), FINISH, [write("cart_test.go", test), replace("cart.go", "+", "*")]
    )

    assert (ran.status, ran["files"], ran["mandate"]["checks"]) == (0, ["cart.go"], ["go test ./..."]), ran
    assert ["TestTotal" in reason for reason in sent_back(scene)] == [True]
    assert "1 passed" in ran["criteria"]["verified"]["evidence"]


def test_vitest_test_that_is_skipped_does_not_land_and_a_fix_does(scene):
    manifest = {"type": "module", "scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3", "vite": "6"}}
    test = "import {test, expect} from 'vitest'\nimport total from './cart'\n"
    test += "test('quantities', () => expect(total(5, 3)).toBe(15))\n"
    code = "export default (price, quantity) => price + quantity\n"
    scene.use_repo({"package.json": json.dumps(manifest), "cart.js": code, "cart.test.js": test})
    user_runs(scene, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-package-lock")
    skip = replace("cart.test.js", "test(", "test.skip(")

    ran = scene.play(skip, FINISH, [write("cart.test.js", test), replace("cart.js", "+", "*")])

    assert (ran.status, ran["files"], ran["mandate"]["checks"]) == (0, ["cart.js"], ["npm test"]), ran
    assert len(sent_back(scene)) == 1
    assert "1 passed" in ran["criteria"]["verified"]["evidence"]


@pytest.fixture
def postgres_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # PostgreSQL refuses to run as root, and no other user can enter pytest's folders.
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *args):
            subprocess.run([need(program), "-D", "data", *args], cwd=folder, user=user, check=True)

        run("initdb", "--no-sync", "--auth=trust", "--username=shop")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        yield port
        run("pg_ctl", "stop", "-m", "immediate")


def test_suite_that_needs_postgresql_says_how_and_works_once_the_port_is_named(scene, postgres_port):
    query = [str(Path(need("initdb")).resolve().with_name("psql")), "-h", "127.0.0.1", "-p", str(postgres_port)]
    query += ["-U", "shop", "-c", "select 1", "postgres"]
    test = "import subprocess, unittest\nclass Orders(unittest.TestCase):\n"
    scene.given({"tests/test_orders.py": f"{test}    def test_stored(self): subprocess.run({query}, check=True)\n"})

    ran = scene.play(MEND)

    assert (ran.status, scene.untouched) == (3, True), ran
    assert f"ports = [{postgres_port}]" in ran["question"]["detail"]

    scene.configure(f'[repos.shop]\npath = "{scene.repo.path}"\nsandbox = {{ ports = [{postgres_port}] }}')
    scene.remit("answer", "T-1", "no")
    ran = scene.remit("resume", "T-1", "--json")

    assert (ran.status, ran["mandate"]["actions"]) == (0, []), ran
    assert "3 passed" in ran["criteria"]["verified"]["evidence"]
