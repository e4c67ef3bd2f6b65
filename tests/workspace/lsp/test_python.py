import shutil
import subprocess
import sys

import pytest

from harness.repo import Repo
from remit.domain.errors import ToolError

CART = """\
# A Cart holds items.
NOTE = "Cart of goods"


class Cart:
    def total(self) -> int:
        return 1


class Order:
    def total(self, total: int) -> int:
        return total
"""
USE = "from shop.cart import Cart\n\ncart = Cart()\nprint(cart.total())\n"


@pytest.fixture(autouse=True)
def shop(project):
    project.write({"shop/__init__.py": "", "shop/cart.py": CART, "use.py": USE})


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
def test_names_are_found_where_they_are_defined_or_only_used(project, kind, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")  # as under pipx
    project.kind = kind

    assert project.ask("definition", "use.py", "Cart") == "shop/cart.py:5: class Cart:"
    assert project.places("definition", "use.py", "Cart.total") == ["shop/cart.py:6"]
    assert project.places("references", "shop/cart.py", "Cart") == ["shop/cart.py:5", "use.py:1", "use.py:3"]
    assert project.places("references", "shop/cart.py", "Cart.total") == ["shop/cart.py:6", "use.py:4"]
    assert project.places("references", "shop/cart.py", "Order.total") == ["shop/cart.py:11"]


def test_ambiguous_name_gets_choices_that_work(project):
    with pytest.raises(ToolError, match="stands for 3 things") as error:
        project.ask("references", "shop/cart.py", "total")
    choices = [row.split()[0] for row in str(error.value).splitlines()[1:]]

    assert choices == ["total:6", "total:11:9", "total:11:21"]
    assert [project.places("references", "shop/cart.py", choice) for choice in choices] == [
        ["shop/cart.py:6", "use.py:4"],
        ["shop/cart.py:11"],
        ["shop/cart.py:11", "shop/cart.py:12"],
    ]


def test_bad_input_says_what_to_do(project):
    project.write({"notes.md": "Cart"})
    for arguments, message in [
        (("shop/cart.py", "goods", "x"), "line 2, but in a comment or a string"),
        (("shop/cart.py", "Basket", "x"), "does not occur"),
        (("shop/cart.py", "Cart:3", "x"), "lines 1, 2, 5"),
        (("use.py", "Order.total", "x"), "belongs to Order"),
        (("use.py", "a b; rm", "x"), "not a name"),
        (("use.py", "Cart", "class"), "not a valid name"),
        (("use.py", "Cart", "A.b"), "not a valid name"),
        (("use.py", "Cart", "Cart"), "already has"),
        (("use.py", "print", "show"), "belong to a library"),
        (("use.py", "shop", "store"), "be a module"),
        (("notes.md", "Cart", "x"), "Use grep"),
        (("../x.py", "Cart", "x"), "cannot leave"),
        (("shop", "Cart", "x"), "a folder"),
        (("gone.py", "Cart", "x"), "gone.py"),
    ]:
        with pytest.raises(ToolError, match=message):
            project.rename(*arguments)
    assert (project.text("shop/cart.py"), project.text("use.py")) == (CART, USE)


def test_server_sees_edited_new_and_deleted_files(project):
    assert project.ask("diagnostics", "use.py") == "No errors or warnings in use.py."

    project.write({"shop/cart.py": CART.replace("total", "price")})
    assert "use.py:4:7: error:" in project.ask("diagnostics", "use.py")

    project.write({"new/more.py": USE, "use.py": None})
    assert project.places("references", "shop/cart.py", "Cart") == ["new/more.py:1", "new/more.py:3", "shop/cart.py:5"]

    project.write({"shop/cart.py": None})
    assert "Cannot resolve imported module" in project.ask("diagnostics", "new/more.py")


def test_libraries_come_from_the_projects_own_venv(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.checkout / ".venv"], check=True)
    Repo(next(project.checkout.glob(".venv/lib/*/site-packages"))).write({"tax.py": "\ndef rate() -> int: ...\n"})
    project.carry = (".venv",)
    project.write({"pay.py": "import pygls\nfrom tax import rate\n"})

    assert project.ask("definition", "pay.py", "rate").endswith("site-packages/tax.py:2: def rate() -> int: ...")
    assert [row[:9] for row in project.ask("diagnostics", "pay.py").splitlines()] == ["pay.py:1:"]


def test_rename_changes_no_other_byte(project):
    line = 'from shop.cart import Cart{end}label = ("购物车{more}", Cart()){end}'
    files = {
        "emoji.py": line.format(end="\r\n", more="🛒🛒\u2028").encode(),
        "中文 #1.py": ("# coding: gbk\n# 这是一个购物车的中文说明文字\n" + line.format(end="\n", more="")).encode(
            "gbk"
        ),
        "marked.py": b"\xef\xbb\xbf" + line.format(end="\n", more="").encode(),
        "stray.py": b"#!/bin/python\n# \xff\x0c\n" + line.format(end="\n", more="").encode().rstrip(),
    }
    project.write(files)
    (project.tree / "link.py").symlink_to("use.py")

    report = project.rename("use.py", "Cart", "Basket")

    assert {name: (project.tree / name).read_bytes() for name in files} == {
        name: data.replace(b"Cart", b"Basket") for name, data in files.items()
    }
    assert project.text("shop/cart.py") == CART.replace("class Cart", "class Basket")
    assert (project.tree / "link.py").is_symlink()
    assert (project.tree / "stray.py").stat().st_mode & 0o111
    assert "still written at shop/cart.py:1, shop/cart.py:2." in report
    assert project.places("definition", "emoji.py", "Basket") == ["shop/cart.py:5"]


def test_rename_leaves_another_symbol_of_that_name_alone(project):
    project.rename("use.py", "Cart.total", "price")

    assert project.text("shop/cart.py") == CART.replace("total", "price", 1)
    assert project.text("use.py") == USE.replace("total", "price")


def test_alias_of_a_library_is_the_projects_to_rename(project):
    project.write({"alias.py": "import json as js\n\njs.dumps(1)\n"})

    project.rename("alias.py", "js", "codec")

    assert project.text("alias.py") == "import json as codec\n\ncodec.dumps(1)\n"


def test_attribute_is_told_from_the_parameter_that_fills_it(project):
    box = "class Box:\n    def __init__(self, size):\n        self.size = size\n\n\nBox(size=1).size\n"
    project.write({"box.py": box})

    project.rename("box.py", "Box.size", "width")

    assert project.text("box.py") == box.replace(".size", ".width")


def test_long_results_are_bounded(project):
    project.write({"many.py": "from shop.cart import Cart\n" + "Cart().missing\n" * 400})

    assert project.ask("references", "many.py", "Cart").endswith(
        "[254 more in many.py (251), shop/cart.py (1), use.py (2)]"
    )
    assert project.ask("diagnostics", "many.py").endswith("[And 350 others.]")


def test_configured_server_is_shown_in_the_sandbox(project):
    from ty import find_ty_bin

    project.configure(python=[shutil.copy(find_ty_bin(), f"{project.folder}/my server"), "server"])

    assert project.places("definition", "use.py", "Cart") == ["shop/cart.py:5"]
