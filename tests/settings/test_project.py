import pytest

from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.settings.project import ProjectSettings, parse_project, write_project

CHECKS = (
    Check(command='pytest -k "not\u3000慢" \\d'),
    Check(command="npm test", cwd="web", paths=("web/**",)),
)


def test_unset_differs_from_empty():
    assert parse_project(None) == parse_project(b"") == ProjectSettings(checks=None, carry=None)
    assert parse_project(b"checks = []\ncarry = []") == ProjectSettings(checks=(), carry=())
    assert parse_project(b"checks = []").checks == ()


def test_checks_are_strings_or_tables_and_paths_are_cleaned():
    project = parse_project(b"""
        checks = [" make ", { command = "npm test", cwd = "./web/", paths = "web//src/" }]
        carry = ["./web/node_modules/", ".gitconfig"]
        deny = ["./secrets/"]
    """)

    assert project.checks == (Check(command="make"), Check(command="npm test", cwd="web", paths=("web/src",)))
    assert project.carry == ("web/node_modules", ".gitconfig")
    assert project.deny == ("secrets",)


def test_lone_value_is_a_list_of_one():
    project = parse_project(b'checks = "make"\nprepare = "uv sync"\ncarry = ".env"\ndeny = "ci"')

    assert project.checks == (Check(command="make"),)
    assert (project.prepare, project.carry, project.deny) == (("uv sync",), (".env",), ("ci",))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('check = "make"', "Did you mean checks?"),
        ('[[checks]]\ncomand = "make"', "Did you mean checks[1].command?"),
        ('[checks]\ncommand = "make"\npath = ["a"]', "Did you mean checks[1].paths?"),
        ('[[checks]]\ncommand = "make"\ndeny = ["a"]', "above the first [table]"),
        ('checks = [{ cwd = "web" }]', "checks[1].command is missing"),
        ('checks = ["make", " "]', "checks[2] is not valid: the command is empty"),
        ('checks = [["make", "test"]]', "a check is a command in quotes"),
        ('checks = [{ command = "make", cwd = "../other" }]', "leads out of the repository"),
        ('checks = [{ command = "make", paths = ["/etc"] }]', "leads out of the repository"),
        ('carry = "~/.ssh"', "leads out of the repository"),
        ('carry = "a/../.."', "leads out of the repository"),
        ('carry = "./"', "whole repository"),
        ('carry = "lib/.GIT/hooks"', "git's own data"),
        ('carry = ".g*"', "is a glob"),
        ("deny = 'src\\auth'", "forward slashes"),
        ('deny = "!src"', "cannot be negated"),
        ('prepare = "uv\u00a0sync"', "non-ASCII space"),
        ("prepare = 3", "prepare must be a valid tuple"),
    ],
)
def test_error_names_the_file_and_the_fix(text, expected):
    with pytest.raises(RemitError, match=r"^main:remit\.toml: ") as error:
        parse_project(text.encode(), "main:remit.toml")

    assert expected in str(error.value)


@pytest.mark.parametrize("key", ["providers", "sandbox", "mcp", "agents", "allow", "database_url", "Models"])
def test_repository_cannot_set_what_is_the_users(key):
    with pytest.raises(RemitError, match=f"a repository cannot set {key}"):
        parse_project(f"[{key}]".encode())


def test_new_file_is_commented_and_reads_back():
    text = write_project(None, CHECKS, ["uv sync"])

    assert text.startswith("# ")
    assert parse_project(text.encode()) == ProjectSettings(checks=CHECKS, prepare=("uv sync",))


@pytest.mark.parametrize("checks", ["", 'checks = "make"\r\n', '[[checks]]\r\ncommand = "make"\r\n'])
def test_existing_file_keeps_its_comments_keys_and_line_ends(checks):
    existing = f'# 我们的规则\r\ndeny = ["secrets"]  # never\r\n{checks}'

    text = write_project(existing.encode("utf-8-sig"), CHECKS, ["uv sync"])

    assert text.startswith('# 我们的规则\r\ndeny = ["secrets"]  # never\r\n')
    assert text.count("\n") == text.count("\r\n")
    assert parse_project(text.encode()) == ProjectSettings(checks=CHECKS, prepare=("uv sync",), deny=("secrets",))


def test_key_added_to_a_file_of_tables_stays_at_the_top_level():
    text = write_project(b'[[checks]]\ncommand = "make"  # slow', [Check(command="make")], ["uv sync"])

    assert "# slow" in text
    assert parse_project(text.encode()).prepare == ("uv sync",)


def test_broken_file_is_not_written_over():
    with pytest.raises(RemitError, match="line 1"):
        write_project(b"checks = [", CHECKS, [])
