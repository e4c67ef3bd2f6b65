import asyncio

import pytest

from harness.repo import Repo
from remit.agents.personas import load_personas
from remit.agents.personas.persona import KEYS
from remit.domain.errors import RemitError
from remit.git import Repository
from remit.settings.front_matter import MarkdownFile

OFFERED = ("read_file", "write_file", "edit_file", "shell", "grep", "glob", "lsp", "finish")


def persona(*lines, prompt="Do it."):
    return "\n".join(["---", *lines, "---", prompt, ""])


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Personas, given files in the target's commit, in the user's home and in the checkout alone."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def load(committed=None, home=None, uncommitted=None):
        repo = Repo.create(tmp_path / "repo", {"README.md": "", **(committed or {})})
        repo.write(uncommitted or {})
        Repo(tmp_path / "home").write(home or {})

        async def target():
            return await (await Repository.open(repo.path)).trees.list(repo.tip())

        return load_personas(asyncio.run(target()), tmp_path / "home/remit")

    return load


def test_seven_personas_ship(load):
    personas = load()
    assert [found.name for found in personas] == [
        "architect",
        "builder",
        "cartographer",
        "designer",
        "qa",
        "reviewer",
        "stylist",
    ]
    assert all(0 < len(found.description) < 50 for found in personas) and not personas.problems
    assert tuple(filter(personas.get("cartographer").allows, OFFERED)) == ("read_file", "grep", "glob", "lsp", "finish")
    with pytest.raises(RemitError, match=r"no persona named 'bulder'.\n.*architect, builder"):
        personas.get("bulder")


def test_the_nearest_folder_wins_and_only_what_is_committed_counts(load):
    def files(folder, *names):
        return {f"{folder}/{name}.md": persona(prompt=folder) for name in names}

    personas = load(
        files(".remit/personas", "a") | files(".claude/agents/team", "a", "b"),
        files("remit/personas", "a", "b", "c") | files(".claude/agents", "a", "b", "c", "qa"),
        uncommitted=files(".remit/personas", "b"),
    )
    prompts = [personas.get(name).prompt for name in ("a", "b", "c", "qa")]
    assert prompts == [".remit/personas", ".claude/agents/team", "remit/personas", ".claude/agents"]


def test_a_claude_code_agent_loads_though_it_is_not_yaml(load):
    text = persona(
        "name: code-reviewer",
        "description: Use when: a PR such as #12 is ready. Examples:",
        "<example>",
        'user: "Review it',
        "user: {again",
        "</example>",
        "tools: Read, MultiEdit, Grep, WebFetch, mcp__docs__search",
        "model: sonnet",
        "hooks:",
        "  PreToolUse: [{command: !tag x}]",
        prompt="Review.\n\n---\nBriefly.",
    )
    personas = load({".claude/agents/any.md": text, ".claude/agents/README.md": "Our agents"})
    found = personas.get("Code-Reviewer")
    assert found.description.startswith("Use when: a PR such as #12 is ready.")
    assert (found.model, found.prompt, personas.problems) == (None, "Review.\n\n---\nBriefly.", ())
    assert tuple(filter(found.allows, OFFERED)) == ("read_file", "edit_file", "grep", "finish")


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("", " ".join(OFFERED[:-1])),
        ('tools: "*"', " ".join(OFFERED[:-1])),
        ("tools: []", ""),
        ("allowed-tools: Grep", "grep"),
        ("tools: WebSearch, run_subagent, propose_scope", ""),
        ("tools: [Bash, 'LSP']  # no Write", "shell lsp"),
        ("Tools:\n- Read\n- glob", "read_file glob"),
        ("tools：Read，Grep", "read_file grep"),
        ("tools: Read Bash(git diff:*, Write)", "read_file"),
        ("disallowedTools: Write, Edit, Bash(rm *)", "read_file grep glob lsp"),
        ("tools: Read, Bash\ndisallowed-tools: [shell]", "read_file"),
    ],
)
def test_a_persona_only_narrows(load, lines, kept):
    found = load({".remit/personas/a.md": persona(lines)}).get("a")
    assert tuple(filter(found.allows, OFFERED)) == (*kept.split(), "finish")


