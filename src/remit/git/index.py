"""Tells git that a filtered file is unchanged, although its content differs from what git stores.

git has no command for that, short of running the filter. See gitformat-index(5).
"""

import hashlib
import os
import struct
import time
from collections.abc import Iterable
from pathlib import Path

_HEADER, _STAT, _MODE_AT = 12, 40, 24
_EXTENDED = 0x4000


def mark_unchanged(index: Path, root: Path, paths: Iterable[str], algorithm: str) -> None:
    """Record the files' present times and sizes in an index of version 2 or 3."""
    if not (names := set(map(os.fsencode, paths))):
        return
    id_size = hashlib.new(algorithm).digest_size
    data, at = bytearray(index.read_bytes()[:-id_size]), _HEADER
    for _ in range(int.from_bytes(data[8:_HEADER])):
        flags_at = at + _STAT + id_size
        start = flags_at + (4 if int.from_bytes(data[flags_at : flags_at + 2]) & _EXTENDED else 2)
        end = data.index(0, start)
        if (name := bytes(data[start:end])) in names:
            mode = int.from_bytes(data[at + _MODE_AT : at + _MODE_AT + 4])
            data[at : at + _STAT] = _stat(root / os.fsdecode(name), mode)
        at += (end - at + 8) // 8 * 8
    temporary = index.with_suffix(".draft")
    temporary.write_bytes(data + hashlib.new(algorithm, data).digest())
    temporary.replace(index)


def _stat(file: Path, mode: int) -> bytes:
    # git compares the content of any file that is as new as the index.
    earlier = time.time() - 2
    os.utime(file, (earlier, earlier))
    stat = file.lstat()
    times = (*divmod(stat.st_ctime_ns, 10**9), *divmod(stat.st_mtime_ns, 10**9))
    fields = (*times, stat.st_dev, stat.st_ino, mode, stat.st_uid, stat.st_gid, stat.st_size)
    return struct.pack(">10L", *(field % 2**32 for field in fields))
