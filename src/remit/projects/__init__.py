"""What Remit knows about projects: how they are installed, built and checked, and what counts as a test."""

from remit.projects.commands import runs_no_tests
from remit.projects.derived import Derived, derive_checks, leave_out, usual_checks
from remit.projects.detection import detect_checks
from remit.projects.diagnosis import blames_source, diagnose, fix_for, has_started
from remit.projects.ecosystems import (
    ECOSYSTEMS,
    access,
    changes_dependencies,
    default_carry,
    holds_tests,
    ignored,
    installed_programs,
    is_manifest,
    linked_folders,
)
from remit.projects.hints import hint
from remit.projects.naming import is_test_file
from remit.projects.old_tests import TargetTests, old_tests
from remit.projects.project import Project
from remit.projects.runners import Report, misses_coverage, only_tests, runners_of
from remit.projects.setup import Part, install_inputs, only_installs, propose
from remit.projects.tree import Tree

__all__ = [
    "ECOSYSTEMS",
    "Derived",
    "Part",
    "Project",
    "Report",
    "TargetTests",
    "Tree",
    "access",
    "blames_source",
    "changes_dependencies",
    "default_carry",
    "derive_checks",
    "detect_checks",
    "diagnose",
    "fix_for",
    "has_started",
    "hint",
    "holds_tests",
    "ignored",
    "install_inputs",
    "installed_programs",
    "is_manifest",
    "is_test_file",
    "leave_out",
    "linked_folders",
    "misses_coverage",
    "old_tests",
    "only_installs",
    "only_tests",
    "propose",
    "runners_of",
    "runs_no_tests",
    "usual_checks",
]
