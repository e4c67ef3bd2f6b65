"""Sixteen tickets on eight slots, with a suite that sleeps: how often it runs, and how long all of them take."""

import re
import socketserver
import threading
import time

from harness.scripted import call
from harness.shop import MENDED, write
from stage import report, stage

TICKETS, SLOTS, SUITE_SECONDS = 16, 8, 3
# However the suite is narrowed, it loads its package. That tells a server here of the run, and sleeps.
PACKAGE = 'import socket, time\nsocket.create_connection(("127.0.0.1", {port})).close()\ntime.sleep({seconds})\n'
TEST = "import unittest\n\n\nclass Part(unittest.TestCase):\n    def test_it(self):\n        import src.part{}\n"


def measure(*, with_tests):
    """Returns the suite's runs for each landing, and the whole time in runs of the suite."""
    runs = []

    def step(seen):
        number = re.search(r"Add part (\d+)", seen.text)[1]
        files = [write(f"src/part{number}.py", "X = 1\n"), write(f"tests/test_{number}.py", TEST.format(number))]
        return call("finish", summary=f"Part {number}") if seen.results else files[: 1 + with_tests]

    with stage() as scene, socketserver.TCPServer(("127.0.0.1", 0), lambda *_: runs.append(1)) as counter:
        threading.Thread(target=counter.serve_forever, daemon=True).start()
        port = counter.server_address[1]
        scene.configure(f'[repos.shop]\npath = "{scene.repo.path}"\nsandbox = {{ ports = [{port}] }}')
        scene.given({"src/cart.py": MENDED, "tests/__init__.py": PACKAGE.format(port=port, seconds=SUITE_SECONDS)})
        scene.model.always("executor", step)
        for number in range(TICKETS):
            scene.remit("add", f"Add part {number}.")
        started = time.monotonic()
        scene.spawn("work", "--until-idle", "--slots", SLOTS).communicate()
        seconds = time.monotonic() - started
        counter.shutdown()
        assert sum(subject.startswith("Part") for subject in scene.repo.subjects()) == TICKETS
    return len(runs) / TICKETS, seconds / SUITE_SECONDS


runs, length = measure(with_tests=True)
report("suite runs for each landing, when each adds a test", f"{runs:.2f}", "4 at most", met=runs <= 4)
report(f"the time for those {TICKETS}, in runs of the suite", f"{length:.1f}", "20 at most", met=length <= 20)
runs, _ = measure(with_tests=False)
report("suite runs for each landing, when none adds a test", f"{runs:.2f}", "1.6 at most", met=runs <= 1.6)
