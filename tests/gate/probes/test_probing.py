"""Probes, run with real toolchains."""

import signal

import pytest

from harness.parts import need
from harness.scene import ended, until
from harness.shop import FINISH, MEND, MENDED, TESTS, write

SHIPPING = "def shipping(total):\n    if total >= 100:\n        return 0\n    return 5\n"
UNITTEST = "import unittest\nfrom src.shipping import *\nclass T(unittest.TestCase):\n    def test_it(self):\n"
LOOSE = UNITTEST + "        self.assertEqual([shipping(1), shipping(500)], [5, 0])\n"
STRICT = LOOSE.replace("500", "100")
BOUNDARY = [("src/shipping.py", 2, ">= to >")]


def rehearsed(scene, files, seconds=60):
    scene.configure(proof_seconds=seconds)
    scene.repo.commit(files)
    [result] = scene.remit("rehearse", "--commits", "1", "--json").json
    assert result["outcome"] == "lands", result
    return result


def unnoticed(result):
    assert result["probes"]["unreached"] == [], result
    return [(found["path"], found["line"], found["change"]) for found in result["probes"]["unnoticed"]]


def with_check(scene, *commands, files=None):
    scene.given({"src/cart.py": MENDED, "remit.toml": f"checks = {list(commands)}\n", **(files or {})})


def test_well_tested_fix_has_no_caveat(scene):
    scene.configure(proof_seconds=60)

    ran = scene.play(MEND)

    assert (ran.status, ran["caveats"]) == (0, []), ran
    assert ran["probes"]["tried"] == ran["probes"]["caught"] == 3


def test_untested_line_lands_with_a_caveat_that_the_manager_sees(scene):
    scene.configure(proof_seconds=60)

    ran = scene.play([MEND, write("src/shipping.py", SHIPPING), write("tests/test_shipping.py", LOOSE)])

    text = "no test notices a change to src/shipping.py:2 (>= to >)"
    assert (ran.status, ran["caveats"]) == (0, [{"kind": "untested_change", "text": text}]), ran
    assert unnoticed(ran) == BOUNDARY
    assert "src/shipping.py:2" in scene.model.seen("verdict")[-1].text
    assert scene.repo.read("src/shipping.py") == SHIPPING


def test_with_probes_off_only_code_is_unprobed(scene):
    code = rehearsed(scene, {"src/cart.py": MENDED}, seconds=0)
    comment = rehearsed(scene, {"src/cart.py": "# Totals.\n" + MENDED, "README.md": "New.\n"}, seconds=0)

    assert code["caveats"] == [{"kind": "unprobed", "text": "not probed: src/cart.py:2 (`proof_seconds` is 0)"}]
    assert comment["caveats"] == []


def test_every_check_must_miss_it_and_a_linter_does_not_count(scene):
    lint = "#!/bin/sh\n! grep -rq 'total > ' src\n"
    other = "import os\nif os.path.exists('src/fee.py'):\n    from src.fee import *\n    assert FEE == 7\n"
    files = {"lint": lint, "check_fee.py": other}
    with_check(scene, "./lint && python -m unittest", "python check_fee.py", files=files)

    result = rehearsed(scene, {"src/shipping.py": SHIPPING, "tests/test_shipping.py": LOOSE})

    assert unnoticed(result) == BOUNDARY
    scene.given({"src/fee.py": "FEE = 7\n"})
    assert unnoticed(rehearsed(scene, {"src/fee.py": "FEE = 3 + 4\n"})) == []


def test_early_return_is_reported_only_if_no_test_takes_it(scene):
    scene.given({"src/cart.py": MENDED})
    first, last = MENDED.splitlines(keepends=True)
    shortcut = first + "    if not items:\n        return 0\n"

    assert unnoticed(rehearsed(scene, {"src/cart.py": shortcut + last})) == []
    result = rehearsed(scene, {"src/cart.py": shortcut + "    if items is None:\n        return None\n" + last})
    assert unnoticed(result) == [("src/cart.py", 4, "lines 4-5 removed")]


def test_known_failure_does_not_catch_probes(scene):
    scene.configure(proof_seconds=60)
    scene.given({"tests/test_old.py": TESTS.replace("15", "-1")})
    steps = [MEND, write("src/shipping.py", SHIPPING), write("tests/test_shipping.py", LOOSE)]

    ran = scene.play(steps, options=("--allow", "known_failures"))

    assert (ran.status, unnoticed(ran)) == (0, BOUNDARY), ran


def test_test_that_fails_on_a_second_run_does_not_catch_probes(scene):
    once = "import os, tempfile, unittest\nclass T(unittest.TestCase):\n    def test_once(self):\n"
    once += "        os.mkdir('made')\n        os.mkdir(tempfile.gettempdir() + '/made')\n"
    with_check(scene, "python -m unittest", files={"tests/test_once.py": once})

    assert unnoticed(rehearsed(scene, {"src/shipping.py": SHIPPING, "tests/test_shipping.py": LOOSE})) == BOUNDARY


