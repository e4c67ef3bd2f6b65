import subprocess
from pathlib import Path

import pytest

from harness import toolchains as scenes
from harness.parts import need
from harness.shop import shell, write
from harness.toolchains import serving, snapshot
from remit.projects.naming import is_test_file

pytestmark = pytest.mark.timeout(600)

# Debian's packages hold all that these builds need.
DEBIAN = Path("/usr/share/maven-repo")
SOURCE, TEST = "src/main/java/shop/Cart.java", "src/test/java/shop/CartTest.java"
CODE = "package shop;\npublic class Cart { static int total(int price, int quantity) { return price + quantity; } }\n"
CASE = """package shop;
public class CartTest {
  @org.junit.Test public void quantities() { org.junit.Assert.assertEquals(15, Cart.total(5, 3)); }
}
"""


def dependency(group, artifact, version):
    names = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
    return f"<dependency>{names}</dependency>"


def plugin(name):
    versions = [folder.name for folder in (DEBIAN / f"org/apache/maven/plugins/maven-{name}-plugin").glob("*.*")]
    if not versions:
        pytest.skip(f"Debian's maven-{name}-plugin is not installed")
    version = max(versions, key=lambda version: [int(part) for part in version.split(".")])
    return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"


def pom(name="shop", needs="", more=""):
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{more}
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies>{dependency("junit", "junit", "4.x")}{needs}</dependencies>
<build><plugins>{"".join(map(plugin, ("resources", "compiler", "surefire")))}</plugins></build></project>
"""


def settings(url):
    mirror = f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror>"
    server = "<server><id>ours</id><username>me</username><password>hunter2</password></server>"
    return {".m2/settings.xml": f"<settings><servers>{server}</servers><mirrors>{mirror}</mirrors></settings>"}


@pytest.fixture(autouse=True)
def home(scene, monkeypatch):
    need("mvn")
    home = scenes.new_home(scene, monkeypatch)
    home.write(settings(f"file://{scene.folder}/nothing"))
    return home


@pytest.fixture
def repository(home):
    subprocess.run(["cp", "-rs", DEBIAN, home.path / ".m2/repository"], check=True)
    return home.path / ".m2/repository"


@pytest.mark.ecosystems
def test_dependencies_in_the_users_repository_work_and_never_change(scene, home, repository):
    scene.use_repo({"pom.xml": pom(), SOURCE: CODE, TEST: CASE, ".mvn/jvm.config": "-XX:TieredStopAtLevel=1"})
    before = snapshot(home.path)

    ran = scenes.only_the_fix_lands(scene, SOURCE, TEST)

    assert ran["mandate"]["checks"] == ["mvn --offline --batch-mode --fail-at-end test"]
    scenes.next_ticket_installs_nothing(scene)
    assert snapshot(home.path) == before


@pytest.mark.ecosystems
def test_target_that_does_not_compile_gets_all_it_needs_from_the_mirror_without_the_password(scene, home):
    scene.use_repo({"pom.xml": pom(), SOURCE: CODE.replace("+", "times"), TEST: CASE})

    with serving(DEBIAN) as (address, requests):
        home.write(settings(f"http://{address}"))
        ran = scene.play(shell("cat ~/.m2/settings.xml"), write(SOURCE, CODE.replace("+", "*")))

    assert ran.status == 0, ran
    assert any("surefire-junit4" in path for path, _ in requests)
    assert {password for _, password in requests} == {None}
    assert (address in str(scene.results()), "hunter2" in str(scene.results())) == (True, False)


@pytest.mark.ecosystems
def test_dependency_that_cannot_be_resolved_ends_the_run_in_mavens_words(scene, repository):
    scene.use_repo({"pom.xml": pom(needs=dependency("bank", "coins", 1)), SOURCE: CODE, TEST: CASE})

    assert "Could not find artifact bank:coins:jar:1" in scenes.cannot_start(scene)


@pytest.mark.ecosystems
@pytest.mark.parametrize(
    ("code", "case", "about"),
    [
        (CODE, CASE.replace("15", "8"), "shop.CartTest.quantities"),
        (CODE.replace("+", "*").replace("total", "sum"), CASE.replace("total", "sum"), TEST),
    ],
    ids=["it fails", "it does not compile"],
)
def test_obsolete_test_costs_one_question(scene, repository, code, case, about):
    scene.use_repo({"pom.xml": pom(), SOURCE: CODE.replace("+", "*"), TEST: CASE})

    scenes.costs_one_question(scene, [write(SOURCE, code), write(TEST, case)], about)


@pytest.mark.ecosystems
def test_module_is_tested_with_its_sibling_and_the_users_copy_of_that_is_absent(scene, home, repository):
    home.write({".m2/repository/shop/core/1/core-1.jar": "stale", ".m2/repository/shop/core/0/core-0.jar": "released"})
    modules = "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
    files = {"core/pom.xml": pom("core"), "app/pom.xml": pom("app", dependency("shop", "core", 1))}
    scene.use_repo({"pom.xml": pom(more=modules), **files, f"core/{SOURCE}": CODE, f"app/{TEST}": CASE})

    ran = scene.play(
        shell('find "$MAVEN_USER_HOME" -name "core-?.jar"'), write(f"core/{SOURCE}", CODE.replace("+", "*"))
    )

    assert ran.status == 0, ran
    assert ("core-0.jar" in str(scene.results()), "core-1.jar" in str(scene.results())) == (True, False)


def test_surefires_settings_are_put_back_and_a_new_dependency_stays():
    wanted = pom(needs=dependency("bank", "coins", 1))
    excludes = "<configuration><excludes><exclude>**/CartTest.java</exclude></excludes></configuration>"
    changed = wanted.replace("</plugin></plugins>", f"{excludes}</plugin></plugins>")
    changed = changed.replace("<properties>", "<properties><skipTests>true</skipTests>")

    assert scenes.put_back("mvn test", "pom.xml", pom(), changed) == wanted


@pytest.mark.ecosystems
def test_wrapper_runs_the_distribution_that_the_user_has(scene, home, repository):
    unpacked = home.path / ".m2/wrapper/dists/apache-maven-3/0a1b"
    unpacked.parent.mkdir(parents=True)
    scenes.copy_installation("mvn", unpacked)
    wrapper = '#!/bin/sh\nexec "${MAVEN_USER_HOME:-$HOME/.m2}/wrapper/dists/apache-maven-3/0a1b/bin/mvn" "$@"\n'
    files = {"mvnw": wrapper, ".mvn/wrapper/maven-wrapper.properties": ""}
    scene.use_repo({**files, "pom.xml": pom(), SOURCE: CODE, TEST: CASE})

    assert scenes.the_fix_lands(scene, SOURCE)["mandate"]["checks"][0].startswith("./mvnw ")


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        (TEST, True),
        ("core/src/test/resources/prices.csv", True),
        ("core/src/integrationTest/kotlin/Checkout.kt", True),
        ("tests/sample/src/main/java/Sample.java", True),
        ("src/main/java/shop/test/Fixtures.java", False),
    ],
)
def test_source_set_decides_what_is_a_test(path, is_test):
    assert is_test_file(path) == is_test
