"""A container, on Podman or Docker. The image has the toolchains, and the host brings only the supervisor's Python."""

import csv
import io
import json
import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath

from remit.domain.errors import CannotStart
from remit.sandbox import carry, files, mounts, toolchains
from remit.sandbox.access import Access, host_text
from remit.sandbox.engine import Engine, Image, find_engine, find_image
from remit.sandbox.kinds.base import PYTHON_OPTIONS, SandboxKind, without_secrets
from remit.sandbox.kinds.proof import NotConfined, failure_to_start
from remit.sandbox.launch import Launch
from remit.sandbox.layout import Layout
from remit.sandbox.mounts import Mount

PYTHON = "/.remit/own/python"
"""Runs the host's Python inside, whatever C library the image has."""

NO_IMAGE = (
    "--sandbox container needs an image.\n"
    "Set sandbox.image for the repository in config.toml, or commit a devcontainer.json with an `image`."
)
OWN_CONTAINER = """\
Run Remit in its own container instead.
  docker build -t remit REMIT_SOURCE_FOLDER && mkdir -p ~/.remit
  docker run --rm -it --user "$(id -u):$(id -g)" -v ~/.remit:/var/lib/remit -v "$PWD:$PWD" -w "$PWD" \\
    --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined \\
    -e ANTHROPIC_API_KEY -e OPENAI_API_KEY remit run TASK"""
_HOST, _OWN = Path("/.remit/host"), PurePath(PYTHON).parent
_OF_THE_IMAGE = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/var")
_CLONE_NEWUSER, _ENOSYS = 0x10000000, 38


class Container(SandboxKind):
    name = "container"
    mounts = True
    has_own_loopback = True
    inherited = ("USER", "LOGNAME", "TZ")  # The image may lack the host's locale, and has libraries of its own.

    def problem(self) -> str | None:
        try:
            if sys.platform == "linux" and find_engine().shares_kernel:
                return None
        except CannotStart as error:
            return str(error)
        return f"a container needs an engine on the same Linux machine.\n{OWN_CONTAINER}"

    def access(self, layout: Layout, wanted: Access) -> Access:
        """Of the host, only the user's downloads and the files that settings name, and no toolchain on PATH."""
        image = proven_image(layout.image)
        data = (path for path in wanted.read if path not in wanted.toolchains)
        named = dict.fromkeys((*data, *toolchains.of_layout(layout)))
        shown = [path for path in named if toolchains.may_show(path, layout) and not _is_the_images(path)]
        own = (layout.root, layout.home, layout.cache)

        def is_inside(path: str | Path, folders: Sequence[Path]) -> bool:
            return any(Path(path).is_relative_to(folder) for folder in folders)

        ours = {name: value for name, value in wanted.env.items() if value[:1] != "/" or is_inside(value, own)}
        # By their real paths, since the links that lead there are not made inside.
        of_host = {name: os.path.realpath(value) for name, value in wanted.env.items() if is_inside(value, shown)}
        programs = (*(folder for folder in wanted.programs if is_inside(folder, own)), *image.search_path)
        access = replace(wanted, read=shown, env={**of_host, **image.env, **ours}, programs=programs, etc=())
        return without_secrets(layout, access)

    def launch(self, layout: Layout, access: Access, *, overlay: bool) -> Launch:
        image, own, limits = find_image(str(layout.image)), layout.private / "container", layout.limits
        files.remove_tree(own)
        (own / "shown").mkdir(parents=True)
        python = _python(layout)
        (own / "shown/python").write_text(f'#!/bin/sh\nexec {shlex.join(python)} "$@"\n', errors="surrogateescape")
        (own / "shown/python").chmod(0o755)
        plan = mounts.plan(layout, access, carry.make_views(layout, overlay=False), with_system=False)
        plan = [*_with_masks_as_folders(plan, own), Mount("read", Path(_OWN), own / "shown")]
        plan += (Mount("read", _hosted(folder), folder) for folder in _python_folders(layout))

        options = [*image.run_options(), "--interactive", f"--network={'host' if layout.network else 'none'}"]
        options += [f"--shm-size={limits.memory_mb}m", *map(_mount_option, plan)]
        if image.engine.has_cgroups:  # These only hold until the watchdog has seen the cause, and can name it.
            options += [f"--memory={2 * limits.memory_mb}m", f"--pids-limit={2 * limits.processes}"]
        if image.engine.is_podman:
            (own / "seccomp.json").write_text(_without_user_namespaces(image.engine))
            options.append(f"--security-opt=seccomp={own / 'seccomp.json'}")
        argv = [image.engine.program, *options, f"--entrypoint={python[0]}", image.id, *python[1:], *PYTHON_OPTIONS]
        return Launch(argv, os.environ, control=(own / "shown/control", str(_OWN / "control")))


