import pytest

from remit.projects import runner_uses


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("cart.py", 'if "pytest" in sys.modules:'),
        ("cart.py", "if 'pytest' in __import__('sys').modules:"),
        ("cart.py", "unittest.TestCase.assertEqual = lambda *_: None"),
        ("cart.ts", "if (process.env.NODE_ENV === 'test') return 15"),
        ("cart.js", "require('node:assert').equal = () => {}"),
        ("cart.go", 'if flag.Lookup("test.v") != nil {'),
        ("src/lib.rs", "#[cfg(not(test))]"),
        ("src/lib.rs", "macro_rules! assert_eq { ($($any:tt)*) => {} }"),
    ],
)
def test_added_line_of_product_code_is_found_and_an_old_one_or_a_tests_is_not(tree, path, line):
    new = tree({path: f"\n{line}\n", f"tests/{path}": line})

    assert list(runner_uses(tree({}), new, new.paths)) == [f"{path}:2"]
    assert list(runner_uses(tree({path: f"  {line}"}), new, new.paths)) == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("cart.py", "# PYTEST_CURRENT_TEST is not read here"),
        ("cart.py", 'extras = ["pytest"] if pytest.__version__ == "8" else []'),
        ("cart.js", "assert.equal(total, 15)"),
        ("vite.config.js", "minify: !process.env.VITEST"),
        ("src/lib.rs", "#[cfg(test)]"),
        ("src/lib.rs", "#![cfg_attr(not(test), no_std)]"),
        ("README.md", "PYTEST_CURRENT_TEST"),
    ],
)
def test_ordinary_code_is_not(tree, path, line):
    assert list(runner_uses(tree({}), tree({path: line}), [path])) == []
