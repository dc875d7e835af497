"""The container that PyTorch wrote before 1.6: five pickles in a row, and then each storage behind its length."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping

from rushlight.serialization import _names, _references
from rushlight.serialization._errors import CorruptCheckpointError, expect, quoted
from rushlight.serialization._files import Reader, Writer, snapshots
from rushlight.serialization._references import Reference, Referent, StorageView
from rushlight.serialization._restricted import Survey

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


class UnalignedStorages:
    """Storages that each follow their length, wherever that falls. The tar container has them too."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._extents: dict[str, range] = {}

    def storage_size(self, key: str) -> int:
        if key not in self._extents:
            raise CorruptCheckpointError(f"it has no storage {quoted(key)}")
        return len(self._extents[key])

    def storage_position(self, key: str) -> None:
        """Nothing is aligned, so nothing can be used where it lies."""

    def read_storage(self, reference: Reference, target: memoryview) -> None:
        self._reader.seek(self._extents[reference.key].start)
        self._reader.read_into(target)

    def _read_length(self) -> int:
        self._reader.read_into(length := memoryview(bytearray(_LENGTH_BYTES)))
        return int.from_bytes(length, "little")

    def _pass_over(self, reference: Reference) -> None:
        """Note that the storage's bytes come next, and go on to what follows them."""
        start, end = self._reader.position, self._reader.position + reference.nbytes
        if end > self._reader.end:
            raise CorruptCheckpointError(f"storage {quoted(reference.key)} claims more bytes than are there")
        self._extents[reference.key] = range(start, end)
        self._reader.seek(end)


class LegacyContainer(UnalignedStorages):
    """Only the pickle says how wide a storage's elements are, so it is surveyed to learn where each one lies."""

    def __init__(self, reader: Reader, is_trusted: bool) -> None:
        super().__init__(reader)
        survey = Survey(reader, reader.end - reader.start, is_trusted)
        _, version, _ = (survey.load() for _ in range(3))
        if expect(version, int, "the version") != _VERSION:
            raise CorruptCheckpointError(f"its version is not {_VERSION}")
        start = reader.position
        survey.load()
        length = reader.position - start
        reader.seek(start)
        self.pickled = reader.read(length)

        by_key = {reference.key: reference for reference in _storages_among(reversed(survey.persistent_ids))}
        for key in expect(survey.load(), list, "the list of storages"):
            reference = by_key.pop(expect(key, str, "a storage's key"), None)
            if reference is None or self._read_length() != reference.count:
                raise CorruptCheckpointError(f"storage {quoted(key)} does not have the length that it should")
            self._pass_over(reference)
        self.end = reader.position

    def referent(self, persistent_id: object) -> Referent:
        return _references.parse(persistent_id)


def storage_kind(surveyed: object) -> object:
    """What a survey found in the place of a storage's kind. A name that it does not know is a dtype that we lack."""
    if isinstance(surveyed, _names.Name):
        raise _names.lacking(surveyed)
    return surveyed


def _storages_among(surveyed_ids: Iterable[object]) -> Iterator[Reference]:
    for persistent_id in surveyed_ids:
        match persistent_id:
            case ("storage", kind, *_):
                storage_kind(kind)
        match _references.parse(persistent_id):
            case (Reference() as reference) | StorageView(root=reference):
                yield reference
