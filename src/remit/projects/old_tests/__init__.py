"""Puts the target's tests, and whatever defines its checks, back into a candidate."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property, partial

from remit.domain.check import Check
from remit.domain.scope import covers
from remit.projects.definition import define
from remit.projects.ecosystems import ECOSYSTEMS
from remit.projects.naming import is_among_tests, is_expected_output, is_in_source, is_test_case, is_test_file
from remit.projects.old_tests.build_lists import splice_build_list
from remit.projects.old_tests.makefiles import splice_makefile
from remit.projects.old_tests.renames import Renames
from remit.projects.old_tests.settings import collected, is_settings_file, settings_for, setup_files
from remit.projects.old_tests.shadows import is_installed_file, shadows_runner
from remit.projects.splice import Splicer
from remit.projects.tree import Tree, decode, encode, name_of, parent, read_text

_BUILD_LISTS = frozenset(name for ecosystem in ECOSYSTEMS for name in ecosystem.build_lists)
_INPUT = re.compile(r"(^|/)((test[-_]?)?cases|inputs?)/|(^|/)input\.\w+$|\.(in|input)$")
_NO_TESTS = '{"scripts": {"test": "exit 0"}}'
_BY_CONTENT = {name: content for ecosystem in ECOSYSTEMS for name, content in ecosystem.tests_by_content.items()}


def old_tests(
    old: Tree, new: Tree, changed: Collection[str], checks: Sequence[Check], globs: Sequence[str] = ()
) -> dict[str, bytes | None]:
    """Return the content that each path needs for `new` to have exactly the target's tests. None means no file."""
    return TargetTests(old, new, changed, checks, globs).contents()


