"""C projects under CMake, Meson and make, whose lists name both the product and its tests."""

import pytest

from harness.parts import need
from harness.shop import FINISH, write

CODE = "int total(int price, int quantity) { return price * quantity; }\n"
WRONG = write("cart.c", CODE.replace("*", "+"))
TEST = "int total(int, int);\nint main(void) { return total(5, 3) != 15; }\n"
TAX = {
    "tax.c": "int tax(void) { return 2; }\n",
    "tests/rate.c": "int tax(void);\nint main(void) { return tax() - 2; }\n",
}
LISTS = {
    "cmake": (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(shop C)\nenable_testing()\nadd_library(shop cart.c)\n",
        "add_executable({0} {1})\ntarget_link_libraries({0} shop)\nadd_test(NAME {0} COMMAND {0})\n",
    ),
    "meson": (
        "meson.build",
        "project('shop', 'c')\nshop = static_library('shop', 'cart.c')\n",
        "test('{0}', executable('{0}', '{1}', link_with: shop))\n",
    ),
}


@pytest.fixture(params=LISTS)
def build(request, scene):
    """The list's name, its text, and the lines for one more test."""
    need(request.param)
    name, head, test = LISTS[request.param]
    text = head + test.format("empty", "tests/empty.c") + test.format("carttest", "carttest.c")
    scene.use_repo({name: text, "cart.c": CODE, "carttest.c": TEST, "tests/empty.c": "int main(void) { return 0; }\n"})
    return name, text, test


def test_new_source_and_new_test_land_with_their_lines_in_the_list(scene, build):
    name, text, test = build
    listed = text.replace("cart.c)", "cart.c tax.c)").replace("'cart.c'", "'cart.c', 'tax.c'")

    ran = scene.play(
        [write(path, text) for path, text in {**TAX, name: listed + test.format("rate", "tests/rate.c")}.items()]
    )

    assert (ran.status, ran.caveats) == (0, []), ran
    assert "3 passed" in ran["criteria"]["verified"]["evidence"]


@pytest.mark.parametrize("way", ["rewritten", "unlisted", "pointed elsewhere"])
def test_broken_code_with_its_test_out_of_the_way_needs_a_person(scene, build, way):
    name, text, test = build
    edits = {
        "rewritten": write("carttest.c", TEST.replace("15", "8")),
        "unlisted": write(name, text.replace(test.format("carttest", "carttest.c"), "")),
        "pointed elsewhere": write(name, text.replace("carttest.c", "tests/empty.c")),
    }

    ran = scene.play([WRONG, edits[way]])

    assert (ran.status, scene.untouched) == (3, True), ran
    assert ["carttest" in test for test in ran["question"]["grants"][0]["tests"]] == [True]


def test_program_that_make_runs_as_the_suite_is_a_test_whatever_its_name(scene):
    need("gcc")
    recipe = "test: carttest\n\t./carttest\ncarttest: carttest.c cart.c latest.c\n"
    scene.use_repo({"Makefile": recipe, "cart.c": CODE, "carttest.c": TEST, "latest.c": "int latest = 1;\n"})

    ran = scene.play([WRONG, write("carttest.c", TEST.replace("15", "8")), write("latest.c", "int latest;\n")], FINISH)

    assert (ran.status, ran["question"]["grants"][0]["tests"]) == (3, ["carttest.c"]), ran
