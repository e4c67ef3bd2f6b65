"""Fetches what a partial clone lacks in batches. By itself, git would ask for one file at a time."""

from collections.abc import Mapping

from remit.git.process import TRANSFER_SECONDS, Git, RepositoryUnreachable, error_summary, is_true, raise_if_disk_full


def promisors(config: Mapping[str, str]) -> tuple[str, ...]:
    """The remotes that have what a partial clone left out."""
    keys = (key for key, value in config.items() if key.startswith("remote.") and is_true(value))
    names = [key.removeprefix("remote.").removesuffix(".promisor") for key in keys if key.endswith(".promisor")]
    return tuple(dict.fromkeys(filter(None, (*names, config.get("extensions.partialclone")))))


async def fetch_missing(git: Git, remotes: tuple[str, ...], tree: str) -> None:
    errors = ""
    for remote in remotes:
        for _ in ("folders", "files"):  # A folder must be fetched before its files can be listed.
            if not (missing := await _missing(git, tree)):
                return
            done = await git.attempt(
                *("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head"),
                *("--no-recurse-submodules", "--no-auto-gc", "--filter=blob:none", "--stdin", "--", remote),
                input=missing,
                timeout=TRANSFER_SECONDS,
            )
            if done.returncode:
                raise_if_disk_full("fetch", errors := done.stderr.decode(errors="replace"))
                break
    if await _missing(git, tree):
        raise RepositoryUnreachable(
            f"{git.cwd} is a partial clone, and its missing files could not be fetched ({error_summary(errors)}).\n"
            f"Check the network and git's credentials, or run `git fetch --refetch --no-filter {remotes[0]}` there. "
            "Then try again."
        )


async def _missing(git: Git, tree: str) -> bytes:
    listed = await git("rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", tree, "--")
    return b"".join(line[1:] + b"\n" for line in listed.splitlines() if line.startswith(b"?"))