@pytest.mark.parametrize(
    "description",
    [
        "yes",
        "1.10",
        "Use when: PR #12 is ready",
        "*.py and **/docs",
        "[WIP] Review",
        '"Fast" mode',
        "C:\\src 😀",
        "&a !b",
    ],
)
@pytest.mark.parametrize("colon", [": ", ":\t", "："])
def test_an_unquoted_description_is_read_as_typed(description, colon):
    file = MarkdownFile("a.md", "a", persona(f"description{colon}{description} # a comment", "\tand more").encode)
    assert file.parse(KEYS).text("description") == f"{description} and more"


def test_a_broken_file_blocks_the_name_that_it_declares(load):
    personas = load({".remit/personas/any.md": persona("name: reviewer", "tools: [Read")})
    with pytest.raises(RemitError, match=r"any\.md, line 3"):
        personas.get("reviewer")


def test_a_model_is_a_remit_reference_or_nothing(load):
    personas = load({f".remit/personas/{n}.md": persona(f"model: {m}") for n, m in enumerate(["a:b:7b", "inherit"])})
    assert (personas.get("0").model, personas.get("1").model) == ("a:b:7b", None)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("Only a prompt", 1, "no front matter"),
        ("---\nname: qa\nPrompt", 1, "never ends"),
        (persona("name: qa", prompt=""), 1, "no prompt"),
        (persona("name: qa", "tools: [Read, Grep"), 3, "not valid YAML"),
        (persona("tools: [&a [x, x], *a]"), 2, "alias"),
        (persona("tools: " + "[" * 1000), 1, "not valid YAML"),
        (persona("name: qa", "\x1b[32mtools: Read"), 3, "control character"),
        (persona("tool: Read"), 2, "Did you mean tools?"),
        (persona("description: Tests", "tools Read"), 3, "key: value"),
        (persona("description: Tests", "  tools: Read"), 3, "key: value"),
        (persona("tools: Read", "tools: Bash"), 3, "already set"),
        (persona("name: <b>qa</b>"), 2, "plain words"),
        (persona("model: gpt-5"), 2, "provider:model"),
        ("---\nname: qa\n---\n检查".encode() + b"\xe9 \n", 4, "UTF-8"),
    ],
)
def test_a_broken_file_names_its_line_and_no_other_persona_replaces_it(load, text, line, cause):
    personas = load({".remit/personas/qa.md": text, ".remit/personas/good.md": persona()})
    (problem,) = personas.problems
    assert problem.startswith(f".remit/personas/qa.md, line {line}: ") and cause in problem
    assert personas.get("good") and "qa" not in [found.name for found in personas]
    with pytest.raises(RemitError) as raised:
        personas.get("qa")
    assert str(raised.value) == problem


def test_a_broken_file_does_not_hide_a_nearer_one(load):
    personas = load({".remit/personas/qa.md": persona()}, {"remit/personas/qa.md": "broken"})
    assert personas.get("qa").prompt == "Do it." and len(personas.problems) == 1


def test_two_files_of_one_folder_with_one_name_are_reported(load):
    personas = load({f".remit/personas/{stem}.md": persona("name: twin", prompt=stem) for stem in "ab"})
    assert personas.get("twin").prompt == "a" and "a.md is also named twin" in personas.problems[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_saved_on_windows_in_chinese_load(load, encoding):
    text = persona("name: 审查员", "description: 检查代码的改动", "tools: Read", prompt="请仔细检查。\n不要修改。")
    found = load(home={"remit/personas/a.md": text.replace("\n", "\r\n").encode(encoding)}).get("审查员")
    assert (found.description, found.tools, found.prompt) == (
        "检查代码的改动",
        {"read_file"},
        "请仔细检查。\n不要修改。",
    )
