import json
import shutil

import pytest

from harness import toolchains as scenes
from harness.parts import need
from harness.shop import FINISH, shell, write
from harness.toolchains import serving, snapshot, user_runs

SOURCE, TEST = "src/Cart.php", "tests/CartTest.php"
CODE = "<?php\nclass Cart { static function total($price, $quantity) { return Coins::of($price + $quantity); } }\n"
CASE = """<?php
class CartTest extends PHPUnit\\Framework\\TestCase {
    function testQuantities() { $this->assertSame(15, Cart::total(5, 3)); }
}
"""
COINS = "<?php\nclass Coins { static function of($amount) { return $amount; } }\n"
SETTINGS = (
    '<phpunit bootstrap="vendor/autoload.php"><testsuite name="all"><directory>tests</directory></testsuite></phpunit>'
)


def files(**manifest):
    manifest = {"require": {"bank/coins": "1.0"}, "autoload": {"classmap": ["src"]}, **manifest}
    return {"composer.json": json.dumps(manifest), SOURCE: CODE, TEST: CASE, ".gitignore": "/vendor/\n"}


@pytest.fixture(autouse=True)
def home(scene, monkeypatch):
    need("composer"), need("phpunit")
    return scenes.new_home(scene, monkeypatch)


@pytest.fixture(autouse=True)
def requests(scene, home):
    """The user's mirror is the only index. It has `bank/coins`, and a PHPUnit that starts the system's."""
    index = scene.folder / "index"
    launcher = f"#!/usr/bin/env php\n<?php require 'vendor/autoload.php'; require '{need('phpunit')}';\n"
    home.write({"../coins/Coins.php": COINS, "../phpunit/phpunit": launcher})
    extras = {"bank/coins": {"autoload": {"classmap": ["Coins.php"]}}, "phpunit/phpunit": {"bin": ["phpunit"]}}
    with serving(index) as (address, requests):
        packages = {}
        for name, extra in extras.items():
            short = name.partition("/")[2]
            shutil.make_archive(index / short, "tar", scene.folder, short)
            dist = {"type": "tar", "url": f"http://{address}/{short}.tar"}
            packages[name] = {"1.0": {"name": name, "version": "1.0", "dist": dist, **extra}}
        (index / "packages.json").write_text(json.dumps({"packages": packages}))
        settings = {
            "config": {"secure-http": False, "github-oauth": {"forge.example": "hunter2"}},
            "repositories": {"packagist.org": {"type": "composer", "url": f"http://me:hunter2@{address}"}},
        }
        home.write({".composer/config.json": json.dumps(settings)})
        yield requests


def test_packages_come_once_from_the_mirror_and_only_a_fix_lands(scene, home, requests):
    scene.use_repo({**files(**{"require-dev": {"phpunit/phpunit": "1.0"}}), "phpunit.xml.dist": SETTINGS})
    before = snapshot(home.path)

    ran = scenes.only_the_fix_lands(scene, SOURCE, TEST)

    assert ran["mandate"]["checks"] == ["vendor/bin/phpunit"]
    assert {password for _, password in requests} == {None}
    scenes.next_ticket_installs_nothing(scene)
    assert snapshot(home.path) == before


def test_users_vendor_folder_is_used_and_finds_a_new_class(scene, requests):
    scene.use_repo(files())
    user_runs(scene.repo.path, "composer", "install", "--no-interaction")
    scene.given({"composer.lock": scene.repo.read("composer.lock")})
    before, _ = snapshot(scene.repo.path / "vendor"), requests.clear()
    times = "<?php\nclass Times { static function of($a, $b) { return $a * $b; } }\n"

    ran = scene.play(
        [write("src/Times.php", times), write(SOURCE, CODE.replace("$price + $quantity", "Times::of(5, 3)"))]
    )

    assert (ran.status, ran["mandate"]["checks"]) == (0, ["phpunit --bootstrap vendor/autoload.php tests"]), ran
    assert (requests, snapshot(scene.repo.path / "vendor")) == ([], before)


@pytest.mark.ecosystems
def test_script_is_the_check_and_emptying_it_does_not_land(scene):
    project = {**files(scripts={"test": ["@unit"], "unit": "phpunit"}), "phpunit.xml": SETTINGS}
    scene.use_repo(project)
    manifest = project["composer.json"]
    mend = [write("composer.json", manifest), write(SOURCE, CODE.replace("+", "*"))]

    ran = scene.play(write("composer.json", manifest.replace('"phpunit"', '"true"')), FINISH, mend)

    assert (ran.status, ran["files"], ran["mandate"]["checks"]) == (0, [SOURCE], ["composer test"]), ran
    assert ["ran 0 of the 1 tests" in reason for reason in scenes.sent_back(scene)] == [True]


@pytest.mark.ecosystems
def test_new_dependency_lands_with_no_lock_file_where_the_project_keeps_none(scene):
    scene.use_repo(files(require={}))
    edits = [write("composer.json", files()["composer.json"]), shell(f"sed -i 's/ + / * /' {SOURCE}")]

    ran = scene.play(edits, options=["--allow", "edit_dependencies"])

    assert (ran.status, ran["files"]) == (0, ["composer.json", SOURCE]), ran


def test_package_that_cannot_be_had_ends_the_run_in_composers_words(scene):
    scene.use_repo(files(require={"bank/notes": "1.0"}))

    assert "requires bank/notes" in scenes.cannot_start(scene)
