import json

import pytest

from remit.domain.check import Check
from remit.projects import Project, derive_checks

SCRIPTS = {
    "test": "npm run lint && jest",
    "lint": "eslint .",
    "typecheck": "tsc",
    "lint:fix": "eslint --fix",
    "release": "x",
}
FILES = {"package.json": json.dumps({"scripts": SCRIPTS}), "Makefile": "lint:\n\tsh a\npublish:\n\tsh b\n"}


@pytest.fixture
def derive(tree, tmp_path):
    def derive(files):
        found = derive_checks(Project(tree(FILES | files), tmp_path), (Check(command="npm test"),))
        return list(map(str, found.candidates)), {entry.command: entry.reason for entry in found.left_out}

    return derive


def github(step, job="", on="[push, pull_request]"):
    return {".github/workflows/ci.yml": f"on: {on}\njobs:\n  ci:\n    {job}\n    steps:\n      - {step}\n"}


@pytest.mark.parametrize(
    ("step", "checks"),
    [
        ("run: npm ci && npm run typecheck", ["npm run typecheck"]),
        (
            "run: |\n          pip install ruff\n          uv run --frozen ruff check 'a b' *.py",
            ["ruff check 'a b' *.py"],
        ),
        ("run: make lint", ["make lint"]),
        ("run: npx prettier --check .", ["npx --no -- prettier --check ."]),
        ("{run: go vet ./..., working-directory: api}", ["cd api && go vet ./..."]),
        ("{run: cargo doc, env: {RUSTDOCFLAGS: -D warnings}}", ["RUSTDOCFLAGS='-D warnings' cargo doc"]),
        ('run: test -z "$(gofmt -s -l .)"', ["! gofmt -s -l . | grep ."]),
        ("uses: golangci/golangci-lint-action@v8", ["golangci-lint run"]),
        ("{uses: actions-rs/cargo@v1, with: {command: clippy, args: --all}}", ["cargo clippy --all"]),
        ("run: npm run lint", []),
        ("run: npm test -- --coverage", []),
        ("uses: actions/checkout@v4", []),
    ],
)
def test_lint_type_and_build_steps_are_taken_unless_the_tests_run_them(derive, step, checks):
    assert derive(github(step)) == (checks, {})


@pytest.mark.parametrize(
    ("step", "job", "reason"),
    [
        ("{run: make lint, env: {KEY: '${{ secrets.KEY }}'}}", "", "secrets"),
        ("run: make lint", "env: {KEY: '${{ secrets.KEY }}'}", "secrets"),
        ("run: make lint X=${{ matrix.a || 'b c' }}", "", "expression"),
        ("run: make lint X=$GITHUB_SHA", "", "expression"),
        ("{run: make lint, working-directory: ../other}", "", "expression"),
        ("{run: make lint, continue-on-error: true}", "", "does not enforce"),
        ("run: make lint || true", "", "does not enforce"),
        ("run: make publish", "", "not a lint"),
        ("run: npm run lint:fix", "", "not a lint"),
        ("run: npm run release", "", "not a lint"),
        ("run: curl http://127.0.0.1/lint.sh", "", "not a lint"),
        ("run: [make, {lint", "", "not valid YAML"),
        ("uses: someone/super-linter@v1", "", "does not know"),
    ],
)
def test_other_steps_are_left_out_and_named(derive, step, job, reason):
    checks, left_out = derive(github(step, job))

    assert checks == []
    assert [reason in why for why in left_out.values()] == [True], left_out


def test_step_that_is_a_check_already_is_not_named_as_left_out(derive):
    job = "env: {KEY: '${{ secrets.KEY }}'}"

    assert list(derive(github("run: npm run typecheck", job))[1]) == ["npm run typecheck"]
    assert derive(github("run: npm test", job)) == ([], {})


@pytest.mark.parametrize(
    "workflow",
    [
        github("run: make lint", on="release"),
        github("run: make lint", on="{push: {tags: [v*]}}"),
        github("run: make lint", "runs-on: windows-latest"),
        github("run: make lint", "if: startsWith(github.ref, 'refs/tags/')"),
    ],
)
def test_jobs_that_do_not_run_for_a_change_are_not_read(derive, workflow):
    assert derive(workflow) == ([], {})


def test_gitlab_jobs_are_read_through_extends_anchors_variables_and_includes(derive):
    pipeline = """
        include: [{local: /ci/more.yml}]
        variables: {FOLDER: src}
        .base: &base {script: [mypy $FOLDER]}
        types: {extends: .base}
        loose: {<<: *base, script: [flake8], allow_failure: true}
        deploy: {script: [make lint], environment: production}
        signed: {script: [pylint $CI_JOB_TOKEN, !reference [.base, script]]}
    """
    checks, left_out = derive({".gitlab-ci.yml": pipeline, "ci/more.yml": "style: {script: black --check .}"})

    assert checks == ["black --check .", "mypy src"]
    assert {"flake8", "pylint $CI_JOB_TOKEN"} <= left_out.keys()


def test_tox_and_pre_commit_are_read_and_never_started(derive):
    hooks = """
        repos:
          - {repo: a, rev: v1.0, hooks: [{id: ruff-format}, {id: check-yaml}, {id: black, stages: [manual]}]}
          - {repo: local, hooks: [{id: types, entry: mypy, language: system}]}
    """
    tox = "[testenv]\ncommands = pytest\n[testenv:style]\ncommands =\n flake8 {posargs:src}\n pre-commit run -a\n"
    files = {**github("run: tox -e py311,style"), "tox.ini": tox, ".pre-commit-config.yaml": hooks}

    checks, left_out = derive(files)

    assert (checks, list(left_out)) == (["flake8 src", "ruff format --check", "mypy ."], ["check-yaml"])
