"""Anomaly detection: remember where each node was made and each tensor was written, and stop at NaN."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rushlight._autograd.graph import Node
from rushlight._core import keys
from rushlight._core.errors import users_frames
from rushlight._core.keys import modes, with_keys
from rushlight._core.mapped import all_levels, whole_of
from rushlight._core.tensor import Tensor


def is_anomaly_enabled() -> bool:
    """Whether this thread is detecting anomalies."""
    return bool(modes.keys & keys.ANOMALY)


class set_detect_anomaly:
    """Turn anomaly detection on or off, as a function or as a context manager."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._wanted = (mode, check_nan)
        self._previous: list[tuple[bool, bool]] = []  # This is a stack, so that one object can be entered again.
        self._apply()
        self._is_entered = True

    def _apply(self) -> None:
        self._previous.append((is_anomaly_enabled(), modes.checks_nan))
        _set(*self._wanted)

    def __enter__(self) -> None:
        if not self._is_entered:
            self._apply()
        self._is_entered = False

    def __exit__(self, *exception: object) -> None:
        _set(*self._previous.pop())


class detect_anomaly:
    """Within this block, errors in backward show the forward lines at fault, and a NaN gradient is one.

    It slows every operator, so use it only to debug.
    """

    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan
        self._settings: list[set_detect_anomaly] = []  # This is a stack, so that one object can be entered again.

    def __enter__(self) -> None:
        self._settings.append(set_detect_anomaly(True, self._check_nan))

    def __exit__(self, *exception: object) -> None:
        self._settings.pop().__exit__()


def _set(is_on: bool, checks_nan: bool) -> None:
    modes.keys = modes.keys | keys.ANOMALY if is_on else modes.keys & ~keys.ANOMALY
    modes.checks_nan = checks_nan


def callers_lines() -> str:
    import traceback

    return "".join(reversed(traceback.StackSummary.extract(users_frames(), limit=4).format()))


def note_origin(node: Node) -> None:
    node.extend().origin = callers_lines()


def note_write(tensor: Tensor) -> None:
    if tensor._counter_ is not None:
        tensor._counter_[1:] = [callers_lines()]


def explain_overwrite(node: Node, counter: list[Any]) -> str:
    if node.extras is None or not node.extras.origin:
        return "Run the forward pass under autograd.detect_anomaly() to see the lines that saved and overwrote it."
    overwritten = f"and last overwritten at\n{counter[1]}" if counter[1:] else ""
    return f"It was saved at\n{node.extras.origin}{overwritten}"


class DeliberateStop(Exception):
    """Ends a computation whose rest is not needed. It is no error, so a backward pass that it ends reports nothing."""


@contextmanager
def watching(node: Node) -> Iterator[None]:
    try:
        yield
    except DeliberateStop:
        raise
    except Exception:
        if node.extras is not None and node.extras.origin:
            warnings.warn(f"Error detected in {node.name()}, which was recorded at\n{node.extras.origin}", stacklevel=1)
        raise


def check_gradients(node: Node, grads: Sequence[object]) -> None:
    if not (is_anomaly_enabled() and modes.checks_nan):
        return
    with with_keys(on=keys.NO_GRAD):
        for index, grad in enumerate(grads):
            if isinstance(grad, Tensor) and functools.reduce(whole_of, all_levels([grad]), grad != grad).any():
                raise RuntimeError(f"Function '{node.name()}' returned nan values in its {index}th output.")
