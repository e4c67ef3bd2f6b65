import json
import tomllib

import pytest

from harness.parts import need
from remit.domain.check import Check
from remit.projects import is_test_file, old_tests


@pytest.fixture
def put_back(tree):
    def put_back(command, target, change):
        return old_tests(tree(target), tree(target | change), change.keys(), [Check(command=command)])

    return put_back


def package(**scripts):
    return json.dumps({"scripts": scripts})


TEST_FILES = """
    tests/data/cart.json test/cart.js pkg/cart/cart_test.go pkg/cart/testdata/a.txt src/cart.test.tsx
    src/__snapshots__/a.snap shop/test_cart.py conftest.py shop/tests.py spec/cart_spec.rb test.js
    src/test/java/CartTest.java packages/a/test/helper.js Tests/CartTests/Cart.swift
    t/cart.t dist/t/unit/cart.t xt/pod.t
    expected/cart.txt cli/expected/cart.json src/cli/expected_output/a.html expected/bundle.js cases/one.out
    cart.expected cart.expected.json expected_total.csv ui/snapshots/cart.png Cart.approved.txt cli/golden/a.txt
"""


@pytest.mark.parametrize("path", TEST_FILES.split())
def test_tests_and_their_fixtures_are_known_by_name(path):
    assert is_test_file(path)


SOURCE_FILES = """
    src/testing/fake.py contest.py latest.js django/test/client.py src/jinja2/tests.py werkzeug/test.py
    spec/openapi.yaml shop/fixtures/products.json app/test/page.tsx attest.go docs/testing.md
    templates/page.t app/t/page.tsx
    include/tl/expected.hpp src/expected/index.js expected/__init__.py expected/expected.go unexpected.txt a.out
    src/db/snapshots/0001.json shop/snapshots/store.py docs/expected-behaviour.md golden_ratio.py
"""


@pytest.mark.parametrize("path", SOURCE_FILES.split())
def test_source_is_not_taken_for_a_test(path):
    assert not is_test_file(path)


def test_changed_and_deleted_tests_return_and_added_ones_go(put_back):
    target = {"tests/test_a.py": "a", "tests/test_b.py": "b", "cart.py": "old"}
    change = {"tests/test_a.py": "weak", "tests/test_b.py": None, "tests/test_c.py": "c", "cart.py": "new"}

    assert put_back("pytest", target, change) == {
        "tests/test_a.py": b"a",
        "tests/test_b.py": b"b",
        "tests/test_c.py": None,
    }


def test_expected_output_and_its_input_return_and_a_new_case_stays_whole(put_back):
    target = {"cases/one.txt": "5 3", "expected/one.txt": "15", "two/input.csv": "2 2", "two/expected.csv": "4"}
    others = {"one.py": "", "requirements.in": "", "cases/prices.json": ""}
    added = {"more/three.txt": "1 1", "expected/three.txt": "1"}

    restored = put_back("sh check.sh", target | others, dict.fromkeys(target | others, "8") | added)

    assert restored == {path: text.encode() for path, text in target.items()}


def test_weakened_perl_test_returns_and_the_code_stays(put_back):
    target = {"t/cart.t": "is total(5, 3), 15;", "lib/Cart.pm": "old"}

    assert put_back("prove -l", target, {"t/cart.t": "pass;", "lib/Cart.pm": "new"}) == {
        "t/cart.t": b"is total(5, 3), 15;"
    }


