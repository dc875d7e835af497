"""The container that PyTorch wrote before 1.6: five pickles in a row, and then each storage behind its length."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Iterable, Mapping

from rushlight.serialization._errors import CorruptCheckpointError, expect, quoted
from rushlight.serialization._files import Reader, Writer, snapshots
from rushlight.serialization._restricted import Survey
from rushlight.serialization._storages import Reference

_MAGIC_NUMBER, _VERSION = 0x1950A86A20F9469CFC6C, 1001
_LENGTH_BYTES = 8
_STARTS = tuple(pickle.dumps(_MAGIC_NUMBER, each) for each in range(pickle.HIGHEST_PROTOCOL + 1))


def is_start(head: bytes) -> bool:
    """Whether a file that begins so begins with the magic number, in some protocol, or was cut short within it."""
    return bool(head) and any(head.startswith(each) or each.startswith(head) for each in _STARTS)


def write(file: Writer, pickled: bytes, storages: Iterable[tuple[str, memoryview]], counts: Mapping[str, int]) -> None:
    sizes = {"short": 2, "int": 4, "long": 4}
    machine = {"protocol_version": _VERSION, "little_endian": sys.byteorder == "little", "type_sizes": sizes}
    for fact in (_MAGIC_NUMBER, _VERSION, machine):
        file.write(pickle.dumps(fact, 2))
    file.write(pickled + pickle.dumps(list(counts), 2))
    for key, data in storages:
        file.write(counts[key].to_bytes(_LENGTH_BYTES, "little"))
        for piece in snapshots(data):
            file.write(piece)
    file.flush()


class LegacyContainer:
    """Only the pickle says how wide a storage's elements are, so it is surveyed to learn where each one lies."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        _, version, _ = (self._survey().load() for _ in range(3))
        if expect(version, int, "the version") != _VERSION:
            raise CorruptCheckpointError(f"its version is not {_VERSION}")
        start, survey = reader.position, self._survey()
        survey.load()
        length = reader.position - start
        reader.seek(start)
        self.pickled = reader.read(length)

        references = [Reference.parse(each) for each in survey.persistent_ids if not is_class_source(each)]
        by_key = {reference.key: reference for reference in reversed(references)}
        self._extents: dict[str, tuple[int, int]] = {}
        for key in expect(self._survey().load(), list, "the list of storages"):
            reference = by_key.pop(expect(key, str, "a storage's key"), None)
            count = int.from_bytes(reader.read(_LENGTH_BYTES), "little")
            if reference is None or count != reference.count or reader.position + reference.nbytes > reader.end:
                raise CorruptCheckpointError(f"storage {quoted(key)} does not have the length that it should")
            self._extents[key] = reader.position, reference.nbytes
            reader.seek(reader.position + reference.nbytes)
        self.end = reader.position

    def storage_size(self, key: str) -> int:
        if key not in self._extents:
            raise CorruptCheckpointError(f"it has no storage {quoted(key)}")
        return self._extents[key][1]

    def storage_position(self, key: str) -> None:
        """Nothing is aligned, so nothing can be used where it lies."""

    def read_storage(self, key: str, target: memoryview) -> None:
        self._reader.seek(self._extents[key][0])
        self._reader.read_into(target)

    def _survey(self) -> Survey:
        return Survey(self._reader, self._reader.end - self._reader.position)


def is_class_source(persistent_id: object) -> bool:
    """A module's class was saved as ("module", the class, its file, its source)."""
    match persistent_id:
        case (str("module"), _, _, _):
            return True
    return False
