"""Which files are tests, going by their names."""

import re

_CASE = re.compile(
    r"""
      (test_.*|.*_tests?)\.py
    | (.*[._-](test|e2e)|.*\.(spec|cy|test-d)|.*_spec|test-.*)\.[cm]?[jt]sx?
    | .*_test\.(go|rb|exs|dart|c|cc|cpp|sh) | .*_spec\.(rb|lua) | .*_unittest\.(cc|cpp)
    | test_.*\.(c|cc|cpp|rb|sh|lua) | .*\.bats
    | (.*_)?tests\.rs
    """,
    re.VERBOSE,
)
_SUPPORT = re.compile(r"conftest\.py|.*\.(snap|ambr|golden|snapshot)|setupTests\.[jt]sx?")
_CHECK_LIKE = re.compile(r"(?i)(?<![a-z])(run)?(tests?|checks?|verify|smoke|ci)(lib|utils?)?(?![a-z])")
_FOLDERS_ANYWHERE = frozenset(
    {"tests", "__tests__", "__test__", "__snapshots__", "__mocks__", "__fixtures__", "testdata", "test-data"}
    | {"test_data", "unit_tests", "integration_tests", "unittests", "e2e", "cypress"}
)
_FOLDERS_AT_ROOT = frozenset({"test", "testing", "fixtures", "snapshots", "golden"})
_EXPECTED_FILE = re.compile(
    r"(?i).+[._-](expected|golden)|.+\.(expect|gold|stdout|stderr|ans)|(?!a\.out$).+\.out"
    r"|(.*[._-])?(expected|golden)([._-].*)?\.\w+|.+\.(approved|verified|snap|snapshot)\.\w+"
)
_EXPECTED_FOLDER = re.compile(r"(?i)_*(expected|golden)(s|[-_]?(out|outputs?|results?|files|data))?_*")
_SNAPSHOT_FOLDER = re.compile(r"(?i)\.?(.+[-_])?(snapshots|baselines)_*|approvals|approved_files")
_CODE = re.compile(
    r".*\.(pyi?|[cm]?[jt]sx?|go|rs|rb|php|java|kt|scala|swift|cs|[ch](c|h|pp|xx)?|sh|lua|exs?|vue|md|rst)"
)
_SOURCE_SET = re.compile(r"^(|.*?/)src/(\w+)/(java|kotlin|groovy|scala|resources)/")
_SOURCE_FOLDERS = frozenset({"src", "lib", "app", "pkg", "cmd", "internal"})


def is_test_file(path: str) -> bool:
    """Whether the file is a test, or a fixture, snapshot or helper of one."""
    return is_among_tests(path) or is_expected_output(path)


def is_expected_output(path: str) -> bool:
    """Whether the name says that tests compare their output with this file. Code with such a name is the product's."""
    *folders, name = path.split("/")
    if _SOURCE_SET.search(path):
        return False
    in_folder = any(map(_EXPECTED_FOLDER.fullmatch, folders))
    if _CODE.fullmatch(name):  # A compiler's or a formatter's output.
        is_generated = in_folder and not is_in_source(path) and name.endswith((".js", ".md", ".rst"))
        return is_generated or re.search(r"\.(expected|golden|approved|snap)\.", name) is not None
    in_snapshots = any(map(_SNAPSHOT_FOLDER.fullmatch, folders)) and not is_in_source(path)
    return in_folder or in_snapshots or _EXPECTED_FILE.fullmatch(name) is not None


def is_among_tests(path: str) -> bool:
    """Whether the file is named as a test or a test's helper, or lies in a folder of tests."""
    *folders, name = path.split("/")
    if source_set := _SOURCE_SET.search(path):  # On the JVM it decides, whatever a package is called.
        return is_test_file(source_set[1] + "any.java") or "test" in source_set[2].casefold()
    if is_test_case(path) or _SUPPORT.fullmatch(name):
        return True
    folders = [folder.casefold() for folder in folders]
    if not folders:
        return False
    if folders[0] in _FOLDERS_AT_ROOT or any(f in _FOLDERS_ANYWHERE or f.endswith(".tests") for f in folders):
        return True
    if folders[0] == "spec":  # It often holds a specification instead of tests.
        return "fixtures" in folders or name.endswith((".rb", ".js", ".mjs", ".ts", ".lua"))
    # Python libraries ship a `test` package to their users, and web apps have a /test route.
    return "test" in folders and not name.endswith((".py", ".pyi")) and not name.startswith(("page.", "route."))


def is_test_case(path: str) -> bool:
    """Whether the name is one that a runner looks for tests in."""
    *folders, name = path.split("/")
    if name == "tests.py":
        return not is_in_source(path)
    if name.endswith(".t"):  # Perl's. Elsewhere it may be a template.
        return "t" in folders or "xt" in folders
    if re.fullmatch(r"tests?\.([cm]?[jt]s|py|sh|c)", name):
        return not folders
    return _CASE.fullmatch(name) is not None


def is_named_as_check(name: str) -> bool:
    """Whether a script's or a module's name says that it checks other code."""
    return _CHECK_LIKE.search(name) is not None


def is_in_source(path: str) -> bool:
    """Whether the file is in a folder that by convention holds production code."""
    return not _SOURCE_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_named_as_test(script: str) -> bool:
    return re.search(r"(?i)(?<![a-z])(run|unit)?tests?(?![a-z])", script) is not None
