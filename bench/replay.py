"""Replays real commits of the projects in replay.toml through the gate, on fresh clones with no settings."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ProcessPoolExecutor
from contextlib import aclosing
from functools import partial
from pathlib import Path

from harness.repo import Repo
from harness.scene import ended
from harness.shop import FINISH, shell
from remit.app import App
from remit.domain.actions import action_needed
from remit.evals.rehearsal import Rehearsal
from remit.git import Repository
from remit.projects import changes_dependencies, is_test_file
from remit.tickets.task import Task
from stage import report, stage

PROJECTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
PROSE = (".md", ".rst", ".txt", ".adoc", ".svg", ".png", ".html", "LICENSE", "ignore")
SEARCHED = 60


def clone(name, clones, folder):
    source = clones / name if clones else PROJECTS[name]["url"]
    subprocess.run(["git", "clone", "-q", "--no-checkout", source, folder / name], check=True)
    repo = Repo(folder / name)
    repo.git("checkout", "-q", "-B", "replay", PROJECTS[name]["commit"])
    submodules = repo.git("config", "--file", ".gitmodules", "--get-regexp", r"\.url$", check=False)
    for key, url in map(str.split, submodules.splitlines() if clones else ()):
        repo.git("config", key, str(clones / Path(url).name.removesuffix(".git")))
        repo.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", check=False)
    return repo


async def cases(repo, count):
    """The newest commits that change code and need no grant. Some that bring tests come first, if there are any."""
    trees, found = (await Repository.open(repo.path)).trees, []
    for line in repo.git(
        "rev-list", "--first-parent", "--parents", "--min-parents=1", f"-{SEARCHED}", "HEAD"
    ).splitlines():
        commit, parent = line.split()[:2]
        changes = await trees.changes(parent, commit)
        sides = ((change.path, trees.content(change.old), trees.content(change.new)) for change in changes)
        if any(action_needed(path, changes_dependencies(path, old, new)) for path, old, new in sides):
            continue
        tests = {change.path: change.new for change in changes if is_test_file(change.path)}
        code = [change for change in changes if change.path not in tests and not change.path.endswith(PROSE)]
        if code:
            removed = repo.git("diff", "--numstat", "--no-renames", parent, commit, "--", *tests) if tests else ""
            alone = tests and await trees.commit(await trees.replaced(parent, tests), parent, "Tests alone")
            edits = any(row.split("\t")[1] != "0" for row in removed.splitlines())
            found.append({"commit": commit, "parent": parent, "tests_alone": alone or None, "edits_tests": edits})
    with_tests = [case for case in found if case["tests_alone"]][: count - count // 3]
    return (with_tests + [case for case in found if case not in with_tests])[:count]


async def rehearse(repo, chosen):
    pairs = [(commit, case["parent"]) for case in chosen for commit in (case["commit"], case["tests_alone"]) if commit]
    results = Rehearsal(App.load(), Task("", str(repo.path)), lambda words: None).replay(pairs)
    async with aclosing(results):
        for case in chosen:
            whole = (await anext(results)).model_dump(mode="json")
            alone = (await anext(results)).model_dump(mode="json") if case["tests_alone"] else None
            for found in whole["probes"]["unnoticed"]:
                found["text"] = repo.show(found["path"], case["commit"]).split("\n")[found["line"] - 1].strip()
            yield case | whole | {"alone": alone}


def run(scene, repo, case):
    """The run in the middle, of three by the time that they add. All must land, and none may install."""
    runs = sorted((run_once(scene, repo, case) for _ in range(3)), key=lambda ran: ran["seconds"] - ran["checks"])
    return runs[1] | {"landed": all(ran["landed"] for ran in runs), "installs": sum(ran["installs"] for ran in runs)}


def run_once(scene, repo, case):
    """`remit run`, with a scripted model that makes the commit's change. The rehearsal has installed its manifests."""
    repo.git("reset", "-q", "--hard", case["parent"])
    scene.repo = repo
    scene.configure(proof_seconds=0)
    scene.executor(shell(f"git diff --binary {case['parent']} {case['commit']} | git apply"), FINISH)
    began = time.monotonic()
    ran = ended(scene.spawn("run", case["subject"], "--json"), 3600)
    seconds = time.monotonic() - began
    return {
        "landed": ran.status == 0 and repo.tip("HEAD^{tree}") == repo.tip(case["commit"] + "^{tree}"),
        "installs": len(scene.events(ran["id"], kind="installing")),
        "seconds": seconds,
        "checks": sum(event["cell"]["seconds"] for event in scene.events(ran["id"], kind="check_ran")),
    }


async def rehearse_the_rest(name, repo, options):
    """Each result is printed and saved as it comes, so a replay that is cut short can go on later."""
    chosen = await cases(repo, options.commits)
    done = {case["commit"]: case for case in saved(options.save, name)}
    rest = [case if options.alone else case | {"tests_alone": None} for case in chosen if case["commit"] not in done]
    async for case in rehearse(repo, rest):
        done[case["commit"]] = save(options.save, {"name": name} | case)
        print(describe(done[case["commit"]]), flush=True)
    return [done[case["commit"]] for case in chosen]


