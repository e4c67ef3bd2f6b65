"""Fresh clones of Python projects, with real installers and no settings."""

import subprocess
import sys
import venv

import pytest

from harness.packages import publish
from harness.parts import need
from harness.scripted import call
from harness.shop import BROKEN, FINISH, MENDED, write

SITE = ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
TEST = """\
import unittest

import {imports}
from shop.cart import total


class Total(unittest.TestCase):
    def test_quantities(self):
        self.assertEqual(total([(5, 3)]), 15)
"""
MEND = write("src/shop/cart.py", MENDED)
NOTE = write("README.md", "A shop.\n")
SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n'


def shop(imports="os"):
    return {"src/shop/__init__.py": "", "src/shop/cart.py": BROKEN, "tests/test_cart.py": TEST.format(imports=imports)}


@pytest.fixture
def index(scene, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(scene.folder / "wheels"))
    publish(scene.folder / "wheels", "tax")


def lands_twice_on_one_install(scene):
    ran = scene.play(MEND)
    assert (ran.status, ran.caveats) == (0, []), ran
    assert scene.play(NOTE).status == 0
    assert scene.events(kind="installing") != scene.events("T-2", "installing") == []
    assert scene.repo.git("status", "--porcelain", "--ignored") == ""


def test_pip_project_is_installed_once(scene, index):
    scene.use_repo({**shop("tax"), "requirements.txt": "tax\n"})

    lands_twice_on_one_install(scene)


def test_requirement_that_cannot_be_installed_ends_the_run_in_pips_words(scene, index):
    scene.use_repo({**shop(), "requirements.txt": "no-such-library\n"})

    ran = scene.play(MEND)

    assert (ran.status, scene.model.seen("executor")) == (2, []), ran
    assert "No matching distribution found for no-such-library" in ran["reason"]


MANAGED = {
    "uv": ('[dependency-groups]\ntest = ["tomli-w"]\n' + SETUPTOOLS, "uv lock"),
    "poetry": ('[tool.poetry.group.test.dependencies]\ntomli-w = "*"\n' + SETUPTOOLS, "poetry lock"),
    "pdm": ('[dependency-groups]\ntest = ["tomli-w"]\n' + SETUPTOOLS, "pdm lock -G test"),
    "hatch": ('[tool.hatch.envs.default]\ndependencies = ["tomli-w"]\n' + SETUPTOOLS, ""),
}


@pytest.mark.ecosystems
@pytest.mark.parametrize("manager", MANAGED)
def test_managers_test_dependencies_are_installed_from_its_lock_file(scene, manager, monkeypatch):
    settings, lock = MANAGED[manager]
    scene.use_repo({**shop("tomli_w"), "pyproject.toml": PROJECT + settings})
    if manager == "pdm":  # As a user who has it. The others are left for Remit to fetch.
        monkeypatch.setenv("UV_TOOL_DIR", str(scene.folder / "tools"))
        monkeypatch.setenv("UV_TOOL_BIN_DIR", str(scene.folder / "bin"))
        monkeypatch.setenv("PATH", str(scene.folder / "bin"), prepend=":")
        pins = ("--with", "hishel<0.1", "--with", "httpx<0.28", "--with", "unearth<0.18")
        subprocess.run([need("uv"), "tool", "install", "-q", "pdm==2.20.1", *pins], check=True)
    if lock:
        subprocess.run([need("uv"), "tool", "run", *lock.split()], cwd=scene.repo.path, check=True, capture_output=True)
        scene.given({f"{manager}.lock": scene.repo.read(f"{manager}.lock")})
        scene.repo.git("clean", "-fdx")

    lands_twice_on_one_install(scene)


EXTENSION = """\
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *it = PyModule_Create(&module);
    PyModule_AddIntConstant(it, "RATE", 1);
    return it;
}
"""
EXTENSION_TEST = """\
import importlib.util, unittest

class Fast(unittest.TestCase):
    @unittest.skipUnless(importlib.util.find_spec("shop._fast"), "not built")
    def test_rate(self):
        from shop._fast import RATE
        self.assertEqual(RATE, 1)
"""


