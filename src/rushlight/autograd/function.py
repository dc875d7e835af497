"""Operations with a hand-written derivative."""

from rushlight._autograd.function import Function, FunctionCtx, once_differentiable

__all__ = ["Function", "FunctionCtx", "InplaceFunction", "once_differentiable"]


class InplaceFunction(Function):
    """The older base of a `Function` that may write its input."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace
