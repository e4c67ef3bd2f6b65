"""A server runs the project's code, so it may do anything."""

import asyncio

import pytest

from remit.domain.errors import ToolError


def span(start=6, end=10, line=0):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


EDIT = {"range": span(), "newText": "Basket"}


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"initialize": "crash"}, r"(?s)exit code 1 \(out of memory\).*correct lsp\.python\.command"),
        ({"definition": "crash"}, r"exit code 1 \(out of memory\)"),
        ({"definition": "huge"}, "too much output"),
        ({"definition": "chatter"}, "too much output"),
        ({"definition": "noise"}, "not a message"),
        ({"definition": "garbage"}, "malformed"),
        ({"definition": [{"uri": "x", "range": 5}]}, "malformed"),
        ({"initialize": None}, "malformed"),
    ],
)
def test_failing_server_is_an_error_and_is_replaced(project, behaviour, message, capfd):
    project.use_faulty_server(**behaviour)
    with pytest.raises(ToolError, match=message):
        project.ask("definition", "cart.py", "Cart")

    project.use_faulty_server()
    assert project.places("definition", "cart.py", "Cart") == ["cart.py:1"]
    assert capfd.readouterr() == ("", "")


def test_silent_server_is_given_up_and_replaced(project):
    project.use_faulty_server(seconds=4, definition="hang")
    with pytest.raises(ToolError, match="did not answer in 4 s"):
        project.ask("definition", "cart.py", "Cart")

    project.use_faulty_server()
    assert project.places("definition", "cart.py", "Cart") == ["cart.py:1"]


def test_call_can_be_cancelled_while_the_server_starts(project):
    project.use_faulty_server(initialize="hang")
    with pytest.raises(TimeoutError):
        project.loop.run(asyncio.wait_for(project.servers.definition("cart.py", "Cart"), 1))

    project.use_faulty_server()
    assert project.places("definition", "cart.py", "Cart") == ["cart.py:1"]


def test_server_that_ended_between_calls_is_replaced_without_an_error(project):
    project.use_faulty_server()
    project.ask("definition", "cart.py", "Cart")
    project.loop.run(project.sandboxes[0].close())

    assert project.places("definition", "cart.py", "Cart") == ["cart.py:1"]


def test_server_is_kept_through_edits_and_replaced_when_files_come_or_go(project):
    project.use_faulty_server()

    def starts_after(files):
        project.write(files)
        project.ask("definition", "cart.py", "Cart")
        return len((project.sandboxes[0].layout.home / "starts").read_text())

    changes = [{}, {"cart.py": "class Cart: pass\n", "notes.md": ""}, {"b.py": ""}, {"pyproject.toml": ""}]
    assert [starts_after(files) for files in changes] == [1, 1, 2, 3]


def test_server_sees_the_worktree_and_nothing_beside_it(project):
    (secret := project.folder / "secret").write_text("outside")
    project.write({"cart.py": "inside"})
    project.configure(python=["sh", "-c", f"cat cart.py {secret} >&2"])

    with pytest.raises(ToolError, match=r"\(insidecat: .*No such file"):
        project.ask("diagnostics", "cart.py")


@pytest.mark.parametrize(
    "order",
    [
        {"method": "exit"},
        {"id": 1, "method": "workspace/applyEdit", "params": {"edit": {"changes": {"ROOT/cart.py": [EDIT]}}}},
    ],
)
def test_server_cannot_make_the_host_act(project, order):
    project.use_faulty_server(didOpen=order)

    assert project.ask("definition", "cart.py", "Cart") == "cart.py:1: class Cart: ..."
    assert project.text("cart.py") == "class Cart: ...\n"


def test_only_a_valid_rename_is_applied(project):
    project.use_faulty_server()
    (outside := project.folder / "outside.py").write_text("class Cart: ...\n")
    (project.tree / "link.py").symlink_to(outside)
    project.write(
        dict.fromkeys([".git/hook.py", "node_modules/x.py", "notes.txt", "b.py"], "class Cart: ...\n# Other\n")
    )
    sound = {"ROOT/cart.py": [EDIT]}
    strangers = [outside.as_uri(), "ROOT/%2e%2e/outside.py", "ROOT/link.py", "ROOT/.git/hook.py", "ROOT/new.py"]
    strangers += ["ROOT/node_modules/x.py", "ROOT/notes.txt", "ROOT/%00.py", "untitled:x"]

    for answer, message in [
        *(({"changes": {**sound, uri: [EDIT]}}, "outside the project's own") for uri in strangers),
        ({"documentChanges": [{"kind": "delete", "uri": "ROOT/cart.py"}]}, "create, move or delete"),
        ({"changes": {**sound, "ROOT/b.py": [{**EDIT, "range": span(2, 7, line=1)}]}}, "not a rename"),
        ({"changes": {**sound, "ROOT/b.py": [EDIT, {**EDIT, "range": span(7, 9)}]}}, "not a rename"),
        ({"changes": {**sound, "ROOT/b.py": [{**EDIT, "newText": "\ud800"}]}}, "not a rename"),
        (None, "cannot rename"),
    ]:
        project.use_faulty_server(rename=answer)
        before = project.contents()
        with pytest.raises(ToolError, match=message):
            project.rename("cart.py", "Cart", "Basket")
        assert project.contents() == before

    project.use_faulty_server(rename={"changes": sound})
    project.rename("cart.py", "Cart", "Basket")
    assert project.text("cart.py") == "class Basket: ...\n"


def test_rename_that_fails_halfway_is_rolled_back(project):
    project.use_faulty_server(rename={"changes": {"ROOT/cart.py": [EDIT], "ROOT/b.py": [EDIT]}})
    project.write({"b.py": "class Cart: ...\n"})

    def meanwhile(path, *_):
        if path == "b.py":
            project.write({"b.py": "theirs\n"})

    with pytest.raises(ToolError, match="another process"):
        project.rename("cart.py", "Cart", "Basket", meanwhile)
    assert (project.text("cart.py"), project.text("b.py")) == ("class Cart: ...\n", "theirs\n")


def test_pushed_diagnostics_arrive_as_plain_text(project):
    pushed = {"uri": "ROOT/cart.py", "diagnostics": [{"range": span(), "message": "bad\x1b\nname", "severity": 2}]}
    project.use_faulty_server(didOpen={"method": "textDocument/publishDiagnostics", "params": pushed})

    assert project.ask("diagnostics", "cart.py") == "cart.py:1:7: warning: bad\ufffd name"
