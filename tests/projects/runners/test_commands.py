import json

import pytest

from harness.parts import need
from remit.domain.check import Check
from remit.projects import misses_coverage, only_tests, runners_of


@pytest.mark.parametrize(
    ("command", "changed", "expected"),
    [
        ("pytest -q", ["tests/test_a.py", "tests/conftest.py"], "pytest -q tests/test_a.py"),
        (
            "X=1 python -m pytest -c a.ini tests",
            ["tests/test_a b.py"],
            "X=1 python -m pytest -c a.ini 'tests/test_a b.py'",
        ),
        ("pytest tests/unit", ["tests/test_a.py"], None),
        ("pytest", ["tests/data.json"], None),
        ("pytest && mypy", ["tests/test_a.py"], None),
        ("make test", ["tests/test_a.py"], None),
        (
            "python -m unittest discover -s tests",
            ["tests/test_a.py"],
            "python -m unittest discover -s tests -p test_a.py",
        ),
        ("go test -race ./...", ["cart/a_test.go", "cart/b_test.go"], "go test -race ./cart"),
        ("bundle exec rspec", ["spec/a_spec.rb", "spec/spec_helper.rb"], "bundle exec rspec spec/a_spec.rb"),
        ("bats tests", ["tests/a.bats"], "bats tests/a.bats"),
        ("bun test", ["a.test.ts"], "bun test a.test.ts"),
        ("python manage.py test", ["tests/test_a.py"], None),
        ("cargo test", ["tests/cart.rs"], "cargo test --test cart"),
        ("node --test 'test/*.js'", ["test/a.js"], "node --test test/a.js"),
    ],
)
def test_check_is_narrowed_to_the_changed_tests_where_its_runner_allows(tree, command, changed, expected):
    files = tree(dict.fromkeys([*changed, "a.ini", "tests/unit/test_b.py"], ""))

    assert only_tests(Check(command=command), changed, files) == expected


def test_npm_script_in_a_sub_project_is_narrowed(tree, run):
    need("node")
    test = "require('node:test')('{}', () => {{}})"
    files = {"web/package.json": '{"scripts": {"test": "node --test test/"}}'}
    files |= {"web/test/old.js": test.format("old"), "web/test/new.js": test.format("new")}

    command = only_tests(Check(command="npm test", cwd="web"), ["web/test/new.js"], tree(files))

    assert run(files, command, cwd="web").results.passed_ids == ("new",)


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("make test", {"Makefile": "test:\n\tgo vet ./...\n\tsh ci.sh", "ci.sh": "go test ./..."}, ["go test"]),
        ("go vet ./... && cargo build", {}, []),
        (
            "npm test",
            {"package.json": json.dumps({"scripts": {"test": "c8 node --test && ava"}})},
            ["AVA", "node:test"],
        ),
        ("bun run test", {"package.json": json.dumps({"scripts": {"test": "vitest"}})}, ["Vitest"]),
        ("python manage.py test", {}, ["unittest"]),
        ("python runtests.py", {"runtests.py": "import pytest"}, ["pytest"]),
        ("bundle exec rake test", {"test/helper.rb": "require 'test/unit'"}, ["test-unit"]),
        ("rake rubocop", {"test/helper.rb": "require 'test/unit'"}, []),
        ("./gradlew --offline test", {}, ["Gradle"]),
        ("vendor/bin/phpunit", {}, ["PHPUnit"]),
    ],
)
def test_runners_are_found_through_make_npm_and_scripts(tree, command, files, expected):
    assert [runner.name for runner in runners_of(Check(command=command), tree(files))] == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("ERROR: Coverage for lines (98.5%) does not meet global threshold (100%)", True),
        ('Jest: "global" coverage threshold for branches (100%) not met: 50%', True),
        ("FAIL Required test coverage of 100% not reached. Total coverage: 91.30%", True),
        ("Coverage failure: total of 91 is less than fail-under=100", True),
        ("Line coverage (80.00%) is below the expected minimum coverage (90.00%).", True),
        ("Required test coverage of 90% reached. Total coverage: 91.30%", False),
    ],
)
def test_missed_coverage_threshold_is_recognised(output, expected):
    assert misses_coverage(output) == expected


@pytest.mark.parametrize(
    ("command", "runners"),
    [
        ("./prove", []),
        ("scripts/jest", []),
        ("./mvnw test", ["Maven Surefire"]),
        ("./gradlew test", ["Gradle"]),
        ("./manage.py test", ["unittest"]),
        ("bin/rspec", ["RSpec"]),
        ("test/bats/bin/bats test", ["bats"]),
        ("node_modules/.bin/jest", ["Jest"]),
    ],
)
def test_tracked_script_with_a_runners_name_is_that_runner_only_if_it_is_a_known_wrapper(tree, command, runners):
    files = tree({command.split()[0].removeprefix("./"): ""})

    assert [runner.name for runner in runners_of(Check(command=command), files)] == runners