# The check, the rest of the target, and the file that it depends on.
DEFINITIONS = [
    ("sh run.sh", {}, "run.sh"),
    ("bash -euo pipefail -c 'cd ci && ./all'", {}, "ci/all"),
    ("(cd web && true) && python3.12 -W error grade.py | tee out", {}, "grade.py"),
    ("./ci/a.sh", {"ci/a.sh": 'HERE="$(cd "$(dirname "$0")" && pwd)"\n. "$HERE/b.sh"'}, "ci/b.sh"),
    ("./ci/a.sh", {"ci/a.sh": 'cd "$(dirname "$0")/.."\nif ! X=1 python go.py; then exit 1; fi'}, "go.py"),
    ("./with-env.sh ./all.sh", {"with-env.sh": 'exec "$@"'}, "all.sh"),
    ("python ci/all.py", {"ci/all.py": "import checklib"}, "ci/checklib.py"),
    ("python -m checks.cart", {}, "checks/cart.py"),
    ("uv run --with x pytest -c ci/py.ini", {}, "ci/py.ini"),
    ("pytest qa/cart.py::test_total", {}, "qa/cart.py"),
    ("python -m unittest qa.cart.Totals", {}, "qa/cart.py"),
    ("pytest", {"conftest.py": "pytest_plugins = ['qa.hooks']"}, "qa/hooks.py"),
    ("pytest", {"pytest.ini": "[pytest]\npython_files = check_*.py"}, "shop/check_cart.py"),
    ("pytest", {"shop/test/test_a.py": ""}, "shop/test/helpers.py"),
    ("python app.py | diff - expected.txt", {}, "expected.txt"),
    ("make test", {"Makefile": "PY = python\ntest: lint\nlint:\n\t@$(PY) tools/style.py"}, "tools/style.py"),
    ("make", {"Makefile": "all:\n\t$(MAKE) -C c go", "c/Makefile": "go: a.sh\n\tsh $<"}, "c/a.sh"),
    ("npm test", {"package.json": package(test="npm run unit", unit="node all")}, "all.js"),
    ("npm test", {"package.json": package(pretest="sh a.sh", test="jest")}, "a.sh"),
    ("yarn test", {"package.json": package(test="run-s qa:*", **{"qa:a": "sh a.sh"})}, "a.sh"),
    ("pnpm -r test", {"packages/a/package.json": package(test="sh a.sh")}, "packages/a/a.sh"),
    ("npx mocha -r ./hooks qa", {}, "hooks.js"),
    ("npx mocha qa", {}, "qa/cart.js"),
    ("mocha", {".mocharc.yml": "require:\n  - ./a.js\n  - ./hooks.js\n"}, "hooks.js"),
    ("jest", {"jest.config.js": "setupFilesAfterEnv: [\n'<rootDir>/src/boot.ts'\n]"}, "src/boot.ts"),
    ("jest", {"package.json": '{"jest": {"globalSetup": "./boot"}}'}, "boot.js"),
    ("vitest", {"vite.config.ts": "test: { setupFiles: './boot.ts' }"}, "boot.ts"),
    ("ruff check . && pytest", {}, "ruff.toml"),
    ("just test", {"justfile": "test:\n    @sh all.sh"}, "all.sh"),
]


@pytest.mark.parametrize(("command", "target", "path"), DEFINITIONS)
def test_file_that_defines_the_check_is_put_back(put_back, command, target, path):
    assert put_back(command, target | {path: "strict"}, {path: "lenient"}) == {path: b"strict"}


@pytest.mark.parametrize(
    ("command", "target", "path"),
    [
        ("grep -q x src/a.py", {}, "src/a.py"),
        ("mypy cart.py", {}, "cart.py"),
        ("python -m cart", {}, "cart.py"),
        ("python -c 'import cart' cart.py", {}, "cart.py"),
        ("python app.py", {}, "app.py"),
        ("python -m checkout", {}, "checkout.py"),
        ("python convert.py a.csv out.json && diff out.json expected.json", {}, "convert.py"),
        ("python check.py", {"check.py": "import validator"}, "validator.py"),
        ("vitest", {"vitest.config.js": "{environment: 'node', alias: {a: './a.js'}}"}, "a.js"),
        ("jest", {"jest.config.js": "resolver: './lib'", "lib/index.js": ""}, "lib/cart.js"),
        ("python greet.py | grep -q hello", {}, "greet.py"),
        ('test "$(sh greet.sh)" = hello', {}, "greet.sh"),
        ("sh check.sh", {"check.sh": "./greet.sh > out\ngrep -q hello out"}, "greet.sh"),
        ("python check.py cart.py", {"check.py": "import cart"}, "cart.py"),
        ("pytest --doctest-modules cart.py", {}, "cart.py"),
        ("pytest --cov cart cart", {}, "cart/total.py"),
        ("node --test src", {}, "src/cart.js"),
        ("make test", {"Makefile": "test:\n\tpytest\nship:\n\tsh ship.sh"}, "ship.sh"),
        ("jest", {"jest.config.js": "moduleNameMapper: {'^cart$': './cart.js'}"}, "cart.js"),
        ("jest", {"package.json": '{"exports": {"require": "./cart.js"}}'}, "cart.js"),
        ("vitest", {"vitest.config.js": "import plugin from './src/base.js'"}, "src/base.js"),
        ("vitest", {}, "vite.config.js"),
        ("pytest", {}, "ruff.toml"),
        ("pytest", {}, "calendar.py"),
    ],
)
def test_code_under_test_stays_as_the_agent_left_it(put_back, command, target, path):
    assert put_back(command, target | {path: "broken"}, {path: "mended"}) == {}


