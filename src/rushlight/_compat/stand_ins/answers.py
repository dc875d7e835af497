"""What the rows of the stand-ins' table are made of. See Note [Truthful answers]."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn, TypeVar

from rushlight._core.unavailable import refuse

_Answer = TypeVar("_Answer")


class Row:
    """What one module has. Several names are one string, with spaces between them."""

    def __init__(
        self,
        doc: str = "",
        members: Mapping[str, object] | None = None,
        *,
        borrowed: Mapping[str, str] | None = None,
        refused: str = "",
        reason: str = "",
        same_as: str = "",
    ) -> None:
        self.doc = doc
        self.members = members or {}
        self.borrowed = borrowed or {}  # By the module that defines them. "new=old" renames one.
        self.refused = refused  # These can be imported, and raise when they are used.
        self.reason = reason  # Why they raise, and why other names are missing.
        self.same_as = same_as  # A module that answers for all other names.


def always(answer: _Answer) -> Callable[..., _Answer]:
    """A function for a question that has one answer here. Each caller gets a list or a dict of its own."""

    def question(*args: Any, **kwargs: Any) -> _Answer:
        return answer.copy() if isinstance(answer, list | dict) else answer  # type: ignore[return-value]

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


class _Refusal(type):
    """Its classes raise when called. Being classes, they still serve in annotations, `isinstance` and as bases."""

    _public_name: str
    _reason: str

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(cls._public_name, cls._reason)

    def __getattr__(cls, name: str) -> Any:
        if not name.isupper():
            raise AttributeError(f"{cls._public_name}.{name} is not available: {cls._reason}")
        return refusal(f"{cls._public_name}.{name}", cls._reason)  # A constant may be a default argument.


def refusal(name: str, reason: str) -> Any:
    """What stands for the function or class of this full name."""
    module, _, own_name = name.rpartition(".")
    members = {"_public_name": name, "_reason": reason, "__module__": module, "__doc__": f"Not available: {reason}."}
    return _Refusal(own_name, (), members)
