import json

import pytest

from remit.domain.check import Check
from remit.projects import later_steps

NODE_PATH = 'export PATH="$PWD/node_modules/.bin:$PATH"'
SCRIPT = """\
#!/bin/sh
set -eu
cd "$(dirname "$0")/.."  # the root
export STRICT=1
if [ -d out ]; then
    rm -r out
fi
pytest -q || exit 1
echo "Types"
mypy \\
  src
for file in *.sh; do sh -n "$file"; done
"""
IN_SCRIPT = 'cd "$(dirname "ci/all.sh")/.." && export STRICT=1 && '


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("pytest", {}, []),
        ("make build && ruff check && pytest", {}, []),
        ("pytest && mypy && ! grep -r 'a && b' src", {}, ["mypy", "! grep -r 'a && b' src"]),
        ("cd api && make && pytest && mypy", {}, ["cd api && mypy"]),
        ("pytest && cd web && A=1 && npx jest", {}, ["cd web && A=1 && npx jest"]),
        ("(cd api && pytest && mypy) && eslint .", {}, ["cd api && mypy", "eslint ."]),
        ("pytest 2>&1 | tee log &&\n mypy >out", {}, ["mypy >out"]),
        ("python check.py && mypy", {}, ["mypy"]),
        ("sh -ec 'pytest; mypy'", {}, ["mypy"]),
        ("npm test", package(pretest="tsc", test="jest"), []),
        ("npm test", package(test="jest && tsd", posttest="xo"), [f"{NODE_PATH} && tsd", f"{NODE_PATH} && xo"]),
        ("yarn test", package(test="npm run unit && xo", unit="ava"), [f"{NODE_PATH} && xo"]),
        ("make test", {"Makefile": "T = mypy\ntest: out\n\tcd a && pytest\n\t@$(T) $$PWD\n\t-xo\nout:"}, ["mypy $PWD"]),
        ("make", {"Makefile": "all: build unit types\nunit:\n\tpytest\ntypes:\n\tmypy\nbuild:"}, ["make types"]),
        ("make unit types", {"Makefile": "unit:\n\tpytest\ntypes:\n\tmypy"}, ["make types"]),
        ("A=1 sh all.sh", {"all.sh": "pytest && mypy"}, ["export A=1 && mypy"]),
        (
            "ci/all.sh",
            {"ci/all.sh": SCRIPT},
            [f"{IN_SCRIPT}mypy    src", f'{IN_SCRIPT}for file in *.sh; do sh -n "$file"; done'],
        ),
    ],
)
def test_each_step_after_the_tests_can_run_alone(tree, command, files, expected):
    found = later_steps(Check(command=command), tree(files))

    assert ([check.command for check in found.checks], found.complete) == (expected, True)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("if true; then pytest && mypy; fi", {}),
        ("pytest && mypy || echo failed", {}),
        ("sh all.sh", {"all.sh": "pytest || status=1\nmypy || status=1\nexit $status"}),
        ("sh all.sh", {"all.sh": "serve &\npytest && mypy"}),
        ("npm test", package(test="run-s unit lint", unit="jest", lint="eslint .")),
        ("make test", {"Makefile": "test:\n\tpytest\n\tmypy $(wildcard *.py)"}),
        ("make test", {"Makefile": "test:\n\tpytest\nifdef CI\n\tmypy\nendif"}),
    ],
)
def test_steps_that_cannot_be_taken_out_are_not_guessed(tree, command, files):
    found = later_steps(Check(command=command), tree(files))

    assert (found.checks, found.complete) == ((), False)


def test_script_that_calls_itself_ends(tree):
    found = later_steps(Check(command="sh a.sh"), tree({"a.sh": "pytest\n" + "sh a.sh\n" * 9}))

    assert [check.command for check in found.checks] == ["pytest"]
