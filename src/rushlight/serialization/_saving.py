"""From an object to a file."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import pickle
from collections import OrderedDict
from types import FunctionType
from typing import IO, Any

from rushlight._core import dtypes, formats, keys
from rushlight._core.device import device
from rushlight._core.layout import contiguous
from rushlight._core.shapes import Size
from rushlight._core.storage import UntypedStorage
from rushlight._core.subclasses import state_of
from rushlight._core.tensor import Tensor, is_wrapper, untracked_alias
from rushlight._dispatch.results import NamedResults
from rushlight.nn.parameter import Parameter
from rushlight.serialization import _legacy, _names, _nested, _rebuilding, _sparse, _zip
from rushlight.serialization._files import Path, Writer, opened_for_writing
from rushlight.serialization._references import Reference
from rushlight.serialization._storages import KINDS, StorageKind, as_bytes, host_bytes

_Call = tuple[Any, tuple[Any, ...]]
_NAMED = (type, FunctionType, StorageKind, dtypes.dtype, formats.memory_format)


def save(
    obj: object,
    f: Path | IO[bytes],
    pickle_module: Any = pickle,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write anything that can be pickled to a path or a binary file, in the format that PyTorch reads.

    Tensors keep their strides and go on sharing storage, so a view brings all of its base: clone it to save less.
    If saving to a path fails, the file that was there stays whole.
    """
    if not (isinstance(f, str | os.PathLike) or hasattr(f, "write")):
        raise AttributeError(f"save(): expected a path or a file with a write method, but got {type(f).__name__}")
    if pickle_protocol == 0:
        raise ValueError("save(): pickle protocol 0 cannot refer to storages")
    pickled, contents = io.BytesIO(), _Contents()
    _pickler(pickle_module.Pickler)(pickled, pickle_protocol, contents, _use_new_zipfile_serialization).dump(obj)
    storages = ((reference.key, host_bytes(source).data) for reference, source in contents.sources)
    with opened_for_writing(f) if isinstance(f, str | os.PathLike) else contextlib.nullcontext(f) as file:
        if _use_new_zipfile_serialization:
            _zip.write(Writer(file), pickled.getvalue(), storages)
        else:
            counts = {reference.key: reference.count for reference, _ in contents.sources}
            _legacy.write(Writer(file), pickled.getvalue(), storages, counts)


class _Described:
    """Stands in a pickle for what a call makes."""

    def __init__(self, call: _Call) -> None:
        self.call = call


