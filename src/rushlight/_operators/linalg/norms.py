"""Matrix norms, and the norm that takes either vectors or matrices."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core.promotion import promote_types
from rushlight._core.shapes import wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import Number, Shape, Tensor, composite, dtype
from rushlight._operators.linalg.matrices import check_inexact, check_matrices


def _singular_values(self: Tensor, dims: Shape, element_type: dtype | None) -> Tensor:
    """The singular values along the first of `dims`, with a size of 1 at the second."""
    if element_type is not None:
        if element_type.is_complex != self.is_complex() or promote_types(self.dtype, element_type) is not element_type:
            raise RuntimeError(
                f"linalg_matrix_norm(): expected a dtype that widens {self.dtype}, but got {element_type}"
            )
        self = self.to(element_type)
    return aten.linalg_svdvals(self.movedim(dims, (-2, -1))).unsqueeze(-1).movedim((-2, -1), dims)


@composite(
    "linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2,-1], bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    "linalg_matrix_norm.str_ord(Tensor self, str ord='fro', int[] dim=[-2,-1], bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    out=True,
    dims="dim",
)
def linalg_matrix_norm(self: Tensor, ord: Number | str, dim: Shape, keepdim: bool, dtype: dtype | None) -> Tensor:
    """A norm of the matrices whose rows and columns are the two dimensions `dim`.

    `ord` is "fro" for the 2-norm of the elements, "nuc" for the sum of the singular values, or 2 for the
    largest of them; 1 for the largest absolute sum of a column, or `inf` of a row. Negated, these
    numbers ask for the smallest.
    """
    check_matrices(self._layout_, name="linalg_matrix_norm")
    check_inexact(self._layout_, name="linalg_matrix_norm")
    if len(dim) != 2:
        raise RuntimeError(f"linalg_matrix_norm(): expected two dims, but got {list(dim)}")
    if isinstance(ord, complex) or ord not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise RuntimeError(f"linalg_matrix_norm(): expected the order 'fro', 'nuc', ±1, ±2 or ±inf, but got {ord!r}")
    dims = wrap_dims(dim, self.ndim)
    if ord == "fro":
        return aten.linalg_vector_norm(self, 2, dims, keepdim, dtype=dtype)
    if ord in ("nuc", 2, -2):
        sizes = _singular_values(self, dims, dtype)
    else:
        sizes = aten.linalg_vector_norm(self, 1, dims[ord not in (1, -1)], True, dtype=dtype)
    if isinstance(ord, str) or (ord > 0 and not sizes.numel()):  # the largest of no sizes is 0
        return sizes.sum(dims, keepdim)
    return sizes.amax(dims, keepdim) if ord > 0 else sizes.amin(dims, keepdim)


@composite(
    "linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    "linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    out=True,
    dims="dim",
)
def linalg_norm(
    self: Tensor, ord: Number | str | None, dim: Shape | None, keepdim: bool, dtype: dtype | None
) -> Tensor:
    """`vector_norm` over one dimension, or `matrix_norm` over two. With no `ord`, the 2-norm of the elements."""
    count = self.ndim if dim is None else len(dim)
    if count not in (1, 2) and not (dim is None and ord is None):
        raise RuntimeError(f"linalg_norm(): expected one or two dimensions to take the norm over, but got {count}")
    if ord is None or (count == 1 and not isinstance(ord, str)):
        return aten.linalg_vector_norm(self, 2 if ord is None else ord, dim, keepdim, dtype=dtype)
    return aten.linalg_matrix_norm(self, ord, (0, 1) if dim is None else dim, keepdim, dtype=dtype)


@composite(
    "linalg_cond(Tensor self, Scalar? p=None) -> Tensor",
    "linalg_cond.p_str(Tensor self, str p) -> Tensor",
    out=True,
    autocast="float32",
)
def linalg_cond(self: Tensor, p: Number | str | None) -> Tensor:
    """The condition number: `matrix_norm` of order `p` times that of the inverse. It is infinite if there is none.

    For the default order, 2, and for -2, the matrices need not be square.
    """
    batch, rows, columns = check_matrices(self._layout_, square=p not in (None, 2, -2), name="linalg_cond")
    if not (rows and columns):
        return self.real.new_zeros(batch)
    if p in (None, 2, -2):
        values = aten.linalg_svdvals(self)
        return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    order: Any = p
    inverse = aten._linalg_inv_or_nan(self)
    is_singular = inverse.isnan().any((-2, -1)) & ~self.isnan().any((-2, -1))
    inverse_norm = aten.linalg_matrix_norm(inverse.masked_fill(is_singular[..., None, None], 1), order)
    return (aten.linalg_matrix_norm(self, order) * inverse_norm).masked_fill(is_singular, math.inf)
