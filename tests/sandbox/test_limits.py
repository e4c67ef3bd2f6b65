"""Each limit from both sides: what passes it is ended and told why, and what stays under it is left alone."""

import sys
import time
from pathlib import Path

import pytest

from harness.parts import need
from harness.scene import until
from remit.sandbox import Limits

HOLD = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep({})'"


def test_command_that_takes_too_much_memory_is_ended_and_the_next_one_runs(scene, kind):
    shell = scene.open(kind, limits=Limits(memory_mb=150))

    ended = shell.run(HOLD.format(220, 30))

    assert ended.exit_code == 137 and "150 MB of memory (limits.memory_mb)" in ended.excerpt
    assert shell.ok(HOLD.format(100, 0.3)) == ""


def test_pages_that_forked_processes_share_count_once_and_address_space_not_at_all(scene):
    script = "import mmap, os, time; a = b'x' * (80 << 20); b = mmap.mmap(-1, 4 << 30)"
    script += "; os.fork(); os.fork(); time.sleep(0.4)"
    assert scene.open(limits=Limits(memory_mb=150)).ok(f'python3 -c "{script}"') == ""


def test_files_in_shared_memory_count_as_memory(scene, confined):
    ended = scene.open(limits=Limits(memory_mb=100)).run(f"head -c 70M /dev/zero > /dev/shm/a; {HOLD.format(60, 30)}")
    assert "limits.memory_mb" in ended.excerpt


def test_too_many_processes_are_all_ended(scene, kind):
    shell, sleeper = scene.open(kind, limits=Limits(processes=30)), scene.sleeper()
    shell.ok("for i in $(seq 20); do sleep 0.3 & done; wait")

    ended = shell.run(f"for i in $(seq 50); do {sleeper} & done; wait")

    assert ended.exit_code == 137 and "30 processes and threads (limits.processes)" in ended.excerpt
    assert shell.ok("echo next") == "next" and not scene.running(sleeper)


def test_background_process_that_meets_a_limit_is_reported_to_the_next_command(scene):
    shell = scene.open(limits=Limits(memory_mb=100))
    shell.ok(f"(while ! test -e go; do sleep 0.05; done; {HOLD.format(200, 30)}) & {(sleeper := scene.sleeper())} &")
    until(lambda: scene.running(sleeper))
    (scene.tree / "go").touch()
    until(lambda: not scene.running(sleeper))

    assert "limits.memory_mb" in shell.ok("true") and shell.ok("true") == ""


@pytest.mark.parametrize("place", [".", "~", "$TMPDIR"])
def test_huge_file_ends_its_command_and_is_deleted(scene, place):
    scene.write(scene.tree, {"old": "x" * 30_000_000})
    time.sleep(0.05)
    shell = scene.open(limits=Limits(disk_mb=20))
    shell.ok("head -c 10M /dev/zero > fits; rm fits; echo kept > small; truncate -s 1T sparse")

    ended = shell.run(f"head -c 200M /dev/zero > {place}/huge")

    assert ended.exit_code == 137 and "20 MB on disk (limits.disk_mb)" in ended.excerpt and "/huge." in ended.excerpt
    assert shell.ok(f"test ! -e {place}/huge && ls") == "old\nsmall\nsparse"


def test_many_small_files_count_together_and_can_be_cleaned_up(scene, kind):
    shell = scene.open(kind, limits=Limits(disk_mb=5))
    assert "limits.disk_mb" in shell.run("mkdir a; for i in $(seq 60); do head -c 500K /dev/zero > a/$i; done").excerpt
    assert shell.ok("sleep 0.2; rm -r a") == ""


def test_sandbox_that_fills_the_disk_is_ended_below_its_own_limit(scene):
    """On a small disk of its own, where the supervisor's measuring runs as it would in a sandbox."""
    script = (
        "from remit.sandbox.watchdog import Watchdog; watchdog = Watchdog(1, 1, 1000, 20, ['/mnt'])\n"
        "for name, size in (('a', 5), ('b', 20)):\n"
        "    open('/mnt/' + name, 'wb').write(bytes(size << 20)); print(watchdog.over_on_disk())"
    )
    small_disk = ("--dev-bind", "/", "/", "--size", str(40 << 20), "--tmpfs", "/mnt")
    assert scene.host(need("bwrap"), *small_disk, sys.executable, "-c", script) == "the end of the disk's free space"


@pytest.mark.parametrize(
    "command", ["node -e 1", "java -version", "chromium --headless --no-sandbox --dump-dom about:blank"]
)
def test_programs_that_reserve_much_address_space_start(scene, command):
    need(command.split()[0])
    scene.open(limits=Limits(memory_mb=1000, processes=400), read=(Path("/etc/chromium.d"),)).ok(command)
