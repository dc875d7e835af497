"""There is no compiler, and compiling changes no result, so programs run as written."""

import functools
from typing import Any

from rushlight._core.errors import warn
from rushlight._core.lazy import lazy_exports


def compile(model: Any = None, *, disable: bool = False, **options: Any) -> Any:
    """The module or function itself, or with none a decorator that gives it. The first call warns of that."""
    if not (model is None or callable(model)):
        raise TypeError(f"compile(): expected a module or a function, but got {type(model).__name__}")
    if not disable:
        _say_so()
    return functools.partial(compile, disable=True) if model is None else model


@functools.cache
def _say_so() -> None:
    warn("compile() returns its argument as it is: rushlight has no compiler")


__getattr__, __dir__ = lazy_exports(__name__, {})
