"""Fetching what a partial clone lacks. Left to itself, git would ask the remote for one file at a time."""

from collections.abc import Mapping

from remit.git.process import TRANSFER_SECONDS, Git, OutOfReach, is_true, last_words, require_space


def promisors(config: Mapping[str, str]) -> tuple[str, ...]:
    """The remotes that have what a partial clone left out."""
    keys = (key for key, value in config.items() if key.startswith("remote.") and is_true(value))
    names = [key.removeprefix("remote.").removesuffix(".promisor") for key in keys if key.endswith(".promisor")]
    return tuple(dict.fromkeys(filter(None, (*names, config.get("extensions.partialclone")))))


async def fetch_missing(git: Git, remotes: tuple[str, ...], tree: str) -> None:
    words = ""
    for remote in remotes:
        for _ in ("folders", "files"):  # Only a folder that is there can name its files.
            if not (missing := await _missing(git, tree)):
                return
            done = await git.attempt(
                *("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head"),
                *("--no-recurse-submodules", "--no-auto-gc", "--filter=blob:none", "--stdin", "--", remote),
                input=missing,
                timeout=TRANSFER_SECONDS,
            )
            if done.returncode:
                require_space("fetch", words := done.stderr.decode(errors="replace"))
                break
    if await _missing(git, tree):
        raise OutOfReach(
            f"{git.cwd} is a partial clone, and the files that it lacks could not be fetched ({last_words(words)}).\n"
            f"Check the network and git's credentials, or run `git fetch --refetch --no-filter {remotes[0]}` there. "
            "Then try again."
        )


async def _missing(git: Git, tree: str) -> bytes:
    listed = await git("rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", tree, "--")
    return b"".join(line[1:] + b"\n" for line in listed.splitlines() if line.startswith(b"?"))
