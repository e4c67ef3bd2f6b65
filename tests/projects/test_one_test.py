import pytest

from remit.domain.check import Check
from remit.projects import command_for_one


@pytest.mark.parametrize(
    ("check", "files", "command"),
    [
        ("go test ./...", ["go.mod", "cart_test.go"], "go test ./... -run NAME"),
        ("cargo test", ["Cargo.toml"], "cargo test NAME"),
        ("pytest -q", ["tests/test_benchmarks.py", "tests/test_cart.py"], "pytest -q tests/test_cart.py"),
        ("npx ava", ["index.test-d.ts", "test.js"], "npx ava test.js"),
    ],
)
def test_example_command_runs_a_part_of_the_tests(tree, check, files, command):
    assert command_for_one(Check(command=check), tree(dict.fromkeys(files, ""))) == command