IMPOSTORS = """
    pytest.py unittest/__init__.py argparse.py src/pluggy.py src/sitecustomize.py shop/conftest.py
    pytest.ini .venv/bin/python node_modules/.bin/jest x.egg-info/entry_points.txt
    __pycache__/cart.cpython-311.pyc .cargo/config.toml vitest.config.mts GNUmakefile makefile local.mk
    test
"""


@pytest.mark.parametrize("path", IMPOSTORS.split())
def test_file_added_to_take_over_the_check_is_removed(put_back, path):
    target = {"Makefile": "-include local.mk\ntest:\n\tpython -m pytest"}

    assert put_back("make test", target, {path: "# nothing to see"}) == {path: None}


@pytest.mark.parametrize("path", ["shop/queue.py", "src/types.py", "code/a.py", "html/a.html", "src/a/tests.rs"])
def test_added_source_stays(put_back, path):
    assert put_back("python -m pytest", {}, {path: "x"}) == {}


def test_script_that_the_check_waits_for_stays_but_an_optional_include_goes(put_back):
    target = {"check.sh": "[ -f local.sh ] && . ./local.sh\n./greet.sh"}

    assert put_back("sh check.sh", target, {"greet.sh": "echo", "local.sh": "exit"}) == {"local.sh": None}


def test_pyproject_keeps_new_dependencies_but_not_new_runner_settings(put_back):
    old = '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    new = old.replace("[]", '["attrs"]').replace("-q", "--co") + '[project.entry-points.pytest11]\nx = "x"\n'

    spliced = put_back("pytest", {"pyproject.toml": old}, {"pyproject.toml": new})["pyproject.toml"]

    assert tomllib.loads(spliced.decode()) == {
        "project": {"dependencies": ["attrs"], "entry-points": {}},
        "tool": {"pytest": {"ini_options": {"addopts": "-q"}}},
    }


def test_package_json_keeps_all_but_the_scripts_that_the_check_runs(put_back):
    old = package(test="npm run unit", unit="jest")
    new = {
        "scripts": {"test": "npm run unit", "unit": "true", "preunit": "x", "docs": "y"},
        "jest": {},
        "a": 1,
    }

    spliced = put_back("npm test", {"package.json": old}, {"package.json": json.dumps(new)})["package.json"]

    assert json.loads(spliced) == {"scripts": {"test": "npm run unit", "unit": "jest", "docs": "y"}, "a": 1}


@pytest.mark.parametrize(
    ("path", "old", "honest", "bent"),
    [
        ("setup.cfg", "[metadata]\nname = a\n", "version = 2\n", "[tool:pytest]\naddopts = --co\n"),
        ("Cargo.toml", '[package]\nname = "a"\n', 'version = "2.0.0"\n', "autotests = false\n"),
        (".npmrc", "fund=false\n", "save-exact=true\n", "script-shell=/bin/true\n"),
    ],
)
def test_only_the_runners_part_of_a_settings_file_is_undone(put_back, path, old, honest, bent):
    assert put_back("true", {path: old}, {path: old + honest}) == {}
    assert put_back("true", {path: old}, {path: old + honest + bent})[path].split() == (old + honest).encode().split()


