"""The stand-ins for what has no meaning here.

Note [Truthful answers]
A program that only mentions an accelerator or a compiler must run, and one that depends on it must stop.
So a question gets its true answer (`always`), a hint that cannot change a result is accepted (`no_effect`,
`no_scope`, `unchanged`), and all else can be imported but raises when it is used (`refusals`).
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")


def always(answer: _T) -> Callable[..., _T]:
    """A function for a question that has one answer here."""

    def question(*args: Any, **kwargs: Any) -> _T:
        return answer

    question.__doc__ = f"Always {answer!r} in rushlight."
    return question


def no_effect(*args: Any, **kwargs: Any) -> None:
    """Does nothing, as rushlight has nothing for it to act on."""


@contextlib.contextmanager
def no_scope(*args: Any, **kwargs: Any) -> Iterator[None]:
    """A context manager and decorator that does nothing, as rushlight has nothing for it to act on."""
    yield


def unchanged(fn: Any = None, *args: Any, **kwargs: Any) -> Any:
    """A decorator, with or without arguments, that leaves the function as it is."""
    return fn if callable(fn) else unchanged


def refuse(name: str, reason: str) -> NoReturn:
    raise NotImplementedError(f"{name} is not available: {reason}")


class _Refusal(type):
    """Its classes raise when called. Being classes, they still serve in annotations, `isinstance` and as bases."""

    _public_name: str
    _reason: str

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(cls._public_name, cls._reason)

    def __getattr__(cls, name: str) -> Any:
        if not name.isupper():
            raise AttributeError(f"{cls._public_name}.{name} is not available: {cls._reason}")
        return refusal(f"{cls._public_name}.{name}", cls._reason)  # it may be a default argument


def refusal(name: str, reason: str) -> Any:
    """What stands for the function or class of this full name."""
    module, _, own_name = name.rpartition(".")
    members = {"_public_name": name, "_reason": reason, "__module__": module, "__doc__": f"Not available: {reason}."}
    return _Refusal(own_name, (), members)


def refusals(module: str, reason: str, names: str = "") -> Callable[[str], Any]:
    """The `__getattr__` of a module whose `names` raise when they are used, and whose other gaps say why."""

    def find(name: str) -> Any:
        if name not in names.split():
            raise AttributeError(f"module {module!r} has no attribute {name!r}: {reason}")
        return vars(sys.modules[module]).setdefault(name, refusal(f"{module}.{name}", reason))

    return find


NO_ACCELERATOR = "rushlight has no CUDA, MPS or XPU device"
NO_COMPILER = "rushlight runs programs as they are written, and neither compiles nor exports them"
NO_DOWNLOADS = "rushlight downloads nothing; fetch the file, and open it with load()"
NO_PROFILER = "rushlight has no profiler of its own; Python's, such as cProfile, see its operators"
NO_SPARSE = "rushlight has no sparse layouts"
NO_VMAP = "rushlight has no batching transform; write the batch dimension out, or loop and stack"
