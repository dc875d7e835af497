"""The tensors that modules own."""

from __future__ import annotations

from typing import Self

from rushlight._core.tensor import Tensor, untracked_alias
from rushlight._operators import aten


class Parameter(Tensor):
    """A leaf tensor that a module lists among its `parameters()` when it is assigned as an attribute."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if not isinstance(data, Tensor | None):
            raise TypeError(f"Parameter(): expected a Tensor, but got {type(data).__name__}")
        parameter: Self = untracked_alias(aten.empty(0) if data is None else data, cls)  # type: ignore[assignment]
        return parameter.requires_grad_(requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"
