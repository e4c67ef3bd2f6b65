import json

import pytest

from remit.domain.errors import ToolError

PLOT = {"output_type": "display_data", "data": {"image/png": "iVBO" * 500_000, "text/plain": ["<Figure>"]}}
STEPS = {"output_type": "stream", "name": "stdout", "text": [f"epoch {n}\n" for n in range(5_000)]}
ERROR = {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m: 'price'"]}
CODE = ['total = cart["price"]\n', "\tplot(total)  # 总价"]


def book(code=CODE, plots=1, **layout):
    cells = [
        {"cell_type": "markdown", "source": f"# Sales total\n![](data:image/png;base64,{'QUJD' * 9_000})"},
        {"cell_type": "code", "metadata": {"source": CODE}, "outputs": [PLOT] * plots, "source": code},
        {"cell_type": "code", "outputs": [STEPS, ERROR], "source": ["train()"]},
    ]
    document = {"cells": cells, "metadata": {"kernel": "python3"}, "nbformat": 4}
    return json.dumps(document, **{"indent": 1, "ensure_ascii": False} | layout) + "\n"


def test_notebook_is_read_as_its_cells_with_outputs_bounded(files, root):
    (root / "a.ipynb").write_text(book())

    shown = files.read("a.ipynb")

    assert len(shown) < 3_000
    assert '\t[cell 2, code]\n     5\ttotal = cart["price"]\n' in shown
    assert "(image/png, not shown)" in shown
    assert "epoch 0\n" in shown
    assert "KeyError: 'price'" in shown
    assert files.read("a.ipynb", 5, 1).startswith('     5\ttotal = cart["price"]\n[Lines 5-5;')


@pytest.mark.parametrize(
    "form", [{}, {"plots": 5}, {"ensure_ascii": True}, {"indent": None, "separators": (",", ":")}], ids=str
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_edit_of_a_cell_as_it_is_shown_changes_no_other_byte(files, root, allow, form, ending):
    (root / "a.ipynb").write_text(book(**form), newline=ending)

    report = files.edit("a.ipynb", '["price"]\n\tplot', '["price"]\ntotal *= 2\n\tplot', False, allow)

    assert report.startswith("Edited a.ipynb in cell 2.")
    expected = book([CODE[0], "total *= 2\n", CODE[1]], **form).replace("\n", ending)
    assert hash((root / "a.ipynb").read_bytes()) == hash(expected.encode())  # A failure must not diff megabytes.
    assert [asked[0] for asked in allow] == ["a.ipynb"]


def test_text_in_several_cells_needs_replace_all(files, root, allow):
    (root / "a.ipynb").write_text(book(plots=0))

    with pytest.raises(ToolError, match="occurs in cells 1, 2"):
        files.edit("a.ipynb", "total", "sum", False, allow)
    files.edit("a.ipynb", "total", "sum", True, allow)

    assert "total" not in files.read("a.ipynb")


def test_json_can_be_edited_too_but_never_broken(files, root, allow):
    (root / "a.ipynb").write_text(book(plots=0))

    files.edit("a.ipynb", '"python3"', '"python4"', False, allow)
    with pytest.raises(ToolError, match="no longer be a notebook"):
        files.edit("a.ipynb", '"python4"', "python5", False, allow)
    with pytest.raises(ToolError, match="no longer be a notebook"):
        files.write("a.ipynb", "[cell 1, code]\ntrain()\n", allow)
    with pytest.raises(ToolError, match=r"not found within one cell(.|\n)*total = cart"):
        files.edit("a.ipynb", "total = cart['price']", "", False, allow)

    assert (root / "a.ipynb").read_text() == book(plots=0).replace("python3", "python4")


def test_notebook_with_conflict_markers_is_plain_text(files, root, allow):
    (root / "a.ipynb").write_text('<<<<<<< ours\n{"cells": []}\n')

    assert "<<<<<<<" in files.read("a.ipynb")
    files.edit("a.ipynb", "<<<<<<< ours\n", "", False, allow)

    assert "[no cells]" in files.read("a.ipynb")
