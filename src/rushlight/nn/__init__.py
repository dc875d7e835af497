"""Neural networks: modules, their functional forms, and ways to initialise them."""

from typing import TYPE_CHECKING as _TYPE_CHECKING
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

if _TYPE_CHECKING:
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
