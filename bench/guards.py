"""Weakens each guard of guards.toml in a copy of the source, and expects a test to fail. Guards may be named."""

import os
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stage import report, scratch

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = "agents check daemon domain gate git intake models run sandbox store web"
SUITES = [f"tests/{name}" for name in PACKAGES.split()]
TESTS_FAILED = 1


def outcome(source, tests, *options):
    command = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", "--timeout=60", "-k", tests]
    env = {**os.environ, "PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([*command, *options, *SUITES], cwd=ROOT, env=env, capture_output=True).returncode


by_file = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
guards = [
    (name, *entry) for name, its in by_file.items() for entry in its if entry[0] in sys.argv[1:] or not sys.argv[1:]
]


def is_noticed(entry):
    name, guard, code, weakened, tests = entry
    with scratch() as source:
        shutil.copytree(ROOT / "src/remit", source / "remit")
        file = source / "remit" / name
        file.write_text(file.read_text().replace(code, weakened))
        if not (noticed := outcome(source, tests) == TESTS_FAILED):
            print(f"        no test noticed: {guard} ({name})", flush=True)
        return noticed


every = " or ".join(["test_guard_list", *(f"({guard[-1]})" for guard in guards)])
assert outcome(ROOT / "src", every, "-n", "auto", "tests/test_guard_list.py") == 0, (
    "the tests fail with every guard whole"
)
with ThreadPoolExecutor(os.cpu_count()) as pool:
    noticed = list(pool.map(is_noticed, guards))

report(f"weakened guards that a test notices, of {len(guards)}", sum(noticed), "all", met=all(noticed))
