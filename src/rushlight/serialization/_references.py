"""What a pickle's persistent ids stand for: the things that a container keeps apart from its pickle."""

from __future__ import annotations

from typing import Any, NamedTuple

from rushlight._core import dtypes
from rushlight._core.storage import UntypedStorage
from rushlight.serialization._errors import CorruptCheckpointError, expect, expect_count
from rushlight.serialization._storages import StorageKind


class Reference(NamedTuple):
    """How the pickle speaks of a storage. One without a location describes a shape, and so stays on the CPU."""

    kind: StorageKind | type[UntypedStorage]
    key: str
    location: str | None
    count: int  # type: ignore[assignment]

    @property
    def dtype(self) -> dtypes.dtype:
        return self.kind.dtype if isinstance(self.kind, StorageKind) else dtypes.uint8

    @property
    def nbytes(self) -> int:
        return self.count * self.dtype.itemsize

    @staticmethod
    def checked(kind: Any, key: object, location: object, count: object) -> Reference:
        return Reference(
            kind if kind is UntypedStorage else expect(kind, StorageKind, "a storage's kind"),
            _text(key, "a storage's key"),
            None if location is None else _text(location, "a storage's location"),
            expect_count(count, "a storage's length"),
        )


class StorageView(NamedTuple):
    """Some of the elements of another storage. Only early releases of PyTorch had such storages."""

    root: Reference
    offset: int
    count: int  # type: ignore[assignment]

    @staticmethod
    def checked(root: Reference, offset: object, count: object) -> StorageView:
        view = StorageView(root, expect_count(offset, "a view's offset"), expect_count(count, "a view's length"))
        if view.offset + view.count > root.count:
            raise CorruptCheckpointError("a view of a storage runs past its end")
        return view


class SavedTensor(NamedTuple):
    """A tensor of the tar container, which describes tensors outside its pickle."""

    key: int
    storage: Reference | StorageView
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class ClassSource(NamedTuple):
    """A module's class, which the older containers save together with its source. Nothing reads the source."""

    kind: Any


Referent = Reference | StorageView | SavedTensor | ClassSource


def parse(persistent_id: object) -> Reference | StorageView | ClassSource:
    """The meaning of a persistent id in any container but the tar one."""
    if isinstance(persistent_id, tuple) and persistent_id and isinstance(persistent_id[0], str | bytes):
        match _text(persistent_id[0], "a persistent id's tag"), *persistent_id[1:]:
            case "module", kind, _, _:
                return ClassSource(kind)
            case ("storage", kind, key, location, count) | ("storage", kind, key, location, count, None):
                return Reference.checked(kind, key, location, count)
            case "storage", kind, key, location, count, (_, offset, length):
                return StorageView.checked(Reference.checked(kind, key, location, count), offset, length)
    raise CorruptCheckpointError("its pickle refers to something that is not a storage")


def _text(value: object, what: str) -> str:
    """The strings of Python 2 arrive as bytes under `encoding="bytes"`."""
    return value.decode("latin-1") if isinstance(value, bytes) else expect(value, str, what)
