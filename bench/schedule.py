"""A graph of tickets, against a schedule in which only the model takes time."""

import heapq
import time

from harness.graph import Graph
from harness.scripted import delay
from harness.shop import scope, verdict
from stage import report, stage

TICKETS, SLOTS, REPLY_SECONDS = 40, 8, 2
REPLIES = 4  # the scope, a write, `finish` and the verdict


def ideal_rounds(after):
    """Tickets of equal length on the slots, longest chain first."""
    chain = {}
    for number in reversed(after):
        chain[number] = 1 + max((chain[blocker] for blocker in after if number in after[blocker]), default=0)
    done, rounds = set(), 0
    while ready := [blocker for blocker in after if blocker not in done and done.issuperset(after[blocker])]:
        done.update(heapq.nlargest(SLOTS, ready, key=chain.get))
        rounds += 1
    return rounds


with stage() as scene:
    graph = Graph(scene, seed=1, size=TICKETS)
    graph.reply_seconds = REPLY_SECONDS
    graph.add()
    scene.model.always("scope", delay(REPLY_SECONDS, scope()))
    scene.model.always("verdict", delay(REPLY_SECONDS, verdict()))
    started = time.monotonic()
    scene.spawn("work", "--until-idle", "--slots", SLOTS).communicate()
    seconds = time.monotonic() - started
    graph.assert_landed(scene.repo)

ideal = ideal_rounds(graph.after) * REPLIES * REPLY_SECONDS
ratio = seconds / ideal
report(
    f"{TICKETS} tickets on {SLOTS} slots, against the ideal {ideal} s",
    f"{ratio:.2f}",
    "1.15 at most",
    met=ratio <= 1.15,
)
