"""The layers of `nn` as functions. Those that are operators as they stand come straight from the table."""

import typing as _typing
from typing import Any as _Any

from rushlight._core import lazy as _lazy
from rushlight._dispatch.entry import Overloads as _Overloads
from rushlight._dispatch.overrides import overridable as _overridable

if _typing.TYPE_CHECKING:
    from rushlight.nn.functional._activation import *
    from rushlight.nn.functional._attention import *
    from rushlight.nn.functional._convolution import *
    from rushlight.nn.functional._distance import *
    from rushlight.nn.functional._dropout import *
    from rushlight.nn.functional._embedding import *
    from rushlight.nn.functional._layers import *
    from rushlight.nn.functional._loss import *
    from rushlight.nn.functional._normalization import *
    from rushlight.nn.functional._pooling import *
    from rushlight.nn.functional._products import *
    from rushlight.nn.functional._resampling import *
else:
    # Each part loads operators, so they are searched only as far as need be, the most used first.
    _PARTS = """
        layers activation loss normalization dropout embedding convolution pooling resampling distance attention
        products
    """

    def _parts() -> _Any:
        return (_lazy.load(f"{__name__}._{part}") for part in _PARTS.split())

    def __getattr__(name: str) -> _Any:
        if name == "__all__":
            return __dir__()
        for part in () if name.startswith("_") else _parts():
            if name in part.__all__:
                found = getattr(part, name)
                if not isinstance(getattr(found, "__wrapped__", None), _Overloads):  # those are overridable already
                    found = _overridable(found, __name__)
                globals()[name] = found
                return found
        return globals().setdefault(name, _lazy.extra_names.find(__name__, name))

    def __dir__() -> list[str]:
        return sorted(name for part in _parts() for name in part.__all__)
