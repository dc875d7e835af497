"""Finds the compiled runtime, and the best library of kernels for this processor.

`RUSHLIGHT_KERNELS` overrides the choice: it names an instruction set, or `reference` for none.
"""

import functools
import os
import warnings
from typing import TYPE_CHECKING, NoReturn

REFERENCE = "reference"

# What an operand takes from the arguments of a launch: `Role` in native/runtime/launch.h.
READ, WRITE, ABSENT, NUMBER, RESULT = range(5)

_requested = os.environ.get("RUSHLIGHT_KERNELS", "")

if TYPE_CHECKING:
    from rushlight._native import _runtime as runtime

    is_built = True
else:
    try:
        from rushlight._native import _runtime as runtime
    except ImportError:
        runtime = None
    is_built = runtime is not None


def instruction_sets() -> list[str]:
    """The choices that can run here, best first."""
    return [*(runtime.instruction_sets() if is_built else ()), REFERENCE]


_active = _requested or instruction_sets()[0]
if _active not in instruction_sets():
    raise ImportError(f"RUSHLIGHT_KERNELS is {_requested!r}, but this machine runs only {instruction_sets()}")


def active_instruction_set() -> str:
    return _active


def activate(instruction_set: str) -> None:
    """Switch libraries. Plans that were made before keep their kernels until they are dropped."""
    global _active
    _active = instruction_set
    kernels.cache_clear()


@functools.cache
def kernels() -> dict[str, object]:
    """The active library's kernels by name."""
    if not is_built and not _requested:
        warnings.warn(
            "rushlight was installed without its native kernels, so it runs on the slower NumPy ones. "
            "Install it again where GCC or Clang is present, or set RUSHLIGHT_KERNELS=reference to hide this.",
            stacklevel=2,
        )
    if _active == REFERENCE:
        return {}
    return runtime.load_kernels(os.path.join(os.path.dirname(runtime.__file__), f"libkernels_{_active}.so"))


def never_declined(*arguments: object) -> NoReturn:
    """The fallback of a launch whose operands are ours, and so are always fit for it."""
    raise RuntimeError("internal error: a native kernel declined operands that were made for it")
