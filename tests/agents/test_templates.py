import asyncio

import pytest

from harness.repo import Repo
from remit.agents.templates import load_template
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.git import Repository

ENDPOINT = """\
---
description: 新增一个接口
acceptance:
  - Docs: the route is listed, as in #12
  - "`make lint` passes"
  - 错误的输入返回四百，
    with a reason
checks:
  - true
  - pytest -k "api and not slow"  # the quick ones
  - command: npm test
    cwd: web
    paths: [web]
---
Copy `routes/cart.py`.
"""


@pytest.fixture
def load(tmp_path):
    def load(name, committed=None, users=None):
        repo = Repo.create(tmp_path / "repo", {"README.md": ""})
        if committed:
            repo.commit({f".remit/templates/{name}.md": committed})
        if users:
            Repo(tmp_path / "user").write({f"templates/{name}.md": users})

        async def target():
            return await (await Repository.open(repo.path)).trees.list(repo.tip())

        return load_template(name, asyncio.run(target()), tmp_path / "user")

    return load


@pytest.mark.parametrize("name", ["migration", "feature", "test-coverage"])
def test_shipped_templates_have_criteria_and_guidance(load, name):
    template = load(name)
    assert template.name == name and len(template.acceptance) >= 3 and template.guidance


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_template_is_read_as_it_was_typed(load, encoding):
    template = load("endpoint", ENDPOINT.replace("\n", "\r\n").encode(encoding))
    assert (template.description, template.guidance) == ("新增一个接口", "Copy `routes/cart.py`.")
    assert template.acceptance == (
        "Docs: the route is listed, as in #12",
        "`make lint` passes",
        "错误的输入返回四百， with a reason",
    )
    assert template.checks == (
        Check(command="true"),
        Check(command='pytest -k "api and not slow"'),
        Check(command="npm test", cwd="web", paths=("web",)),
    )


@pytest.mark.parametrize(("committed", "wins"), [("---\n---\nOurs", "Ours"), (None, "Mine")])
def test_the_repository_comes_before_the_user_and_the_user_before_remit(load, committed, wins):
    assert load("feature", committed, "---\n---\nMine").guidance == wins


@pytest.mark.parametrize("name", ["featrue", "../../README"])
def test_an_unknown_name_lists_the_names(load, name):
    with pytest.raises(RemitError, match="Choose one of: feature, migration, test-coverage"):
        load(name)


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("allow: [network]", "line 2: a template cannot set allow"),
        ("description: x\npaths: src", "line 3: a template cannot set paths"),
        ("check: make", "line 2: check is not a key.\nDid you mean checks"),
        ("checks: [{command: make, cwd: ../other}]", r"line 2: checks\[1\] is not valid"),
        ("checks: [make", "line 2: the front matter is not valid YAML"),
        ("description: x", "line 1: the template is empty"),
    ],
)
def test_a_broken_template_or_one_that_would_grant_something_is_refused(load, lines, error):
    with pytest.raises(RemitError, match=f"^.remit/templates/feature.md, {error}"):
        load("feature", f"---\n{lines}\n---\n")
