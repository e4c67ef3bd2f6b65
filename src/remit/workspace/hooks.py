"""The repository's commit hooks, run in the sandbox as the target has them."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from remit.domain.check import Check
from remit.domain.scope import covers
from remit.domain.wording import listed
from remit.git import Entry, Repository, Worktree
from remit.projects import is_test_file, old_tests
from remit.workspace.workspace import Workspace

_MESSAGE = ".git/COMMIT_EDITMSG"
_ARGUMENTS = {"pre-commit": "", "prepare-commit-msg": f"{_MESSAGE} message", "commit-msg": _MESSAGE}
_HOOK_SETTINGS = (".husky", ".githooks", ".pre-commit-config.y*ml", "lefthook*.y*ml", ".lefthook*")


class HookRefused(Exception):
    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


def hook_paths(repo: Repository) -> tuple[str, ...]:
    """Return the checkout's paths that serve as hooks, through `core.hooksPath` or links from `.git/hooks`."""
    links = [path.resolve() for path in repo.hooks.glob("*") if path.is_symlink()]
    return tuple(filter(None, (_in_checkout(repo, path) for path in (repo.hooks, *links))))


async def run_hooks(workspace: Workspace, base: str, tree: str, branch: str, message: str, *, network: bool) -> str:
    """Run the hooks on the change, staged on `branch`. Return the commit message as they leave it."""
    repo = workspace.repo
    hooks = [name for name in _ARGUMENTS if (repo.hooks / name).is_file() and os.access(repo.hooks / name, os.X_OK)]
    if not hooks:
        return message
    staged = await repo.trees.replaced(tree, await _target_versions(repo, hooks, base, tree))
    stores = _pre_commit_store(repo)
    env = {variable: str(folder) for variable, folder in stores.items()}
    async with (
        workspace.checkout("gate", base, staged) as checkout,
        workspace.sandbox(checkout, "gate", network=network, read=tuple(stores.values())) as sandbox,
    ):
        checkout.make_git_writable()
        folder = _copy_hooks(repo, checkout)
        (checkout.tree / _MESSAGE).write_text(message, encoding="utf-8")
        await sandbox.run(_stage(repo, base, staged, branch), timeout=workspace.timeout)
        for name in hooks:
            command = f"{shlex.quote(f'./{folder}/{name}')} {_ARGUMENTS[name]}"
            output = await sandbox.run(command, env=env, timeout=workspace.timeout, limit=6_000)
            if output.exit_code != 0:
                end = "timed out" if output.exit_code is None else "refused the commit"
                raise HookRefused(f"the {name} hook {end}", output.excerpt)
        rewritten = await sandbox.run(f"git diff --name-only {staged} 2>/dev/null", timeout=workspace.timeout)
        if paths := rewritten.excerpt.splitlines():
            diff = await sandbox.run(f"git diff {staged}", timeout=workspace.timeout, limit=6_000)
            raise HookRefused(f"a commit hook rewrites {listed(paths)}, so the same changes are needed", diff.excerpt)
        return (await sandbox.run(f"cat {_MESSAGE} 2>/dev/null", timeout=60, limit=100_000)).excerpt or message


def _pre_commit_store(repo: Repository) -> dict[str, Path]:
    """Return the folder of hooks that `pre-commit` has downloaded, by its variable. Offline, it cannot fetch them."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    store = Path(os.environ.get("PRE_COMMIT_HOME") or cache / "pre-commit").resolve()
    is_used = (repo.root / ".pre-commit-config.yaml").is_file() and (store / "db.db").is_file()
    return {"PRE_COMMIT_HOME": store} if is_used else {}


async def _target_versions(repo: Repository, hooks: list[str], base: str, tree: str) -> Mapping[str, Entry | None]:
    """Return the target's versions of the hooks, their settings and the scripts that they call."""
    trees = repo.trees
    changes = {change.path: change for change in await trees.changes(base, tree)}
    scripts = [Check(command=(repo.hooks / name).read_bytes()[:64_000].decode(errors="replace")) for name in hooks]
    called = old_tests(await trees.list(base), await trees.list(tree), changes, scripts)
    own = (*_HOOK_SETTINGS, *hook_paths(repo))
    versions = {path: change.old for path, change in changes.items() if covers(own, path)}
    for path, content in called.items():
        if not is_test_file(path):
            versions[path] = None if content is None else await trees.store(content, changes[path].old)
    return versions


def _copy_hooks(repo: Repository, checkout: Worktree) -> str:
    """Copy in what git does not track, such as `.git/hooks` or `.husky/_`. Returns the hooks' folder."""
    folder = _in_checkout(repo, repo.hooks) or ".git/hooks"
    # Folders too: a hook that runs whatever is in `pre-commit.d` would pass on finding nothing.
    for file in filter(Path.is_file, repo.hooks.rglob("*")):
        copy = checkout.tree / folder / file.relative_to(repo.hooks)
        if not copy.parent.resolve().is_relative_to(checkout.tree):
            raise HookRefused(f"{folder} holds the commit hooks, and the change leads it out of the repository")
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    return folder


def _stage(repo: Repository, base: str, tree: str, branch: str) -> str:
    ref = f"refs/heads/{branch}"
    identity = [("config", key, repo.config[key]) for key in ("user.name", "user.email") if key in repo.config]
    steps = [("update-ref", ref, base), ("symbolic-ref", "HEAD", ref), ("reset", "-q", tree, "--", "."), *identity]
    return "; ".join(shlex.join(("git", *step)) for step in steps)


def _in_checkout(repo: Repository, path: Path) -> str | None:
    inside = path != repo.root and path.is_relative_to(repo.root) and not path.is_relative_to(repo.root / ".git")
    return str(path.relative_to(repo.root)) if inside else None
