"""Finds in the source each message that the host can put on a page: errors, evidence, caveats, questions and notes.

It starts at the places where such text is made, and follows variables, calls and properties back to the literals.
`python -m harness.host_messages` prints those that display/locales/host.zh.toml lacks, ready to be filled in.
"""

import ast
import json
import re
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import remit
from remit.display.host_text import SLOT, catalogue

SOURCE = Path(remit.__file__).parent
# What these write goes to a terminal, a service or a model.
NOT_ON_PAGES = (
    *(
        "api/",
        "channels/",
        "cli/",
        "daemon/",
        "demo/",
        "display/",
        "evals/",
        "tickets/check/",
        "tickets/backup.py",
        "gate/verify.py",
    ),
    *(
        "onboarding/doctor.py",
        "onboarding/model_check.py",
        "web/api.py",
        "web/hooks.py",
        "web/server.py",
        "store/migrations/",
        "store/tokens.py",
    ),
    *("panels/config", "panels/subject.py", "panels/request.py", "tickets/panel", "workspace/browser/command/"),
    *("workspace/files/", "workspace/lsp/", "settings/front_matter.py", "agents/prompting.py", "domain/wording.py"),
)
# Text from these is only ever filled into a message.
COMMANDS_AND_PROMPTS = (
    *("projects/ecosystems/", "projects/runners/", "projects/setup.py", "workspace/hooks.py", "workspace/mcp/script"),
    *("panels/report.py", "panels/transcript.py", "panels/relay.py", "agents/instructions.py", "agents/tools/"),
    *("agents/history.py", "agents/repository_map.py", "agents/request_context.py", "agents/outside/acp/turn.py"),
    *("run/live_diff.py", "tickets/cleanup.py"),
    *("sandbox/proxy.py", "sandbox/kinds/seatbelt.py"),
)
# These start lines that only a model reads, or that the catalogue has inside a longer message.
PARTS = (
    *("The host's audit", "checks: ", "caveat: ", "on the tests of", "prepare: ", "Result: ", "MySQL server|"),
    *("The commit message:", "Notes for the user:", "These tests ", "Taken out by", "The host also", "The engineer's"),
    *("[timed out]", "[exit code", "A claimed break", "{} is imported by", "{} -m playwright", "and {} more"),
    *(", and {} tokens", "the link {}, to"),
)
# Besides errors: the classes that hold the host's text, and the arguments that take it.
HOLDERS = {
    "Criterion": ("evidence",),
    "Caveat": ("text",),
    "Question": ("text",),
    "Flag": ("text",),
    "about": (2,),
    "Failure": ("text", 0, 1),
    "Outcome": (1,),
    "BatchResult": (1,),
    "Probe": (2,),
    "Probes": ("reason",),
    "Noted": ("text",),
    "Ended": ("reason",),
    "SentBack": ("reason",),
    "SetAside": ("reasons",),
    "StopRequested": ("reason",),
    "LeftOut": ("reason",),
    "Gap": (1,),
    "HTTPException": (1,),
}
# Their arguments are shown as they are, or shortened.
PASSED_THROUGH = {
    *("printable", "redacted", "clipped", "headline", "listed", "sections", "bulleted", "str", "filter", "sorted"),
    *("list", "tuple", "next", "map", "join", "fromkeys", "dict", "set"),
}
_PROSE = re.compile(r"[A-Za-z]{2,}[,:.]? +(\{\}|[A-Za-z`])|\{\}[,:.]? +[A-Za-z]{2,}")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Source:
    def __init__(self):
        self.functions, self.calls, self.classes = defaultdict(list), defaultdict(list), {}
        self.found = {}
        self._seen = set()
        for file in sorted(SOURCE.rglob("*.py")):
            if not (name := file.relative_to(SOURCE).as_posix()).startswith(NOT_ON_PAGES):
                self._index(ast.parse(file.read_text("utf-8")), (), name)

    def _index(self, node, scopes, file):
        node.scopes, node.file = scopes, file
        if isinstance(node, _FUNCTIONS):
            self.functions[node.name].append(node)
        elif isinstance(node, ast.ClassDef):
            self.classes[node.name] = node
        elif isinstance(node, ast.Call):
            self.calls[_name(node.func)].append(node)
        if isinstance(node, (*_FUNCTIONS, ast.Module, ast.ClassDef)):
            node.bound, node.results, scopes = defaultdict(list), [], (node, *scopes)
        elif isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) and node.value:
            scopes[0].results.append(node.value)
        for target, value in _bindings(node):
            for name in ast.walk(target.value if isinstance(target, ast.Subscript) else target):
                if isinstance(name, ast.Name) and name.id != "self":
                    scopes[0].bound[name.id].append(value)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr_context):
                self._index(child, scopes, file)

    def is_error(self, name):
        bases = map(_name, self.classes[name].bases) if name in self.classes else ()
        return name == "RemitError" or any(map(self.is_error, bases))

    def messages(self):
        for name, calls in self.calls.items():
            for call in calls:
                in_error = name == "__init__" and any(self.is_error(getattr(s, "name", "")) for s in call.scopes[1:])
                wanted = (0,) if in_error or self.is_error(name) else HOLDERS.get(name, ())
                if name == "cls":
                    wanted = HOLDERS.get(getattr(call.scopes[-2], "name", ""), ())
                for key, value in (*enumerate(call.args), *((word.arg, word.value) for word in call.keywords)):
                    if key in wanted:
                        self.follow(value)
        return self.found

    def follow(self, node):
        """Records each message that the expression can give."""
        if node is None or node in self._seen:
            return
        self._seen.add(node)
        for text in self.texts(node):
            for line in text.split("\n"):
                if _is_message(line) and not node.file.startswith(COMMANDS_AND_PROMPTS):
                    self.found.setdefault(line.removeprefix("; ").strip(), node.file)

    def texts(self, node):
        """The expression's possible texts, with {} for each part that is a message of its own, or no message."""
        match node:
            case ast.Constant(value=str() as text):
                return [text]
            case ast.JoinedStr(values=parts):
                return list(map("".join, product(*map(self.texts, parts))))
            case ast.BinOp(op=ast.Add()):
                return list(map("".join, product(self.texts(node.left), self.texts(node.right))))
            case ast.BinOp(op=ast.Mult(), left=ast.Constant(value=str() as text)):
                return [text, ""]
            case ast.FormattedValue(value=value):
                return self.texts(value)
            case ast.IfExp():
                return list(dict.fromkeys(self.texts(node.body) + self.texts(node.orelse)))
            case ast.Call(func=ast.Name(id="counted"), args=[_, ast.Constant(value=noun), *plural]):
                for text in (noun, plural[0].value if plural else f"{noun}s"):
                    self.found.setdefault(f"{{}} {text}", node.file)
            case ast.Name() if len(values := list(self._values(node))) in (1, 2) and all(map(_is_fragment, values)):
                return [text for value in values for text in self.texts(value)]
            case _:
                for origin in self._origins(node):
                    self.follow(origin)
        return ["{}"]

    def _origins(self, node):
        match node:
            case ast.Name():
                yield from self._values(node)
            case ast.Call():
                yield from self._results(node)
            case ast.Attribute(attr=name):
                for function in self.functions.get(name, ()):
                    if any(_name(decorator).endswith("property") for decorator in function.decorator_list):
                        yield from function.results
            case ast.BoolOp(values=items) | ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(values=items):
                yield from items
            case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item) | ast.SetComp(elt=item):
                yield item
            case ast.Await(value=item) | ast.Starred(value=item) | ast.Subscript(value=item):
                yield item
            case ast.NamedExpr(value=item) | ast.DictComp(value=item):
                yield item
            case ast.BinOp():
                yield from (node.left, node.right)

    def _results(self, call):
        name = _name(call.func)
        if name in PASSED_THROUGH:
            yield from call.args
        elif name in ("format", "strip", "rstrip", "get", "values", "items"):
            yield getattr(call.func, "value", None)
        elif name not in self.classes:
            yield from (result for function in self._named(name, call) for result in function.results)

    def _named(self, name, place):
        functions = self.functions.get(name, ())
        own = [function for function in functions if function.file == place.file]
        return own or (functions if not name.startswith("_") else ())

    def _values(self, name):
        """What a variable is given: in its function, by that function's callers, or in its module."""
        for scope in name.scopes:
            yield from scope.bound.get(name.id, ())
            if isinstance(scope, _FUNCTIONS) and name.id in (own := [a.arg for a in scope.args.args]):
                position = own.index(name.id) - (own[0] in ("self", "cls"))
                for call in self.calls.get(scope.name, ()):
                    if scope in self._named(scope.name, call) and scope.name != "__init__" and position >= 0:
                        yield from call.args[position : position + 1]
                        yield from (word.value for word in call.keywords if word.arg == name.id)
                return
            if name.id in scope.bound:
                return


