"""The zip container: a pickle, and a record of raw bytes for each storage, all in one folder."""

from __future__ import annotations

import itertools
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterable

import numpy as np

from rushlight._core.storage import UntypedStorage
from rushlight.serialization import _references
from rushlight.serialization._errors import CorruptCheckpointError, UnreadableError, quoted
from rushlight.serialization._files import PIECE_BYTES, Reader, Writer, snapshots
from rushlight.serialization._options import get_crc32_options
from rushlight.serialization._references import Reference, Referent

MAGIC = b"PK\x03\x04"
ALIGNMENT = 64

_VERSION, _NEWEST_VERSION = 3, 10  # the numbers above 3 concern only TorchScript
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # the magic, and the lengths of the name and of the extra fields
_EXTRA_HEADER = struct.Struct("<2sH")
_ZIP64_EXTRA_BYTES = 20
_LARGE_RECORD_BYTES = 1 << 30  # from here on a record gets 64-bit sizes, before `zipfile` would insist

# Nothing that saves a checkpoint compresses it, but people unpack one and zip it again. Weights hardly shrink.
_MOST_EXPANSION, _FREE_EXPANSION_BYTES = 20, 1 << 20

# A record that marks each of PyTorch's other kinds of archive.
_OTHER_ARCHIVES = {
    "constants.pkl": "a TorchScript archive",
    "archive_format": "a program from torch.export",
    "serialized_exported_program.json": "a program from torch.export",
    ".data/extern_modules": "a torch.package archive",
}
_NO_CHECKSUM = 0  # what PyTorch, too, writes when it is told to take none


def write(file: Writer, pickled: bytes, storages: Iterable[tuple[str, memoryview]]) -> None:
    facts = {"byteorder": sys.byteorder, ".storage_alignment": str(ALIGNMENT), "version": f"{_VERSION}\n"}
    with zipfile.ZipFile(file, "w") as archive:  # type: ignore[call-overload]
        _write_record(archive, file, "data.pkl", memoryview(pickled))
        for name, fact in facts.items():
            _write_record(archive, file, name, memoryview(fact.encode()))
        for key, data in storages:
            _write_record(archive, file, f"data/{key}", data)


def _write_record(archive: zipfile.ZipFile, file: Writer, name: str, data: memoryview) -> None:
    record, is_large = zipfile.ZipInfo(f"archive/{name}"), len(data) >= _LARGE_RECORD_BYTES
    header_bytes = _LOCAL_HEADER.size + len(record.filename) + _EXTRA_HEADER.size
    if is_large:
        header_bytes += _ZIP64_EXTRA_BYTES
    padding = -(file.tell() + header_bytes) % ALIGNMENT
    record.extra = _EXTRA_HEADER.pack(b"FB", padding) + bytes(padding)
    if get_crc32_options():
        with archive.open(record, "w", force_zip64=is_large) as stream:
            stream.writelines(snapshots(data))
    else:  # `zipfile` always takes a checksum, so it is only told of this record, for its directory
        record.header_offset, record.CRC = file.tell(), _NO_CHECKSUM
        record.file_size = record.compress_size = len(data)
        record.external_attr = 0o600 << 16
        file.write(record.FileHeader(is_large))
        for piece in snapshots(data):
            file.write(piece)
        archive.filelist.append(record)
        archive.start_dir = file.tell()
    record.extra = b""  # the directory needs no padding


