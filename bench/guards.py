"""Weakens each guard of guards.toml in a copy of the source, and expects a test to fail. Guards may be named."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from stage import report, scratch

ROOT = Path(__file__).resolve().parent.parent
SUITES = (
    "tests/domain",
    "tests/store",
    "tests/gate",
    "tests/run",
    "tests/git",
    "tests/intake",
    "tests/web",
    "tests/check",
)
TESTS_FAILED = 1


def outcome(source, tests):
    command = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", "--timeout=60", "-k", tests, *SUITES]
    env = {**os.environ, "PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True).returncode


by_file = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
guards = [
    (name, *entry) for name, its in by_file.items() for entry in its if entry[0] in sys.argv[1:] or not sys.argv[1:]
]
unnoticed = []
with scratch() as source:
    shutil.copytree(ROOT / "src/remit", source / "remit")
    assert outcome(source, " or ".join(f"({guard[-1]})" for guard in guards)) == 0, (
        "the tests fail with every guard whole"
    )
    for name, guard, code, weakened, tests in guards:
        file = source / "remit" / name
        whole = file.read_text()
        assert whole.count(code) == 1, f"{name} no longer has the guard for {guard} just once: {code}"
        compile(whole.replace(code, weakened), name, "exec")
        file.write_text(whole.replace(code, weakened))
        if outcome(source, tests) != TESTS_FAILED:
            unnoticed.append(guard)
            print(f"        no test noticed: {guard} ({name})", flush=True)
        file.write_text(whole)

report(f"weakened guards that a test notices, of {len(guards)}", len(guards) - len(unnoticed), "all", met=not unnoticed)
