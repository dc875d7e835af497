"""Transforms that take a function of tensors and give another. They nest in any order."""

from rushlight._unavailable import NO_VMAP, refusal
from rushlight.func._derivatives import grad, grad_and_value, jvp, vjp
from rushlight.func._functionalize import functionalize

__all__ = ["functionalize", "grad", "grad_and_value", "jvp", "vjp", "vmap"]

vmap = refusal(f"{__name__}.vmap", NO_VMAP)
