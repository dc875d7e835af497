"""Reading no more than a file holds, and writing one so that a failure loses nothing."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from typing import IO

from rushlight.serialization._drafts import draft_in
from rushlight.serialization._errors import CorruptCheckpointError

Path = str | os.PathLike[str]

# Small enough that a piece is still in the cache when its checksum is taken.
PIECE_BYTES = 1 << 18


class Reader:
    """A seekable binary file from where it stood. A length that it claims never sizes a buffer beyond its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.start = file, file.tell()
        file.seek(0, os.SEEK_END)
        self.end = file.tell()
        self.seek(self.start)

    def seek(self, position: int) -> None:
        self.file.seek(position)
        self.position = position

    def read(self, count: int) -> bytes:
        data = bytearray(max(0, min(count, self.end - self.position)))
        self.read_into(memoryview(data))
        return bytes(data)

    def readline(self) -> bytes:
        line = self.file.readline(PIECE_BYTES)
        self.position += len(line)
        return line

    def read_into(self, target: memoryview) -> None:
        while target:
            if hasattr(self.file, "readinto"):
                count = self.file.readinto(target)
            else:
                piece = self.file.read(min(len(target), PIECE_BYTES))
                target[: len(piece)], count = piece, len(piece)
            if not count:
                raise CorruptCheckpointError("it ended while it was being read")
            target = target[count:]
            self.position += count


class Writer:
    """Anything with a `write`, as a stream that counts from where it stood and takes all that it is given."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def write(self, data: bytes, /) -> int:
        rest = data
        while rest:
            count = self._file.write(rest)  # an unbuffered file may take only a part, and a home-made one not say
            rest = rest[count:] if isinstance(count, int) else b""
        self._position += len(data)
        return len(data)

    def tell(self) -> int:
        return self._position

    def flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()


def snapshots(data: memoryview) -> Iterator[bytes]:
    """Each piece as it is now, so that a checksum is of what was written even if another thread goes on training."""
    return (bytes(data[start : start + PIECE_BYTES]) for start in range(0, len(data), PIECE_BYTES))


@contextlib.contextmanager
def opened_for_writing(path: Path) -> Iterator[IO[bytes]]:
    """A file whose content will be at `path` when the block ends. If it fails, what was there stays."""
    old = _status(path)
    if old is None or _has_content(old):
        with replacing(path) as draft, open(draft, "wb") as file:
            yield file
    else:
        with open(path, "wb") as file:
            yield file


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[str]:
    """The name of a draft, which takes the place and the permissions of `path` if the block ends well."""
    if not os.path.basename(path):
        raise RuntimeError(f"invalid file name: expected a path that ends in one, but got {os.fspath(path)!r}")
    old, target = _status(path), os.path.realpath(path)
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    can_rename = old is None or (
        _has_content(old) and os.path.exists(target) and os.access(os.path.dirname(target), os.W_OK)
    )
    folder = os.path.dirname(target) if can_rename else tempfile.gettempdir()
    with contextlib.ExitStack() as cleanup:
        try:
            draft = cleanup.enter_context(draft_in(folder))
        except FileNotFoundError:
            raise RuntimeError(f"Parent directory {folder} does not exist") from None
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        wanted = old or os.stat(draft)  # a new file gets what the umask leaves
        yield draft
        if old is not None and can_rename:
            with open(draft, "rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave neither the old content nor the new
        if not (can_rename and _rename(draft, target, wanted)):
            with open(draft, "rb") as source, open(path, "wb") as destination:
                shutil.copyfileobj(source, destination)


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _has_content(status: os.stat_result) -> bool:
    """A pipe, a device or an empty file has nothing to lose, and whoever made it may be holding it open."""
    return stat.S_ISREG(status.st_mode) and status.st_size > 0


def _rename(draft: str, target: str, wanted: os.stat_result) -> bool:
    """False if the target may be written but not replaced: it is a mount point, or another's in a sticky folder."""
    for owners in ((-1, wanted.st_gid), (wanted.st_uid, -1)) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):  # only root may give a file away
            os.chown(draft, *owners)
    with contextlib.suppress(OSError):  # some file systems have no permissions
        os.chmod(draft, stat.S_IMODE(wanted.st_mode))
    try:
        os.replace(draft, target)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EXDEV, errno.EPERM):
            raise
        return False
    return True
