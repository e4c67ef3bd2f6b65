"""`results` in remit.toml: any runner that writes JUnit XML."""

import subprocess

import pytest

from remit.domain.check import Check
from remit.projects import Report

XML = """<?xml version="1.0"?><!-- a report -->
<testsuites><testsuite failures="1">
<testcase classname="cart" name="adds"><system-out><![CDATA[<!DOCTYPE html>\x1b[0m]]></system-out></testcase>
<testcase classname="cart" name="rounds"><failure/></testcase>
</testsuite><testcase name="later"><skipped/></testcase></testsuites>"""


def test_named_reports_are_read_from_the_checks_folder_and_win_over_the_log(run):
    command = "mkdir -p out/a/b && cp ../sample out/a/b/1.xml && echo 1..9"

    results = run({"sample": XML, "web/x": ""}, command, cwd="web", results="out/**/*.xml").results

    assert (results.passed_ids, results.failed, results.skipped) == (("cart.adds",), ("cart.rounds",), 1)


@pytest.mark.parametrize(
    "command",
    [
        "echo 1..1; echo ok 1",
        "touch out/tracked.xml",
        "cp sample new && ln -s ../new out/a.xml",
        "mkdir new && cp sample new/a.xml && rm -r out && ln -s new out",
        "mkfifo out/a.xml",
        "truncate -s 1G out/a.xml",
    ],
)
def test_only_a_plain_untracked_file_of_a_sane_size_is_a_report(run, command):
    assert run({"sample": XML, "out/tracked.xml": XML}, command, results="out/*.xml").results is None


@pytest.mark.parametrize(
    "report",
    [
        XML[:-20],
        XML.replace('failures="1"', 'failures="2"'),
        '<!-- <testsuite --><!DOCTYPE x [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>',
        '<!DOCTYPE x [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>'.encode("utf-16"),
    ],
    ids=["cut short", "an unnamed failure", "an entity", "an entity in UTF-16"],
)
def test_report_that_cannot_be_trusted_gives_no_results(run, report):
    assert run({"sample": report}, "cp sample a.xml", results="a.xml").results is None


def test_earlier_checks_report_is_not_read_again(tree, tmp_path, tmp_path_factory):
    (tmp_path / "sample").write_text(XML)
    checks = [Check(command=command, results="a.xml") for command in ("cp sample a.xml", "true")]
    reports = [Report(check, tree({}), tmp_path_factory.mktemp("reports")) for check in checks]

    results = []
    for report in reports:
        subprocess.run(report.command, shell=True, cwd=tmp_path, check=True)
        results.append(report.read(tmp_path / "log", tmp_path, tmp_path))

    assert (results[0].passed, results[1]) == (1, None)
