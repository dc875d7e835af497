"""Opens a file, and tells which container it is, or what else."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
from collections.abc import Iterator
from typing import IO, Protocol

from rushlight.serialization import _legacy, _zip
from rushlight.serialization._errors import CorruptCheckpointError, UnreadableError, quoted
from rushlight.serialization._files import Path, Reader
from rushlight.serialization._references import Reference, Referent

_HEAD_BYTES, _TAR_MAGIC, _TAR_MAGIC_POSITION = 512, b"ustar", 257

# How the files begin that people take for checkpoints.
_OTHER_FORMATS = {
    b"\x1f\x8b": "a gzip file; decompress it first, or open it with gzip.open",
    b"BZh": "a bzip2 file; decompress it first, or open it with bz2.open",
    b"\xfd7zXZ\0": "an xz file; decompress it first, or open it with lzma.open",
    b"\x93NUMPY": "a NumPy array, which numpy.load reads",
    b"\x89HDF": "an HDF5 file",
    b"GGUF": "a GGUF file",
    b"version https://git-lfs": "a git-lfs pointer; fetch the file itself with `git lfs pull`",
    pickle.PROTO: "a plain pickle, which pickle.load reads",
}


class Container(Protocol):
    """A pickle, and the storages that it refers to."""

    pickled: bytes

    @property
    def end(self) -> int:
        """The position in the file where the checkpoint ends."""

    def referent(self, persistent_id: object) -> Referent: ...

    def storage_size(self, key: str) -> int: ...

    def storage_position(self, key: str) -> int | None:
        """Where in the file the bytes lie, if they can be used as they do."""

    def read_storage(self, reference: Reference, target: memoryview) -> None: ...


@contextlib.contextmanager
def opened(f: Path | IO[bytes], is_trusted: bool, mode: str = "rb") -> Iterator[tuple[IO[bytes], Container]]:
    """The file and its container. Damage that the block finds is reported with the file's name."""
    with open(f, mode) if isinstance(f, str | os.PathLike) else contextlib.nullcontext(f) as file:
        if not (hasattr(file, "read") and hasattr(file, "seek")):
            raise AttributeError(f"load(): expected a path or a file that can seek, but got {type(file).__name__}")
        if isinstance(file, io.TextIOBase):
            raise TypeError("load(): the file is open as text; open it with mode 'rb'")
        if hasattr(file, "seekable") and not file.seekable():
            raise io.UnsupportedOperation("load(): the file cannot seek; read it into an io.BytesIO first")
        try:
            container = _container(Reader(file), is_trusted)
            yield file, container
        except CorruptCheckpointError as error:
            name = getattr(file, "name", None)
            error.args = (f"load(): {name if isinstance(name, str) else 'the file'} {error.verdict}: {error}",)
            raise
        file.seek(container.end)


def _container(reader: Reader, is_trusted: bool) -> Container:
    head = _head(reader, reader.start)
    if head.startswith(_zip.MAGIC):
        return _zip.ZipContainer(reader, is_trusted)
    if _legacy.is_start(head):
        return _legacy.LegacyContainer(reader, is_trusted)
    if _is_tar(head):
        from rushlight.serialization._tar import TarContainer  # few programs need `tarfile`

        return TarContainer(reader, is_trusted)
    raise _no_checkpoint(reader, head)


def _no_checkpoint(reader: Reader, head: bytes) -> CorruptCheckpointError:
    if reader.start and (not head or _begins_with_a_checkpoint(reader)):
        place = f"at byte {reader.start}, where no checkpoint begins" if head else "at its end"
        return UnreadableError(f"it stands {place}; to read it from its start, call seek(0) first")
    if head[8:10] == b'{"':
        return UnreadableError("it looks like a safetensors file, which rushlight.safetensors.load_file reads")
    for start, description in _OTHER_FORMATS.items():
        if head.startswith(start):
            return UnreadableError(f"it looks like {description}")
    return CorruptCheckpointError(f"no checkpoint begins with {quoted(head[:32])}" if head else "it is empty")


def _begins_with_a_checkpoint(reader: Reader) -> bool:
    head = _head(reader, 0)
    return head.startswith(_zip.MAGIC) or _legacy.is_start(head) or _is_tar(head)


def _is_tar(head: bytes) -> bool:
    return head.startswith(_TAR_MAGIC, _TAR_MAGIC_POSITION)


def _head(reader: Reader, position: int) -> bytes:
    """The bytes at `position`. The reader goes back to where the user left the file."""
    reader.seek(position)
    head = reader.read(_HEAD_BYTES)
    reader.seek(reader.start)
    return head