class _Contents:
    """Describes our objects as the calls that rebuild them, and collects the data that those calls refer to."""

    def __init__(self) -> None:
        self.sources: list[tuple[Reference, Tensor]] = []
        self._shared: dict[UntypedStorage, Reference] = {}

    def reduce(self, value: object) -> Any:
        match value:
            case Tensor() if type(value).__reduce_ex__ in (Tensor.__reduce_ex__, Parameter.__reduce_ex__):
                return self._tensor(value)
            case _Described():
                return value.call
            case Size():
                return Size, (tuple(value),)
            case device():
                return device, (value.type,) if value.index is None else (value.type, value.index)
            case formats.layout():
                return _rebuilding.layout_named, (str(value),)
            case NamedResults():
                return type(value), (tuple(value), {})
        return NotImplemented

    def refer(self, storage: UntypedStorage, dtype: dtypes.dtype | None) -> Reference:
        if storage not in self._shared:
            self._shared[storage] = self._add(as_bytes(storage), dtype, str(storage.device))
        return self._shared[storage]

    def _add(self, source: Tensor, dtype: dtypes.dtype | None, location: str | None) -> Reference:
        kind = KINDS.get(dtype) if dtype and source.nbytes % dtype.itemsize == 0 else None
        count = source.nbytes // (kind.dtype.itemsize if kind else 1)
        reference = Reference(kind or UntypedStorage, str(len(self.sources)), location, count)
        self.sources.append((reference, source))
        return reference

    def _tensor(self, tensor: Tensor) -> _Call:
        plain, state = untracked_alias(tensor, None if is_wrapper(tensor) else Tensor), state_of(tensor, Tensor)
        if issubclass(type(tensor), Parameter):  # any other class that is a parameter says so in its state
            arguments = (plain, tensor.requires_grad, _no_hooks())
            if state:
                return _rebuilding.parameter_with_state, (*arguments, state)
            return _rebuilding.parameter, arguments
        rebuild, description = self._elements(plain, tensor.requires_grad)
        if type(tensor) is Tensor and not state:
            return rebuild, description
        return _rebuilding.subclass_v2, (rebuild, type(tensor), description, state)

    def _elements(self, tensor: Tensor, requires_grad: bool) -> _Call:
        if tensor.is_nested:
            return self._nested_elements(tensor, requires_grad)
        if tensor._keys_ & keys.MAY_DENSIFY:  # The format has no mark for a sparse tensor that stands for a dense one.
            tensor = tensor.to_dense()
        if not tensor._layout_.has_strides:
            return self._sparse_elements(tensor, requires_grad)
        shape, dtype = tuple(tensor.shape), tensor.dtype
        if is_wrapper(tensor):
            place = (tensor.stride(), tensor.storage_offset(), tensor.layout, tensor.device)
            return _rebuilding.wrapper, (type(tensor), dtype, shape, *place, requires_grad)
        # The format has no negative or uneven strides, so such a tensor is saved as its values, apart from its storage.
        is_copied = bool(tensor._keys_ & keys.SCATTERED) or min(tensor.stride(), default=0) < 0
        strides = contiguous(shape, dtype).strides if is_copied else tensor.stride()
        if tensor.is_meta:
            return _rebuilding.meta_tensor, (dtype, shape, strides, requires_grad)
        if is_copied:
            reference, offset, bits = self._add(tensor, dtype, str(tensor.device)), 0, {}
        else:
            reference, offset = self.refer(tensor.untyped_storage(), dtype), tensor.storage_offset()
            bits = {name: True for name, bit in _rebuilding.LAZY_BITS.items() if tensor._keys_ & bit}
        # An empty view of a reversed tensor may begin before its storage does.
        description = (reference, max(offset, 0), shape, strides, requires_grad, _no_hooks())
        marks = (bits,) if bits else ()
        if reference.kind is KINDS.get(dtype):
            return _rebuilding.tensor_v2, (*description, *marks)
        return _rebuilding.tensor_v3, (*description, dtype, *marks)

    def _sparse_elements(self, tensor: Tensor, requires_grad: bool) -> _Call:
        from rushlight._api.sparse import parts_of

        indices, values, is_coalesced = parts_of(tensor)
        marks = (is_coalesced,) if tensor.layout is formats.sparse_coo else ()
        parts = (*indices, _Described(self._elements(values, requires_grad)), tensor.shape, *marks)
        return _sparse.from_parts, (tensor.layout, parts)

    def _nested_elements(self, tensor: Tensor, requires_grad: bool) -> _Call:
        from rushlight._transforms.ragged.construction import to_parts

        buffer, sizes, ragged_dims, layout, _ = to_parts(tensor)
        table = self._add(sizes, sizes.dtype, None)
        description = (table, 0, tuple(sizes.shape), (sizes.size(1), 1), False, _no_hooks())
        parts = (buffer, _Described((_rebuilding.tensor_v2, description)), tuple(ragged_dims), layout, requires_grad)
        return _nested.from_parts, parts


def _no_hooks() -> OrderedDict[int, Any]:
    """The format has a place for a tensor's hooks, which is always empty."""
    return OrderedDict()


@functools.cache
def _pickler(given: type) -> Any:
    """A class is freed only by the cycle collector, so this one must not refer to anything that is being saved."""
    # The pickler in C insists on importing each name that it writes, and ours are written as `torch`'s.
    base = pickle._Pickler if given is pickle.Pickler else given
    if not issubclass(base, pickle._Pickler):
        raise TypeError("save(): expected pickle_module to be pickle, or to extend its Python pickler as dill does")

    class Pickler(base):  # type: ignore[misc, valid-type]
        def __init__(self, file: IO[bytes], protocol: int, contents: _Contents, is_zip: bool) -> None:
            super().__init__(file, protocol)
            self._contents, self._is_zip = contents, is_zip

        def persistent_id(self, value: object) -> tuple[Any, ...] | None:
            if isinstance(value, UntypedStorage):
                value = self._contents.refer(value, getattr(value, "dtype", None))
            if type(value) is not Reference:
                return None
            return ("storage", *value) if self._is_zip else ("storage", *value, None)

        def reducer_override(self, value: object) -> Any:
            call = self._contents.reduce(value)
            is_inherited = call is NotImplemented and hasattr(base, "reducer_override")
            return super().reducer_override(value) if is_inherited else call

        def save(self, value: Any, save_persistent_id: bool = True) -> None:
            name = _names.name_of(value) if isinstance(value, _NAMED) and id(value) not in self.memo else None
            if name is None:
                super().save(value, save_persistent_id)
                return
            outermost, *inner = name.qualified.split(".")
            if inner and self.proto < 4:  # the older protocols have no dotted names
                owner = _names.find_ours(name.module, ".".join([outermost, *inner[:-1]]))
                self.save_reduce(getattr, (owner, inner[-1]))
            else:
                self.write(pickle.GLOBAL + f"{name.module}\n{name.qualified}\n".encode())
            self.memoize(value)

    return Pickler
