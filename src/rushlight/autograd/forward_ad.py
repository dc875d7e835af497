"""Forward-mode differentiation: tensors that carry a tangent through every operator.

>>> import rushlight as torch
>>> with dual_level():
...     x = make_dual(torch.tensor(3.0), torch.tensor(1.0))
...     unpack_dual(x * x).tangent
tensor(6.)
"""

from __future__ import annotations

from contextlib import ContextDecorator
from typing import NamedTuple

from rushlight._core.tensor import Tensor
from rushlight._transforms.forward_mode.duals import DualLevel

__all__ = ["UnpackedDualTensor", "dual_level", "enter_dual_level", "exit_dual_level", "make_dual", "unpack_dual"]


class UnpackedDualTensor(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


def enter_dual_level() -> int:
    """Begin a derivative, and return its level. Levels nest, for higher orders, and belong to the thread."""
    DualLevel().__enter__()
    return len(DualLevel.active()) - 1


def exit_dual_level(*, level: int | None = None) -> None:
    """End the innermost derivative, and drop its tangents."""
    if not DualLevel.active() or level not in (None, len(DualLevel.active()) - 1):
        raise RuntimeError("exit_dual_level(): only the innermost open level can be left")
    DualLevel.active()[-1].__exit__()


class dual_level(ContextDecorator):
    """The block in which `make_dual` may be used. Its tangents do not outlive it."""

    def __enter__(self) -> int:
        return enter_dual_level()

    def __exit__(self, *exception: object) -> None:
        exit_dual_level()


def _level(index: int | None) -> DualLevel:
    if not 0 <= (index or 0) < len(DualLevel.active()):
        raise RuntimeError("there is no such forward-mode level; enter one with dual_level()")
    return DualLevel.active()[-1 if index is None else index]


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """A view of `tensor` that carries `tangent`: the tensor itself if it lies alike, and otherwise a copy."""
    chosen = _level(level)
    if not (tensor._layout_.is_differentiable and tangent._layout_.is_differentiable):
        raise ValueError(
            f"make_dual(): expected floating point or complex tensors, but got {tensor.dtype} and {tangent.dtype}"
        )
    if tensor.shape != tangent.shape:
        raise RuntimeError(
            f"make_dual(): expected a tangent of size {list(tensor.shape)}, but got {list(tangent.shape)}"
        )
    if tensor.device != tangent.device:
        raise RuntimeError(f"make_dual(): expected a tangent on {tensor.device}, but got one on {tangent.device}")
    with chosen.beneath():
        if chosen.tangent_of(tensor) is not None or chosen.tangent_of(tangent) is not None:
            raise RuntimeError("make_dual(): the tensor or its tangent already has a tangent at this level")
        dual = tensor[...]
        chosen.adopt(dual, tangent)
    return dual


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """A view of the tensor without its tangent, and that tangent, which is None if it has none."""
    if level is None and not DualLevel.active():
        return UnpackedDualTensor(tensor, None)
    chosen = _level(level)
    with chosen.beneath():
        tangent, primal = chosen.tangent_of(tensor), tensor[...]
        chosen.share(primal, None)
    return UnpackedDualTensor(primal, tangent)
