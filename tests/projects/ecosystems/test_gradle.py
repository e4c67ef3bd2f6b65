import shutil
from pathlib import Path

import pytest

from harness import toolchains as scenes
from harness.parts import need
from harness.shop import write
from harness.toolchains import serving, snapshot, user_runs

pytestmark = pytest.mark.timeout(600)

DEBIAN = Path("/usr/share/maven-repo")
SOURCE, TEST = "src/main/java/shop/Cart.java", "src/test/java/shop/CartTest.java"
CODE = "package shop;\npublic class Cart { static int total(int price, int quantity) { return price + quantity; } }\n"
CASE = """package shop;
public class CartTest {
  @org.junit.Test public void quantities() { org.junit.Assert.assertEquals(15, Cart.total(5, 3)); }
}
"""
PRIVATE = "throw new Exception('repositories with a password')"


def repositories(address):
    return f"""repositories {{ maven {{
  url = 'http://{address}'
  if (it.hasProperty('allowInsecureProtocol')) {{ allowInsecureProtocol = true }}
}} }}"""


def files(address, needs="junit:junit:4.x"):
    build = f"apply plugin: 'java'\n{repositories(address) if address else ''}\n"
    build += f"dependencies {{ testImplementation '{needs}' }}\n"
    return {"build.gradle": build, "settings.gradle": "rootProject.name = 'shop'\n", SOURCE: CODE, TEST: CASE}


@pytest.fixture(autouse=True)
def home(scene, monkeypatch):
    need("gradle")
    home = scenes.new_home(scene, monkeypatch)
    monkeypatch.setenv("GRADLE_USER_HOME", str(home.path / ".gradle"))
    return home


@pytest.mark.ecosystems
def test_dependencies_are_downloaded_once_and_only_a_fix_lands(scene, home):
    with serving(DEBIAN) as (address, _):
        mirror = f"allprojects {{ {repositories(address)} }}"
        home.write({".gradle/init.d/mirror.gradle": mirror, ".gradle/init.d/own.gradle": PRIVATE})
        scene.use_repo(files(None))
        before = snapshot(home.path)
        ran = scenes.only_the_fix_lands(scene, SOURCE, TEST)

    assert ran["mandate"]["checks"] == ["gradle --offline --continue test"]
    scenes.next_ticket_installs_nothing(scene)
    assert snapshot(home.path) == before


@pytest.mark.ecosystems
def test_wrapper_and_dependencies_that_the_user_has_need_no_network(scene, home):
    served = scene.folder / "served"
    served.mkdir()
    scenes.copy_installation("gradle", served / "gradle")
    shutil.make_archive(served / "gradle-bin", "zip", served, "gradle")
    with serving(DEBIAN) as (address, _), serving(served) as (downloads, _):
        scene.use_repo({**files(address), ".gitignore": "build\n.gradle\n"})
        url = f"http://{downloads}/gradle-bin.zip"
        user_runs(scene.repo.path, "gradle", "--no-daemon", "wrapper", "--gradle-distribution-url", url)
        user_runs(scene.repo.path, "sh", "gradlew", "--no-daemon", "testClasses")
    scene.repo.git("add", ".")
    scene.given({SOURCE: CODE.replace("+", "times")})
    before = snapshot(home.path)

    ran = scene.play(write(SOURCE, CODE.replace("+", "*")))

    assert (ran.status, ran["mandate"]["checks"]) == (0, ["./gradlew --offline --continue test"]), ran
    assert snapshot(home.path) == before


@pytest.mark.ecosystems
def test_dependency_that_cannot_be_resolved_ends_the_run_in_gradles_words(scene):
    with serving(DEBIAN) as (address, _):
        scene.use_repo(files(address, "bank:coins:1"))

        assert "Could not find bank:coins:1" in scenes.cannot_start(scene)


@pytest.mark.parametrize(
    "block", ["test {{ {} }}", "tasks.named('test') {{\n  {}\n}}", "tasks.withType<Test>().configureEach {{ {} }}"]
)
def test_settings_of_the_test_task_are_put_back_and_a_new_dependency_stays(block):
    old, new = block.format("useJUnit()"), block.format("filter { excludeTestsMatching '*' }")
    dependency = "dependencies { testImplementation 'bank:coins:1' }\n"

    assert scenes.put_back("gradle test", "build.gradle", old, dependency + new) == dependency + old
