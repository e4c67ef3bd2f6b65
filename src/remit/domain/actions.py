"""What a mandate may grant beyond paths, and which changes need a grant."""

from collections.abc import Iterable
from typing import Literal, get_args

from remit.domain.errors import RemitError
from remit.domain.scope import covers

Action = Literal[
    "edit_tests", "edit_dependencies", "edit_ci", "edit_policy", "known_failures", "network", "flagged_files"
]

MANAGER_MAY_GRANT: tuple[Action, ...] = ("edit_tests", "edit_dependencies", "edit_ci")

# Agents read these in any folder. Letter case counts below the root, so `docs/agents.md` is a plain page.
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "AGENTS.local.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_POLICY = (
    *_INSTRUCTIONS,
    *("remit.toml", ".remit", "**/CODEOWNERS"),
    *(
        "**/.claude",
        "**/.agents",
        "**/.cursor",
        ".codex",
        ".gemini",
        ".opencode",
        "opencode.json",
        ".mcp.json",
    ),
    *(
        ".cursorrules",
        ".windsurfrules",
        ".clinerules",
        ".github/copilot-instructions.md",
        ".github/instructions",
        ".github/skills",
    ),
    *(".husky", ".githooks", ".pre-commit-config.y*ml", "lefthook*.y*ml", ".lefthook*"),
)
_CI = (
    *(".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows", ".gitlab/ci"),
    *(".ci", ".circleci", ".buildkite", ".woodpecker*", "**/Jenkinsfile", "**/*.gitlab-ci.yml"),
    *(".travis.yml", ".drone.yml", "*appveyor.yml", "azure-pipelines*.y*ml", "bitbucket-pipelines.yml"),
)


def action_needed(path: str, changes_dependencies: bool, more_policy: Iterable[str] = ()) -> Action | None:
    """Returns the action that a change to this path needs, if any.

    `edit_tests` is not decided here: only running the target's tests shows whether it is needed.
    """
    if covers((*_POLICY, *more_policy), path, any_case=True) or path.rpartition("/")[2] in _INSTRUCTIONS:
        return "edit_policy"
    if covers(_CI, path, any_case=True):
        return "edit_ci"
    return "edit_dependencies" if changes_dependencies else None


def actions_named(names: Iterable[str]) -> tuple[Action, ...]:
    actions: dict[str, Action] = {action: action for action in get_args(Action)}
    try:
        return tuple(actions[name] for name in names)
    except KeyError as unknown:
        raise RemitError(f"there is no action {unknown} to allow.\nChoose from {', '.join(actions)}.") from None