@pytest.mark.ecosystems
def test_optional_c_extension_is_built_from_each_tree(scene):
    need("gcc")
    setup = (
        "from setuptools import *\nsetup(ext_modules=[Extension('shop._fast', ['src/shop/_fast.c'], optional=True)])"
    )
    files = {"setup.py": setup, "src/shop/_fast.c": EXTENSION, "tests/test_fast.py": EXTENSION_TEST}
    scene.use_repo({**shop(), "src/shop/cart.py": MENDED, "pyproject.toml": PROJECT + SETUPTOOLS, **files})
    tries = [EXTENSION + "not C", EXTENSION.replace(", 1)", ", 2)"), EXTENSION + "/* Fine. */\n"]

    ran = scene.play(*(step for attempt in tries for step in (write("src/shop/_fast.c", attempt), FINISH)))

    assert (ran.status, ran["files"], ran.caveats) == (0, ["src/shop/_fast.c"], []), ran
    assert ["test_rate" in event["reason"] for event in scene.events(kind="sent_back")] == [True, True]
    assert "build_editable" in scene.model.seen("executor")[0].text


@pytest.mark.ecosystems
def test_version_file_that_the_build_generates_is_there_and_does_not_land(scene):
    manifest = '[build-system]\nrequires = ["hatchling", "hatch-vcs"]\nbuild-backend = "hatchling.build"\n'
    manifest += '[project]\nname = "shop"\ndynamic = ["version"]\n[tool.hatch.version]\nsource = "vcs"\n'
    manifest += '[tool.hatch.build.hooks.vcs]\nversion-file = "src/shop/_version.py"\n'
    scene.use_repo({**shop("shop._version"), "pyproject.toml": manifest, ".gitignore": "_version.py\n"})

    ran = scene.play(call("shell", command="python -c 'import shop._version'"), MEND)

    assert (ran.status, ran["files"], ran.caveats) == (0, ["src/shop/cart.py"], []), ran
    assert "exit code 0" in scene.results()[0]


@pytest.mark.ecosystems
def test_module_that_only_the_install_shows_to_be_generated_is_built_from_each_tree(scene):
    setup = "import setuptools, shutil\nshutil.copy('cart.in', 'src/shop/cart.py')\nsetuptools.setup()\n"
    files = {"cart.in": BROKEN, "setup.py": setup, "pyproject.toml": PROJECT + SETUPTOOLS}
    scene.use_repo({path: text for path, text in shop().items() if text != BROKEN} | files)

    ran = scene.play(write("cart.in", MENDED))

    assert (ran.status, ran["files"], ran.caveats) == (0, ["cart.in"], []), ran


def test_copy_that_pip_installs_is_not_what_gets_tested(scene):
    settings = 'checks = ["python -m unittest discover -s tests"]\nprepare = ["python3 -m venv .venv", "pip install ."]'
    scene.use_repo(
        {**shop(), "src/shop/cart.py": MENDED, "pyproject.toml": PROJECT + SETUPTOOLS, "remit.toml": settings}
    )
    moved = [write("src/shop/sums.py", MENDED), write("src/shop/cart.py", "from shop.sums import total\n")]

    ran = scene.play(write("src/shop/cart.py", BROKEN), FINISH, moved)

    assert (ran.status, len(scene.events(kind="sent_back"))) == (0, 1), ran


@pytest.mark.parametrize(
    ("place", "tracked", "shown"), [("lib", False, True), ("lib", True, False), (".", False, False)], ids=str
)
def test_folder_beside_the_checkout_is_shown_only_if_the_users_own_venv_links_to_it(scene, place, tracked, shown):
    scene.use_repo({**shop(), "requirements.txt": "-e ../lib\n"})
    venv.create(scene.repo.path / ".venv", symlinks=True)
    link = {f"{SITE}/lib.pth": f"{(scene.folder / place).resolve()}\n"}
    scene.repo.write({f"../{place}/tax.py": "print('found')", **link})
    if tracked:
        scene.given(link)

    scene.play(call("shell", command=f"python -c 'import tax'; touch {scene.folder}/lib/planted"), MEND)

    assert ("found" in scene.results()[0]) == shown
    assert not (scene.folder / "lib/planted").exists()
