"""Operators of your own, which get all that a built-in one derives from its schema. See docs/extending.md."""

from rushlight.library._custom import CustomOpDef, custom_op, infer_schema
from rushlight.library._library import Library, fallthrough_kernel
from rushlight.library._opcheck import OpCheckError, opcheck
from rushlight.library._registration import (
    define,
    impl,
    register_autocast,
    register_autograd,
    register_fake,
    register_kernel,
    register_vmap,
)

__all__ = [
    "CustomOpDef",
    "Library",
    "OpCheckError",
    "custom_op",
    "define",
    "fallthrough_kernel",
    "impl",
    "infer_schema",
    "opcheck",
    "register_autocast",
    "register_autograd",
    "register_fake",
    "register_kernel",
    "register_vmap",
]
