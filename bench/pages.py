"""Whether a page opens as quickly on a large board, or a long history, as on one a tenth the size."""

import itertools
import json
import random
import statistics

from harness.site import Site, chromium
from remit.domain import events
from remit.domain.conversation import Reply, ToolCall, ToolResult, Usage
from remit.domain.proof import Cell
from stage import report, stage

TIMES = 15
OPENING = """() => {
    const [it] = performance.getEntriesByType("navigation");
    return [it.loadEventStart, it.responseEnd - it.requestStart];
}"""
CODE = "def total(items):\n    return sum(price * quantity for price, quantity in items)\n"


def fill_board(site, count):
    """Mostly done, as an old board is. The rest wait for a person's ticket, so that none can start."""
    chance = random.Random(1)
    with site.store.transaction():
        unfinished = [site.add("Sign the contract", assignee="a person")]
        for number in range(1, count):
            request = f"Add part {number}. " + "Say more about it. " * 20
            status = chance.choices(("done", "failed", "waiting", "todo", "draft"), (60, 8, 2, 22, 8))[0]
            if status in ("todo", "draft"):
                unfinished.append(site.add(request, after=(chance.choice(unfinished),), draft=status == "draft"))
            else:
                site.add(request, events.Claimed(), events.Ended(status=status, reason="Some reason"))


def steps(site):
    """Calls of a kilobyte each. Every 200th starts a sub-agent, and every 1,000th ends a round."""
    diff = site.store.blobs.put(b"diff --git a/cart.py b/cart.py\n@@ -1 +1 @@\n-old\n+new\n")
    cell = Cell(command="pytest -q", tree="t", exit_code=1, seconds=1, output=CODE * 30)
    yield events.Claimed()
    for number in itertools.count():
        agent = f"builder-{number // 200}" if number % 200 < 40 else "executor"
        if number % 1_000 == 0:
            yield events.Kept(branch="remit/T-1", commit="c", base="b", files=("cart.py",), diff=diff)
            yield from (events.CheckRan(purpose="new code, new tests", cell=cell), events.Entered(phase="working"))
            yield from (events.Finished(agent="executor", summary="Done."), events.SentBack(reason="A test fails."))
        if number % 200 == 0:
            yield events.Spawned(agent=agent, parent="executor", key=agent, task="Build.", paths=("src",), model="m")
        call = ToolCall(id=str(number), name="read_file", arguments=json.dumps({"path": "cart.py"}))
        yield events.Replied(agent=agent, reply=Reply(calls=(call,), usage=Usage(input_tokens=9_000)))
        yield events.ToolStarted(agent=agent, call=call)
        yield events.ToolEnded(agent=agent, result=ToolResult(call_id=call.id, name=call.name, text=CODE * 13))
        yield events.Worked(seconds=1)
        if number % 200 == 39:
            yield events.Returned(agent=agent, ok=True)


def fill_ticket(site, count):
    site.add("Mend the cart.", *itertools.islice(steps(site), count - 2), events.Ended(status="failed"))


def compare(browser, what, fill, sizes, paths, change=None):
    """The two servers take turns, so that a busy machine slows both alike. Each figure is a median."""
    with stage() as first, stage() as second:
        sites = [Site(scene, browser) for scene in (first, second)]
        for site, size in zip(sites, sizes, strict=True):
            fill(site, size)
        pages = [site.start().visit() for site in sites]
        for name, path in paths.items():
            samples = [[], []]
            for turn in range(TIMES):
                for site, page, times in zip(sites, pages, samples, strict=True):
                    if change:
                        change(site, turn)
                    page.goto(path)
                    times.append(page.evaluate(OPENING))
                    page.goto("/healthz")
            (small, served_small), (large, served) = (
                map(statistics.median, zip(*sample, strict=True)) for sample in samples
            )
            times = f"{large:.0f} ms against {small:.0f} ms; the server's part, {served:.0f} against {served_small:.0f}"
            measure = f"{name} of {sizes[1]:,} {what} against {sizes[0]:,} ({times})"
            report(measure, f"{large / small:.2f}", "2 at most", met=large <= 2 * small)
        for site in sites:
            site.close()


def reprioritise(site, turn):
    site.store.append("T-1", events.Prioritised(by="bench", priority=turn + 1))


with chromium() as browser:
    compare(browser, "tickets", fill_board, (500, 5_000), {"board": "/"})
    compare(browser, "tickets", fill_board, (500, 5_000), {"board, just changed,": "/"}, reprioritise)
    tabs = {"activity": "/tickets/T-1?tab=activity", "evidence": "/tickets/T-1"}
    compare(browser, "events", fill_ticket, (2_000, 20_000), tabs)
