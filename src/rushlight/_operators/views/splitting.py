"""NumPy's names for `tensor_split` along the first three dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._operators.declare import Shape, Tensor, composite


def _schemas(name: str) -> tuple[str, str]:
    return (
        f"{name}.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]",
        f"{name}.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]",
    )


def _split(name: str, self: Tensor, cuts: int | Shape, dim: int) -> Sequence[Tensor]:
    if self.ndim <= dim:
        raise RuntimeError(f"{name}(): expected a tensor that has a dimension {dim}, but got shape {list(self.shape)}")
    if isinstance(cuts, int) and (cuts <= 0 or self.shape[dim] % cuts):
        raise RuntimeError(f"{name}(): cannot cut dimension {dim} of shape {list(self.shape)} into {cuts} equal parts")
    return self.tensor_split(cuts, dim)


@composite(*_schemas("vsplit"))
def vsplit(self: Tensor, cuts: int | Shape) -> Sequence[Tensor]:
    """Views of groups of rows: that many of equal size, or those between the given indices."""
    if self.ndim < 2:
        raise RuntimeError(f"vsplit(): expected a tensor with at least 2 dimensions, but got shape {list(self.shape)}")
    return _split("vsplit", self, cuts, 0)


@composite(*_schemas("hsplit"))
def hsplit(self: Tensor, cuts: int | Shape) -> Sequence[Tensor]:
    """Views of groups of columns, or of parts of a vector: that many of equal size, or those between the indices."""
    return _split("hsplit", self, cuts, 1 if self.ndim > 1 else 0)


@composite(*_schemas("dsplit"))
def dsplit(self: Tensor, cuts: int | Shape) -> Sequence[Tensor]:
    """Views along dimension 2: that many of equal size, or those between the given indices."""
    return _split("dsplit", self, cuts, 2)
