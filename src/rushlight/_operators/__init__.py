"""The declarations of the built-in operators, a small family to a file.

A family is imported when one of its operators is first wanted, which keeps start-up short however
many there are. `_index` says which family that is; it is generated from the declarations.
"""

import functools
import os

from rushlight._core.lazy import load
from rushlight._dispatch import table
from rushlight._operators import _index


def _import_families(package: str, folder: str) -> None:
    for entry in sorted(os.listdir(folder)):
        name, extension = os.path.splitext(entry)
        if name.startswith(("_", ".")):
            continue
        if extension == ".py":
            load(f"{package}.{name}")
        elif not extension:
            _import_families(f"{package}.{name}", os.path.join(folder, entry))


@functools.cache
def _load(name: str | None) -> None:
    """Declare every overload of one operator, or with None of all."""
    if name is None:
        _import_families(__name__, os.path.dirname(__file__))
        for namespace, each in list(table.packets):
            if namespace == "aten":
                _load(each)
        return
    for family, names in _index.FAMILIES.items():
        if f" {name} " in names:
            load(f"{__name__}.{family}")
    # The first overload that fits a call takes it, so their order must not depend on that of the imports.
    if packet := table.packets.get(("aten", name)):
        packet._operators[:] = sorted(packet._operators, key=lambda operator: operator._traits.rank)


def overloads_of(name: str) -> list[table.Operator]:
    packet = table.find_packet("aten", name)
    if packet is None:
        raise AttributeError(f"rushlight has no operator aten::{name}")
    return packet._operators


def public_names(listing: str) -> dict[str, str]:
    """One of the index's listings, as the operator's name for each public name."""
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in listing.split()}


table.loaders["aten"] = _load
