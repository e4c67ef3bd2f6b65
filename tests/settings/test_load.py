import traceback
from pathlib import Path
from typing import Literal

import pytest

from remit.domain.errors import RemitError
from remit.settings.home import Home
from remit.settings.load import load_settings
from remit.settings.table import Table
from remit.settings.user import Settings
from remit.settings.validation import validate


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "config.toml", tmp_path)


def load(home, text, codec="utf-8"):
    home.config.write_bytes(text.encode(codec))
    return load_settings(home)


def error_for(home, text):
    with pytest.raises(RemitError) as error:
        load(home, text)
    assert str(error.value).startswith(str(home.config))
    return str(error.value)


def test_no_file_means_defaults(home):
    assert load_settings(home) == Settings()


def test_settings_that_cannot_be_read_are_not_taken_for_none(home):
    home.config.symlink_to("gone")
    with pytest.raises(RemitError, match="link"):
        load_settings(home)

    home.config.with_name("gone").mkdir()
    with pytest.raises(RemitError, match="cannot read"):
        load_settings(home)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_settings_load_however_they_were_saved(home, codec, ending):
    text = '# 我的设置\n[repos."商店"]\npath = "/srv/商店"\n'.replace("\n", ending)

    assert load(home, text, codec).repos["商店"].path == Path("/srv/商店")


def test_relative_paths_start_at_the_file(home):
    repo = load(home, '[repos.shop]\npath = "../shop"\nsandbox.read = ["sdk", "~/sdk"]').repos["shop"]

    assert repo.path == home.state.parent / "shop"
    assert repo.sandbox.read == [home.state / "sdk", Path.home() / "sdk"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[limits]\nstep = 3", "limits.step is not a setting. Did you mean limits.steps?"),
        ("[Limits]", "Limits is not a setting. Did you mean limits?"),
        ("[limits]\nCOST-USD = 3", "Did you mean limits.cost_usd?"),
        (
            '[providers.x]\nbaseUrl = "u"',
            "providers.x.baseUrl is not a setting. Did you mean providers.x.base_url?",
        ),
        ('[models]\nexecuter = "a:b"', "models.executer is not a setting. Did you mean models.executor?"),
        ('[repos."a.b"]\npath = "p"\nsandbox.port = [1]', 'Did you mean repos."a.b".sandbox.ports?'),
        (
            '[providers.x]\napi = "OpenAI_chat"',
            'bedrock, vertex. Did you mean "openai-chat"?',
        ),
        (
            '[repos.a]\npath = "p"\nallow = ["network", "edit_test"]',
            'Did you mean "edit_tests"?',
        ),
        ("steps = 3", "steps is not a setting. It belongs under [limits]."),
        ('base_url = "u"', "It belongs under [providers.NAME]."),
        ('[repos.a]\npath = "p"\nports = [1]', "It belongs under [repos.a.sandbox]."),
        ('[limits]\ndatabase_url = "u"', "move it above the first [table]"),
        ("[limits]\nzzz = 1", "The settings here are: steps, rounds"),
        ('[limits]\nsteps = "many"', "limits.steps must be a valid integer"),
        ("[limits]\nsteps = 2.5", "must be a valid integer"),
        ("[limits]\nsteps = true", "must be a number, not true or false"),
        ("[limits]\nsteps = 0", "must be greater than 0"),
        ("[limits]\ncost_usd = inf", "must be a finite number"),
        ('models = "a:b"', "models must be a valid dictionary"),
        ("[[limits]]", "limits must be a valid dictionary"),
        ('[repos.a]\npath = "p"\nallow = "network"', "must be a valid list"),
        ("[repos.a]\npath = 3", "repos.a.path is not a valid path"),
        ('[repos.a]\npath = ""', "repos.a.path is empty"),
        ('[repos.a]\npath = "C:\\temp"', "forward slashes"),
        ('[repos.a]\npath = "~no-such-user/shop"', "unknown user"),
        ("[providers.x.prices.m]\ninput = 1", "providers.x.prices.m.output is missing"),
    ],
)
def test_error_gets_its_key_and_its_fix(home, text, expected):
    assert expected in error_for(home, text)


def test_each_error_is_reported_once(home):
    message = error_for(home, '[repos.a]\npth = "p"\n[limits]\nstep = 1').splitlines()

    assert sorted(line.split()[-1] for line in message) == ["limits.steps?", "repos.a.path?"]


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("default = “a:b”", "curly quotes"),
        ('default ＝ "a:b"', "full-width"),
        ('default\u00a0= "a:b"', "non-ASCII space"),
        ('path = "C:\\Users\\me"', "single quotes"),
        ("default = a:b", "Put text in double quotes"),
        ("default = a:b  # “注释”，", "Put text in double quotes"),
        ('default: "a:b"', "not a colon"),
        ("default =", "no value"),
        ("```toml", "Markdown"),
        ("on = True", "lower case"),
        ("tokens = 128k", "digits alone"),
        ("// note", "starts with #"),
        ("[repos.商店]", "not plain ASCII"),
        ("[models]", "already set"),
        ('default = "a:b', "missing quote"),
    ],
)
def test_broken_toml_gets_its_line_and_a_hint(home, line, hint):
    message = error_for(home, f"[models]\n{line}\n")

    assert "line 2:" in message
    assert hint in message


@pytest.mark.parametrize(
    "line",
    [
        'api_key_env = "sk-{}"',
        'api_key_env = "gsk_{}"',
        'api_key_env = ["{}"]',
        "api_key_env = sk-{}",
        'api_key = "sk-{}"',
        'api = "sk-{}"',
    ],
)
def test_pasted_key_is_never_repeated(home, line):
    secret = "Zq81xT0pLm4Vb7Nc2Ks9"

    with pytest.raises(RemitError) as error:
        load(home, f"[providers.x]\n{line.format(secret)}")

    assert secret not in "".join(traceback.format_exception(error.value))


def test_key_in_the_file_is_pointed_to_the_environment(home):
    assert "name that variable in api_key_env" in error_for(home, '[providers.x]\napi_key = "k"')


@pytest.mark.parametrize("name", ["LOCAL_KEY", "my_key_2", "AZUREOPENAISECRETKEY", "QWEN3_CODER_480B_API_KEY"])
def test_variable_names_are_not_taken_for_keys(home, name):
    assert load(home, f'[providers.x]\napi_key_env = "{name}"').providers["x"].api_key_env == name


class Rule(Table):
    source: Literal["github", "jira"] | None = None
    command: str | list[str] = ""


class Later(Table):
    rules: list[Rule] | None = None


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"rules": [{}, {"sorce": "jira"}]}, "Did you mean rules[2].source?"),
        ({"rules": [{"source": "GitHub"}]}, 'Did you mean "github"?'),
        ({"rules": [{"command": 3}]}, "rules[1].command must be"),
        ({"source": "jira"}, "It belongs under [[rules]]."),
    ],
)
def test_a_new_table_gets_the_same_help(data, expected):
    with pytest.raises(RemitError) as error:
        validate(Later, data, "config.toml")

    assert expected in str(error.value)
