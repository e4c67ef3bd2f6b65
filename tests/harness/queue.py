"""Keeps tickets in the merge queue, so that they meet there."""

import fcntl
import hashlib

from harness.scene import until


def hold_queue(scene):
    """As another process at the front would. Close the result to let them go on."""
    lock = (scene.repo.path / f".git/remit-{hashlib.sha256(b'main').hexdigest()[:8]}.lock").open("a")
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def await_in_queue(scene, id):
    until(lambda: any(event["phase"] == "queueing" for event in scene.events(id, "entered")), f"{id} in the queue")
