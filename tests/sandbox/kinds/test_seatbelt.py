"""Only macOS can enforce a profile. These read one as it does: by the named operation first, and the last match."""

import json
import re
from dataclasses import replace
from pathlib import Path

from remit.sandbox.kinds import seatbelt

STRING = r'"(?:[^"\\]|\\.)*"'
RULE = re.compile(rf"^\((allow|deny) ([^(]+) \((subpath|literal) ({STRING})\)\)$", re.MULTILINE)


def allows(profile, operation, path):
    named, by_wildcard = [], ["deny"]
    for action, operations, match, quoted in RULE.findall(profile):
        if path.is_relative_to(json.loads(quoted)) if match == "subpath" else str(path) == json.loads(quoted):
            named += [action] * (operation in operations.split())
            by_wildcard += [
                action for name in operations.split() if name[-1] == "*" and operation.startswith(name[:-1])
            ]
    return (named or by_wildcard)[-1] == "allow"


def profile_for(layout, shown=(), host=None):
    return seatbelt.profile(layout, shown, [], host or seatbelt.Host())


def test_only_the_sandboxs_own_folders_are_writable(scene):
    profile = profile_for(scene.layout, [scene.root / "tool"])
    assert "(deny default)" in profile
    for folder in (scene.tree, scene.layout.home, scene.layout.cache):
        assert allows(profile, "file-write-create", folder / "file")
        assert not allows(profile, "file-write-unlink", folder)
    for path in (
        scene.tree / ".git",
        scene.checkout / "file",
        scene.root / "tool",
        scene.layout.private / "x",
    ):
        assert not allows(profile, "file-write-data", path)
    assert allows(profile, "file-read-data", scene.root / "tool/bin")
    assert not allows(profile, "file-read-data", scene.checkout / ".env")


def test_hidden_folder_under_a_visible_one_shows_only_what_is_named(scene):
    profile = profile_for(replace(scene.layout, read=(scene.root,), hide=(scene.state,)))
    assert allows(profile, "file-read-data", scene.root / "plain")
    assert allows(profile, "file-read-data", scene.tree / "file")
    assert not allows(profile, "file-read-data", scene.state / "remit.db")


def test_link_shows_its_target(scene):
    (link := scene.state / "objects").symlink_to(scene.checkout / ".git/objects")
    profile = profile_for(replace(scene.layout, read=(link,)))
    assert allows(profile, "file-read-data", scene.checkout / ".git/objects/ab")
    assert not allows(profile, "file-read-data", scene.checkout / ".git/config")


def test_path_cannot_add_a_rule(scene):
    odd = scene.root / 'a\\")) (allow default) (("'
    profile = profile_for(replace(scene.layout, read=(odd,), network=True))
    code = re.sub(rf"{STRING}|;.*", "", profile)
    assert "(allow default)" not in code
    assert code.count("(") == code.count(")")
    assert allows(profile, "file-read-data", odd)


def test_other_hosts_are_reachable_only_when_granted(scene):
    assert '(remote ip "*:*")' not in profile_for(scene.layout)
    assert '(remote ip "*:*")' in profile_for(replace(scene.layout, network=True))


def test_worktree_in_the_hidden_state_folder_is_writable(scene):
    profile = profile_for(replace(scene.layout, hide=(scene.state,)))
    for operation in ("file-read-data", "file-read-xattr", "file-write-data", "file-write-create", "file-write-mode"):
        assert allows(profile, operation, scene.tree / "file") and not allows(profile, operation, scene.state / "db")


def test_tmp_is_writable_but_for_what_others_have_there(scene):
    profile = profile_for(scene.layout, host=seatbelt.Host(temporary=[Path("/private/tmp/ssh-agent")]))
    assert allows(profile, "file-write-create", Path("/private/tmp/new"))
    for operation in ("file-read-data", "file-write-unlink", "network-outbound"):
        assert not allows(profile, operation, Path("/private/tmp/ssh-agent/socket"))


def test_servers_on_the_host_are_closed_unless_their_port_is_named(scene):
    table = (
        "Proto Recv-Q Send-Q  Local Address   Foreign Address  (state)\n"
        "tcp4       0      0  127.0.0.1.5432  *.*              LISTEN\n"
        "tcp46      0      0  *.8000          *.*              LISTEN\n"
        "tcp6       0      0  ::1.50000       ::1.5432         ESTABLISHED\n"
    )
    profile = profile_for(replace(scene.layout, ports=(5432,)), host=seatbelt.Host(seatbelt.listening_ports(table)))
    assert re.findall(r'deny network-outbound \(remote ip "localhost:(\d+)', profile) == ["8000"]
