"""Utilities."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from rushlight._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from rushlight.utils import checkpoint as checkpoint
    from rushlight.utils import data as data
    from rushlight.utils import dlpack as dlpack
    from rushlight.utils import hooks as hooks
else:
    _MODULES = ("_python_dispatch", "_pytree", "checkpoint", "data", "dlpack", "hooks")
    __getattr__, __dir__ = _lazy_exports(__name__, dict.fromkeys(_MODULES, ""))
