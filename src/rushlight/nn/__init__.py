"""Neural networks: modules, their functional forms, and ways to initialise them."""

import typing as _typing
from typing import Any as _Any

from rushlight._core.lazy import lazy_exports as _lazy_exports
from rushlight.nn import modules as modules

_FILES = {
    "common_types": "",
    "functional": "",
    "init": "",
    "modules": " ".join(modules._FILES.values()),
    "parallel": "DataParallel",
    "parameter": "Buffer Parameter UninitializedBuffer UninitializedParameter",
    "utils": "",
}


def factory_kwargs(kwargs: dict[str, _Any] | None) -> dict[str, _Any]:
    """The `device`, `dtype` and `memory_format` in `kwargs`, or in its own entry "factory_kwargs"."""
    given = dict(kwargs or {})
    nested = given.pop("factory_kwargs", {})
    if unexpected := (given.keys() - {"device", "dtype", "memory_format"}) | (given.keys() & nested.keys()):
        raise TypeError(f"factory_kwargs(): {sorted(unexpected)} are unknown, or given twice")
    return {**nested, **given}


if _typing.TYPE_CHECKING:
    from rushlight.nn import functional as functional
    from rushlight.nn import init as init
    from rushlight.nn import parallel as parallel
    from rushlight.nn import utils as utils
    from rushlight.nn.modules import *
    from rushlight.nn.parallel import DataParallel as DataParallel
    from rushlight.nn.parameter import Buffer as Buffer
    from rushlight.nn.parameter import Parameter as Parameter
    from rushlight.nn.parameter import UninitializedBuffer as UninitializedBuffer
    from rushlight.nn.parameter import UninitializedParameter as UninitializedParameter

    attention: _Any
else:
    __getattr__, __dir__ = _lazy_exports(__name__, _FILES)
