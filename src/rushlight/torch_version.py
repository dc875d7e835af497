"""The version of PyTorch that rushlight follows, which is its own while it stands in for PyTorch."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

__all__ = ["TorchVersion"]

_FORM = re.compile(r"v?(\d+(?:\.\d+)*)(?:[-._]?(dev|a|b|rc|post)(\d*))?(?:\.dev\d*)?(?:\+[\w.]+)?")
_STAGES = ("dev", "a", "b", "rc", None, "post")


def _rank(version: object) -> tuple[Any, ...] | None:
    """What orders versions, or None for what is no version."""
    found = _FORM.fullmatch(".".join(map(str, version)) if isinstance(version, tuple | list) else str(version))
    if found is None:
        return None
    release = re.sub(r"(\.0+)+$", "", found[1])
    return [int(number) for number in release.split(".")], _STAGES.index(found[2]), int(found[3] or 0)


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> bool:
        ranks = _rank(self), _rank(other)
        return compare(str(self), other) if None in ranks else compare(*ranks)

    return method


class TorchVersion(str):
    """A string that compares as a version, with strings, tuples and `packaging`'s versions.

    >>> TorchVersion("2.13.0") > "2.9", TorchVersion("2.13.0") >= (2, 13)
    (True, True)
    """

    __slots__ = ()
    __hash__ = str.__hash__
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


__version__ = TorchVersion("2.13.0")
