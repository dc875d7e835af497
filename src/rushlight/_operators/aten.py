"""Every built-in operator as a function, private ones included: `aten.cat(tensors, dim=0)`.

Declarations call each other through this module, so they never import each other. The stub beside
it is generated from the table, by `make stubs`.
"""

from typing import Any

from rushlight._dispatch.entry import make_entry as _make_entry
from rushlight._dispatch.table import packets as _packets


def __getattr__(name: str) -> Any:
    if ("aten", name) not in _packets:
        raise AttributeError(f"rushlight has no operator aten::{name}")
    globals()[name] = entry = _make_entry(name, _packets["aten", name]._operators)
    return entry
