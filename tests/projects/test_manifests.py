import pytest

from remit.projects import changes_dependencies, is_manifest

PYPROJECT = '[project]\nversion = "1"\ndependencies = ["a", "b"]\n'
PACKAGE = '{"version": "1", "dependencies": {"a": "1"}, "scripts": {"test": "jest"}}'
SETUP = 'V = "1"\nNEEDS = ["a"]\nsetup(version=V, install_requires=NEEDS)\n'
CARGO = '[package]\nversion = "1"\n'
POM = "<project><version>1</version><dependency><artifactId>a</artifactId></dependency></project>"


def changes(path, old, new):
    return changes_dependencies(path, *(text if text is None else text.encode() for text in (old, new)))


LOCKS_AND_SOURCES = """
    uv.lock web/Package-Lock.json requirements-dev.txt requirements/ci.txt go.sum .npmrc .gitmodules
"""


@pytest.mark.parametrize("path", LOCKS_AND_SOURCES.split())
def test_any_change_to_a_lock_or_source_file_counts(path):
    assert is_manifest(path)
    assert changes(path, "a", "b")
    assert changes(path, None, "a")
    assert changes(path, "a", None)


@pytest.mark.parametrize("path", ["src/setup.js", "docs/requirements.md", "config.toml", "package.json.md"])
def test_other_files_are_no_manifests(path):
    assert not is_manifest(path)
    assert not changes(path, "a", "b")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"b"', '"c"')),
        ("pyproject.toml", PYPROJECT, PYPROJECT + '[build-system]\nrequires = ["c"]'),
        ("pyproject.toml", PYPROJECT, PYPROJECT + '[tool.uv.sources]\na = {path = "x"}'),
        ("PyProject.toml", PYPROJECT, PYPROJECT + '[tool.poetry.group.dev.dependencies]\nc = "1"'),
        ("pyproject.toml", PYPROJECT, None),
        ("pyproject.toml", "", "[project"),
        ("package.json", PACKAGE, PACKAGE.replace('"test"', '"postinstall"')),
        ("package.json", PACKAGE, PACKAGE.replace('"version": "1"', '"overrides": {"a": "2"}')),
        ("package.json", "{}", "[" * 100_000),
        ("setup.cfg", "", "[options]\ninstall-requires = a"),
        ("setup.py", SETUP, SETUP.replace('["a"]', '["c"]')),
        ("setup.py", SETUP, SETUP.replace("setup(", 'NEEDS.append("c")\nsetup(')),
        ("setup.py", "setup()", 'setup(**{"install_requires": ["c"]})'),
        ("Cargo.toml", CARGO, CARGO + "[target.'cfg(unix)'.dependencies]\nc = '1'"),
        (".cargo/config.toml", None, "[source.crates-io]\nreplace-with = 'x'"),
        ("pom.xml", POM, POM.replace(">a<", ">c<")),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_change_to_what_is_installed_counts(path, old, new):
    assert changes(path, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"1"', '"2"') + "[tool.ruff]\nfix = true"),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"a", "b"', '"b", "a"')),
        ("pyproject.toml", PYPROJECT, "\ufeff" + PYPROJECT.replace("\n", "\r\n")),
        ("pyproject.toml", None, '[project]\nname = "a"\ndependencies = []'),
        ("package.json", PACKAGE, PACKAGE.replace("jest", "mocha")),
        ("package.json", None, '{"name": "a", "dependencies": {}}'),
        ("setup.cfg", "", "[flake8]\nmax-line-length = 100"),
        ("setup.py", SETUP, SETUP.replace('"1"', '"2"')),
        ("Cargo.toml", CARGO, CARGO.replace("1", "2") + "[dependencies]"),
        ("pom.xml", POM, POM.replace(">1<", ">2<")),
    ],
)
def test_other_changes_to_a_manifest_need_no_grant(path, old, new):
    assert not changes(path, old, new)
