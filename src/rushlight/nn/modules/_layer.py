"""What the built-in layers share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn import init
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter


class Layer(Module):
    """A module that prints the attributes which `_printed` names."""

    _printed: ClassVar[tuple[str, ...]] = ()

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._printed)


def changed_settings(module: Module, **defaults: object) -> list[str]:
    """The printed form of each of these attributes that differs from its default."""
    return [f"{name}={value}" for name, default in defaults.items() if (value := getattr(module, name)) != default]


def add_parameters(module: Module, shape: Sequence[int], device: Any, dtype: Any, **wanted: bool) -> None:
    """Register an unfilled parameter under each name that is wanted, and None under the others."""
    for name, is_wanted in wanted.items():
        parameter = Parameter(aten.empty(shape, device=device, dtype=dtype)) if is_wanted else None
        module.register_parameter(name, parameter)


def reset_by_fan_in(weight: Tensor, bias: Tensor | None) -> None:
    """Draw both evenly from within 1 / sqrt(fan in) of zero."""
    init.kaiming_uniform_(weight, a=math.sqrt(5))
    if bias is not None:
        fan_in, _ = init._calculate_fan_in_and_fan_out(weight)
        bound = 1 / math.sqrt(fan_in) if fan_in else 0.0
        init.uniform_(bias, -bound, bound)


def reset_to_identity(weight: Tensor | None, bias: Tensor | None = None) -> None:
    """Make a norm's scale and shift change nothing."""
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)


def check_rank(module: Module, input: Tensor, *ranks: int, error: type[Exception] = ValueError) -> None:
    if input.ndim not in ranks:
        expected = " or ".join(f"{rank}D" for rank in ranks)
        raise error(f"{type(module).__name__}: expected {expected} input (got {input.ndim}D input)")
