"""How a loss is reduced, as PyTorch's keywords say it."""

from __future__ import annotations

_CODES = {"none": 0, "mean": 1, "elementwise_mean": 1, "sum": 2}


def reduction_name(reduction: str, size_average: bool | None, reduce: bool | None) -> str:
    """`size_average` and `reduce` are the older way to say it, and win if they are given."""
    if size_average is None and reduce is None:
        return reduction
    return "none" if reduce == 0 else "sum" if size_average == 0 else "mean"


def reduction_code(reduction: str, size_average: bool | None = None, reduce: bool | None = None) -> int:
    name = reduction_name(reduction, size_average, reduce)
    if name not in _CODES:
        raise ValueError(f"{name!r} is not a valid value for reduction; expected 'none', 'mean' or 'sum'")
    return _CODES[name]