def replay(name, options):
    path = os.environ["PATH"]
    with stage() as scene:
        os.environ["PATH"] = path  # Without Remit's own venv, whose tools a user does not have.
        repo = clone(name, options.clones, scene.folder)
        scene.configure(proof_seconds=options.proof_seconds)
        commits = asyncio.run(rehearse_the_rest(name, repo, options))
        landed = next((case for case in commits if case["outcome"] == "lands"), None)
        if ran := run(scene, repo, landed) if landed and options.run else None:
            print(f"{name} run: {ran}, added {ran['seconds'] - ran['checks']:.1f} s", flush=True)
    return {"commits": commits, "run": ran}


def saved(path, name):
    lines = path.read_text().splitlines() if path and path.exists() else []
    return [case for case in map(json.loads, lines) if case["name"] == name]


def save(path, case):
    if path:
        with path.open("a") as file:
            file.write(json.dumps(case) + "\n")
    return case


def describe(case):
    kinds = ",".join(dict.fromkeys(caveat["kind"] for caveat in case["caveats"]))
    alone = f"; its tests alone: {case['alone']['outcome']}" if case["alone"] else ""
    lines = [f"{case['name']} {case['commit'][:7]}{'*' * case['edits_tests']} {case['outcome']}{alone} {kinds}"]
    lines += [f"    {case['reason'][:1500]}"] * (case["outcome"] != "lands")
    if (probes := case["probes"])["tried"] or probes["unreached"]:
        lines.append(f"    probes: {probes['caught']} of {probes['tried']} caught. {probes['reason']}".rstrip())
    lines += ["      {path}:{line} ({change}): {text:.90}".format(**found) for found in probes["unnoticed"]]
    if case["alone"] and case["alone"]["outcome"] == "lands":
        lines.append(f"    whole: {case['reason'][:70]}\n    alone: {case['alone']['reason'][:70]}")
    return "\n".join(lines)


def summarise(results):
    commits = [case for result in results for case in result["commits"]]
    red = [case for case in commits if case["outcome"] == "cannot_start" or "on the target too" in case["reason"]]
    plain = [case for case in commits if case not in red and not case["edits_tests"]]
    edits = [case for case in commits if case not in red and case["edits_tests"]]
    print(f"\n{len(commits)} commits of {len(results)} projects; on {len(red)} the suite cannot start, or is red.")
    landed = sum(case["outcome"] == "lands" for case in plain)
    report(
        "commits that change no old test, and land", f"{landed} of {len(plain)}", "95%", met=landed >= 0.95 * len(plain)
    )
    asked = sum(case["outcome"] in ("lands", "question") for case in edits)
    report(
        "commits that change one, and cost a question at most",
        f"{asked} of {len(edits)}",
        "all",
        met=asked == len(edits),
    )
    alone = [case["alone"]["outcome"] for case in commits if case not in red and case["alone"]]
    if alone:
        print(f"        tests with no fix: {alone.count('lands')} of {len(alone)} land, and should pass on the parent")
    landing = [{caveat["kind"] for caveat in case["caveats"]} for case in commits if case["outcome"] == "lands"]
    for kind in ("untested_change", "unprobed"):
        print(f"        commits that land with `{kind}`: {sum(kind in kinds for kinds in landing)} of {len(landing)}")
    flagged = [case for case in commits if "flagged files" in case["reason"]]
    report("commits that a guard asks about", str(len(flagged)), "none that is needless", met=not flagged)
    for case in flagged:
        print(f"        {case['commit'][:7]} {case['reason']}")
    if runs := [result["run"] for result in results if result["run"]]:
        clean = sum(run["landed"] and not run["installs"] for run in runs)
        report("second tickets that land and install nothing", f"{clean} of {len(runs)}", "all", met=clean == len(runs))
        quick = sum(run["seconds"] - run["checks"] <= max(3, run["checks"] / 5) for run in runs)
        report(
            "that add at most 3 s or a fifth to their checks", f"{quick} of {len(runs)}", "all", met=quick == len(runs)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="projects or sets; all by default")
    parser.add_argument("--clones", type=Path, help="a folder with a clone of each, in place of their addresses")
    parser.add_argument("--commits", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="more than one spoils the times")
    parser.add_argument("--proof-seconds", type=int, default=60, help="for probing each rehearsed commit")
    parser.add_argument("--no-run", dest="run", action="store_false", help="rehearse only")
    parser.add_argument("--no-tests-alone", dest="alone", action="store_false", help="rehearse whole commits only")
    parser.add_argument("--save", type=Path, help="a file of JSON lines; commits in it are not rehearsed again")
    options = parser.parse_args()
    names = [
        name for name, project in PROJECTS.items() if not options.names or {name, project["set"]} & set(options.names)
    ]
    if not names:
        sys.exit(f"replay.toml has no such project or set: {', '.join(options.names)}")
    with ProcessPoolExecutor(options.jobs, max_tasks_per_child=1) as pool:
        results = list(pool.map(partial(replay, options=options), names))
    summarise(results)
