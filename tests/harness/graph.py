"""A seeded graph of tickets, each of which adds one part that needs its blockers' parts."""

import random
import re

from harness.scripted import call, delay
from harness.shop import write

# Every part that is there must have what it needs, and hold its own name once.
CHECK = (
    'test -d parts || exit 0; ! grep -rc "^I am" parts | grep -v ":1$" || exit 1; '
    'for needed in $(grep -rh "^parts/" parts); do test -e "$needed" || exit 1; done'
)


class Graph:
    check = CHECK

    def __init__(self, scene, seed, size, options=(), blockers=(0, 1, 1, 2)):
        """Each ticket has one of the given numbers of `blockers`."""
        self.after = {}
        self.scene = scene
        self.options = options
        self.reply_seconds = 0
        self._chance = random.Random(seed)
        self._size = size
        self._blockers = blockers

    def add(self):
        self.scene.model.always("executor", lambda seen: delay(self.reply_seconds, self.step(seen)))
        self.grow(self._size)

    def grow(self, count):
        for number in range(len(self.after) + 1, len(self.after) + count + 1):
            blockers = self._chance.sample(range(1, number), min(number - 1, self._chance.choice(self._blockers)))
            self.after[number] = sorted(blockers)
            after = [word for blocker in self.after[number] for word in ("--after", f"T-{blocker}")]
            options = (
                "--scope",
                f"parts/{number}",
                "--check",
                self.check,
                *after,
                *self.options,
                *self.options_for(number),
            )
            added = self.scene.remit("add", f"Add part {number}.", *options, "--json")
            assert added["id"] == f"T-{number}", added

    def options_for(self, number):
        return ()

    def step(self, seen):
        """It depends on the history alone, so a resumed ticket gets the right reply."""
        number = int(re.search(r"Add part (\d+)\.", seen.text)[1])
        if seen.results and "interrupted" not in seen.results[-1]:
            return call("finish", summary=f"Part {number}")
        return write(f"parts/{number}", self.content(number))

    def assert_landed(self, repo, branch="main"):
        """Asserts that each ticket landed once, after its blockers, with a receipt and a passing check."""
        commits = repo.git("log", "--reverse", "--format=%H %s", "--grep=^Part ", branch).splitlines()
        order = [int(line.split()[-1]) for line in commits]
        assert sorted(order) == list(self.after)
        assert all(order.index(blocker) < order.index(number) for number in order for blocker in self.after[number])
        parts = {}
        for number, line in zip(order, commits, strict=True):
            commit = line.split()[0]
            assert repo.show(f"parts/{number}", commit) == self.content(number)
            parts[f"parts/{number}"] = repo.git("rev-parse", f"{commit}:parts/{number}")
            listing = repo.git("ls-tree", "-r", "--format=%(path) %(objectname)", commit, "parts")
            assert dict(map(str.split, listing.splitlines())) == parts
            assert f'"T-{number}"' in repo.git("notes", "--ref=remit", "show", commit)

    def content(self, number):
        return "".join([f"I am {number}\n", *(f"parts/{blocker}\n" for blocker in self.after[number])])
