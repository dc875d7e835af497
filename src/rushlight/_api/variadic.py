"""Functions that take their tensors one by one, where the operator behind each takes a list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import overridable
from rushlight._operators import aten

__all__ = ["atleast_1d", "atleast_2d", "atleast_3d", "block_diag", "broadcast_tensors", "cartesian_prod", "meshgrid"]


@overridable
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Each tensor, or a view of a scalar as a vector. Several tensors give a tuple."""
    return aten.atleast_1d(_lone_or_all(tensors))


@overridable
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Each tensor, or a view of a scalar or a vector as a matrix of one row. Several tensors give a tuple."""
    return aten.atleast_2d(_lone_or_all(tensors))


@overridable
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Each tensor, or a view of it in 3 dimensions: (n,) as (1, n, 1), (m, n) as (m, n, 1). Several give a tuple."""
    return aten.atleast_3d(_lone_or_all(tensors))


@overridable
def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix that is zero but for the tensors, corner to corner along its diagonal. A vector is one row."""
    return aten.block_diag(tensors)


@overridable
def broadcast_tensors(*tensors: Tensor) -> Sequence[Tensor]:
    """Views of the tensors, all expanded to the shape that they broadcast to."""
    return aten.broadcast_tensors(tensors)


@overridable
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element from each vector. A lone vector is returned as it is."""
    return aten.cartesian_prod(tensors)


@overridable
def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str | None = None) -> Sequence[Tensor]:
    """Views of the vectors, each along its own dimension of one grid.

    With `indexing="ij"`, the default, the dimensions are in the order of the vectors; "xy" swaps the first two.
    """
    listed: Any = tensors[0] if len(tensors) == 1 and isinstance(tensors[0], list | tuple) else tensors
    return aten.meshgrid(listed, indexing="ij" if indexing is None else indexing)


def _lone_or_all(tensors: tuple[object, ...]) -> Any:
    return tensors[0] if len(tensors) == 1 else tensors
