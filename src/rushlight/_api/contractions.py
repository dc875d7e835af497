"""The functions that take their arguments in more forms than their operators' schemas can describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import overridable
from rushlight._operators import aten

_LETTERS = "".join(chr(first + index) for first in (ord("A"), ord("a")) for index in range(26))
_COMPUTE_MODES = {
    "use_mm_for_euclid_dist_if_necessary": None,
    "use_mm_for_euclid_dist": 1,
    "donot_use_mm_for_euclid_dist": 2,
}


@overridable
def einsum(*args: Any) -> Tensor:
    """The sum of products that an equation describes: `einsum("bij,bjk->bik", x, y)`.

    Each operand has a letter for each dimension, and "..." for any that remain. Sizes of 1 broadcast,
    a letter repeated in an operand takes a diagonal, and what the output does not name is summed.
    Without "->", the output is "..." and then, in alphabetical order, the letters that appear once.

    The operands may come as one list. Or each may be followed by its subscripts as a list of
    integers below 52 and `...`, with the output's last: `einsum(x, [0, 1], y, [1, 2], [0, 2])`.
    """
    if len(args) > 1 and isinstance(args[0], Tensor):
        texts = ["".join(map(_subscript, sublist)) for sublist in args[1::2]]
        output = "->" + "".join(map(_subscript, args[-1])) if len(args) % 2 else ""
        return aten.einsum(",".join(texts) + output, args[::2][: len(texts)])
    operands = args[1] if len(args) == 2 and isinstance(args[1], list | tuple) else args[1:]
    if not operands:
        raise ValueError("einsum(): expected an equation and at least one operand, or operands and their subscripts")
    return aten.einsum(args[0], operands)


def _subscript(number: Any) -> str:
    if number is Ellipsis:
        return "..."
    if not 0 <= number < len(_LETTERS):
        raise ValueError(f"einsum(): expected subscripts in the range [0, {len(_LETTERS)}), but got {number}")
    return _LETTERS[number]


@overridable
def tensordot(
    a: Tensor,
    b: Tensor,
    dims: int | Sequence[Sequence[int]] | Tensor = 2,
    out: Tensor | None = None,
    *,
    axes: Any = None,
) -> Tensor:
    """The sum of products over the last `dims` dimensions of `a` and the first of `b`, or over two lists of them.

    `axes` is NumPy's name for `dims`.
    """
    given: Any = dims if axes is None else axes
    if isinstance(given, Tensor):
        given = int(given.item()) if given.numel() == 1 else given.tolist()
    if isinstance(given, int):
        if not 0 <= given <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot(): expected dims between 0 and {min(a.ndim, b.ndim)}, but got {given}")
        given = list(range(-given, 0)), list(range(given))
    if not isinstance(given, list | tuple):
        raise RuntimeError(f"tensordot(): expected dims to be an int or two lists of ints, but got {dims!r}")
    if len(given) != 2:
        raise ValueError(f"tensordot(): expected two lists of dims, but got {dims!r}")
    return aten.tensordot(a, b, *given) if out is None else aten.tensordot(a, b, given[0], given[1], out=out)


@overridable
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    """The `p`-norm distance from each row of `x1` to each row of `x2`. Leading dimensions broadcast.

    Euclidean distances among more than 25 points use a matrix product, which is quick, but loses digits
    where points are close. "use_mm_for_euclid_dist" makes that always so, and "donot_use_mm_for_euclid_dist" never.
    """
    if compute_mode not in _COMPUTE_MODES:
        raise ValueError(f"cdist(): expected a compute_mode among {list(_COMPUTE_MODES)}, but got {compute_mode!r}")
    return aten.cdist(x1, x2, p, _COMPUTE_MODES[compute_mode])
