"""What a large board costs the daemon: when it must read all of it, and when nothing happens."""

import gc
import os
import random
import time
from datetime import UTC, datetime
from pathlib import Path

from remit.domain.events import Opened, Prioritised
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.store import Store
from remit.store.board_cache import BoardCache
from stage import report, stage

IDLE_SECONDS = 20


def fill(scene, count):
    """All wait for the first, which is a person's, so that none can start."""
    chance = random.Random(1)
    order = Order(request="Add a part. " * 20, repo=str(scene.repo.path), target="main")
    mandate = Mandate(origin="cli", requester="bench", policy_version="1")

    def make_events(ids):
        rest = (Opened(order=order, mandate=mandate, after=(ids[chance.randrange(at)],)) for at in range(1, count))
        return [Opened(order=order, mandate=mandate, assignee="a person"), *rest]

    store = Store(scene.home)
    store.open_all(count, make_events)
    return store


def tick_seconds(view):
    gc.collect()
    started = time.process_time()
    assert view.refresh()
    view.board.ready(datetime.now(UTC), 8)
    return time.process_time() - started


def measure(count):
    """The first tick, and one after a change. Each is the best of seven."""
    with stage() as scene:
        store = fill(scene, count)
        first, later = [], []
        for priority in range(1, 8):
            first.append(tick_seconds(view := BoardCache(store)))
            store.append("T-2", Prioritised(by="bench", priority=priority))
            later.append(tick_seconds(view))
    return min(first), min(later)


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


for name, small, large in zip(("first tick", "tick after a change"), measure(1_000), measure(10_000), strict=True):
    what = f"{name}, 10,000 tickets ({large * 1000:.0f} ms) against 1,000"
    report(what, f"{large / small:.1f}", "12 at most", met=large / small <= 12)

with stage() as scene:
    fill(scene, 10_000)
    daemon = scene.spawn("work")
    time.sleep(8)
    before = processor_seconds(daemon)
    time.sleep(IDLE_SECONDS)
    share = (processor_seconds(daemon) - before) / IDLE_SECONDS
    calls = len(scene.model.seen())
    figure = f"{share:.2%} of a core, {calls} model calls"
    report("idle daemon over 10,000 tickets", figure, "under 1%, and none", met=share < 0.01 and not calls)
