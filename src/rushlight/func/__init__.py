"""Transforms that take a function of tensors and give another. They nest in any order."""

from typing import TYPE_CHECKING

from rushlight._core.lazy import claim as _claim
from rushlight._core.lazy import lazy_exports as _lazy_exports
from rushlight._transforms.functionalize.functionalizer import functionalize
from rushlight.func._derivatives import grad, grad_and_value, jvp, vjp
from rushlight.func._jacobians import hessian, jacfwd, jacrev, linearize
from rushlight.func._stateless import functional_call, replace_all_batch_norm_modules_, stack_module_state
from rushlight.func._vmap import vmap

__all__ = [
    "functional_call",
    "functionalize",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "replace_all_batch_norm_modules_",
    "stack_module_state",
    "vjp",
    "vmap",
]

_claim(__name__, functionalize)
if not TYPE_CHECKING:
    __getattr__, __dir__ = _lazy_exports(__name__, {})
