"""Utilities."""

import typing as _typing

from rushlight._core.lazy import lazy_exports as _lazy_exports

if _typing.TYPE_CHECKING:
    from rushlight.utils import benchmark as benchmark
    from rushlight.utils import checkpoint as checkpoint
    from rushlight.utils import data as data
    from rushlight.utils import dlpack as dlpack
    from rushlight.utils import flop_counter as flop_counter
    from rushlight.utils import hooks as hooks
    from rushlight.utils._swapping import swap_tensors as swap_tensors
else:
    _MODULES = ("_python_dispatch", "_pytree", "benchmark", "checkpoint", "data", "dlpack", "flop_counter", "hooks")
    __getattr__, __dir__ = _lazy_exports(__name__, dict.fromkeys(_MODULES, "") | {"_swapping": "swap_tensors"})
