"""The project that most scenes play in: `total` ignores quantities, and one test says so."""

from harness.scripted import call

BROKEN = "def total(items):\n    return sum(price for price, quantity in items)\n"
MENDED = "def total(items):\n    return sum(price * quantity for price, quantity in items)\n"

TESTS = """\
import unittest

from src.cart import total


class Total(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(total([]), 0)

    def test_quantities(self):
        self.assertEqual(total([(5, 3)]), 15)
"""

FILES = {
    "src/__init__.py": "",
    "src/cart.py": BROKEN,
    "src/labels.py": "TITLE = 'Shop'\n",
    "tests/__init__.py": "",
    "tests/test_cart.py": TESTS,
    "README.md": "A shop.\n",
    ".gitignore": "*.local\n",
    "remit.toml": 'checks = ["python -m unittest"]\n',
}

REQUEST = "Make the cart total count quantities."


def write(path, content):
    return call("write_file", path=path, content=content)


def shell(command, **options):
    return call("shell", command=command, **options)


def verdict(done=True, gaps=(), unrequested=()):
    return call("verdict", done=done, gaps=list(gaps), unrequested=list(unrequested))


def scope(paths=("**",), **fields):
    return call("scope", **{"paths": list(paths), "acceptance": ["Quantities count"], **fields})


MEND = write("src/cart.py", MENDED)
WORSEN = write("src/cart.py", "def total(items):\n    return 1\n")
FINISH = call("finish", summary="Count quantities in the total")
