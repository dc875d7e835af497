"""The classes of named results, each under its operator's name: `max(x, 0)` is a `return_types.max`."""

from __future__ import annotations

from rushlight._dispatch import results as _results
from rushlight._dispatch import table as _table


def _class_of(packet: _table.Packet | None) -> type[_results.NamedResults] | None:
    return next(filter(None, map(_results.result_type, packet._operators if packet else ())), None)


def __getattr__(name: str) -> type[_results.NamedResults]:
    # A call with `out=` gives the same class as one without.
    if found := _class_of(_table.find_packet("aten", name.removesuffix("_out"))):
        return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [each.__name__ for each in _table.all_packets() if each._namespace == "aten" and _class_of(each)]
