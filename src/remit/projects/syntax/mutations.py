"""The small changes that can be made to one node. Those that are likely to mean the same are left out."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from remit.domain.wording import headline
from remit.projects.syntax.languages import Grammar
from remit.projects.syntax.source import Mutation, MutationKind


def _both_ways(*pairs: tuple[str, str]) -> dict[str, str]:
    return dict(pairs) | {second: first for first, second in pairs}


_BOUNDARIES = _both_ways(("<", "<="), (">", ">="))
_COMPARISONS = _BOUNDARIES | _both_ways(("==", "!="), ("===", "!=="), ("is", "is not"), ("in", "not in"))
_OPERATORS = {"//": "*"} | _both_ways(("&&", "||"), ("and", "or"), ("+", "-"), ("*", "/"), ("+=", "-="), ("*=", "/="))

_OPERATION = re.compile(
    r"(binary|boolean|comparison)_(operator|expression)|augmented_assignment\w*|compound_assignment_expr"
    r"|assignment_statement"
)
NUMBERS = frozenset({"integer", "float", "number", "int_literal", "integer_literal", "float_literal"})
_STRING = re.compile(r"string|(interpreted_)?string_literal")
_ASSIGNMENT = re.compile(r"assignment(_expression)?|variable_declarator|(const|static)_item|(const|var)_spec")
_BRANCH = re.compile(r"if_(statement|expression)|elif_clause|(ternary|conditional)_expression")
_LOOP = re.compile(r"(while|for)_(statement|expression)")
_FUNCTION = re.compile(
    r"(function|method)_(definition|declaration|item|expression)|\w+_function|func_literal|closure\w+"
)
_CALL = re.compile(r"call|call_expression|await|await_expression")
_EMPTY = re.compile(r"None|null|nil|undefined|.*(\{\}|::new\(\)|::default\(\))|vec!\[\]|\[\]|\(\)|\"\"|''|[\d.]+")
_LENGTH = re.compile(r"(\blen|[lL]ength)$")
_INEXACT = re.compile(r"\b(log|log2|log10|ln|sqrt|exp|sin|cos|tan)\(", re.IGNORECASE)  # A test cannot aim at equality.
_RETURNS = ("return_statement", "return_expression")
_WORD = re.compile(r"\w+")
_KEYWORDS = frozenset({"return", "if", "else"})


def mutations_of(node: SgNode, grammar: Grammar) -> Iterator[Mutation]:
    kind = node.kind()
    if _OPERATION.fullmatch(kind):
        yield from _operators(node)
    elif kind in ("true", "false", "boolean_literal") and node.text() in grammar.booleans:
        yield _change("constant", node, grammar.booleans[node.text() == grammar.booleans[0]])
    elif kind in NUMBERS:
        yield from _number(node)
    elif _STRING.fullmatch(kind):
        yield from _string(node)
    elif _BRANCH.fullmatch(kind):
        yield from _condition(node, grammar)
    elif kind in _RETURNS:
        yield from _result(_last(node), grammar)
    elif kind == "function_item" and grammar.returns_last_expression:
        last = _last(node.field("body"))
        yield from _result(last, grammar) if last and not re.search("statement|declaration|return", last.kind()) else ()
    elif kind in ("raise_statement", "throw_statement") or _is_call_statement(node):
        yield _change("statement", node, grammar.empty_statement, "the statement removed")


def crashes_of(node: SgNode, grammar: Grammar) -> Iterator[Mutation]:
    if node.kind() in _RETURNS:
        yield _change("return", node, grammar.crash.format(statement=node.text()))


def _change(kind: MutationKind, node: SgNode, text: str, description: str = "") -> Mutation:
    start, end = node.range().start, node.range().end
    description = description or f"{headline(node.text(), 30)} to {headline(text, 30)}"
    return Mutation(kind, start.line + 1, start.index, end.index, text, description)


def _operators(node: SgNode) -> Iterator[Mutation]:
    parts = [child for child in node.children() if not child.kind().endswith(("comment", "continuation"))]
    for left, operator, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        text = operator.text()
        if text in _COMPARISONS and not (text == "in" and node.kind() == "binary_expression"):
            if text == "<" and _ends_a_walk(node, right):
                yield _change("comparison", operator, ">=")
            elif text not in _BOUNDARIES or _boundary_matters(node, left.text(), right.text()):
                yield _change("comparison", operator, _COMPARISONS[text])
        elif text in _OPERATORS and not _advances_loop(node) and not any(map(_is_string, (left, right))):
            yield _change("operator", operator, _OPERATORS[text])


def _ends_a_walk(comparison: SgNode, limit: SgNode) -> bool:
    """As `i < items.length` does in a loop's heading. In JavaScript, one step past the end is often harmless."""
    return bool(_LENGTH.search(limit.text()) and _LOOP.fullmatch(_user_of(comparison).kind()))