class ZipContainer:
    """A checkpoint's records. Each is known to lie within the file, apart from the others, before any is read."""

    def __init__(self, reader: Reader, is_trusted: bool) -> None:
        self._reader, self._checks_crc = reader, get_crc32_options()
        try:
            with zipfile.ZipFile(reader.file) as archive:
                records = sorted(archive.infolist(), key=lambda record: record.header_offset)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error):
            raise CorruptCheckpointError("the directory at the end of the zip archive is missing or damaged") from None
        if not records or records[0].header_offset != reader.start:
            raise CorruptCheckpointError("the directory at its end is not that of the zip archive at its start")
        bounds = [*(record.header_offset for record in records), reader.end]
        self._limits = dict(itertools.pairwise(bounds))
        self._records = {record.filename: record for record in records}
        if len(records) > min(len(self._limits), len(self._records)):
            raise CorruptCheckpointError("two records have the same name or the same place")
        self._check_sizes()
        if not is_trusted:
            self._check_expansion()
        self._folder = records[0].filename.partition("/")[0]
        self._check_kind()
        self._is_swapped = self._byte_order() != sys.byteorder.encode()
        self.pickled = self._content("data.pkl")

    def referent(self, persistent_id: object) -> Referent:
        return _references.parse(persistent_id)

    def storage_size(self, key: str) -> int:
        return self._record(f"data/{key}").file_size

    def storage_position(self, key: str) -> int | None:
        record = self._record(f"data/{key}")
        position = self._seek_data(record)
        is_usable = record.compress_type == zipfile.ZIP_STORED and position % ALIGNMENT == 0 and not self._is_swapped
        return position if is_usable else None

    def read_storage(self, reference: Reference, target: memoryview) -> None:
        self._read(self._record(f"data/{reference.key}"), target)
        if self._is_swapped:
            _swap_bytes(reference, target)

    @property
    def end(self) -> int:
        return self._reader.end

    def _check_sizes(self) -> None:
        for record in self._records.values():
            name, is_stored = quoted(record.filename), record.compress_type == zipfile.ZIP_STORED
            if record.flag_bits & 1 or not (is_stored or record.compress_type == zipfile.ZIP_DEFLATED):
                raise UnreadableError(f"record {name} is encrypted, or compressed by an unknown method")
            room = min(self._limits[record.header_offset], self.end) - record.header_offset - _LOCAL_HEADER.size
            if record.compress_size > room or (is_stored and record.file_size != record.compress_size):
                raise CorruptCheckpointError(f"record {name} claims more bytes than are there")

    def _check_expansion(self) -> None:
        size, expanded = self.end - self._reader.start, sum(record.file_size for record in self._records.values())
        if expanded > _FREE_EXPANSION_BYTES + _MOST_EXPANSION * size:
            raise UnreadableError(
                f"its {size} bytes would expand to {expanded}, as a zip bomb's do; "
                "if you trust it, pass weights_only=False, or zip it again without compression"
            )

    def _check_kind(self) -> None:
        for mark, kind in _OTHER_ARCHIVES.items():
            if self._has(mark) or mark in self._records:
                raise RuntimeError(f"load(): the file is {kind}, which rushlight cannot run")
        if all(name.endswith(".npy") for name in self._records):
            raise UnreadableError("it looks like NumPy's arrays, which numpy.load reads")
        if not self._has("data.pkl"):
            raise UnreadableError("the zip archive has no record 'data.pkl'; if a checkpoint is in it, unpack it first")
        version = self._content(".data/version" if self._has(".data/version") else "version").strip()
        if not (version.isdigit() and len(version) < 10):
            raise CorruptCheckpointError(f"its version is {quoted(version)}")
        if int(version) > _NEWEST_VERSION:
            raise RuntimeError(f"load(): the file has version {int(version)}, which needs a newer rushlight")

    def _byte_order(self) -> bytes:
        order = self._content("byteorder") if self._has("byteorder") else b"little"
        if order not in (b"little", b"big"):
            raise CorruptCheckpointError(f"its byte order is {quoted(order)}")
        return order

    def _has(self, name: str) -> bool:
        return f"{self._folder}/{name}" in self._records

    def _record(self, name: str) -> zipfile.ZipInfo:
        if not self._has(name):
            raise CorruptCheckpointError(f"the zip archive has no record {quoted(name)}")
        return self._records[f"{self._folder}/{name}"]

    def _content(self, name: str) -> bytes:
        record = self._record(name)
        content = bytearray(record.file_size)
        self._read(record, memoryview(content))
        return bytes(content)

    def _seek_data(self, record: zipfile.ZipInfo) -> int:
        self._reader.seek(record.header_offset)
        magic, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(self._reader.read(_LOCAL_HEADER.size))
        position: int = self._reader.position + name_bytes + extra_bytes
        name = self._reader.read(name_bytes).decode("utf-8" if record.flag_bits & 0x800 else "cp437", "replace")
        fits = position + record.compress_size <= self._limits[record.header_offset]
        if magic != MAGIC or name != record.orig_filename or not fits:
            raise CorruptCheckpointError(f"the header of record {quoted(record.filename)} is damaged")
        self._reader.seek(position)
        return position

    def _read(self, record: zipfile.ZipInfo, target: memoryview) -> None:
        self._seek_data(record)
        is_stored, checksum = record.compress_type == zipfile.ZIP_STORED, 0
        is_checked = self._checks_crc and record.CRC != _NO_CHECKSUM
        if not is_stored:
            self._inflate(record, target)
        for start in range(0, len(target), PIECE_BYTES):
            piece = target[start : start + PIECE_BYTES]
            if is_stored:
                self._reader.read_into(piece)
            if is_checked:
                checksum = zlib.crc32(piece, checksum)
        if is_checked and checksum != record.CRC:
            raise CorruptCheckpointError(
                f"record {quoted(record.filename)} fails its CRC check. If the file was changed in place on purpose, "
                "as through a shared map, turn the check off with serialization.set_crc32_options(False)"
            )

    def _inflate(self, record: zipfile.ZipInfo, target: memoryview) -> None:
        inflater, end = zlib.decompressobj(-zlib.MAX_WBITS), self._reader.position + record.compress_size
        while target:
            packed = inflater.unconsumed_tail or self._reader.read(min(PIECE_BYTES, end - self._reader.position))
            try:
                piece = inflater.decompress(packed, min(len(target), PIECE_BYTES))
            except zlib.error:
                piece = packed = b""
            if not piece and (inflater.eof or not packed):
                raise CorruptCheckpointError(f"record {quoted(record.filename)} does not decompress")
            target[: len(piece)] = piece
            target = target[len(piece) :]


def _swap_bytes(reference: Reference, data: memoryview) -> None:
    if reference.kind is UntypedStorage:
        raise NotImplementedError(
            "load(): the file has the other byte order, and rushlight lacks a way to convert a storage of no dtype"
        )
    width = reference.dtype.itemsize // 2 if reference.dtype.is_complex else reference.dtype.itemsize
    np.frombuffer(data, f"u{width}").byteswap(inplace=True)
