"""Elements picked by their place in sorted order: medians, modes and quantiles. NaN sorts last."""

from __future__ import annotations

import numpy as np

from rushlight._backends.reduction import reduced_shape
from rushlight._core import dtypes
from rushlight._operators import aten
from rushlight._operators.declare import ORDERED, REALS, Array, Layout, Shape, Tag, Tensor, Values, composite, reduction
from rushlight._operators.reductions.extremes import as_rows, picked, sent_to_indices, shared_by_equals
from rushlight._operators.reductions.sums import reduced_count

_INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")
_EXACT_IN_FLOAT32 = 2**24


def _index_of_rank(rows: Array, rank: Values) -> Values:
    """The index that a stable sort would put at `rank`, which is one int, or one for each row."""
    if isinstance(rank, int):
        value = np.partition(rows, rank)[..., rank, None]
    else:
        value = np.take_along_axis(np.sort(rows), rank[..., None], -1)
    is_nan, wants_nan = rows != rows, value != value
    smaller = ((rows < value) | (wants_nan & ~is_nan)).sum(-1)
    ties_so_far = ((rows == value) | (wants_nan & is_nan)).cumsum(-1)
    return (ties_so_far > (rank - smaller)[..., None]).argmax(-1)


def _check_rank(self: Layout, k: int, axes: Shape) -> None:
    count = reduced_count(self.shape, axes)
    if count and not 1 <= k <= count:
        raise RuntimeError(f"expected k from 1 to {count}, but got {k}, which is out of range")


@reduction(
    "kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)",
    dtypes=REALS,
    identity=False,
    check=_check_rank,
    derivative={"self": sent_to_indices},
    differentiable="values",
    out="values",
)
def kthvalue(self: Array, k: int, axes: Shape) -> Values:
    """The `k`th smallest element along `dim`, counting from 1, and its index. Ties keep their order."""
    rows = as_rows(self, axes)
    return picked(rows, _index_of_rank(rows, k - 1))


def _check_not_empty_integers(self: Layout) -> None:
    if not self.numel and self.dtype._category == dtypes.INTEGRAL:
        raise RuntimeError(f"expected at least one element, since {self.dtype} has no NaN, but got none")


@reduction(
    "nanmedian(Tensor self) -> Tensor",
    dtypes=REALS,
    check=_check_not_empty_integers,
    derivative={"self": shared_by_equals},
)
def nanmedian(self: Array) -> Values:
    """As `median`, of the elements that are not NaN."""
    numbers = self[self == self]
    middle = (numbers.size - 1) // 2
    return np.partition(numbers, middle)[middle] if numbers.size else np.nan


@reduction(
    "median(Tensor self) -> Tensor",
    dtypes=REALS,
    check=_check_not_empty_integers,
    derivative={"self": shared_by_equals},
)
def median(self: Array) -> Values:
    """The middle element, or the lower of the two in the middle. It is NaN if any element is."""
    return np.nan if np.isnan(self).any() else nanmedian(self)


