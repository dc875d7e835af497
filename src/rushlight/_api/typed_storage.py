"""`Tensor.storage()`: the memory behind a tensor, counted in its elements."""

from __future__ import annotations

from typing import Any, Self

from rushlight._api.construction import from_data_or_sizes
from rushlight._api.typed_tensors import type_name
from rushlight._core import dtypes, keys
from rushlight._core.layout import contiguous
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor, make_tensor


class TypedStorage(UntypedStorage):
    """A storage whose sizes and indices count elements of its `dtype`. It is made from a size or from a sequence."""

    __slots__ = ("dtype",)
    __module__ = "rushlight"

    def __init__(
        self,
        *data_or_size: Any,
        device: Any = None,
        dtype: dtypes.dtype | None = None,
        wrap_storage: UntypedStorage | None = None,
    ) -> None:
        self.dtype = dtype or dtypes.get_default_dtype()
        if wrap_storage is None:
            wrap_storage = from_data_or_sizes("TypedStorage", data_or_size, self.dtype, device).untyped_storage()
        super().__init__(wrap_storage._storage_, wrap_storage._keys_)

    def _elements(self) -> Tensor:
        return make_tensor(self._storage_, 0, contiguous((len(self),), self.dtype), self._keys_ & ~keys.MAPPED)

    def untyped(self) -> UntypedStorage:
        """The same memory, counted in bytes."""
        return UntypedStorage(self._storage_, self._keys_)

    def element_size(self) -> int:
        return self.dtype.itemsize

    def __len__(self) -> int:
        return self.nbytes() // self.dtype.itemsize

    size = __len__

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            raise RuntimeError("only an untyped storage can be sliced")
        return self._elements()[index].item()

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._elements()[index] = value

    def tolist(self) -> Any:
        return self._elements().tolist()

    def fill_(self, value: Any) -> Self:
        self._elements().fill_(value)
        return self

    def copy_(self, source: UntypedStorage, non_blocking: bool = False) -> Self:
        """Copy the bytes of a storage of the same size."""
        self._elements().copy_(TypedStorage(wrap_storage=source, dtype=self.dtype)._elements())
        return self

    def __copy__(self) -> TypedStorage:
        return TypedStorage(wrap_storage=self.untyped().clone(), dtype=self.dtype)

    clone = __copy__

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor.storage, (self._elements(),)

    def cpu(self) -> TypedStorage:
        return self if self._keys_ & keys.CPU else TypedStorage(wrap_storage=super().cpu(), dtype=self.dtype)

    def is_shared(self) -> bool:
        return self._elements().is_shared()

    def type(self) -> str:
        return type_name(self.dtype).replace("Tensor", "Storage")

    def __repr__(self) -> str:
        lines = [] if self._keys_ & keys.META else [f" {element}" for element in self.tolist()]
        return "\n".join(
            [*lines, f"[torch.storage.TypedStorage(dtype={self.dtype}, device={self.device}) of size {len(self)}]"]
        )


class _StorageType(type):
    """As a `TensorType`, its classes make plain typed storages, and claim those of their dtype."""

    dtype: dtypes.dtype

    def __call__(cls, *data_or_size: Any) -> TypedStorage:
        return TypedStorage(*data_or_size, dtype=cls.dtype, device="cpu")

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, TypedStorage) and instance.dtype is cls.dtype


_TYPES = {
    each: _StorageType(
        type_name(each).removeprefix("torch.").replace("Tensor", "Storage"),
        (),
        {"dtype": each, "__module__": "rushlight"},
    )
    for each in dtypes.ALL
}


def storage_type(dtype: dtypes.dtype) -> Any:
    return _TYPES[dtype]


def __getattr__(name: str) -> Any:
    for each in _TYPES.values():
        if each.__name__ == name:
            return each
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
