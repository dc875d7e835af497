"""The parts of `rushlight`'s namespace that are made when they are first asked for."""

from __future__ import annotations

import os
import sys
from typing import Any, TypeVar, cast

from rushlight._core.lazy import load
from rushlight._dispatch.entry import make_entry
from rushlight._dispatch.table import Function
from rushlight._operators import _index, aten, overloads_of, public_names

_Entry = TypeVar("_Entry", bound=Function)

_FUNCTIONS = public_names(_index.FUNCTIONS)
_TYPE_NAMES = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
_SETTINGS = """
    are_deterministic_algorithms_enabled get_float32_matmul_precision get_num_interop_threads
    is_deterministic_algorithms_warn_only_enabled set_default_device set_default_tensor_type
    set_float32_matmul_precision set_flush_denormal set_num_interop_threads use_deterministic_algorithms
"""
_LAZY_FUNCTIONS = {
    "load": "rushlight.serialization",
    "save": "rushlight.serialization",
    "set_printoptions": "rushlight._api.printing",
    **dict.fromkeys(("asarray", "frombuffer"), "rushlight._interop.buffers"),
    **dict.fromkeys(("from_dlpack", "to_dlpack"), "rushlight._interop.dlpack"),
    **{f"{name}Tensor": "rushlight._api.typed_tensors" for name in _TYPE_NAMES},
    **dict.fromkeys(_SETTINGS.split(), "rushlight._api.settings"),
    **dict.fromkeys(("GradScaler", "autocast", "is_autocast_enabled"), "rushlight.amp"),
    **dict.fromkeys(("_assert", "_check", "get_device", "is_storage", "typename"), "rushlight._api.inspecting"),
    "OutOfMemoryError": "rushlight.cuda",
    "compile": "rushlight.compiler",
    "install_as_torch": "rushlight._mount",
    "vmap": "rushlight.func",
}


def find(name: str) -> Any:
    found: Any
    if name in _FUNCTIONS:
        # One object where there can be, since overrides know a function by its identity, whoever calls it.
        found = getattr(aten, name) if _FUNCTIONS[name] == name else make_entry(name, overloads_of(_FUNCTIONS[name]))
    elif name in _LAZY_FUNCTIONS:
        found = getattr(load(_LAZY_FUNCTIONS[name]), name)
    elif name in _submodules() or name in ("_C", "_dynamo", "_inductor"):
        found = load(f"rushlight.{name}")
    elif name.startswith("_foreach_"):
        found = load("rushlight._api.foreach").make_foreach(name)
    elif name == "__all__":
        # With the submodules, `import *` would replace a program's `random`, `types` and `multiprocessing`.
        return sorted({each for each in names() if not each.startswith("_")} - set(_submodules()))
    else:
        from rushlight._unavailable import NO_SPARSE

        reason = f": {NO_SPARSE}" if name.startswith("sparse_") else ""
        raise AttributeError(f"module 'rushlight' has no attribute {name!r}{reason}")
    setattr(sys.modules["rushlight"], name, found)
    return found


def names() -> list[str]:
    return sorted({*vars(sys.modules["rushlight"]), *_FUNCTIONS, *_LAZY_FUNCTIONS, *_submodules()})


def renamed(function: _Entry, module: str) -> _Entry:
    """An operator's function as a module has it: `aten.fft_rfft` for "rushlight.fft" is called `rfft`."""
    name = function.__name__.removeprefix(module.rpartition(".")[2] + "_")
    entry = make_entry(name, overloads_of(function.__name__))
    entry.__module__ = module
    return cast("_Entry", entry)


def _submodules() -> list[str]:
    entries = os.listdir(os.path.dirname(os.path.dirname(__file__)))
    return [
        name for entry in entries if (name := entry.removesuffix(".py")).isidentifier() and not name.startswith("_")
    ]
