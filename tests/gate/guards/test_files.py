from pathlib import PurePath as To

import pytest

from remit.gate.guards.sizes import LIMIT


def test_file_over_the_limit_is_a_flag(flagged):
    texts = flagged({"grown": "a"}, {"big.bin": bytes(LIMIT + 1), "fits.bin": bytes(LIMIT), "grown": bytes(LIMIT + 2)})

    assert texts == [f"{name} is 11 MB, over the limit of 10 MB outside Git LFS" for name in ("big.bin", "grown")]


def test_huge_file_of_the_targets_may_move_and_grow(flagged):
    target = {"a.bin": bytes(LIMIT + 1), "b.bin": bytes(LIMIT + 2)}

    assert flagged(target, {"a.bin": None, "c.bin": target["a.bin"], "b.bin": bytes(LIMIT + 9)}) == []


def test_stray_files_are_flags(inspected):
    names = ["cart.py.bak", "cart.py~", ".cart.py.swp", "a.orig", "a.rej", "a_BACKUP_1234.py", "x/.DS_Store"]
    names += ["Thumbs.db", "a.pyc", "A.class", "a.o", ".coverage", ".env", "web/.env.production.local", "B.BAK"]

    flags = inspected({}, dict.fromkeys([*names, "web/node_modules/a/b.js", "web/node_modules/c.js"], "x")).flags

    assert {(flag.kind, flag.path) for flag in flags} == {("stray", name) for name in [*names, "web/node_modules"]}


def test_names_that_only_look_stray_are_none(flagged):
    names = [".env.example", "env.py", "backup.py", "core", "core.py", "old/a.py", "bak.go", "original.txt", "a.obj"]

    assert flagged({}, dict.fromkeys(names, "x")) == []


def test_kind_that_the_target_tracks_is_not_stray(flagged):
    texts = flagged({"cases/1.orig": "a", ".env.example": ""}, {"cases/2.orig": "b", "2.rej": "c", ".env": "d"})

    assert [text.split()[0] for text in texts] == [".env", "2.rej"]


def test_name_with_a_newline_or_a_bad_byte_stays_on_one_line(flagged):
    assert flagged({".gitignore": "x\n"}, {"a\nb\udcff.bak": "x"}) == ["a<U+000A>b<U+DCFF>.bak is a backup"]


RULES = "lib/\n*.dat\n.env\n*.pem\n"


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        ({"src/lib/a.py": "x"}, ["ignored src/lib/a.py"]),
        ({":(odd)*.dat": "x"}, ["ignored :(odd)*.dat"]),
        ({"web/a.gen": "x", "a.gen": "x"}, ["ignored web/a.gen"]),
        ({"a.dat": "x", ".gitignore": RULES.replace("*.dat\n", "")}, ["ignored a.dat"]),
        ({"a.dat": "x", ".gitignore": RULES + "!a.dat\n"}, []),
        ({"src/lib/a.py": "x", ".gitignore": "/" + RULES}, []),
        ({"lib/.gitkeep": "", "lib/README.md": "Built files go here."}, []),
        ({"web/b.snap": "x"}, []),
        ({".gitignore": RULES.replace(".env\n", "")}, ["exposure .gitignore"]),
        ({".gitignore": None}, ["exposure .gitignore"]),
        ({".gitignore": RULES + "!deploy/live.pem\n"}, ["exposure .gitignore"]),
        ({"api/.gitignore": "!.env\n"}, ["exposure api/.gitignore"]),
        ({".gitignore": "*.pem\n.env*\n!.env.example\n"}, []),
        ({"web/.gitignore": None, "web/a.snap": None}, []),
    ],
)
def test_ignore_rules(inspected, change, flags):
    target = {".gitignore": RULES, "web/.gitignore": "*.gen\n*.snap\n*.key\n", "web/a.snap": ""}

    assert [f"{flag.kind} {flag.path}" for flag in inspected(target, change).flags] == flags


@pytest.mark.parametrize(
    ("change", "texts"),
    [
        ({"src/Cart.py": ""}, ["src/Cart.py differs from src/cart.py only in letter case"]),
        ({"SRC/a.py": "", "SRC/b.py": ""}, ["SRC differs from src only in letter case"]),
        ({"Src": ""}, ["Src differs from src only in letter case"]),
        ({"\u00e9": "", "e\u0301": ""}, ["\u00e9 differs from e\u0301 only in Unicode normalisation"]),
        ({"src/cart.py": None, "src/Cart.py": "a"}, []),
        ({"xt.h": "edited", "lib/Cart.py": ""}, []),
    ],
)
def test_names_that_clash(flagged, change, texts):
    assert flagged({"src/cart.py": "a", "xt.h": "", "XT.h": ""}, change) == texts


@pytest.mark.parametrize(
    ("change", "texts"),
    [
        ({"l": To("gone")}, ["l, to gone, dangles"]),
        ({"l": To("docs/a.md/b")}, ["l, to docs/a.md/b, dangles"]),
        ({"l": To("m"), "m": To("l")}, ["l, to m, loops", "m, to l, loops"]),
        ({"l": To("docs/up/..")}, ["l, to docs/up/.., leads out of the repository"]),
        ({"l": To("system/passwd")}, ["l, to system/passwd, leads out of the repository"]),
        ({"l": To("hooks/x")}, ["l, to hooks/x, leads into .git"]),
        ({"docs/a.md": None}, ["README, to docs/a.md, now dangles"]),
        ({"current": To()}, ["parent, to current/.., now leads out of the repository"]),
        ({"system": To("/root")}, ["system, to /root, leads out of the repository"]),
        ({"l": To("docs/up/README"), "m": To("docs"), "docs/b.md": ""}, []),
        ({"docs/a.md": None, "docs/b.md": "a", "README": To("docs/b.md")}, []),
        ({"broken": None, "docs/broken": To("nowhere")}, []),
    ],
)
def test_links(flagged, change, texts):
    target = {"docs/a.md": "a", "README": To("docs/a.md"), "docs/up": To(".."), "broken": To("nowhere")}
    target |= {"system": To("/etc"), "hooks": To(".git/hooks"), "current": To("docs"), "parent": To("current/..")}

    assert flagged(target, change) == [f"the link {text}" for text in texts]
