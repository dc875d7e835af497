"""Every built-in operator as a function, private ones included: `aten.cat(tensors, dim=0)`.

Declarations call each other through this module, so they never import each other. The stub beside
it is generated from the table, by `make stubs`.
"""

from typing import Any

from rushlight._dispatch.entry import make_entry as _make_entry
from rushlight._operators import overloads_of as _overloads_of


def __getattr__(name: str) -> Any:
    globals()[name] = entry = _make_entry(name, _overloads_of(name))
    return entry
