"""Only macOS can enforce a profile. These read one the way that it does: the last matching rule wins."""

import json
import re
from dataclasses import replace

from remit.sandbox.kinds import seatbelt

STRING = r'"(?:[^"\\]|\\.)*"'
RULE = re.compile(rf"^\((allow|deny) ([^(]+) \((subpath|literal) ({STRING})\)\)$", re.MULTILINE)


def allows(profile, operation, path):
    verdict = "deny"
    for action, operations, match, quoted in RULE.findall(profile):
        named = json.loads(quoted)
        covers = path.is_relative_to(named) if match == "subpath" else str(path) == named
        if covers and any(operation.startswith(name.rstrip("*")) for name in operations.split()):
            verdict = action
    return verdict == "allow"


def test_only_the_sandboxs_own_folders_are_writable(scene):
    profile = seatbelt.profile(scene.layout, [scene.root / "tool"], [])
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
    profile = seatbelt.profile(replace(scene.layout, read=(scene.root,), hide=(scene.state,)), [], [])
    assert allows(profile, "file-read-data", scene.root / "plain")
    assert allows(profile, "file-read-data", scene.tree / "file")
    assert not allows(profile, "file-read-data", scene.state / "remit.db")


def test_link_shows_its_target(scene):
    (link := scene.state / "objects").symlink_to(scene.checkout / ".git/objects")
    profile = seatbelt.profile(replace(scene.layout, read=(link,)), [], [])
    assert allows(profile, "file-read-data", scene.checkout / ".git/objects/ab")
    assert not allows(profile, "file-read-data", scene.checkout / ".git/config")


def test_path_cannot_add_a_rule(scene):
    odd = scene.root / 'a\\")) (allow default) (("'
    profile = seatbelt.profile(replace(scene.layout, read=(odd,), network=True), [], [])
    code = re.sub(rf"{STRING}|;.*", "", profile)
    assert "(allow default)" not in code
    assert code.count("(") == code.count(")")
    assert allows(profile, "file-read-data", odd)


def test_other_hosts_are_reachable_only_when_granted(scene):
    assert '(remote ip "*:*")' not in seatbelt.profile(scene.layout, [], [])
    assert '(remote ip "*:*")' in seatbelt.profile(replace(scene.layout, network=True), [], [])
