"""The languages that are parsed. Kinds of node are tree-sitter's, and a key may name several, with spaces between."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Grammar:
    parser: str
    """The language's name in ast-grep."""
    ignored: Mapping[str, str]
    """Nodes that are never probed, by kind, if their text starts with the pattern."""
    crash: str
    """A statement that fails, in place of `{statement}`."""
    modifiers: str = ""
    """Keywords and signs that only a compiler or a linter can hold in place."""
    casts: tuple[str, ...] = ()
    """ast-grep patterns that mean the same as their `$X`."""
    ignores_next: str = ""
    """A pattern for an attribute that makes the item after it a test."""
    negation: str = "!({value})"
    booleans: tuple[str, str] = ("true", "false")
    empty_statement: str = "{}"
    wrong_results: Mapping[str, str] = field(default_factory=dict)
    """What to return in place of `{value}`, by a pattern for the function's result `{type}`."""
    returns_last_expression: bool = False


_LOGS = r"(\w+\.)*_*(?i:log|logger|logging|slog)\.(?i:trace|debug|info|warn|warning|error|exception|print)(f|ln)?\("

_PYTHON = Grammar(
    parser="python",
    ignored={
        "import_statement import_from_statement future_import_statement pass_statement assert_statement": "",
        "type type_parameter type_alias_statement line_continuation": "",
        "expression_statement": rf"""[rRuU]?["']|\.\.\.$|{_LOGS}|__(all|slots|lazy_modules)__\b|[\w.]+ *:[^=]*$"""
        r"|\w+ *: *(\w+\.)?TypeAlias\b"
        r"|\w+ *= *(\w+\.)?((TypeVar|ParamSpec|TypeVarTuple|NewType|getLogger)\(|(Union|Optional|Callable|Literal)\[)",
        "if_statement": r"if (\w+\.)?TYPE_CHECKING:",
        "decorated_definition": r"(@.*\s+)*?@(\w+\.)?overload\b",
        "decorator": r"@(\w+\.)?(override|final|no_type_check)$",
        "class_definition": r"class \w+\([^)]*\b(Protocol|TypedDict|TestCase)\b",
        "subscript": r"(\w+\.)?Generic\[",
    },
    crash="raise SystemError",
    modifiers=": ->",
    casts=("cast($T, $X)", "typing.cast($T, $X)", "t.cast($T, $X)"),
    negation="not ({value})",
    booleans=("True", "False"),
    empty_statement="pass",
    wrong_results={"(?!None$).*": "None"},
)
_JAVASCRIPT = Grammar(
    parser="javascript",
    ignored={
        "import_statement hash_bang_line": "",
        "export_statement": r"export\s+(type\b|interface\b|declare\b|\*|\{)",
        "lexical_declaration variable_declaration": r"\w+\s+[^=]+=\s*require\([^()]*\)[\w.]*;?$",
        "expression_statement": rf"""["']use |{_LOGS}|(console\.)?debug\(""",
        "if_statement": r"if \(import\.meta\.vitest\)",
    },
    crash="throw new Error();",
    modifiers="var let const export",
    wrong_results={".*": "undefined"},
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    parser="typescript",
    ignored={
        **_JAVASCRIPT.ignored,
        "type_annotation type_predicate_annotation asserts_annotation type_parameters type_arguments": "",
        "type_alias_declaration interface_declaration ambient_declaration implements_clause index_signature": "",
        "function_signature method_signature abstract_method_signature accessibility_modifier override_modifier": "",
        "public_field_definition": r"([^=]|=>)*$",
    },
    modifiers=f"{_JAVASCRIPT.modifiers} readonly abstract declare ?",
    casts=("$X as $T", "$X satisfies $T", "$X!"),
    wrong_results={"(?!: *(Promise<)?void).*": "undefined as never"},
)
_GO = Grammar(
    parser="go",
    ignored={
        "package_clause import_declaration type_declaration type_parameter_list type_arguments": "",
        "type_identifier qualified_type pointer_type slice_type map_type interface_type function_type": "",
        "var_declaration": r"var _ ",
        "expression_statement": _LOGS,
    },
    crash="panic(0); {statement}",
    wrong_results={
        r"(.*\W)?error\)?": "func() error {{ _ = {value}; return nil }}()",
        r"[^(].*": "func() (zero {type}) {{ _ = {value}; return }}()",
    },
)
_RUST = Grammar(
    parser="rust",
    ignored={
        "use_declaration extern_crate_declaration attribute_item inner_attribute_item visibility_modifier": "",
        "struct_item enum_item type_item associated_type function_signature_item function_modifiers": "",
        "type_parameters type_arguments where_clause lifetime mutable_specifier": "",
        "type_identifier primitive_type reference_type generic_type array_type abstract_type dynamic_type": "",
        "mod_item": r"[^{]*;$",
        "impl_item": r"[^{]*\{\s*\}$",
        "macro_invocation": r"(\w+::)?(debug_assert\w*|trace|debug|info|warn|error)!",
    },
    crash="if true {{ panic!() }} else {{ {statement} }}",
    modifiers="& : -> ref move",
    ignores_next=r"#!?\[(cfg\((all\()?(doc)?test\b|(\w+::)?(test|bench)\b)",
    wrong_results={
        r"bool|[iuf](\d+|size)|String|&('\w+ )?str|(Option|Vec)<.*": "{{ let _ = {value}; Default::default() }}"
    },
    returns_last_expression=True,
)

_BY_SUFFIX = {
    ".py": _PYTHON,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), _JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), _TYPESCRIPT),
    ".tsx": replace(_TYPESCRIPT, parser="tsx"),
    ".go": _GO,
    ".rs": _RUST,
}


def grammar_for(path: str) -> Grammar | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)
