import os
import tracemalloc

import pytest

from remit.domain.check import Check
from remit.projects import Report

PYTEST = b". [100%]\n1 passed in 0.01s\n"


@pytest.fixture
def report(tmp_path, tree):
    return Report(Check(command="true"), tree({}), tmp_path)


@pytest.fixture
def read(tmp_path, report):
    def read(content):
        (tmp_path / "log").write_bytes(content)
        return report.read(tmp_path / "log", tmp_path, tmp_path)

    return read


def test_output_of_no_known_runner_has_no_results(read):
    assert read(b"all good\nok\nFAILED to connect, retrying\n\x00\xff") is None


def test_tap_counts_neither_skips_nor_todos_as_passes(read):
    results = read(b"1..4\r\nok 1 adds\r\nnot ok 2 - rounds\r\nok 3 x # SKIP\r\nnot ok 4 y # TODO\r\n")

    assert (results.passed_ids, results.failed, results.skipped) == (("adds",), ("rounds",), 2)


def test_tapes_assertions_are_named_by_their_test_and_other_comments_name_nothing(read):
    tape = read(b"TAP version 13\n# adds\nok 1 is equal\n# rounds\nnot ok 2 is equal\n1..2\n# tests 2\n")
    bats = read(b"1..2\nnot ok 1 adds\n# in line 3\nnot ok 2 rounds\n")

    assert (tape.passed_ids, tape.failed) == (("adds > is equal",), ("rounds > is equal",))
    assert bats.failed == ("adds", "rounds")


@pytest.mark.parametrize(
    "log",
    [
        b"1..3\nnot ok 1 - a\n",
        b"1..1\nnot ok 1 - a\nBail out! no database\n",
        b"FF [100%]\n=== short test summary info ===\nFAILED a.py::a\n2 failed in 0.1s\n",
        b"Ran 2 tests in 0.1s\n\nFAILED (failures=1)\n",
        b"  1 passing (2ms)\n  2 failing\n\n  1) a:\n     Error\n",
    ],
)
def test_report_that_names_fewer_failures_than_there_are_is_not_believed(read, log):
    assert read(log) is None


def test_link_in_the_report_folder_is_not_followed(read, tmp_path):
    (tmp_path / "secret").write_text("hunter2\n")
    (tmp_path / "passed").symlink_to(tmp_path / "secret")

    assert read(PYTEST).passed_ids is None


def test_plugin_is_not_written_through_a_link(tmp_path, tree):
    (tmp_path / "precious").write_text("kept")
    (tmp_path / "remit_report.py").symlink_to(tmp_path / "precious")

    with pytest.raises(FileExistsError):
        Report(Check(command="true"), tree({}), tmp_path)

    assert (tmp_path / "precious").read_text() == "kept"


def test_pipe_in_the_report_folder_is_not_waited_for(read, tmp_path):
    os.mkfifo(tmp_path / "passed")

    assert read(PYTEST).passed == 1


def test_huge_line_of_any_bytes_is_read_in_bounded_memory(tmp_path, report):
    (tmp_path / "log").write_bytes(b"\x00\xff\x1b[" * (16 << 20) + b"\n" + PYTEST)

    tracemalloc.start()
    results = report.read(tmp_path / "log", tmp_path, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert results.passed == 1
    assert peak < 16 << 20
