"""The parts of GitHub's checks that Remit reads."""

from pydantic import Field

from remit.channels.forges.payloads import Sha
from remit.channels.payload import Payload


class App(Payload):
    slug: str = ""
    name: str = ""


class Output(Payload):
    title: str = ""
    summary: str = ""
    text: str = ""


class CheckSuite(Payload):
    id: int = 0
    head_sha: str = ""
    conclusion: str = ""
    app: App = Field(default_factory=App)
    latest_check_runs_count: int = 0


class Run(Payload):
    id: int
    head_sha: Sha
    name: str = ""
    conclusion: str = ""
    html_url: str = ""


class CheckRun(Run):
    output: Output = Field(default_factory=Output)
    app: App = Field(default_factory=App)
    check_suite: CheckSuite = Field(default_factory=CheckSuite)


class WorkflowRun(Run):
    run_attempt: int = 1
    check_suite_id: int = 0


class Annotation(Payload):
    path: str = ""
    start_line: int = 0
    annotation_level: str = "failure"
    message: str = ""
