"""The commands that probes run, and the caveats that they give."""

import json
from types import SimpleNamespace

import pytest

from remit.domain.check import Check
from remit.domain.probes import Probes, Unnoticed
from remit.gate.probes import caveats_of_probes
from remit.projects.runners.narrow import has_linter, only_nearest_tests, without_linters

BIN = 'PATH="$PWD/node_modules/.bin:$PATH"'


def tree_of(files):
    return SimpleNamespace(paths=files.keys(), read=lambda path: files[path].encode() if path in files else None)


@pytest.mark.parametrize(
    ("command", "scripts", "expected"),
    [
        ("ruff check . && pytest -q && python -m mypy", {}, "pytest -q"),
        ("cargo clippy", {}, ""),
        ("npm test", {"test": "xo && ava && tsd"}, f"{BIN} ava"),
        ("npm test", {"test": "tsc && node --test dist"}, "npm test"),
        ("npm test", {"pretest": "npm run style", "style": "eslint .", "test": "npm run t", "t": "tap"}, "npm run t"),
        ("npm test", {"test": "xo && npm test"}, "npm test"),
        ("mypy; pytest", {}, "mypy; pytest"),
    ],
)
def test_linters_are_taken_out_and_builds_stay(command, scripts, expected):
    tree = tree_of({"package.json": json.dumps({"scripts": scripts})})

    assert without_linters(Check(command=command), tree) == expected


def test_linter_that_cannot_be_taken_out_is_known():
    tree = tree_of({"Makefile": "test:\n\tflake8\n\tpytest\nquick:\n\tpytest\n"})

    assert [has_linter(Check(command=f"make {goal}"), tree) for goal in ("test", "quick")] == [True, False]


@pytest.mark.parametrize(
    ("command", "source", "changed", "expected"),
    [
        ("pytest -q", "shop/cart.py", [], "pytest -q tests/test_cart.py"),
        ("pytest -q", "shop/cart.py", ["tests/test_tax.py"], "pytest -q tests/test_tax.py tests/test_cart.py"),
        ("pytest -q", "shop/other.py", [], None),
        ("go test ./...", "fee/rates.go", [], "go test ./fee"),
        ("cargo test --no-fail-fast", "src/lib.rs", [], "cargo test --no-fail-fast --lib"),
    ],
)
def test_nearest_tests(command, source, changed, expected):
    paths = (source, "tests/test_cart.py", "tests/test_tax.py", "fee/fee_test.go", "tax/tax_test.go")

    assert (
        only_nearest_tests(Check(command=command), source, changed, tree_of(dict.fromkeys(paths, "#[test]")))
        == expected
    )


def test_caveats_are_bounded_and_count_the_rest():
    unnoticed = tuple(Unnoticed(path="a.py", line=line, change="1 to 0") for line in range(1, 101))

    caveats = caveats_of_probes(Probes(tried=100, unnoticed=unnoticed))

    assert len(caveats) == 10
    assert caveats[-1].text.startswith("no test notices a change to 91 more lines: a.py:10, a.py:11")
