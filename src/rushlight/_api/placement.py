"""What programs ask about where a tensor's memory is, and how it is laid out there."""

from __future__ import annotations

from typing import Any, NoReturn, Self

from rushlight._core import keys
from rushlight._core.tensor import Tensor


def _to_blocks(name: str) -> Any:
    def method(self: Tensor, *args: object, **kwargs: object) -> NoReturn:
        """Not available: there are no block layouts."""
        from rushlight._core.unavailable import NO_BLOCKS, refuse

        refuse(f"Tensor.{name}", NO_BLOCKS)

    return method


class PlacementMethods(Tensor):
    __slots__ = ()

    is_mps = is_xpu = is_xla = is_mkldnn = False

    to_sparse_bsr, to_sparse_bsc = _to_blocks("to_sparse_bsr"), _to_blocks("to_sparse_bsc")

    def cuda(self, *args: object, **kwargs: object) -> Tensor:
        """Not available: there is no CUDA device."""
        from rushlight._core.unavailable import NO_ACCELERATOR, refuse

        refuse("Tensor.cuda", NO_ACCELERATOR)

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
