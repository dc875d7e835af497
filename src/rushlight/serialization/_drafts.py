"""The temporary files that saves are written to, and the removal of those that killed saves left.

A draft has a hidden folder of its own, because the safetensors package puts another temporary file beside it. The
saving process locks a file in that folder. The system releases the lock however the process ends.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_NAME = re.compile(r"\.rushlight-(?:(?P<machine>[0-9a-f]{8})-)?[0-9a-f]{16}\.tmp")
_DRAFT, _LOCK = "draft", "lock"

# Where no lock can tell, a draft counts as abandoned once nothing has been written to it for this long.
_MOST_IDLE_SECONDS = 24 * 60 * 60

# A process searches a folder with more entries only once, or saving many files there would take quadratic time.
_MOST_ENTRIES = 256
_crowded: set[tuple[int, str]] = set()


@contextlib.contextmanager
def draft_in(folder: str) -> Iterator[str]:
    """The path of a new, empty file on the same file system as `folder`. The block's end removes what is left of it."""
    _remove_abandoned(folder)
    home = Path(folder, f".rushlight-{_machine()}-{os.urandom(8).hex()}.tmp")
    try:
        home.mkdir(0o700)
        with open(home / _LOCK, "xb") as lock:
            _try_to_lock(lock)
            (home / _DRAFT).touch()  # the lock comes first, so a draft that is not locked has been abandoned
            yield str(home / _DRAFT)
    finally:
        shutil.rmtree(home, ignore_errors=True)


def _remove_abandoned(folder: str) -> None:
    if (os.getpid(), folder) in _crowded:
        return
    try:
        names = os.listdir(folder)
    except OSError:  # a folder may be writable and yet not readable
        return
    if len(names) > _MOST_ENTRIES:
        _crowded.add((os.getpid(), folder))
    for found in filter(None, map(_NAME.fullmatch, names)):
        path = Path(folder, found[0])
        with contextlib.suppress(OSError):  # another process may be removing it too
            if _is_ours(path) and (_is_idle(path) or (found["machine"] == _machine() and _is_unlocked(path))):
                if path.is_dir():
                    shutil.rmtree(path)
                else:  # the drafts of rushlight 0.1 are plain files
                    path.unlink()


def _is_ours(path: Path) -> bool:
    return not path.is_symlink() and (not hasattr(os, "geteuid") or path.stat().st_uid == os.geteuid())


def _is_idle(path: Path) -> bool:
    parts = [path, *path.iterdir()] if path.is_dir() else [path]
    return time.time() - max(each.stat().st_mtime for each in parts) > _MOST_IDLE_SECONDS


def _is_unlocked(home: Path) -> bool:
    if not (home / _DRAFT).exists():
        return False
    with open(home / _LOCK, "r+b") as lock:
        return _try_to_lock(lock)


def _try_to_lock(file: IO[bytes]) -> bool:
    """False if the file is locked already, or if this system has no locks."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError):
        return False
    return True


@functools.cache
def _machine() -> str:
    """A tag for the running kernel. Some shared file systems do not show one machine's locks to another."""
    try:
        identity = Path("/proc/sys/kernel/random/boot_id").read_bytes()
    except OSError:
        import platform

        identity = platform.node().encode()
    return f"{zlib.crc32(identity):08x}"
