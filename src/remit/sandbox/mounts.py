"""The file system that a Linux sandbox sees: an allow-list, since a read-only `/` still has live sockets."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from remit.sandbox import files
from remit.sandbox.access import Access
from remit.sandbox.carry import View
from remit.sandbox.layout import Layout

_SYSTEM = """
    usr bin sbin lib lib32 lib64 libx32 nix/store gnu/store run/current-system/sw
    sys/devices/system/cpu sys/fs/cgroup sys/kernel/mm/transparent_hugepage var/cache/fontconfig
"""
# By name, because /etc also holds keys, and root would be able to read them.
_ETC = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d ld-musl-* passwd group nsswitch.conf hosts host.conf
    gai.conf services protocols localtime timezone locale.alias os-release debian_version mime.types
    terminfo fonts ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/ca-trust pki/java
    pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf crypto-policies postgresql-common/user_clusters
"""
_MAX_LINKS = 40


@dataclass(frozen=True)
class Mount:
    mode: Literal["read", "write", "overlay", "link", "mask"]
    at: Path
    source: Path
    """The host's path; for a link, its target; for a mask, what it covers."""
    view: View | None = None


def system(*more_etc: str) -> tuple[Mount, ...]:
    return _system(more_etc, tuple(Path(folder).stat().st_mtime_ns for folder in ("/", "/etc")))


@lru_cache(maxsize=4)
def _system(more_etc: tuple[str, ...], _modified: tuple[int, ...]) -> tuple[Mount, ...]:
    paths = [Path("/", name) for name in _SYSTEM.split()]
    for name in (*_ETC.split(), *more_etc):
        paths += Path("/etc").glob(name) if "*" in name else [Path("/etc", name)]
    return tuple(mount for path in paths for mount in _read_only(path))


def plan(layout: Layout, access: Access, views: Sequence[View], *, with_system: bool = True) -> list[Mount]:
    """Return every mount, outermost first, and make their mount points."""
    tools = [mount for path in access.read for mount in _read_only(path)]
    # A carried link may reach its target by way of other links.
    tools += [link for entry in layout.carry for link in _links(layout.checkout / entry)]
    resolver = ["resolv.conf"] if layout.network else []
    shown = [*(system(*access.etc, *resolver) if with_system else ()), *tools]
    folders = {mount.at for mount in shown if mount.mode == "read"}
    outermost = [mount for mount in shown if folders.isdisjoint(mount.at.parents)]
    mounts = [mount for mount in outermost if not mount.at.is_relative_to(layout.checkout)]
    mounts += [Mount("write", Path(at), layout.scratch) for at in ("/tmp", "/var/tmp")]
    mounts += [Mount("write", folder, folder) for folder in (layout.home, layout.cache)]
    mounts += [mount for path in layout.read for mount in _at_given_path("read", path, layout.read)]
    mounts += [mount for path in layout.write for mount in _at_given_path("write", path, ())]
    mounts.append(Mount("write", layout.checkout, layout.tree))
    if (pointer := layout.tree / ".git").is_file() and not pointer.is_symlink():
        mounts.append(Mount("read", layout.checkout / ".git", pointer))
    for view in views:
        mode: Literal["overlay", "write"] = "overlay" if view.work else "write"
        mounts.append(Mount(mode, view.at, view.source if view.work else view.store, view))

    mounts += _masks(mounts, [*layout.hide, *access.credentials])
    ordered = sorted({mount.at: mount for mount in mounts}.values(), key=lambda mount: len(mount.at.parts))
    return [mount for index, mount in enumerate(ordered) if _make_mount_point(mount, ordered[:index])]


def _read_only(path: Path) -> list[Mount]:
    """Mount `path` read-only, and recreate each link on the way to it."""
    if not os.access(path, os.F_OK):
        return []
    links = list(_links(path))
    real = path.resolve() if links or ".." in path.parts else path
    return [*links, Mount("read", real, real)]


def _links(path: Path) -> Iterator[Mount]:
    """Walks it as the kernel would. It works on strings, as a sandbox has hundreds of such steps."""
    folder, steps, followed = "/", list(reversed(path.parts)), 0
    while steps and followed < _MAX_LINKS:
        step = os.path.normpath(os.path.join(folder, steps.pop()))  # noqa: PTH118
        try:
            target = os.readlink(step)  # noqa: PTH115
        except OSError:
            folder = step
            continue
        # Relative, because bubblewrap follows links while the new root is still in a subfolder.
        yield Mount("link", Path(step), Path(os.path.relpath(Path(folder, target), folder)))
        steps += reversed(Path(target).parts)
        followed += 1


def _at_given_path(mode: Literal["read", "write"], path: Path, others: Sequence[Path]) -> Iterator[Mount]:
    if not path.exists():
        return
    if any(path in other.parents and other.is_symlink() for other in others):
        # Nothing can be mounted on a link, so a folder that holds one is shown piece by piece.
        for child in path.iterdir():
            if child not in others and not child.is_symlink():
                yield from _at_given_path(mode, child, others)
        return
    yield from _links(path.parent)
    yield Mount(mode, path.parent.resolve() / path.name, path.resolve())


def _masks(mounts: Sequence[Mount], secrets: Sequence[Path]) -> list[Mount]:
    secrets = [secret for secret in secrets if secret.exists()]
    return [
        Mount("mask", mount.at / secret.relative_to(mount.source), secret)
        for secret in secrets
        for mount in mounts
        if mount.mode == "read" and secret.parts[: len(mount.source.parts)] == mount.source.parts
    ]


def _make_mount_point(mount: Mount, earlier: Sequence[Mount]) -> bool:
    """Make it here, since bubblewrap would follow a link that a command left. Return whether the mount is needed."""
    parts = mount.at.parts
    outer = next((other for other in reversed(earlier) if other.at.parts == parts[: len(other.at.parts)]), None)
    if outer is None:
        return True
    if outer.mode == "mask":
        return mount.mode != "mask"
    if outer.mode != "write":
        return mount.mode != "link"
    relative = mount.at.relative_to(outer.at)
    if mount.mode == "link":
        files.make_link(outer.source, relative, mount.source)
        return False
    (files.make_folder if mount.source.is_dir() else files.make_file)(outer.source, relative)
    return True
