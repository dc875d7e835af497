"""PyTorch's first container, in which the first ResNet weights were published: a tar archive that is never unpacked.

| Member | Holds |
|---|---|
| storages | a count; each storage as (key, location, kind), its length and its bytes; a list of the storages' views |
| tensors | a count; each tensor as (key, its storage's key, kind), its rank, sizes, strides and offset |
| pickle | the object, which refers to storages and tensors by their keys |

Counts, tuples and the list are pickles. The other numbers take 8 bytes, except that the last 4 of a rank are unused.
"""

from __future__ import annotations

import struct
import tarfile
from collections.abc import Iterator
from typing import Any

from rushlight._core.layout import MOST_DIMS
from rushlight.serialization._errors import CorruptCheckpointError, UnreadableError, expect, expect_count
from rushlight.serialization._files import Reader
from rushlight.serialization._legacy import UnalignedStorages, storage_kind
from rushlight.serialization._references import ClassSource, Reference, Referent, SavedTensor, StorageView
from rushlight.serialization._restricted import Survey

_MEMBERS = ("storages", "tensors", "pickle")


class TarContainer(UnalignedStorages):
    """Everything but the bytes of the storages is read, and checked, before the object's pickle runs."""

    def __init__(self, reader: Reader, is_trusted: bool) -> None:
        super().__init__(reader)
        self.end, members = reader.end, dict(_members(reader))
        if not all(name in members for name in _MEMBERS):
            raise UnreadableError("it is a tar archive of other files, and not a checkpoint; unpack it first")
        self._survey = Survey(reader, reader.end - reader.start, is_trusted)
        self._storages: dict[int, Reference | StorageView] = {}
        self._tensors: dict[int, SavedTensor] = {}
        for name, read in (("storages", self._read_storages), ("tensors", self._read_tensors)):
            reader.seek(members[name].start)
            read()
            if reader.position > members[name].stop:
                raise CorruptCheckpointError(f"its {name} run past the end of their member")
        reader.seek(members["pickle"].start)
        self.pickled = reader.read(len(members["pickle"]))

    def referent(self, persistent_id: object) -> Referent:
        match persistent_id:
            case (kind, _, _):
                return ClassSource(kind)
            case str(key) | bytes(key) if len(key) <= 20 and key.isascii() and key.isdigit():
                if found := self._tensors.get(int(key)) or self._storages.get(int(key)):
                    return found
        raise CorruptCheckpointError("its pickle refers to something that is not among its storages and tensors")

    def _read_storages(self) -> None:
        for _ in range(expect_count(self._survey.load(), "the number of storages")):
            key, location, kind = _fields(self._survey.load(), 3)
            key, count = expect_count(key, "a storage's key"), self._read_length()
            self._storages[key] = reference = Reference.checked(storage_kind(kind), str(key), location, count)
            self._pass_over(reference)
        for view in expect(self._survey.load(), list, "the list of views"):
            key, root_key, offset, count = _fields(view, 4)
            root = expect(self._storage(root_key), Reference, "the root of a view")
            self._storages[expect_count(key, "a view's key")] = StorageView.checked(root, offset, count)

    def _read_tensors(self) -> None:
        for _ in range(expect_count(self._survey.load(), "the number of tensors")):
            key, storage_key, _ = _fields(self._survey.load(), 3)
            (rank,) = self._unpack("<I4x")
            if rank > MOST_DIMS:
                raise CorruptCheckpointError(f"a tensor has more than {MOST_DIMS} dimensions")
            shape, strides, (offset,) = self._unpack(f"<{rank}q"), self._unpack(f"<{rank}q"), self._unpack("<q")
            key = expect_count(key, "a tensor's key")
            self._tensors[key] = SavedTensor(key, self._storage(storage_key), offset, shape, strides)

    def _storage(self, key: object) -> Reference | StorageView:
        found = self._storages.get(expect_count(key, "a storage's key"))
        if found is None:
            raise CorruptCheckpointError(f"it has no storage {key}")
        return found

    def _unpack(self, layout: str) -> tuple[int, ...]:
        data = bytearray(struct.calcsize(layout))
        self._reader.read_into(memoryview(data))
        return struct.unpack(layout, data)


def _members(reader: Reader) -> Iterator[tuple[str, range]]:
    """Each file's name, and where its bytes lie.

    `tarfile.open` is not used, because it follows extended headers, whose cost a file's size does not bound.
    """
    while True:
        block = reader.read(tarfile.BLOCKSIZE)
        if block == bytes(tarfile.BLOCKSIZE):
            return
        try:
            member = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        except tarfile.TarError:
            raise CorruptCheckpointError("a header of the tar archive is missing or damaged") from None
        if not 0 <= member.size <= reader.end - reader.position:
            raise CorruptCheckpointError("a member of the tar archive claims more bytes than are there")
        extent = range(reader.position, reader.position + member.size)
        if member.isfile():
            yield member.name, extent
        reader.seek(extent.stop + -member.size % tarfile.BLOCKSIZE)


def _fields(value: object, count: int) -> tuple[Any, ...]:
    if not isinstance(value, tuple) or len(value) != count:
        raise CorruptCheckpointError(f"expected a storage or a tensor to be described by a tuple of {count}")
    return value
