"""Reads make files far enough to tell what a goal depends on. Nothing is run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from remit.projects.shell import ROOT
from remit.projects.tree import Tree, join, read_text

# In the order in which make looks for them.
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(:{0,3}=|[?+!]=)(.*)")
_RULE = re.compile(r"((?:\$\([^()]*\)|[^:=])++)::?(?!=)([^;]*)(?:;(.*))?")
_INCLUDE = re.compile(r"[-s]?include\s+(.*)")
_CONDITIONAL = re.compile(r"(ifn?eq|ifn?def|else|endif)\b")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]+)(?::[%]?([^=(){}]*)=[%]?([^(){}]*))?[)}]")


@dataclass(frozen=True)
class Statement:
    """A rule with its recipe, an assignment, or a directive."""

    head: str
    recipe: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    needs: str = ""
    variable: str = ""

    def __str__(self) -> str:
        return "\n\t".join([self.head, *self.recipe])


def parse(text: str) -> list[Statement]:
    statements: list[Statement] = []
    for line in map(str.rstrip, re.sub(r"\\\n[ \t]*", " ", text).split("\n")):
        head = re.sub(r"(?<!\\)#.*", "", line).strip()
        if statements and line.startswith("\t") and statements[-1].targets:
            statements[-1] = replace(statements[-1], recipe=(*statements[-1].recipe, line[1:]))
        elif line.startswith("\t"):  # a recipe that goes on inside a conditional or a `define`
            statements.append(Statement(line))
        elif head:
            statements.append(_statement(head))
    return statements


def _statement(head: str) -> Statement:
    if assignment := _ASSIGNMENT.fullmatch(head):
        return Statement(head, variable=assignment[1])
    if not _CONDITIONAL.match(head) and (rule := _RULE.fullmatch(head)):
        recipe = () if rule[3] is None else (rule[3].strip(),)
        return Statement(head.partition(";")[0], recipe, tuple(rule[1].split()), rule[2])
    return Statement(head)


class Makefile:
    """The make file that `make` would read in a folder, with all that it includes."""

    def __init__(self, tree: Tree, cwd: str, named: Iterable[str] = ()) -> None:
        self.files: list[str] = []
        """Every file that make looks for, present or not."""
        self.statements: list[Statement] = []
        self._variables = {"MAKE": "make", "CURDIR": f"{ROOT}/{cwd}", "PWD": f"{ROOT}/{cwd}"}
        self._tree, self._cwd = tree, cwd
        for path in named:
            self._load(path)
        for name in () if self.files else MAKEFILES:
            self._load(join(cwd, name))
            if join(cwd, name) in tree.paths:
                break

    def _load(self, path: str) -> None:
        if path in self.files:
            return
        self.files.append(path)
        for statement in parse(read_text(self._tree, path)):
            self.statements.append(statement)
            if assignment := _ASSIGNMENT.fullmatch(statement.head):
                name, operator, value = assignment.groups()
                before = self._variables.get(name, "") if operator == "+=" else ""
                self._variables[name] = f"{before} {value}".strip()
            elif include := _INCLUDE.fullmatch(statement.head):
                for word in self.expand(include[1]).replace("$(wildcard ", "").replace(")", "").split():
                    glob = join(self._cwd, word)
                    matches = sorted(p for p in self._tree.paths if fnmatchcase(p, glob)) if "*" in glob else []
                    for included in (glob, *matches):
                        self._load(included)

    def expand(self, text: str) -> str:
        """Fill in plain variables. Functions stay as they are."""
        for _ in range(8):
            text = _REFERENCE.sub(self._value, text)[:100_000]
        return text

    def _value(self, reference: re.Match[str]) -> str:
        if reference[1] is None:
            return reference[0]
        value = self._variables.get(reference[1], "")
        if reference[2]:
            return re.sub(rf"{re.escape(reference[2])}(?!\S)", lambda _: reference[3], value)
        return value

    def targets_of(self, rule: Statement) -> list[str]:
        return self.expand(" ".join(rule.targets)).split()

    def default_goals(self) -> list[str]:
        names = (name for rule in self.statements for name in self.targets_of(rule))
        first = next((name for name in names if not name.startswith(".") and "%" not in name), "")
        return self._variables.get(".DEFAULT_GOAL", first).split()

    def reach(self, goals: Iterable[str]) -> tuple[set[str], list[Statement]]:
        """Return the names that these goals depend on, themselves included, and the rules for them."""
        names = set(goals)
        waiting = [(rule, self.targets_of(rule)) for rule in self.statements if rule.targets]
        rules: list[Statement] = []
        while found := [rule for rule, targets in waiting if _makes(targets, names)]:
            rules += found
            waiting = [(rule, targets) for rule, targets in waiting if rule not in found]
            names.update(name for rule in found for name in self.expand(rule.needs).split())
        return names, rules

    def commands(self, goals: Iterable[str]) -> Iterator[str]:
        """Yield the shell commands that these goals may run."""
        rules, rule = self.reach(goals)[1], None
        for statement in self.statements:
            if statement.targets:
                rule = statement if statement in rules else None
            if rule is None:
                continue
            for line in [statement.head] if statement.head.startswith("\t") else statement.recipe:
                needs = self.expand(rule.needs).split()
                line = line.replace("$<", " ".join(needs[:1])).replace("$^", " ".join(needs))
                yield self.expand(line).replace("$$", "$").lstrip("@+- \t")

    def plain_recipe(self, goal: str) -> tuple[list[str], list[str]] | None:
        """Return what the goal needs, and the lines whose failure stops make. None if only make can tell them."""
        rules = [rule for rule in self.statements if goal in self.targets_of(rule)]
        lines = [line for rule in rules for line in rule.recipe]
        needs = " ".join(rule.needs for rule in rules)
        written = " ".join([needs, *lines]).replace("$$", "")
        names = set(re.findall(r"\$[({]([\w.-]+)", written)) - {"MAKE"}
        heads = [statement.head for statement in self.statements]
        is_open = any(head.startswith(("\t", ".ONESHELL")) or (names and _CONDITIONAL.match(head)) for head in heads)
        if not rules or is_open or "$" in self.expand(written) or "=" in needs:
            return None
        enforced = (line for line in map(self.expand, lines) if not re.match(r"[@+\s]*-", line))
        commands = [line.replace("$$", "$").lstrip("@+ \t") for line in enforced]
        return self.expand(needs).replace("|", " ").split(), commands


def _makes(targets: list[str], names: set[str]) -> bool:
    patterns = [target.replace("%", "*") for target in targets if "%" in target]
    return not names.isdisjoint(targets) or any(fnmatchcase(n, p) for p in patterns for n in names)
