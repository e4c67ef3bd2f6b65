"""Released public projects, downloaded at test time and given no Remit settings."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest

from harness.parts import need
from harness.public import from_debian, from_npm, from_pypi
from harness.shop import FINISH, write
from harness.toolchains import sent_back, user_runs


@dataclass
class Project:
    download: Callable
    name: str
    version: str
    program: str
    source: str
    code: str
    """A piece of `source`, which `broken` or `harmless` replaces."""
    broken: str
    harmless: str
    failing_test: str
    passed: int
    caveats: tuple[str, ...] = ()


PYTHON = Project(
    from_pypi,
    "itsdangerous",
    "2.2.0",
    program="python3",
    source="src/itsdangerous/encoding.py",
    code='raise BadData("Invalid base64-encoded data")',
    broken='raise KeyError("Invalid base64-encoded data")',
    harmless='raise BadData("The data is not valid base64")',
    failing_test="test_base64_bad",
    passed=297,
)
NODE = Project(
    from_npm,
    "deep-is",
    "0.1.4",
    program="npm",
    source="index.js",
    code="value !== value;",
    broken="false;",
    harmless="Number.isNaN(value);",
    failing_test="NaN",
    passed=14,
)
GO = Project(
    from_debian,
    "golang-github-google-uuid",
    "1.3.0",
    program="go",
    source="uuid.go",
    code="Version(uuid[6] >> 4)",
    broken="Version(uuid[6] >> 5)",
    harmless="Version(uuid[6] / 16)",
    failing_test="TestRandomUUID",
    passed=31,
)
RUST = Project(
    from_debian,
    "rust-fnv",
    "1.0.7",
    program="cargo",
    source="lib.rs",
    code="wrapping_mul(0x100000001b3)",
    broken="wrapping_mul(0x100000001b5)",
    harmless="wrapping_mul(0x100_0000_01b3)",
    failing_test="basic_tests",
    passed=3,
    caveats=("unprotected_tests",),  # Its tests are inside lib.rs.
)
CMAKE = Project(
    from_debian,
    "cjson",
    "1.7.15",
    program="cmake",
    source="cJSON.c",
    code="return (item->type & 0xFF) == cJSON_NULL;",
    broken="return (item->type & 0xFF) != cJSON_NULL;",
    harmless="return cJSON_NULL == (item->type & 0xFF);",
    failing_test="misc_tests",
    passed=19,
)
MESON = Project(
    from_debian,
    "tllist",
    "1.1.0",
    program="meson",
    source="tllist.h",
    code="#define tll_length(list) (list).length",
    broken="#define tll_length(list) ((list).length + 1)",
    harmless="#define tll_length(list) ((list).length)",
    failing_test="tllist",
    passed=1,
)


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "project",
    [PYTHON, NODE, GO, RUST, MESON, pytest.param(CMAKE, marks=pytest.mark.ecosystems)],
    ids=lambda project: project.name,
)
def test_breaking_change_is_sent_back_and_harmless_one_lands(scene, project):
    need(project.program)
    check_out(scene, project)
    original = scene.repo.read(project.source)
    assert original.count(project.code) == 1
    broken, harmless = (original.replace(project.code, code) for code in (project.broken, project.harmless))

    ran = scene.play(write(project.source, broken), FINISH, write(project.source, harmless))

    assert (ran.status, ran["files"]) == (0, [project.source]), ran
    [reason] = sent_back(scene)
    assert project.failing_test in reason
    assert (scene.repo.read(project.source), scene.repo.tip("HEAD^"), scene.repo.status()) == (
        harmless,
        scene.start,
        "",
    )
    assert tuple(ran.caveats) == project.caveats
    assert f": {project.passed} passed" in ran["criteria"]["verified"]["evidence"]


def check_out(scene, project):
    """Makes the project's released source the scene's repository, with one commit."""
    downloads = scene.folder / "downloads"
    downloads.mkdir()
    archive = project.download(downloads, project.name, project.version)
    scene.use_repo({}, project.name)
    user_runs(scene.repo.path, "tar", "--extract", "--no-same-owner", "--strip-components=1", "--file", archive)
    scene.repo.git("add", "--all")
    scene.repo.git("commit", "--message", f"Import {project.name} {project.version}")
    scene.start = scene.repo.tip()
