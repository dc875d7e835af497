"""Functions that find elements, and whose options decide how many tensors they return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, overload

from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import overridable
from rushlight._operators import aten


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False, out: Tensor | None = None) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
@overridable
def nonzero(input: Tensor, *, as_tuple: bool = False, out: Tensor | None = None) -> Tensor | tuple[Tensor, ...]:
    """The coordinates of the nonzero elements: a row for each, or with `as_tuple` a tensor for each dimension."""
    if not as_tuple:
        return aten.nonzero(input) if out is None else aten.nonzero(input, out=out)
    if out is not None:
        raise RuntimeError("nonzero(): `out` cannot be given with as_tuple=True")
    return tuple(aten.nonzero_numpy(input))


@overridable
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, always in order. No NaN equals another.

    `return_inverse` adds the place of each original among them, and `return_counts` how often each occurs.
    """
    flags = (sorted, return_inverse, return_counts)
    found = aten._unique2(input, *flags) if dim is None else aten.unique_dim(input, dim, *flags)
    return _wanted(found, return_inverse, return_counts)


@overridable
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """One of each run of equal elements, or of equal slices along `dim`.

    `return_inverse` adds the run that each original is in, and `return_counts` the runs' lengths.
    """
    return _wanted(aten.unique_consecutive(input, return_inverse, return_counts, dim), return_inverse, return_counts)


def _wanted(found: Sequence[Tensor], return_inverse: bool, return_counts: bool) -> Tensor | tuple[Tensor, ...]:
    values, inverse, counts = found
    extras = [each for each, is_wanted in ((inverse, return_inverse), (counts, return_counts)) if is_wanted]
    return (values, *extras) if extras else values
