"""Reads a repository's CI. Nothing in it is ever run as it is written."""

from remit.projects.ci import github, gitlab, pre_commit
from remit.projects.ci.job import Job, JobStep
from remit.projects.tree import Tree

__all__ = ["Job", "JobStep", "read_jobs"]


def read_jobs(tree: Tree) -> list[Job]:
    return [job for service in (github, gitlab, pre_commit) for job in service.jobs(tree)]
