"""Transforms that take a function of tensors and give another. They nest in any order."""

from rushlight._unavailable import NO_VMAP, refusal
from rushlight.func._derivatives import grad, grad_and_value, jvp, vjp
from rushlight.func._functionalize import functionalize
from rushlight.func._stateless import functional_call

__all__ = ["functional_call", "functionalize", "grad", "grad_and_value", "jvp", "vjp", "vmap"]

vmap = refusal(f"{__name__}.vmap", NO_VMAP)
