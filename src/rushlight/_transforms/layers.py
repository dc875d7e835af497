"""The layers."""

from rushlight._autograd import recording, writes  # noqa: F401
from rushlight._core import keys
from rushlight._core.lazy import load
from rushlight._dispatch import python_mode  # noqa: F401
from rushlight._dispatch.table import Function, Operator, routers
from rushlight._transforms import conjugate  # noqa: F401


def _route_ragged(operator: Operator, key_set: int) -> Function:
    function: Function = load("rushlight._transforms.ragged.routing").route(operator, key_set)
    return function


routers[keys.RAGGED] = _route_ragged
