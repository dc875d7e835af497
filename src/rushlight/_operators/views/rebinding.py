"""In-place operators that give a tensor other memory, another size or no history."""

from __future__ import annotations

from rushlight._autograd.graph import set_edge
from rushlight._autograd.views import current_edge, move
from rushlight._core import dtypes, formats, keys, strides
from rushlight._core.keys import modes
from rushlight._core.layout import contiguous, strided
from rushlight._core.storage import UntypedStorage
from rushlight._operators import aten
from rushlight._operators.declare import Layout, Shape, Tag, Tensor, composite

_REBINDS = (Tag.inplace_view,)


def _make_room(name: str, storage: UntypedStorage, offset: int, layout: Layout) -> None:
    needed = offset + layout.high if layout.numel else 0
    if offset + layout.low < 0:
        raise RuntimeError(f"{name}(): the tensor would begin before its storage does")
    if needed > storage.nbytes():
        if storage._keys_ & keys.FOREIGN:
            raise RuntimeError(f"{name}(): the storage is borrowed, from NumPy or the like, and is not resizable")
        storage._storage_.grow(needed)


@composite("resize_(Tensor(a!) self, SymInt[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)", tags=_REBINDS)
def resize_(self: Tensor, size: Shape, memory_format: formats.memory_format | None) -> Tensor:
    """Give the tensor a new shape over its storage, which grows if it must. New elements are uninitialised."""
    if size == self.shape and memory_format is None:
        return self
    if size != self.shape and self.requires_grad and not modes.keys & keys.IN_KERNEL:
        raise RuntimeError("resize_(): cannot resize a tensor that requires grad")
    layout = strides.in_format(size, memory_format, self.dtype)
    return aten._set_(self, self.untyped_storage(), self.storage_offset(), layout.shape, layout.strides)


@composite(
    "resize_as_(Tensor(a!) self, Tensor the_template, *, MemoryFormat? memory_format=None) -> Tensor(a!)",
    tags=_REBINDS,
    expose="function method",
)
def resize_as_(self: Tensor, the_template: Tensor, memory_format: formats.memory_format | None) -> Tensor:
    """`resize_` to the shape of another tensor."""
    if memory_format is formats.preserve_format:
        memory_format = strides.suggested_format(the_template._layout_)
    return self.resize_(the_template.shape, memory_format=memory_format)


@composite(
    "set_(Tensor(a!) self) -> Tensor(a!)",
    "set_.source_Tensor(Tensor(a! -> b) self, Tensor(b) source) -> Tensor(a!)",
    tags=_REBINDS,
)
def set_(self: Tensor, source: Tensor | None = None) -> Tensor:
    """Make the tensor share the elements of `source`, or a storage, or have none."""
    source = self.new_empty(0) if source is None else source
    if source.dtype is not self.dtype or (source._keys_ ^ self._keys_) & keys.LAZY_BITS:
        raise RuntimeError(
            f"set_(): expected a source of dtype {self.dtype} with the same lazy bits, but got {source.dtype}"
        )
    if current_edge(source) is not None and not modes.keys & keys.NOT_RECORDING:
        raise RuntimeError("set_(): the source requires grad, which would not reach it; use copy_(), or detach it")
    return aten._set_(self, source.untyped_storage(), source.storage_offset(), source.shape, source.stride())


@composite(
    "set_.source_Storage(Tensor(a!) self, Storage source) -> Tensor(a!)",
    "set_.source_Storage_storage_offset(Tensor(a!) self, Storage source, SymInt storage_offset, SymInt[] size, "
    "SymInt[] stride=[]) -> Tensor(a!)",
    "set_.source_Tensor_storage_offset(Tensor(a! -> b) self, Tensor(b) source, SymInt storage_offset, SymInt[] size, "
    "SymInt[] stride=[]) -> Tensor(a!)",
    tags=_REBINDS,
)
def set_storage(
    self: Tensor,
    source: Tensor | UntypedStorage,
    storage_offset: int = 0,
    size: Shape | None = None,
    stride: Shape = (),
) -> Tensor:
    """Make the tensor share the elements of `source`, or a storage, or have none."""
    if isinstance(source, Tensor):
        if not source.is_contiguous():
            raise RuntimeError("set_(): expected a contiguous tensor to use as a storage")
        storage_offset, source = storage_offset + source.storage_offset(), source.untyped_storage()
    if getattr(source, "dtype", dtypes.uint8) not in (self.dtype, dtypes.uint8):
        raise RuntimeError(f"set_(): expected a storage of {self.dtype}, or an untyped one")
    size = (source.nbytes() // self.itemsize,) if size is None else size
    return aten._set_(self, source, storage_offset, size, stride or contiguous(size, self.dtype).strides)


@composite(
    "_set_(Tensor(a!) self, Storage source, SymInt storage_offset, SymInt[] size, SymInt[] stride) -> Tensor(a!)",
    tags=_REBINDS,
    opaque=True,
    node="SetBackward0",
)
def _set_(self: Tensor, source: UntypedStorage, storage_offset: int, size: Shape, stride: Shape) -> Tensor:
    """What `resize_` and `set_` come down to. A view that gets another storage stops being one."""
    if len(size) != len(stride) or source.device != self.device:
        raise RuntimeError(f"set_(): expected as many strides as sizes and a storage on {self.device}")
    layout, offset = strided(size, stride, self.dtype), storage_offset * self.itemsize
    _make_room("resize_" if source._storage_ is self._storage_ else "set_", source, offset, layout)
    if self._base is not None and (source._storage_ is not self._storage_ or self._steps_ is not None):
        self._base, self._keys_ = None, self._keys_ & ~keys.VIEW
    self._keys_ = self._keys_ & ~keys.FOREIGN | source._keys_
    move(self, source._storage_, offset, layout)
    return self


@composite("detach_(Tensor(a!) self) -> Tensor(a!)", tags=_REBINDS, expose="function method")
def detach_(self: Tensor) -> Tensor:
    """Drop the tensor's history and its tangents, in place."""
    if self._base is not None:
        raise RuntimeError("detach_(): can't detach views in-place, since their history is their base's. Use detach().")
    set_edge(self, None)
    if hasattr(self, "_tangents_"):
        del self._tangents_  # not cleared, since the aliases that were saved before share it
    return self
