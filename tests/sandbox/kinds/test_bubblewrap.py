import pytest

from harness.parts import need
from remit.domain.errors import RemitError
from remit.sandbox import choose
from remit.sandbox.kinds.bubblewrap import install_advice, namespace_advice


def test_working_bubblewrap_is_chosen():
    need("bwrap")
    assert choose("auto") == "bubblewrap"


def test_without_bubblewrap_only_none_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RemitError, match=r"(?s)not installed.*Install.*--sandbox none"):
        choose("auto")
    assert choose("none") == "none"


def test_blocked_bubblewrap_is_refused_in_its_own_words(scene, bwrap_in_front):
    bwrap_in_front("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    with pytest.raises(RemitError, match=r"(?s)uid map.*namespaces.*--sandbox none"):
        choose("auto")
    with pytest.raises(RemitError, match="did not start: bwrap: setting up uid map"):
        scene.open().run("touch ran")
    assert not (scene.tree / "ran").exists()


@pytest.mark.parametrize(
    ("release", "fix"),
    [
        ("ID=ubuntu", "apt-get install"),
        ('ID="rocky"\nID_LIKE="rhel fedora"', "dnf install"),
        ("", "your distribution"),
    ],
)
def test_install_command_fits_the_distribution(scene, release, fix):
    scene.write(scene.root, {"etc/os-release": release})
    assert fix in install_advice(scene.root)


@pytest.mark.parametrize(
    ("setting", "blocking", "open_", "fix"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "0", "apparmor_parser -r"),
        ("kernel/unprivileged_userns_clone", "0", "1", "sysctl -w kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", "0", "100", "sysctl -w user.max_user_namespaces="),
    ],
)
def test_advice_names_the_setting_that_blocks(scene, setting, blocking, open_, fix):
    scene.write(scene.root / "proc/sys", {setting: blocking})
    assert fix in namespace_advice(scene.root, "/usr/bin/bwrap")
    scene.write(scene.root / "proc/sys", {setting: open_})
    advice = namespace_advice(scene.root, "/usr/bin/bwrap")
    assert fix not in advice
    assert "--security-opt" in advice


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ('for word do shift; [ "$word" = --unshare-net ] || set -- "$@" "$word"; done', "a connection"),
        ('case $1 in --help) ;; *) while [ "$1" != -- ]; do shift; done; shift; exec "$@" ;; esac', "outside.*secret"),
    ],
)
def test_sandbox_that_starts_and_does_not_confine_is_refused(bwrap_in_front, script, fault):
    bwrap_in_front(script)
    with pytest.raises(RemitError, match=rf"(?s)failed its self-test.*{fault}.*--sandbox container"):
        choose("auto")