@reduction(
    "median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
    dtypes=REALS,
    identity=False,
    derivative={"self": sent_to_indices},
    differentiable="values",
    node="MedianBackward1",
    out="dim_values",
)
def median_along(self: Array, axes: Shape) -> Values:
    """The median along `dim`, and its index."""
    rows = as_rows(self, axes)
    is_nan = rows != rows
    return picked(rows, np.where(is_nan.any(-1), is_nan.argmax(-1), _index_of_rank(rows, (rows.shape[-1] - 1) // 2)))


@reduction(
    "nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
    dtypes=REALS,
    identity=False,
    derivative={"self": sent_to_indices},
    differentiable="values",
    node="NanmedianBackward1",
    out="dim_values",
)
def nanmedian_along(self: Array, axes: Shape) -> Values:
    """The median along `dim` of the elements that are not NaN, and its index."""
    rows = as_rows(self, axes)
    return picked(rows, _index_of_rank(rows, np.maximum((rows == rows).sum(-1) - 1, 0) // 2))


@reduction(
    "mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)",
    dtypes=ORDERED,
    identity=False,
    derivative={"self": sent_to_indices},
    differentiable="values",
    out="values",
)
def mode(self: Array, axes: Shape) -> Values:
    """The most frequent element along `dim`, the smallest if several are, and the last index at which it occurs."""
    rows = as_rows(self, axes)
    order = np.argsort(rows, kind="stable")
    ordered, places = np.take_along_axis(rows, order, -1), np.arange(rows.shape[-1])
    run_starts = np.maximum.accumulate((ordered != np.roll(ordered, 1, -1)) * places, -1)
    return picked(rows, np.take_along_axis(order, (places - run_starts).argmax(-1, keepdims=True), -1)[..., 0])


def _fractions(name: str, self: Tensor, q: Tensor | float) -> Tensor:
    if self.dtype not in (dtypes.float32, dtypes.float64) or not self.numel():
        raise RuntimeError(
            f"{name}(): expected a non-empty float32 or float64 tensor, "
            f"but got {self.dtype} of shape {list(self.shape)}"
        )
    if not isinstance(q, Tensor):
        if not 0 <= q <= 1:
            raise RuntimeError(f"{name}(): expected q in the range [0, 1], but got {q}")
        return self.new_full((), q)
    if q.ndim > 1 or q.dtype is not self.dtype:
        raise RuntimeError(
            f"{name}(): expected q to be {self.dtype} with at most 1 dimension, but got {q.dtype} with {q.ndim}"
        )
    return aten._checked(q, (q >= 0) & (q <= 1), f"{name}(): expected q in the range [0, 1], but some of it is not")


def _quantiles(
    name: str, self: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, interpolation: str
) -> Tensor:
    if interpolation not in _INTERPOLATIONS:
        raise RuntimeError(f"{name}(): expected an interpolation among {_INTERPOLATIONS}, but got {interpolation!r}")
    q = _fractions(name, self, q)
    shape = reduced_shape(self.shape, dim, keepdim)
    rows = self.reshape(-1) if dim is None or not self.ndim else self.movedim(dim, -1)
    ordered: Tensor = rows.sort().values
    last = rows.shape[-1] - 1
    fractions = q.reshape(-1).to(dtypes.float64 if last > _EXACT_IN_FLOAT32 else q.dtype)
    nans = (rows != rows).sum(-1, keepdim=True)
    if name == "nanquantile":
        ranks = fractions * (last - nans).clamp(min=0)
    else:
        ranks = aten.where(nans > 0, last, fractions * last)

    def at(places: Tensor) -> Tensor:
        return ordered.gather(-1, places.to(dtypes.int64))

    if interpolation == "linear":
        found = at(ranks).lerp(at(ranks.ceil()), (ranks - ranks.detach().floor()).to(self.dtype))
    elif interpolation == "midpoint":
        found = at(ranks).lerp(at(ranks.ceil()), 0.5)
    else:
        found = at({"lower": Tensor.floor, "higher": Tensor.ceil, "nearest": Tensor.round}[interpolation](ranks))
    return found.movedim(-1, 0).reshape(*q.shape, *shape) if q.ndim else found.reshape(shape)


_OPTIONS = "int? dim=None, bool keepdim=False, *, str interpolation='linear'"


@composite(
    f"quantile.scalar(Tensor self, float q, {_OPTIONS}) -> Tensor",
    tags=[Tag.reduction],
    out=True,
    dims="dim",
    autocast="float32",
)
@composite(f"quantile(Tensor self, Tensor q, {_OPTIONS}) -> Tensor", out=True, dims="dim", autocast="float32")
def quantile(self: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, interpolation: str) -> Tensor:
    """The values a fraction `q` of the way through the sorted elements along `dim`, or through all.

    A vector `q` gives the result its first dimension. Between two elements, `interpolation` chooses
    "linear", "lower", "higher", "midpoint" or "nearest".
    """
    return _quantiles("quantile", self, q, dim, keepdim, interpolation)


@composite(
    f"nanquantile.scalar(Tensor self, float q, {_OPTIONS}) -> Tensor",
    tags=[Tag.reduction],
    out=True,
    dims="dim",
    autocast="float32",
)
@composite(f"nanquantile(Tensor self, Tensor q, {_OPTIONS}) -> Tensor", out=True, dims="dim", autocast="float32")
def nanquantile(self: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, interpolation: str) -> Tensor:
    """As `quantile`, of the elements that are not NaN."""
    return _quantiles("nanquantile", self, q, dim, keepdim, interpolation)
