from pathlib import Path

import pytest

from harness.parts import need

# Debian's packages hold all that these builds need, so they run offline.
REPOSITORY = Path("/usr/share/maven-repo")
TEST = {
    "src/test/java/shop/CartTest.java": """package shop;
import org.junit.*;
public class CartTest {
  @Test public void adds() {}
  @Test public void rounds() { Assert.fail(); }
  @Test @Ignore public void later() {}
}"""
}
EXPECTED = (("shop.CartTest.adds",), ("shop.CartTest.rounds",), 1, False)


def version_of(plugin):
    versions = [folder.name for folder in (REPOSITORY / f"org/apache/maven/plugins/maven-{plugin}-plugin").glob("*.*")]
    if not versions:
        pytest.skip(f"Debian's maven-{plugin}-plugin is not installed")
    return max(versions, key=lambda version: [int(part) for part in version.split(".")])


def test_maven_names_tests(run):
    need("mvn")
    plugins = "".join(
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version_of(name)}</version></plugin>"
        for name in ("resources", "compiler", "surefire")
    )
    pom = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies><build><plugins>{plugins}</plugins></build></project>"""
    command = f'cp -rs {REPOSITORY} m2 && mvn --offline --batch-mode -Dmaven.repo.local="$PWD/m2" test'

    results = run(TEST | {"pom.xml": pom}, command).results

    assert (results.passed_ids, results.failed, results.skipped, results.stopped_early) == EXPECTED


def test_gradle_names_tests(run):
    need("gradle")
    build = """apply plugin: 'java'
dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }"""

    results = run(TEST | {"build.gradle": build}, "gradle -g home --offline --no-daemon --continue test").results

    assert (results.passed_ids, results.failed, results.skipped, results.stopped_early) == EXPECTED
