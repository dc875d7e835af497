"""Matrix products for groups of unequal size, as the experts of a mixture need."""

from __future__ import annotations

import itertools

from rushlight._operators import aten
from rushlight._operators.declare import Tag, Tensor, composite, dtype


def _products(self: Tensor, mat2: Tensor, ends: list[int]) -> Tensor:
    """The dimension that a matrix lacks for the groups is found in its rows, its columns, or what is summed over."""
    grouped = self.shape[0 if mat2.ndim == 3 else 1] if self.ndim == 2 else mat2.shape[1]
    sizes = [stop - start for start, stop in itertools.pairwise([0, *ends, grouped])]
    if min(sizes) < 0 or any(each.ndim == 3 and len(each) != len(ends) for each in (self, mat2)):
        raise RuntimeError(
            f"grouped_mm(): expected an offset for each group, rising to at most {grouped}, but got {ends}"
        )
    lefts = self.unbind() if self.ndim == 3 else self.split(sizes, 0 if mat2.ndim == 3 else 1)[:-1]
    rights = mat2.unbind() if mat2.ndim == 3 else mat2.split(sizes, 1 if self.ndim == 3 else 0)[:-1]
    products = [left @ right for left, right in zip(lefts, rights, strict=True)]
    if self.ndim == mat2.ndim:
        return aten.stack(products)
    rest = (sizes[-1], mat2.shape[-1]) if self.ndim == 2 else (self.shape[-2], sizes[-1])
    return aten.cat([*products, self.new_zeros(rest)], self.ndim - 2)


@composite(
    "_grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None, ScalarType? out_dtype=None) -> Tensor",
    tags=[Tag.data_dependent_output],
    expose="function",
)
def grouped_mm(self: Tensor, mat2: Tensor, offs: Tensor | None, bias: Tensor | None, out_dtype: dtype | None) -> Tensor:
    """A product for each group. A batch has a matrix for each, and one matrix is cut where `offs` says that each ends.

    What lies beyond the last offset gives zeros.
    """
    if (
        {self.ndim, mat2.ndim} - {2, 3}
        or (offs is None) != (self.ndim == mat2.ndim == 3)
        or (offs is not None and offs.ndim != 1)
    ):
        raise RuntimeError(
            "grouped_mm(): expected matrices or batches, with a vector of offsets unless both are batches, "
            f"but got shapes {list(self.shape)} and {list(mat2.shape)}"
        )
    if bias is not None:
        raise RuntimeError("grouped_mm(): a bias is not supported on the CPU; add it to the result")
    self, mat2 = self.to(out_dtype or self.dtype), mat2.to(out_dtype or mat2.dtype)
    return self.bmm(mat2) if offs is None else _products(self, mat2, offs.tolist())
