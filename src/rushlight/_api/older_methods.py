"""The methods that older programs call, which are not operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from rushlight._api.construction import tensor
from rushlight._core.limits import Number
from rushlight._core.tensor import Tensor


def _map_elements(name: str, function: Callable[..., Number], written: Tensor, *others: Tensor) -> None:
    if any(each.requires_grad for each in (written, *others)):
        raise RuntimeError(f"{name}(): a tensor requires grad, and no gradient would be recorded; detach() it")
    columns = (each.expand_as(written).flatten().tolist() for each in (written, *others))
    written.copy_(tensor(list(map(function, *columns)), dtype=written.dtype).view(written.shape))


class OlderMethods(Tensor):
    __slots__ = ()

    def apply_(self, callable: Callable[[Any], Any]) -> Self:
        """Replace each element by what a Python function gives for it. This is slow."""
        _map_elements("apply_", callable, self)
        return self

    def map_(self, other: Tensor, callable: Callable[[Any, Any], Any]) -> Self:
        """As `apply_`, with the matching element of `other` as a second argument."""
        _map_elements("map_", callable, self, other)
        return self

    def map2_(self, x: Tensor, y: Tensor, callable: Callable[[Any, Any, Any], Any]) -> Self:
        """As `apply_`, with the matching elements of `x` and `y` as further arguments."""
        _map_elements("map2_", callable, self, x, y)
        return self

    def resize(self, *sizes: int) -> Tensor:
        """The older spelling of `reshape`."""
        return self.reshape(sizes)

    def resize_as(self, other: Tensor) -> Tensor:
        """The older spelling of `reshape_as`."""
        return self.reshape_as(other)

    def dequantize(self) -> Tensor:
        """The tensor as float32. No tensor here is quantized."""
        return self.float()

    def lu(self, pivot: bool = True, get_infos: bool = False) -> Any:
        """The older spelling of `linalg.lu_factor_ex`."""
        from rushlight._api.older import lu

        return lu(self, pivot, get_infos)

    def smm(self, mat2: Tensor) -> Tensor:
        """This sparse matrix times a dense one, as a COO matrix."""
        from rushlight._api.older import smm

        return smm(self, mat2)

    def sspaddmm(self, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
        """`beta * self + alpha * mat1.smm(mat2)`."""
        from rushlight._api.older import sspaddmm

        return sspaddmm(self, mat1, mat2, beta=beta, alpha=alpha)
