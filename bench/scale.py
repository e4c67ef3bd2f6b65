"""Ten times the steps, tickets or files, and thirty-two tickets at once."""

import threading
import time

from harness.graph import Graph
from harness.scene import ended
from harness.scripted import call
from harness.shop import FINISH, MEND, REQUEST, shell, write
from stage import peak_memory, report, stage

AT_ONCE = 32


def seconds_of(scene, *command):
    started = time.monotonic()
    ran = ended(scene.spawn(*command), patience=None)
    assert ran.status == 0, ran
    return time.monotonic() - started


def steps(count):
    with stage() as scene:
        scene.configure(steps=count + 10)
        scene.model.always("summary", call("summary", goal="Mend it", progress=[], decisions=[], next_steps=[]))
        scene.executor(*(shell(f"seq {step} 99999 | head -c 2000") for step in range(count)), MEND, FINISH)
        return seconds_of(scene, "run", REQUEST)


def tickets(count):
    with stage() as scene:
        Graph(scene, seed=1, size=count).add()
        return seconds_of(scene, "work", "--until-idle", "--slots", 4)


def files(count):
    with stage() as scene:
        scene.repo.write({f"lib/{number // 100}/{number}.txt": f"{number}\n" for number in range(count)})
        scene.repo.git("add", ".")
        scene.repo.git("commit", "--quiet", "-m", "Grow")
        scene.executor(call("grep", pattern="def total"), MEND, FINISH)
        return seconds_of(scene, "run", REQUEST)


def peak_with_all_at_work():
    """No Executor gets its second reply until all have run a command, so that every sandbox is alive at once."""
    together = threading.Barrier(AT_ONCE, timeout=300)

    def step(seen):
        name = seen.text.partition("Add file ")[2].partition(".")[0]
        if len(seen.results) == 1:
            together.wait()
        return [shell("ls"), write(f"files/{name}", "x\n"), FINISH][len(seen.results)]

    with stage() as scene:
        scene.model.always("executor", step)
        for number in range(AT_ONCE):
            scene.remit("add", f"Add file {number}.", "--scope", f"files/{number}", "--check", "true")
        with (scene.folder / "log").open("w") as log:
            worker = scene.spawn("work", "--until-idle", "--slots", AT_ONCE, stdout=log, stderr=log)
        peak = peak_memory(worker)
        assert sum(name.startswith("files/") for name in scene.repo.files()) == AT_ONCE
    return peak


peak = peak_with_all_at_work()
report(f"peak memory with {AT_ONCE} tickets at once", f"{peak / 1e6:.0f} MB", "under 1 GB", met=peak < 1e9)
for measure, count in ((steps, 100), (tickets, 20), (files, 5_000)):
    small, large = measure(count), measure(count * 10)
    what = f"{count * 10:,} {measure.__name__} ({large:.1f} s) against {count:,}"
    report(what, f"{large / small:.1f}", "12 at most", met=large / small <= 12)
