import pytest

from remit.domain.results import Results
from remit.projects import unrun_tests

PYTHON = "def test_tax():\n    assert tax(1) == 2\n"
OLD = "tests/test_cart.py::test_empty"


@pytest.fixture
def unrun(tree):
    def unrun(change, *ids, target=None):
        old, now = target or {}, Results(passed=len(ids), passed_ids=ids)
        return unrun_tests(tree(old), tree(old | change), change.keys(), Results(passed=1, passed_ids=(OLD,)), now)

    return unrun


@pytest.mark.parametrize(
    ("path", "text", "id"),
    [
        ("tests/test_tax.py", PYTHON, "tests/test_tax.py::test_tax[1]"),
        ("tests/tax.py", "class Tax(TestCase):\n    def test_rate(self): ...", "tests.tax.Tax.test_rate"),
        ("tests/test_tax.py", PYTHON.replace("test_", "check_"), "tests/test_tax.py::check_tax"),
        ("tests/test_copy.py", PYTHON.replace("tax", "empty"), "tests/test_copy.py::test_empty"),
        ("tax.spec.ts", "describe('tax', () => {\n  it('rounds up', () => {})\n})", "tax > rounds up"),
        ("test/tax.js", "test(`rounds ${n} up`, () => {})", "rounds 3 up"),
        ("test/tax.js", "for (const name of names)\n  test(name, () => {})", "anything"),
        ("tax_tests.go", "func TestTax(t *testing.T) {}", "shop.TestTax"),
        ("src/tax.rs", "#[test]\n#[should_panic]\nfn rounds() {}", "shop::tax::rounds"),
        ("spec/tax_spec.rb", "it 'rounds' do\nend", "spec/tax_spec.rb > Tax rounds"),
        ("src/test/java/TaxTest.java", "@Test\nvoid rounds() {}", "shop.TaxTest.Rounds up"),
    ],
)
def test_added_file_is_named_unless_one_of_its_tests_ran(unrun, path, text, id):
    assert unrun({path: text}, OLD) == [path]
    assert unrun({path: text}, OLD, id) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tests/__init__.py", ""),
        ("tests/conftest.py", PYTHON),
        ("tests/test_utils.py", "def same():\n    assert True\n"),
        ("tests/helpers.py", "@pytest.fixture(scope='module')\ndef test_client(): ..."),
        ("tests/sources.py", f'SAMPLE = """\n{PYTHON}"""'),
        ("tests/fixtures/project/test_tax.py", PYTHON),
        ("shop/testdata/tax_test.go", "func TestTax(t *testing.T) {}"),
        ("shop/database.py", "def test_connection(): ..."),
        ("test/helper.js", "exports.matches = (text) => /a/\n  .test(text)"),
        ("main_test.go", "func TestMain(m *testing.M) {}\nfunc BenchmarkTax(b *testing.B) {}"),
        ("tests/common/mod.rs", "pub fn setup() {}"),
        ("tests/cart.json", "{}"),
    ],
)
def test_helpers_and_fixtures_need_not_run(unrun, path, text):
    assert unrun({path: text}, OLD) == []


def test_moved_test_that_keeps_its_id_has_run(unrun):
    text = PYTHON.replace("tax", "empty")

    assert unrun({"tests/test_a.py": None, "tests/test_b.py": text}, OLD, target={"tests/test_a.py": text}) == []
