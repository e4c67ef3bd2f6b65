"""What Remit knows about ecosystems: their checks, their tests and their runners' reports."""

from remit.projects.diagnosis import Diagnosis, diagnose
from remit.projects.ecosystems import detect_checks, detect_prepare, needs_prepare
from remit.projects.hints import hint
from remit.projects.naming import is_test_file
from remit.projects.old_tests import old_tests
from remit.projects.runners import Report, Runner, misses_coverage, only_tests, runners_of
from remit.projects.tree import Tree

__all__ = [
    "Diagnosis",
    "Report",
    "Runner",
    "Tree",
    "detect_checks",
    "detect_prepare",
    "diagnose",
    "hint",
    "is_test_file",
    "misses_coverage",
    "needs_prepare",
    "old_tests",
    "only_tests",
    "runners_of",
]