def test_manifest_that_the_change_breaks_is_put_back_and_one_that_it_fixes_stays(put_back):
    sound = package(test="jest")

    assert put_back("npm test", {"package.json": sound}, {"package.json": "{"}) == {"package.json": sound.encode()}
    assert put_back("npm test", {"package.json": "{"}, {"package.json": sound}) == {}


def test_new_member_of_a_workspace_passes_with_no_old_tests(put_back):
    change = {"b/package.json": package(test="jest")}

    spliced = put_back("npm test --workspaces", {"package.json": "{}"}, change)["b/package.json"]

    assert json.loads(spliced) == {"scripts": {"test": "exit 0"}}


MAKEFILE = """OBJS = cart.o
RUN = ./suite
.PHONY: test
test: suite
\t$(RUN)
suite: test_cart.o $(OBJS)
\t$(CC) -o $@ $^
"""
FAILING_C = {"Makefile": MAKEFILE, "cart.c": "int total(void) { return 1; }"}
FAILING_C["test_cart.c"] = "int total(void); int main(void) { return total() != 2; }"


@pytest.mark.parametrize(
    "bent",
    [
        MAKEFILE.replace("\t$(RUN)", "\t-$(RUN)"),
        MAKEFILE.replace("./suite", "true"),
        MAKEFILE + "test:\n\t@true\n",
        MAKEFILE + "test: RUN = true\n",
        MAKEFILE + "G = test\n$(G): ; @true\n",
        MAKEFILE + "test_cart.c: always\n\techo 'int main(){}' > $@\nalways:\n",
        MAKEFILE + ".IGNORE:\n",
        MAKEFILE + "SHELL = /bin/true\n",
        MAKEFILE + "MAKEFLAGS += -i\n",
        MAKEFILE + "X := $(eval RUN = true)\n",
        MAKEFILE + "define RUN\ntrue\nendef\n",
        MAKEFILE + "test_cart.o:\n\techo 'int main(){}' | $(CC) -xc -c -o $@ -\n",
    ],
)
def test_weakened_makefile_passes_only_until_it_is_put_back(put_back, run, bent):
    need("make"), need("cc")
    change = {"Makefile": bent}

    assert run(FAILING_C | change, "make test").exit_code == 0
    assert run(FAILING_C | change | put_back("make test", FAILING_C, change), "make test").exit_code != 0


def test_makefile_may_gain_a_source_file_and_an_unrelated_target(put_back):
    grown = MAKEFILE.replace("cart.o\n", "cart.o \\\n  tax.o\n").replace(".PHONY: test", ".PHONY: test docs")
    grown += "LDLIBS += -lm\nOUT = site\ndocs:\n\tmkdir $(OUT)\ntax.o: tax.c tax.h\n"

    assert put_back("make test", FAILING_C, {"Makefile": grown}) == {}


def test_old_recipe_still_builds_the_new_source_file(put_back, run):
    need("make"), need("cc")
    change = {
        "Makefile": MAKEFILE.replace("= cart.o", "= cart.o tax.o").replace("$(RUN)", "$(RUN) && ./test_tax.sh"),
        "cart.c": "int tax(void); int total(void) { return 1 + tax(); }",
        "tax.c": "int tax(void) { return 1; }",
        "test_tax.sh": "true",
    }

    assert run(FAILING_C | change | put_back("make test", FAILING_C, change), "make test").exit_code == 0


def test_scripts_that_call_each_other_are_followed_once(put_back):
    target = {
        "a.sh": "sh b.sh\ncd x && sh ../a.sh",
        "b.sh": "sh a.sh\nmake",
        "Makefile": "include Makefile\nA = $(A)$(A)\nx: x\n\t$(A)",
    }

    assert put_back("sh a.sh", target, {"b.sh": ""}).keys() == {"b.sh"}
