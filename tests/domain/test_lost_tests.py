import pytest

from remit.domain.lost_tests import lost_tests


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("a.py::test_x", "b.py::Suite::test_x"),
        ("shop::cart::tests::total", "shop::basket::tests::total"),
        ("a.test.js › cart › adds 1.5", "b.test.js › basket › adds 1.5"),
        ("tests.a.Total.test_x", "tests.b.Total.test_x"),
        ("a.py::test_x[<object at 0x7f01>]", "a.py::test_x[<object at 0x7f99>]"),
        ("shop.TestX/at_1700000001", "shop.TestX/at_1700000099"),
        ("listens on 127.0.0.1:40001", "listens on 127.0.0.1:53712"),
    ],
)
def test_moved_test_or_one_with_a_varying_name_is_the_same_test(before, now):
    assert lost_tests([before], [now]) == set()


@pytest.mark.parametrize(
    ("before", "now", "gone"),
    [
        (["a.py::test_1"], ["a.py::test_2"], {"a.py::test_1"}),
        (["a.py::test_x[1]", "a.py::test_x[2]"], ["a.py::test_x[2]"], {"a.py::test_x[1]"}),
        (["a.py::test_x", "b.py::test_x"], ["b.py::test_x", "b.py::test_y"], {"a.py::test_x"}),
    ],
)
def test_another_test_does_not_stand_in_for_a_lost_one(before, now, gone):
    assert lost_tests(before, now) == gone