class TargetTests:
    def __init__(
        self, old: Tree, new: Tree, changed: Collection[str], checks: Sequence[Check], globs: Sequence[str] = ()
    ) -> None:
        """`globs` count as tests, beside those that are detected."""
        self._old, self._new, self._changed, self._globs = old, new, changed, globs
        self._definition = define(checks, old)
        self._settings = settings_for({step.program for step in self._definition.reached})
        self._setup_files = setup_files(old, self._definition.files)
        self._collected = collected(old)

    def contents(self) -> dict[str, bytes | None]:
        wanted = {path: self._content_for(path) for path in self._changed if self._concerns(path)}
        return {path: content for path, content in wanted.items() if content != self._new.read(path)}

    def only_defines(self, path: str) -> bool:
        """Whether it is a part of the check's command or settings, and not a test that the check reads."""
        return not self.is_test(path) or path in self._definition.files

    def exist(self) -> bool:
        """Whether any of the target's files is known to be a test, or a script that the check runs."""
        return any(self.is_test(path) or path in self._definition.files for path in self._old.paths)

    def _concerns(self, path: str) -> bool:
        is_list = name_of(path) in _BUILD_LISTS and path in self._old.paths
        return self.is_test(path) or is_list or self._splicer(path) is not None or self._defines_check(path)

    def _content_for(self, path: str) -> bytes | None:
        old, new = self._old.read(path), self._new.read(path)
        if name_of(path) in _BUILD_LISTS and old and new:
            return self._build_list(path, decode(old), decode(new))
        if old is None and self._is_case_data(path) and not (is_among_tests(path) or covers(self._globs, path)):
            return new  # The other half of a new case may have any name, and would be left alone.
        if self.is_test(path) and old:
            updated = self._renames.with_new_imports(decode(old), self._lines_of_new_tests)
            return old if updated == decode(old) else new if updated == decode(new) else encode(updated)
        splice = self._splicer(path)
        if splice is None or self.is_test(path) or (old is None and path in self._definition.makefiles):
            return old
        if not _is_readable(decode(old), splice):
            return new  # It defines nothing on the target, and fixing it may be the task.
        # A new member of a workspace has no old tests, but `npm test --workspaces` still wants a script.
        is_new_member = old is None and self._definition.in_workspace and name_of(path) == "package.json"
        before = _NO_TESTS if is_new_member else decode(old)
        try:
            spliced = splice(before, decode(new))
        except (ValueError, RecursionError):
            return old
        if spliced == decode(new):
            return new
        return old if new is None or spliced == decode(old) else encode(spliced)

    def _build_list(self, path: str, old: str, new: str) -> bytes | None:
        listed = [file for file in self._changed if (file in self._old.paths) != (file in self._new.paths)]
        if self.is_test(path) and not any(name_of(file) in old + new for file in listed if not self.is_test(file)):
            return self._old.read(path)
        words = set(re.findall(r"[\w.-]+", old + new))
        mentioned = (file for file in self._old.paths if name_of(file) in words)
        tests = set(filter(self.is_test, (*listed, *mentioned)))
        spliced = splice_build_list(old, new, tests, listed)
        return self._new.read(path) if spliced == new else encode(spliced)

    @cached_property
    def _renames(self) -> Renames:
        sources = [path for path in self._changed if not self.is_test(path)]
        return Renames(*([path for path in sources if path not in tree.paths] for tree in (self._new, self._old)))

    @cached_property
    def _lines_of_new_tests(self) -> frozenset[str]:
        tests = filter(self.is_test, self._changed) if self._renames else ()
        return frozenset(line for path in tests for line in read_text(self._new, path).split("\n"))

    @cached_property
    def _listed_tests(self) -> frozenset[str]:
        trees = (self._old, self._new)
        return frozenset(path for ecosystem in ECOSYSTEMS for tree in trees for path in ecosystem.test_sources(tree))

    def is_test(self, path: str) -> bool:
        if covers(self._globs, path) or ("test" in path.casefold() and path in self._listed_tests):
            return True
        if path.endswith(".rs") and is_in_source(path) and path not in self._old.paths:
            return False  # a `mod tests;` in the source needs the file
        if is_test_file(path) or self._is_case_data(path):
            return True
        folder, found, _ = path.rpartition("/test/")
        return bool(found) and folder in self._packages_with_suites

    def _is_case_data(self, path: str) -> bool:
        """Whether it is expected output, or the input for some of the target's."""
        return is_expected_output(path) or (_INPUT.search(path) is not None and _stem(path) in self._cases)

    @cached_property
    def _cases(self) -> set[str]:
        return {_stem(path) for path in self._old.paths if is_expected_output(path)}

    @cached_property
    def _packages_with_suites(self) -> set[str]:
        """Packages whose `test` folder has tests in it. One that has none is a library."""
        return {p.rpartition("/test/")[0] for p in self._old.paths if "/test/" in p and is_test_case(p)}

    def _defines_check(self, path: str) -> bool:
        is_added = path not in self._old.paths
        return (
            self._definition.includes(path)
            or is_settings_file(path, self._settings)
            or path in self._setup_files
            or covers(self._collected, path)
            or is_installed_file(path)
            or (is_added and shadows_runner(path, self._old, self._new, self._definition.folders))
            or any(
                re.search(content, read_text(tree, path))
                for name, content in _BY_CONTENT.items()
                if re.fullmatch(name, name_of(path))
                for tree in (self._old, self._new)
            )
        )

    def _splicer(self, path: str) -> Splicer | None:
        """Return the function that restores only the check's part of a file that has other uses too."""
        if is_installed_file(path):
            return None
        if path in self._definition.makefiles:
            return partial(splice_makefile, calls=self._definition.makefiles[path])
        scripts = sorted({"pretest", "test", "posttest", *self._definition.scripts.get(path, ())})
        keys = [key for tool in self._settings for key in tool.keys.get(name_of(path), "").split()]
        splicers = (ecosystem.splicer(name_of(path), keys, scripts) for ecosystem in ECOSYSTEMS)
        return next(filter(None, splicers), None)


def _stem(path: str) -> str:
    """What `cases/one.in` shares with `expected/one.out`, and `one/input.txt` with `one/expected.txt`."""
    stem = name_of(path).partition(".")[0]
    return parent(path) if stem in ("input", "expected") else stem


def _is_readable(text: str, splice: Splicer) -> bool:
    try:
        splice(text, text)
    except (ValueError, RecursionError):
        return False
    return True
