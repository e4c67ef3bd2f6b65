"""Which files hold a project's own, hand-written code."""

import re

from remit.projects.ecosystems import ECOSYSTEMS, is_manifest
from remit.projects.naming import is_in_source, is_test_file

# Below a source folder, these are ordinary names of packages.
_BESIDE_THE_PRODUCT = re.compile(r"(?i)_?(docs?|documentation|examples?|samples?|demos?|bench(es|marks?)?|fuzz(ing)?)")
_NOT_WRITTEN_HERE = re.compile(r"\..*|_?vendor(ed)?|third[_-]?party|node_modules|dist|_*generated_*")
_OTHER_FILES = re.compile(
    r"""
      \..* | .*\.(d\.[cm]?ts|pyi|min\.js|lock) | .*[._](pb|pb2|pb2_grpc|gen|generated)\.\w+
    | .*\.(config|conf|stories|bench)\.[cm]?[jt]sx? | (gulp|Grunt|nox|Rake)file(\.\w+)? | setup\.py | meson[._]options.*
    | .*\.(gradle|gradle\.kts|gemspec|cmake|m4) | test_?(util|helper)s?\.\w+
    """,
    re.VERBOSE,
)
_GENERATED = re.compile(
    r"(?im)^\W+.*(@generated|\bdo not (edit|modify)\b|\bauto-?generated (by|from|file|code)"
    r"|\b(file|code) (is|was) (automatically |auto-?)?generated)"
)
_BUILD_FILES = frozenset(name for ecosystem in ECOSYSTEMS for name in (*ecosystem.markers, *ecosystem.build_lists))
_HEADER_LINES = 15


def is_product_path(path: str) -> bool:
    """False for tests, docs, examples, manifests, tools' settings, and copies of other projects."""
    *folders, name = path.split("/")
    for depth, folder in enumerate(folders, 1):
        is_beside = _BESIDE_THE_PRODUCT.fullmatch(folder) and not is_in_source("/".join(folders[:depth]))
        if is_beside or _NOT_WRITTEN_HERE.fullmatch(folder):
            return False
    return not (name in _BUILD_FILES or _OTHER_FILES.fullmatch(name) or is_test_file(path) or is_manifest(path))


def is_generated(text: str) -> bool:
    header = (line[:200] for line in text.split("\n", _HEADER_LINES)[:_HEADER_LINES])
    return any(map(_GENERATED.search, header))