def test_test_that_starts_to_fail_by_itself_does_not_catch_probes(scene):
    """It counts its runs in a cache, which outlasts all cleaning, and fails from the third on."""
    flaky = "import os, unittest\nclass T(unittest.TestCase):\n    def test_flaky(self):\n"
    flaky += "        os.makedirs(runs := os.environ['XDG_CACHE_HOME'] + '/runs', exist_ok=True)\n"
    flaky += "        os.mkdir(f'{runs}/{len(os.listdir(runs))}')\n"
    flaky += "        assert 'probe' not in runs or len(os.listdir(runs)) < 3\n"
    with_check(scene, "python -m unittest", files={"tests/test_flaky.py": flaky})

    assert unnoticed(rehearsed(scene, {"src/shipping.py": SHIPPING, "tests/test_shipping.py": LOOSE})) == BOUNDARY


def test_stale_bytecode_does_not_hide_a_probe(scene):
    with_check(scene, "env -u PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX=$HOME/pyc python -m unittest")

    assert unnoticed(rehearsed(scene, {"src/shipping.py": SHIPPING, "tests/test_shipping.py": STRICT})) == []


def test_probe_that_never_ends_is_not_reported(scene):
    code = "def wait(done):\n    while not done:\n        done = True\n"
    with_check(scene, "python -m unittest", files={"src/shipping.py": code.replace("True", "False")})

    result = rehearsed(scene, {"src/shipping.py": code, "tests/test_shipping.py": UNITTEST + "        wait(False)\n"})

    assert (result["caveats"], result["probes"]["tried"]) == ([], 0)


def test_probe_that_does_not_build_is_neither_caught_nor_reported(scene):
    need("cc")
    files = {"Makefile": "test:\n\tcc test.c -o run && ./run\n", "fee.h": "\n", "test.c": "int main(void) {}\n"}
    scene.use_repo(files)
    test = '#include "fee.h"\nint main(void) { return FEE * 0; }\n'

    result = rehearsed(scene, {"fee.h": "#define FEE 5\n", "test.c": test})

    assert (unnoticed(result), result["probes"]["tried"]) == ([], 0)


def test_comments_docs_and_formatting_of_untested_code_are_not_reported(scene):
    with_check(scene, "python -m unittest", files={"src/shipping.py": SHIPPING})
    documented = SHIPPING.replace("\n", '\n    """Free from 100."""\n', 1).replace("5", "(\n        5  # Euros.\n    )")

    result = rehearsed(scene, {"src/shipping.py": documented, "docs/shipping.md": "Free if total >= 100.\n"})

    assert (result["caveats"], result["probes"]["tried"]) == ([], 0)


def slow_suite(scene):
    """Its far test never ends once `shipping` is wrong, so only a run without it can catch a probe."""
    far = "import time, unittest\nfrom src.shipping import *\nclass T(unittest.TestCase):\n    def test_far(self):\n"
    far += "        time.sleep(1.1 if shipping(1) in (4, 5) else 600)\n"
    files = {"tests/test_far.py": far, "tests/test_shipping.py": UNITTEST + "        assert shipping(1) in (4, 5)\n"}
    with_check(scene, "python -m unittest", files={**files, "src/shipping.py": "def shipping(total):\n    return 4\n"})
    exact = UNITTEST + "        assert shipping(1) == 5\n"
    return {"src/shipping.py": "def shipping(total):\n    return 5\n", "tests/test_shipping.py": exact}


def test_nearest_tests_run_first(scene):
    result = rehearsed(scene, slow_suite(scene))

    assert (unnoticed(result), result["probes"]["caught"]) == ([], 2)


def test_what_the_time_does_not_reach_is_named_and_not_reported(scene):
    change = slow_suite(scene) | {"src/fee.py": "FEE = 7\n"}

    result = rehearsed(scene, change, seconds=1)

    [caveat] = result["caveats"]
    assert (caveat["kind"], result["probes"]["unnoticed"]) == ("unprobed", [])
    assert "src/fee.py" in caveat["text"] and "1 s of `proof_seconds` were too few" in caveat["text"]


def test_interrupt_ends_a_probe(scene):
    scene.configure(proof_seconds=600)
    hangs = "import os, time\nfrom src.cart import total\n"
    hangs += "if total([(5, 3)]) < 2:\n    open('hangs', 'w')\n    time.sleep(600)\n"
    scene.given({"tests/test_hangs.py": hangs})
    scene.executor(MEND, FINISH)
    process = scene.spawn("run", "Count quantities", "--json")
    until(lambda: list(scene.home.glob("work/*/checkout-*/tree/hangs")), "the probe")

    process.send_signal(signal.SIGINT)

    assert (ended(process)["status"], scene.untouched) == ("stopped", True)


def test_what_is_built_is_built_again_for_each_probe(scene):
    settings = 'checks = ["python -m unittest"]\nprepare = ["mkdir -p out && cp src/*.py out"]\n'
    scene.given({"src/cart.py": MENDED, "remit.toml": settings, ".gitignore": "out\n", "src/shipping.py": ""})

    result = rehearsed(scene, {"src/shipping.py": SHIPPING, "tests/test_shipping.py": LOOSE.replace("src.", "out.")})

    assert unnoticed(result) == BOUNDARY


