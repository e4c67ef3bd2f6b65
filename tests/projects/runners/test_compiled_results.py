import pytest

from harness.parts import need

MODULE = {"go.mod": "module shop\ngo 1.19\n"}


def go_test(package, body):
    return {f"{package}/x_test.go": f'package {package}\nimport "testing"\n{body}'}


@pytest.mark.parametrize("command", ["go test ./...", "make test"])
def test_go_names_tests_and_packages_that_crash_or_do_not_build(run, command):
    need("go")
    cart = """
func TestAdds(t *testing.T) { print("noise"); t.Log("\\n--- FAIL: TestLogged/x (0.00s)") }
func TestTotals(t *testing.T) { t.Run("rounds", func(t *testing.T) { t.Fail() }) }
func TestLater(t *testing.T) { t.Skip() }"""
    files = MODULE | go_test("cart", cart) | go_test("crash", "func TestDies(t *testing.T) { panic(1) }")
    files["broken/x.go"] = "package broken\nfunc X() { gone() }"

    done = run(files | {"Makefile": "test:\n\tgo test ./..."}, command)

    results = done.results
    assert "--- FAIL: TestTotals" in done.output and "undefined: gone" in done.output and '"Time"' not in done.output
    assert set(results.failed) == {
        "shop/cart.TestTotals",
        "shop/cart.TestTotals/rounds",
        "shop/crash.TestDies",
        "shop/crash",
        "shop/broken",
    }
    assert "shop/cart.TestAdds" in results.passed_ids
    assert (results.passed, results.skipped) == (1, 1)


def test_go_replays_no_cached_result_and_its_other_commands_are_unchanged(run):
    need("go")
    files = MODULE | go_test("cart", "func TestAdds(t *testing.T) {}")

    done = run(files, "go list ./... && go vet ./... && go test ./... && go test ./...")

    assert done.output.startswith("shop/cart\n=== RUN")
    assert (done.results.passed, "(cached)" in done.output) == (2, False)


CRATE = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """
/// ```
/// assert!(shop::works());
/// ```
pub fn works() -> bool { true }
#[test] fn adds() {}
#[test] fn rounds() { panic!("failures:") }
#[test] #[ignore] fn later() {}
""",
}


def test_cargo_names_tests_without_line_numbers(run):
    need("cargo")

    results = run(CRATE, "cargo test --no-fail-fast").results

    assert results.failed == ("shop::rounds",)
    assert {"shop::adds", "src/lib.rs - works"} <= set(results.passed_ids)
    assert (results.passed, results.skipped, results.in_source) == (2, 1, True)


def test_cargo_that_stops_at_the_first_failing_target_says_so(run):
    need("cargo")

    first, stop = run(CRATE, "cargo test").results.failed

    assert first == "shop::rounds"
    assert "--no-fail-fast" in stop


def test_crate_that_does_not_compile_is_a_failure(run):
    need("cargo")

    results = run(CRATE | {"src/lib.rs": "#[test] fn a() { gone() }"}, "cargo test").results

    assert results.failed == ("shop (lib test) compiles",)


def test_crashed_test_binary_cannot_hide_behind_a_known_failure(run):
    need("cargo")
    files = CRATE | {"tests/it.rs": "#[test] fn dies() { std::process::exit(3) }"}

    assert run(files, "cargo test --tests --no-fail-fast").results is None


CMAKE = """cmake_minimum_required(VERSION 3.16)
project(shop NONE)
enable_testing()
add_test(adds true)
add_test(rounds sh -c "echo 1..9; false")
add_test(unbuilt ./gone)
add_test(later sh -c "exit 77")
add_test(off true)
set_tests_properties(later PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(off PROPERTIES DISABLED ON)
"""


@pytest.mark.parametrize(
    "test", ["ctest --test-dir build --output-on-failure --output-junit junit.xml -Q", "make -C build test"]
)
def test_ctest_names_tests_and_fails_one_whose_program_is_missing(run, test):
    need("cmake")

    results = run({"CMakeLists.txt": CMAKE}, f"cmake -S . -B build && {test}").results

    assert (results.passed_ids, results.failed, results.skipped) == (("adds",), ("rounds", "unbuilt"), 2)


def test_meson_names_tests_and_not_what_they_print(run):
    need("meson")
    build = """project('shop')
sh = find_program('sh')
test('adds', sh, args: ['-c', 'true'], suite: 'unit')
test('rounds', sh, args: ['-c', 'echo 1..9; false'])
test('later', sh, args: ['-c', 'exit 77'])
"""
    results = run({"meson.build": build}, "meson setup build && meson test -C build --print-errorlogs").results

    assert (results.passed_ids, results.failed, results.skipped) == (("adds",), ("rounds",), 1)
