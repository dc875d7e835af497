"""There is no compiler, and compiling changes no result, so programs run as written. See Note [Truthful answers]."""

import functools
from typing import Any

from rushlight._core.errors import warn
from rushlight._unavailable import NO_COMPILER, always, no_effect, no_scope, refusals, unchanged

is_compiling = is_dynamo_compiling = is_exporting = always(False)
disable = allow_in_graph = assume_constant_result = unchanged
reset = cudagraph_mark_step_begin = no_effect
set_stance = no_scope


def compile(model: Any = None, *, disable: bool = False, **options: Any) -> Any:
    """The module or function itself, or with none a decorator that gives it. The first call warns of that."""
    if not (model is None or callable(model)):
        raise TypeError(f"compile(): expected a module or a function, but got {type(model).__name__}")
    if not disable:
        _say_so()
    return unchanged(model)


@functools.cache
def _say_so() -> None:
    warn("compile() returns its argument as it is: rushlight has no compiler")


__getattr__ = refusals(__name__, NO_COMPILER)
