"""Shape inference: an operator's checks, and the layouts of its results, from a run on the meta device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.device import device, meta
from rushlight._core.keys import below_layers
from rushlight._core.tensor import Tensor, without_data
from rushlight._dispatch.call import map_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator


def infer(operator: Operator, arguments: Sequence[object]) -> Any:
    """What the call returns, as tensors with no data. It raises what the arguments' layouts would make it raise."""
    return run_on_twins(operator, twins_of(arguments))


def twins_of(arguments: Sequence[object], twin_of: Callable[[Tensor], Tensor] = without_data) -> tuple[Any, ...]:
    """The arguments with a twin for each tensor. A wrapped number stays, since its value may matter."""
    twins: tuple[Any, ...] = map_tensors(lambda each: each if each._layout_.number_type else twin_of(each), arguments)
    return twins


def run_on_twins(operator: Operator, twins: Sequence[object], place: device = meta) -> Any:
    with below_layers(), place:
        return dispatch(operator, *(place if isinstance(each, device) else each for each in twins))
