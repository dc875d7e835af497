"""What programs ask about where a tensor's memory is, and how it is laid out there."""

from __future__ import annotations

from typing import Any, NoReturn, Self

from rushlight._core.tensor import Tensor


def _to_sparse(name: str) -> Any:
    def method(self: Tensor, *args: object, **kwargs: object) -> NoReturn:
        """Not available: there are no sparse layouts."""
        from rushlight._core.unavailable import NO_SPARSE, refuse

        refuse(f"Tensor.{name}", NO_SPARSE)

    return method


class PlacementMethods(Tensor):
    __slots__ = ()

    is_mps = is_xpu = is_xla = is_mkldnn = is_sparse_csr = False

    to_sparse, to_sparse_coo = _to_sparse("to_sparse"), _to_sparse("to_sparse_coo")
    to_sparse_csr, to_sparse_csc = _to_sparse("to_sparse_csr"), _to_sparse("to_sparse_csc")
    to_sparse_bsr, to_sparse_bsc = _to_sparse("to_sparse_bsr"), _to_sparse("to_sparse_bsc")

    def to_dense(self) -> Self:
        """The tensor itself, as none is sparse."""
        return self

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

        share(self)
        return self

    def is_shared(self) -> bool:
        """Whether the storage is in memory that `share_memory_` made."""
        from rushlight._api.shared_memory import is_shared

        return is_shared(self)