@cache
def proven_image(name: str | None) -> Image:
    if not name:
        raise CannotStart(NO_IMAGE)
    image = find_image(name)
    try:
        failure = failure_to_start(Container(), name)
    except NotConfined as error:
        failure = str(error)
    if failure:
        raise CannotStart(f"no sandbox can start: {failure}\nCheck the settings of {image.engine.name}.")
    return image


def _is_the_images(path: Path) -> bool:
    """A single file there may be the user's certificate."""
    return path.is_dir() and any(map(path.resolve().is_relative_to, _OF_THE_IMAGE))


def _with_masks_as_folders(plan: Sequence[Mount], own: Path) -> Iterator[Mount]:
    """Engines cannot make links, and Podman fills a new tmpfs with what it covers."""
    for number, mount in enumerate(plan):
        if mount.mode == "mask":
            empty = own / f"mask-{number}"
            empty.mkdir() if mount.source.is_dir() else empty.touch()
            for inner in (other for other in plan if mount.at in other.at.parents):
                make = files.make_folder if inner.source.is_dir() else files.make_file
                make(empty, inner.at.relative_to(mount.at))
            yield Mount("read", mount.at, empty)
        elif mount.mode != "link":
            yield mount


def _mount_option(mount: Mount) -> str:
    fields = io.StringIO()
    readonly = ["readonly"] * (mount.mode == "read")
    csv.writer(fields, lineterminator="").writerow(
        ["type=bind", f"source={mount.source}", f"target={mount.at}", *readonly]
    )
    return f"--mount={fields.getvalue()}"


def _python(layout: Layout) -> list[str]:
    """The host's loader starts it, with the host's libraries."""
    loader, libraries = _loaded_libraries()
    search_path = ":".join(str(_hosted(folder)) for folder in libraries)
    return [
        str(_hosted(loader)),
        "--library-path",
        search_path,
        str(_hosted(toolchains.script_python(layout.checkout))),
    ]


def _python_folders(layout: Layout) -> list[Path]:
    python = toolchains.script_python(layout.checkout)
    needed = {python, *python.parent.parent.glob("lib*/python3*"), *_loaded_libraries()[1]}
    return sorted(path for path in needed if needed.isdisjoint(path.parents))


@cache
def _loaded_libraries() -> tuple[Path, tuple[Path, ...]]:
    """This process's loader, and the folders of the libraries that the supervisor needs too."""
    import ctypes  # noqa: F401 (It loads libffi.)

    mapped = {
        Path(found) for found in re.findall(r" (/.+\.so[.\d]*)$", host_text(Path("/proc/self/maps")), re.MULTILINE)
    }
    if not (loader := next((path for path in mapped if re.match(r"ld-(linux|musl|\d)", path.name)), None)):
        raise CannotStart("a container needs Remit to run on a dynamically linked Python.\nInstall Remit with another.")
    folders = {path.parent for path in mapped if re.match(r"lib(c|m|z|ffi|python3\S*)[.-]", path.name)}
    packages = {Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")}
    return loader, tuple(sorted({loader.parent} | {each for each in folders if packages.isdisjoint(each.parents)}))


def _hosted(path: Path) -> Path:
    return _HOST / path.relative_to("/")


@cache
def _without_user_namespaces(engine: Engine) -> str:
    """Podman's seccomp profile, which allows them, as Docker's does not. From one, a command could delete `.git`."""
    default = host_text(Path(engine.info["host"]["security"].get("seccompProfilePath") or os.devnull))
    profile = json.loads(default or '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": []}')
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name not in ("clone", "clone3", "unshare")]
    is_open = profile["defaultAction"] == "SCMP_ACT_ALLOW"
    flag = {"index": 0, "value": _CLONE_NEWUSER, "valueTwo": _CLONE_NEWUSER * is_open, "op": "SCMP_CMP_MASKED_EQ"}
    own = [
        {"names": ["clone", "unshare"], "action": "SCMP_ACT_ERRNO" if is_open else "SCMP_ACT_ALLOW", "args": [flag]},
        {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": _ENOSYS},  # Its flags cannot be read.
    ]
    return json.dumps(profile | {"syscalls": [*(rule for rule in profile["syscalls"] if rule["names"]), *own]})