def _is_message(line):
    """A few letters between slots, as in "{} on {}", would match anyone's sentence."""
    is_command = line.startswith(("  ", "sudo ", "nix-env "))
    return bool(_PROSE.search(line)) and sum(map(str.isalpha, line)) > 5 and not is_command


def _is_fragment(node):
    """Whether it is written to continue a sentence, as ", and so on" is."""
    match node:
        case ast.IfExp():
            return _is_fragment(node.body) and _is_fragment(node.orelse)
        case ast.JoinedStr(values=[ast.Constant(value=text), *_]) | ast.Constant(value=str() as text):
            return not text or text[0] in " ,.:" or text.endswith(". ")
    return False


def _bindings(node):
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)) if len(targets) == len(values):
            return zip(targets, values, strict=True)
        case ast.Assign():
            return [(target, node.value) for target in node.targets]
        case ast.AugAssign() | ast.NamedExpr() | ast.AnnAssign() if node.value:
            return [(node.target, node.value)]
        case ast.For() | ast.comprehension():
            return [(node.target, node.iter)]
        case ast.Call(func=ast.Attribute(attr="append" | "extend" | "insert" | "add", value=ast.Name() as target)):
            return [(target, value) for value in node.args[-1:]]
    return ()


def _name(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


@cache
def in_source():
    """Each message, with {} for what is filled in, and a file that writes it."""
    return Source().messages()


def unmarked(message):
    return SLOT.sub("{}", message)


def untranslated():
    known = {unmarked(message) for section in catalogue("zh").values() for message in section}
    return {
        message: file for message, file in in_source().items() if message not in known and not message.startswith(PARTS)
    }


if __name__ == "__main__":
    for message, file in untranslated().items():
        print(f'{json.dumps(message, ensure_ascii=False)} = ""  # {file}')
