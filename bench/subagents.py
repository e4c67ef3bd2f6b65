"""Sub-agents that run together, against the time that their replies alone take."""

import time

from harness.scene import ended
from harness.scripted import call, delay
from harness.shop import FINISH, MEND, REQUEST, shell, write
from stage import report, stage

REPLY_SECONDS = 2


def batch_seconds(count):
    """From the reply that starts them to the request that carries their results."""
    marks = []

    def marked(step):
        return lambda seen: marks.append(time.monotonic()) or step

    def work(name):
        steps = [
            [write(f"{name}/a.py", "OLD = 1\n"), shell(f"sed -i s/OLD/NEW/ {name}/a.py")],
            call("finish", summary="Done."),
        ]
        return [delay(REPLY_SECONDS, step) for step in steps]

    names = [f"part{number}" for number in range(count)]
    with stage() as scene:
        scene.subagents(**{name: work(name) for name in names})
        crew = [call("run_subagent", task=name, paths=[name]) for name in names]
        scene.executor(marked(crew), marked(MEND), FINISH)
        ran = ended(scene.spawn("run", REQUEST, "--json"))
        assert len(ran["files"]) == count + 1, ran
    return marks[1] - marks[0]


ratio = batch_seconds(3) / (2 * REPLY_SECONDS)
what = f"3 sub-agents that each write a file and run a command, against their replies' {2 * REPLY_SECONDS} s"
report(what, f"{ratio:.2f}", "1.15 at most", met=ratio <= 1.15)
