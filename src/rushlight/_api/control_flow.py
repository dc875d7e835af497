"""Branches and loops as functions. PyTorch has them for its compiler; here they run as Python's own do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any


def cond(pred: object, true_fn: Callable[..., Any], false_fn: Callable[..., Any], operands: Sequence[Any] = ()) -> Any:
    """`true_fn(*operands)` if `pred` holds, and otherwise `false_fn(*operands)`."""
    return (true_fn if pred else false_fn)(*operands)


def while_loop(
    cond_fn: Callable[..., object], body_fn: Callable[..., Sequence[Any]], carried_inputs: Sequence[Any]
) -> Any:
    """Replace the carried values by `body_fn` of them for as long as `cond_fn` of them holds, and return the last."""
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return carried_inputs


def sym_ite(b: object, t: Any, f: Any) -> Any:
    """`t` if `b` holds, and otherwise `f`."""
    return t if b else f
