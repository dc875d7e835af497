"""Finds the compiled runtime, and the best library of kernels for this processor.

`RUSHLIGHT_KERNELS` overrides the choice: it names an instruction set, or `reference` for none.
"""

import functools
import importlib
import os
import sys
import warnings
from types import ModuleType
from typing import TYPE_CHECKING

REFERENCE = "reference"

_requested = os.environ.get("RUSHLIGHT_KERNELS", "")

# The loader's reason for each part that was built but did not load: the runtime, or an instruction set's kernels.
load_failures: dict[str, str] = {}


def _import_runtime() -> ModuleType | None:
    name = f"{__name__}._runtime"
    try:
        return importlib.import_module(name)
    except ImportError as error:
        if not isinstance(error, ModuleNotFoundError) or error.name != name:
            load_failures["runtime"] = str(error)
        elif name not in sys.modules and (others := _runtime_files()):  # None in sys.modules hides it on purpose.
            load_failures["runtime"] = f"{others[0]} was built for another Python than {sys.implementation.cache_tag}"
    return None


def _runtime_files() -> list[str]:
    paths = [os.path.join(folder, name) for folder in filter(os.path.isdir, __path__) for name in os.listdir(folder)]
    return [path for path in paths if os.path.basename(path).startswith("_runtime.") and path.endswith(".so")]


if TYPE_CHECKING:
    from rushlight._native import _runtime as runtime

    is_built = True
else:
    runtime = _import_runtime()
    is_built = runtime is not None


def _choices() -> list[str]:
    """The choices that this processor runs, best first. A build may have left some out."""
    return [*(runtime.instruction_sets() if is_built else ()), REFERENCE]


def _library_path(instruction_set: str) -> str:
    return os.path.join(os.path.dirname(runtime.__file__), f"libkernels_{instruction_set}.so")


def _load(instruction_set: str) -> dict[str, int] | None:
    if instruction_set == REFERENCE:
        return {}
    extended = instruction_set.rpartition("+")[0]
    if (inherited := _load(extended) if extended else {}) is None:
        return None
    try:
        return inherited | runtime.load_kernels(_library_path(instruction_set))
    except ImportError as error:
        load_failures[instruction_set] = str(error)
        return None


def _failures_in_words() -> str:
    return "".join(f"\n  {part}: {reason}" for part, reason in load_failures.items())


def instruction_sets() -> list[str]:
    """The choices that are installed and load here, best first."""
    installed = [name for name in _choices() if name == REFERENCE or os.path.exists(_library_path(name))]
    return [name for name in installed if _load(name) is not None]


if _requested and _requested not in _choices():
    raise ImportError(f"RUSHLIGHT_KERNELS is {_requested!r}, but only {_choices()} can run here{_failures_in_words()}")


@functools.cache
def _active_library() -> tuple[str, dict[str, int]]:
    """The requested library, or else the best that loads. Only the first use of a kernel pays for loading it."""
    for name in [_requested] if _requested else _choices():
        if (found := _load(name)) is not None:
            return name, found
    raise ImportError(f"RUSHLIGHT_KERNELS is {_requested!r}, but those kernels did not load:{_failures_in_words()}")


def active_instruction_set() -> str:
    return _active_library()[0]


def activate(instruction_set: str) -> None:
    """Switch libraries. Plans that were made before keep their kernels until they are dropped."""
    global _requested
    _requested = instruction_set
    _active_library.cache_clear()
    kernels.cache_clear()


@functools.cache
def kernels() -> dict[str, int]:
    """The active kernels' addresses by name. The first call warns if they are slower ones that nobody asked for."""
    name, found = _active_library()
    if _requested:
        return found
    if "runtime" in load_failures or name != _choices()[0]:
        warnings.warn(
            f"rushlight could not load its best native code, so it runs on the slower {name} kernels."
            f"{_failures_in_words()}\n"
            f"Remove that cause or install rushlight again here, or set RUSHLIGHT_KERNELS={name} to hide this.",
            stacklevel=2,
        )
    elif not is_built:
        warnings.warn(
            "rushlight was installed without its native kernels, so it runs on the slower NumPy ones. "
            "Install it again where GCC or Clang is present, or set RUSHLIGHT_KERNELS=reference to hide this.",
            stacklevel=2,
        )
    return found