def test_refactoring_with_no_parser_is_reported_only_where_it_is_not_tested(scene):
    code = "double() {\n  echo $(($1 + $1))\n}\nhalf() {\n  :\n  echo $(($1 / 2))\n}\n"
    with_check(scene, "sh test.sh", files={"lib.sh": code, "test.sh": '. ./lib.sh\ntest "$(double 4)" = 8\n'})
    rewritten = "double() {\n  :\n  expr $1 + $1\n}\nhalf() {\n  :\n  expr $1 / 2\n}\n"

    assert unnoticed(rehearsed(scene, {"lib.sh": rewritten})) == [("lib.sh", 7, "the change undone")]


def test_failure_that_is_printed_and_leaves_the_exit_status_at_0_is_not_called_unnoticed(scene):
    test = '. ./lib.sh\ntest "$FEE" = 5 || echo "fee - FAIL"\n'
    with_check(scene, "sh test.sh", files={"lib.sh": "FEE=5\n", "test.sh": test})

    result = rehearsed(scene, {"lib.sh": "FEE=6\n", "test.sh": test.replace("5", "6")})

    assert (result["probes"]["unnoticed"], result["probes"]["unreached"]) == ([], ["lib.sh:1"])


def test_change_that_shows_only_in_rewritten_output_is_not_called_unnoticed(scene):
    test = '. ./lib.sh\necho "$FEE" > expected.txt\n'
    with_check(scene, "sh test.sh", files={"lib.sh": "FEE=5\n", "test.sh": test, "expected.txt": "5\n"})

    result = rehearsed(scene, {"lib.sh": "FEE=6\n", "expected.txt": "6\n"})

    assert (result["probes"]["unnoticed"], result["probes"]["unreached"]) == ([], ["lib.sh:1"])


def test_header_that_the_make_file_forgets_is_still_compiled(scene):
    need("cc")
    makefile = "test: run\n\t./run\nrun: test.c\n\tcc test.c -o run\n"
    header, test = "#define TAX 1\n\n#define FEE 5\n", '#include "fee.h"\nint main(void) { return FEE < 5; }\n'
    scene.use_repo({"Makefile": makefile, "fee.h": header, "test.c": test})

    result = rehearsed(scene, {"fee.h": header.replace("1", "2").replace("5", "6"), "test.c": test.replace("5", "6")})

    assert (unnoticed(result), result["probes"]["caught"]) == ([("fee.h", 1, "the change undone")], 1)


NODE_TEST = "import test from 'node:test'\nimport assert from 'assert'\nimport { fee } from './fee.EXT'\n"
NODE_TEST += "test('fee', () => assert.deepEqual([fee(1), fee(500)], [5, 0]))\n"
GO_TEST = (
    'package fee\nimport "testing"\nfunc TestFee(t *testing.T) {\n\tif Fee(1) != 5 || Fee(500) != 0 { t.Fail() }\n}\n'
)
RUST_TEST = "#[test]\nfn fees() {\n    assert_eq!([fee(1), fee(500)], [5, 0]);\n}\n"
PROJECTS = {
    "node": (
        {"package.json": '{"type": "module", "scripts": {"test": "node --test"}}'},
        {
            "fee.js": "export function fee(total) {\n  if (total >= 100) return 0\n  return 5\n}\n",
            "fee.test.js": NODE_TEST.replace("EXT", "js"),
        },
    ),
    "bun": (
        {"remit.toml": 'checks = ["bun test"]', "first.test.ts": "test('one', () => {})\n"},
        {
            "fee.ts": "export function fee(total: number): number {\n  if (total >= 100) return 0\n  return 5\n}\n",
            "fee.test.ts": "import { fee } from './fee'\nit('is', () => expect([fee(1), fee(500)]).toEqual([5, 0]))\n",
        },
    ),
    "go": (
        {"go.mod": "module fee\n\ngo 1.19\n", "doc.go": "package fee\n"},
        {
            "fee.go": "package fee\nfunc Fee(total int) int { if total >= 100 {\n\treturn 0 }\n\treturn 5\n}\n",
            "fee_test.go": GO_TEST,
        },
    ),
    "cargo": (
        {"Cargo.toml": '[package]\nname = "fee"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": "\n"},
        {"src/lib.rs": "pub fn fee(total: u32) -> u32 {\n    if total >= 100 { 0 }\n    else { 5 }\n}\n" + RUST_TEST},
    ),
}


@pytest.mark.parametrize(
    "program", ["node", "bun", *(pytest.param(name, marks=pytest.mark.ecosystems) for name in ("go", "cargo"))]
)
def test_only_the_untested_boundary_is_reported(scene, program):
    need(program)
    project, change = PROJECTS[program]
    scene.use_repo(project)

    result = rehearsed(scene, change)

    assert unnoticed(result) == [(next(iter(change)), 2, ">= to >")]
    assert result["probes"]["caught"] >= 1