def _boundary_matters(comparison: SgNode, left: str, right: str) -> bool:
    """False where equal operands give the same result either way, as in `if a > most: most = a`."""
    if _INEXACT.search(f"{left} {right}"):
        return False
    function = _enclosing(comparison, _FUNCTION)
    if function and re.search(rf"{re.escape(left)} *[!=]==? *{re.escape(right)}(?!\w)", function.text()):
        return False
    branch = _enclosing(comparison, _BRANCH)
    condition = branch and _condition_of(branch)
    if not branch or not condition or comparison.text() not in condition.text():
        return True
    taken = set(_WORD.findall((branch.field("consequence") or branch.named_children()[0]).text())) - _KEYWORDS
    return not (taken and taken <= set(_WORD.findall(comparison.text())))


def _advances_loop(node: SgNode) -> bool:
    """Whether it is a step such as `i += 1`, without which the loop around it would not end."""
    loop = _enclosing(node, _LOOP) if "assignment" in node.kind() else None
    if loop is None or loop.field("left"):
        return False
    heading = loop.text().partition("\n")[0]
    return not set(_WORD.findall(node.named_children()[0].text())).isdisjoint(_WORD.findall(heading))


def _number(node: SgNode) -> Iterator[Mutation]:
    user = _user_of(node)
    is_limit = any(child.text() in _BOUNDARIES for child in user.children())  # The comparison's change covers it.
    if (digits := re.fullmatch(r"(0|[1-9][\d_]{0,17})((\.\d*)?([iuf]\w+)?)", node.text())) and not is_limit:
        number = int(digits[1].replace("_", ""))
        if not _advances_loop(user):
            yield _change("constant", node, f"{0 if number == 1 else number + 1}{digits[2]}")


def _string(node: SgNode) -> Iterator[Mutation]:
    """Only a constant that is given a name, and is no sentence."""
    if _ASSIGNMENT.fullmatch(_user_of(node).kind()) and re.fullmatch(r"""(["'])[^\s"'\\]+\1""", text := node.text()):
        yield _change("constant", node, f"{text[0]}X{text[1:]}")


def _condition(branch: SgNode, grammar: Grammar) -> Iterator[Mutation]:
    condition = _condition_of(branch)
    if condition is None or condition.kind().startswith("let_"):
        return
    if not (_OPERATION.fullmatch(condition.kind()) and any(_operators(condition))):
        yield _change("condition", condition, grammar.negation.format(value=condition.text()), "the condition negated")


def _result(value: SgNode | None, grammar: Grammar) -> Iterator[Mutation]:
    function = value and _enclosing(value, _FUNCTION)
    if value is None or function is None:
        return
    declared = function.field("return_type") or function.field("result")
    if function.field("result") and value.kind() == "expression_list":
        value = _last(value) or value
    text, result_type = value.text(), declared.text() if declared else ""
    if text in grammar.booleans or _EMPTY.fullmatch(text) or _is_known_to_be_empty(value):
        return
    for pattern, template in grammar.wrong_results.items():
        if re.fullmatch(pattern, result_type, re.DOTALL):
            yield _change("return", value, template.format(value=text, type=result_type), "an empty value returned")
            return


def _is_known_to_be_empty(value: SgNode) -> bool:
    """As in `if not items: return items`, or for the first of Go's numbered constants."""
    root = value.get_root().root()
    if value.kind() == "identifier" and re.search(
        rf"(?m)\b{re.escape(value.text())}\b[\w \t]*= iota\s*(//|$)", root.text()
    ):
        return True
    branch = _enclosing(value, _BRANCH)
    condition = branch and _condition_of(branch)
    name = re.escape(value.text()[:100])
    return bool(condition and re.search(rf"(not |!){name}\b|\b{name} (is|===?) (?!not)", condition.text()))


def _condition_of(branch: SgNode) -> SgNode | None:
    condition = branch.field("condition") or next(iter(_parts(branch)[1:]), None)
    while condition and condition.kind() == "parenthesized_expression":
        condition = _last(condition)
    return condition


def _is_call_statement(node: SgNode) -> bool:
    call = _last(node) if node.kind() == "expression_statement" else None
    return call is not None and _CALL.fullmatch(call.kind()) is not None and not call.text().startswith("super")


def _is_string(node: SgNode) -> bool:
    return "string" in node.kind()


def _user_of(value: SgNode) -> SgNode:
    """The operation or statement that takes this value."""
    wrappers = ("expression_list", "parenthesized_expression", "unary_operator", "unary_expression")
    return next((node for node in value.ancestors() if node.kind() not in wrappers), value)


def _enclosing(node: SgNode, kinds: re.Pattern[str]) -> SgNode | None:
    return next((ancestor for ancestor in node.ancestors() if kinds.fullmatch(ancestor.kind())), None)


def _parts(node: SgNode) -> list[SgNode]:
    return [child for child in node.named_children() if not child.kind().endswith("comment")]


def _last(node: SgNode | None) -> SgNode | None:
    return next(reversed(_parts(node)), None) if node else None
