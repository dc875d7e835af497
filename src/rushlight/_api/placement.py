"""What programs ask about where a tensor's memory is, and how it is laid out there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, Self

from rushlight._core import formats, keys
from rushlight._core.tensor import Tensor


def _to_blocks(name: str) -> Any:
    def method(self: Tensor, *args: object, **kwargs: object) -> NoReturn:
        """Not available: there are no block layouts."""
        from rushlight._core.unavailable import NO_BLOCKS, refuse

        refuse(f"Tensor.{name}", NO_BLOCKS)

    return method


class PlacementMethods(Tensor):
    __slots__ = ()

    is_mps = is_xpu = is_xla = is_ipu = is_mtia = is_maia = is_vulkan = is_mkldnn = False

    to_sparse_bsr, to_sparse_bsc = _to_blocks("to_sparse_bsr"), _to_blocks("to_sparse_bsc")

    def cuda(self, *args: object, **kwargs: object) -> Tensor:
        """Not available: there is no CUDA device."""
        from rushlight._core.unavailable import NO_ACCELERATOR, refuse

        refuse("Tensor.cuda", NO_ACCELERATOR)

    @property
    def _cdata(self) -> int:
        """Libraries compare this to tell whether two tensors are one."""
        return id(self)

    def storage(self) -> Any:
        """The memory behind the tensor, as a `TypedStorage`, which counts in its elements."""
        from rushlight._api.typed_storage import TypedStorage

        return TypedStorage(wrap_storage=self.untyped_storage(), dtype=self.dtype)

    _typed_storage = storage

    def storage_type(self) -> Any:
        """The class of `storage()`, such as `FloatStorage`."""
        from rushlight._api.typed_storage import storage_type

        return storage_type(self.dtype)

    def const_data_ptr(self) -> int:
        """`data_ptr`, for a program that will only read there."""
        return self.data_ptr()

    def dim_order(self, *, ambiguity_check: bool | Sequence[formats.memory_format] = False) -> tuple[int, ...]:
        """The dimensions from the outermost in memory to the innermost.

        With `ambiguity_check`, it is an error if another order would fit too, or another of the listed formats.
        """
        steps = [abs(step) for step in self.stride()]
        fitting = [
            each
            for each in (ambiguity_check if isinstance(ambiguity_check, Sequence) else ())
            if self.is_contiguous(each)
        ]
        is_unique = len(fitting) == 1 or not (fitting or 1 in self.shape or len(set(steps)) < len(steps))
        if ambiguity_check is not False and not is_unique:
            raise RuntimeError(f"dim_order(): shape {list(self.shape)} with strides {steps} has no unique dim order")
        if self.is_contiguous():
            return tuple(range(self.ndim))
        if self.is_contiguous(formats.channels_last) or self.is_contiguous(formats.channels_last_3d):
            return (0, *range(2, self.ndim), 1)
        return tuple(sorted(range(self.ndim), key=lambda dim: (-steps[dim], -self.shape[dim])))

    def is_same_size(self, other: Tensor) -> bool:
        """Whether both have one shape."""
        return self.shape == other.shape

    def is_distributed(self) -> bool:
        """False, as in PyTorch: ask whether it is a `DTensor`."""
        return False

    def pin_memory(self) -> Self:
        """The tensor itself. Pinning only speeds up copies to an accelerator."""
        return self

    def is_pinned(self) -> bool:
        """False: no memory is pinned."""
        return False

    def share_memory_(self) -> Self:
        """Move the storage to memory that other processes see too, if they are forked or are sent the tensor."""
        from rushlight._api.shared_memory import share

        if self._keys_ & keys.MAY_DENSIFY:
            self.data = self.to_dense()
        share(self)
        return self

    def is_shared(self) -> bool:
        """Whether the storage is in memory that `share_memory_` made."""
        from rushlight._api.shared_memory import is_shared

        return is_shared(self)
