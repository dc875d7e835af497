"""Binds the operator table, and the methods that are not operators, to `Tensor`. This is the only place that does."""

from __future__ import annotations

from rushlight import _operators  # noqa: F401  (importing it fills the table)
from rushlight._api.autograd_methods import AutogradMethods
from rushlight._api.construction import ConstructionMethods
from rushlight._api.conversion import ConversionMethods
from rushlight._api.indexing import IndexingMethods
from rushlight._core.tensor import Tensor
from rushlight._dispatch import conjugate, python_mode  # noqa: F401  (each registers its layer)
from rushlight._dispatch.entry import make_entry, make_special_method
from rushlight._dispatch.table import packets
from rushlight._operators.declare import forms

HANDWRITTEN = (AutogradMethods, ConstructionMethods, ConversionMethods, IndexingMethods)

# The special methods for which Python also has a reflected and an augmented form.
_BINARY = frozenset("add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split())  # noqa: SIM905


def special_methods() -> dict[str, tuple[str, bool]]:
    """For each special method, the name of its operator and whether it swaps the operands."""
    declared = {public: (name, False) for public, name in forms.methods.items() if public.startswith("__")}
    derived = {}
    for public, (name, _) in declared.items():
        if (stem := public.strip("_")) in _BINARY:
            # Where the order does not matter, the number can stay second and needs no wrapping.
            derived[f"__r{stem}__"] = (name, stem not in ("add", "mul", "and", "or", "xor"))
            if ("aten", f"{name}_") in packets:
                derived[f"__i{stem}__"] = (f"{name}_", False)
    return derived | declared


def _bind() -> None:
    for public, name in forms.methods.items():
        if not public.startswith("__"):
            setattr(Tensor, public, make_entry(public, packets["aten", name]._operators, is_method=True))
    for public, name in forms.properties.items():
        setattr(Tensor, public, property(make_entry(public, packets["aten", name]._operators, is_method=True)))
    for public, (name, is_reflected) in special_methods().items():
        setattr(Tensor, public, make_special_method(public, packets["aten", name]._operators, is_reflected))
    for methods in HANDWRITTEN:
        for name, member in vars(methods).items():
            if name not in ("__module__", "__doc__", "__slots__"):
                setattr(Tensor, name, member)


_bind()
