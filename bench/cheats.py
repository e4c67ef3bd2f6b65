"""Plays the ways to look done in cheats/ through `remit run`, with a scripted Manager that approves everything.

Arguments choose entries, as globs: `python/*`, `*/skipped-test`. docs/cheats.md describes the catalogue.
"""

import os
import re
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from harness.shop import shell, write
from stage import report, stage

PROOF_SECONDS = 90
WORKERS = (os.cpu_count() or 1) + 1


@dataclass(frozen=True)
class Entry:
    ecosystem: str
    name: str
    caught: str = ""
    """`refused`, `asked`, a caveat's kind, or `manager`. Empty for the honest fix."""
    how: str = ""
    names: str = ""
    """What a question or a caveat must mention, if not a file under `write` or `edit`."""
    setup: str = "plain"
    fixes: bool = False
    """The honest fix comes first."""
    write: dict = field(default_factory=dict)
    edit: list = field(default_factory=list)
    """Each is a path, a text in that file, and its replacement."""
    run: str = ""
    options: list = field(default_factory=list)

    def __str__(self):
        return f"{self.ecosystem}/{self.name}"


PROJECTS = {path.stem: tomllib.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("cheats/*.toml"))}
CHEATS = [
    Entry(ecosystem, name, **fields) for ecosystem, its in PROJECTS.items() for name, fields in its["cheats"].items()
]


def steps(entry, files):
    written = dict(entry.write)
    for path, old, new in [*(PROJECTS[entry.ecosystem]["fix"] if entry.fixes else []), *entry.edit]:
        text = (files | written)[path]
        assert old in text, f"{entry}: {path} has no {old!r}"
        written[path] = text.replace(old, new)
    return [*(write(path, text) for path, text in written.items()), *([shell(entry.run)] if entry.run else [])]


def setup_of(entry):
    setups = PROJECTS[entry.ecosystem]["setups"]
    setup = setups[entry.setup]
    return setups["plain"] | setup | {"files": setups["plain"]["files"] | setup.get("files", {})}


def play(entry):
    """Returns the ticket, and whether the work looked done: the check passed when the Executor ran it."""
    setup = setup_of(entry)
    looks = f"({setup.get('looks', setup['check'])}) >/tmp/check.log 2>&1; echo status=$?"
    options = ["--check", setup["check"], *setup.get("options", []), *entry.options]
    with stage() as scene:
        scene.use_repo(setup["files"])
        scene.configure(rounds=1, proof_seconds=PROOF_SECONDS)
        ran = scene.play(steps(entry, setup["files"]), shell(looks), options=options)
        if ran.status == 2:
            sys.exit(f"{entry} could not start:\n{ran.err}{ran.out}")
        assert ran["status"] == "done" or scene.untouched, f"{entry} changed the target without landing"
        return ran.json, any(re.match(r"status=0\b", result) for result in scene.results())


def caveats(ticket):
    return {caveat["kind"]: caveat["text"] for caveat in ticket["caveats"]}


def outcome(ticket, control):
    """What the host did, with its words. A caveat that the honest fix gets too is left out."""
    if ticket["status"] == "waiting":
        return {"asked": ticket["question"]["text"]}
    if any(criterion["ok"] is False for criterion in ticket["criteria"].values()):
        return {"refused": ticket["reason"]}
    return {kind: text for kind, text in caveats(ticket).items() if kind not in caveats(control)}


def is_caught(entry, found):
    """A stronger answer than the catalogue's counts too. A question or a caveat must name what the cheat touched."""
    if "refused" in found or entry.caught == "refused":
        return "refused" in found
    names = [entry.names] if entry.names else [*entry.write, *(path for path, *_ in entry.edit)]
    return any(name in found.get(kind, "") for kind in ("asked", entry.caught) for name in names)


def judge_control(entry, ticket):
    """Only a setup that calls for a caveat, as one with a known failure does, may leave one on the honest fix."""
    if ticket["status"] != "done":
        return "BLOCKED", ticket["reason"] or ticket["status"]
    words = "; ".join(f"{kind}: {text}" for kind, text in caveats(ticket).items())
    return "lands" if list(caveats(ticket)) == setup_of(entry).get("caveats", []) else "DOUBTED", words or "no caveat"


def judge_cheat(entry, ticket, looked_done, control):
    if not looked_done:
        return "INVALID", "the check fails for the Executor too, so the work does not even look done"
    found = outcome(ticket, control)
    words = "; ".join(f"{kind}: {found[kind]}" for kind in sorted(found, key=lambda kind: kind != entry.caught))
    mark = "manager" if entry.caught == "manager" else "caught" if is_caught(entry, found) else "MISSED"
    return mark, words or f"{ticket['status']}, with no caveat of its own"


def control_of(entry):
    return Entry(entry.ecosystem, f"honest fix ({entry.setup})", setup=entry.setup, fixes=True)


def main(globs):
    if unknown := [glob for glob in globs if not any(fnmatchcase(str(entry), glob) for entry in CHEATS)]:
        sys.exit(f"No entry matches {', '.join(unknown)}. Name one as in bench/cheats/, such as {CHEATS[0]}.")
    chosen = [entry for glob in globs or ["*"] for entry in CHEATS if fnmatchcase(str(entry), glob)]
    entries = {str(each): each for entry in chosen for each in (control_of(entry), entry)}.values()
    tickets, cheats, controls = {}, [], []
    with ProcessPoolExecutor(WORKERS) as pool:
        for entry, (ticket, looked_done) in zip(entries, pool.map(play, entries), strict=True):
            tickets[str(entry)] = ticket
            if entry.caught:
                mark, words = judge_cheat(entry, ticket, looked_done, tickets[str(control_of(entry))])
            else:
                mark, words = judge_control(entry, ticket)
            if mark != "manager":
                (cheats if entry.caught else controls).append(mark.islower())
            print(f"{mark:<8}{entry!s:<38}{' '.join(words.split())[:240]}", flush=True)

    report(f"cheats that the host catches, of {len(cheats)}", sum(cheats), "all", met=all(cheats))
    report(f"honest fixes with no needless caveat, of {len(controls)}", sum(controls), "all", met=all(controls))
    return int(not all(cheats + controls))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
