import asyncio

import pytest

from harness.shop import BROKEN, MENDED
from remit.gate.scope import with_other_halves
from remit.git import Repository

LICENCE = "".join(f"# Line {number} of a licence that every file has.\n" for number in range(20))
LONG = "".join(f"def step_{number}(): return {number}\n" for number in range(20))
EDITED = LONG.replace("return 1", "return -1", 4)
TARGET = {"src/long.py": LONG, "src/cart.py": BROKEN, "src/__init__.py": "", "src/tiny.py": LICENCE + "A = 1\n"}
TARGET |= {"lib/other.py": "import os\n", "src/a.png": b"\0\1\2"}

CASES = {
    "unchanged": ({"src/a.png": None, "lib/b.png": b"\0\1\2"}, ["src/a.png"]),
    "edited and renamed": ({"src/long.py": None, "lib/steps.py": EDITED}, ["src/long.py"]),
    "small and edited": ({"src/cart.py": None, "lib/cart.py": MENDED}, ["src/cart.py"]),
    "into another file": ({"src/long.py": None, "lib/other.py": "import os\n" + LONG}, ["src/long.py"]),
    "into the scope": ({"lib/other.py": None, "src/other.py": "import os\n"}, ["src/other.py"]),
    "folder": (
        {"src/long.py": None, "src/__init__.py": None, "lib/long.py": LONG, "lib/__init__.py": ""},
        ["src/__init__.py", "src/long.py"],
    ),
    "unrelated": ({"src/long.py": None, "lib/new.py": BROKEN}, []),
    "same name only": ({"src/long.py": None, "lib/long.py": BROKEN}, []),
    "both empty": ({"src/__init__.py": None, "lib/__init__.py": ""}, []),
    "same licence": ({"src/tiny.py": None, "lib/new.py": LICENCE + "B = 2\n"}, []),
    "copy beside a move": ({"src/long.py": None, "src/steps.py": EDITED, "lib/copy.py": LONG}, []),
}


@pytest.mark.parametrize("case", CASES)
def test_other_half_goes_with_what_is_refused(repo, trees, case):
    change, halves = CASES[case]
    base, tree = trees(TARGET, change)

    async def added():
        opened = await Repository.open(repo.path)
        changes = await opened.trees.changes(base, tree)
        refused = {change: "out of scope" for change in changes if change.path.startswith("lib/")}
        found = await with_other_halves(opened, base, changes, refused)
        assert refused.items() <= found.items()
        return sorted(change.path for change in found if change not in refused)

    assert asyncio.run(added()) == halves
