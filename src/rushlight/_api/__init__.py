"""Binds the operator table, and the methods that are not operators, to `Tensor`. This is the only place that does."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from rushlight._api.autograd_methods import AutogradMethods
from rushlight._api.conversion import ConversionMethods
from rushlight._api.copying import CopyingMethods
from rushlight._api.indexing import IndexingMethods
from rushlight._api.numpy_methods import NumpyMethods, as_update
from rushlight._api.older_methods import OlderMethods
from rushlight._api.placement import PlacementMethods
from rushlight._api.subclassing import SubclassMethods
from rushlight._core.keys import has_overrides, modes
from rushlight._core.tensor import Tensor
from rushlight._dispatch.entry import make_entry, make_special_method
from rushlight._dispatch.overrides import built_in_functions, overridable, override
from rushlight._dispatch.table import Function, Operator
from rushlight._operators import _index, overloads_of, public_names

_OVERRIDABLE = (AutogradMethods, ConversionMethods, CopyingMethods, IndexingMethods, OlderMethods)
HANDWRITTEN = (
    SubclassMethods,
    AutogradMethods,
    ConversionMethods,
    CopyingMethods,
    IndexingMethods,
    NumpyMethods,
    OlderMethods,
    PlacementMethods,
)

# Indexing looks for overrides itself, which is quicker. A copy keeps its class without them.
_NOT_OVERRIDABLE = ("__getitem__", "__setitem__", "__iter__", "__copy__", "__deepcopy__", "__reduce_ex__")

# Overrides are shown `a + b` as `Tensor.add`, and so on, but PyTorch leaves these special methods their own names.
_SHOWN_AS_THEMSELVES = frozenset(
    "eq floordiv pow ipow invert and or xor iand ior ixor lshift rshift ilshift irshift rsub rdiv rtruediv".split()  # noqa: SIM905
)

_Maker = Callable[[str, list[Operator]], Any]


class _LazyMethod:
    """Stands in for a method of `Tensor` until it is first looked up, and then puts the real one in its place."""

    __slots__ = ("_make", "_method", "_operator_name", "_public_name")

    def __init__(self, make: _Maker, public_name: str, operator_name: str) -> None:
        self._make, self._public_name, self._operator_name = make, public_name, operator_name
        self._method: Any = None

    def __get__(self, instance: Tensor | None, owner: type | None = None) -> Any:
        if self._method is None:
            self._method = self._make(self._public_name, overloads_of(self._operator_name))
        if vars(Tensor).get(self._public_name) is self:  # A program may have put its own method there since.
            setattr(Tensor, self._public_name, self._method)
        return self._method.__get__(instance, owner)


def _method(name: str, overloads: list[Operator]) -> Any:
    if not name.startswith("__"):
        return make_entry(name, overloads, is_method=True)
    public = None if name.strip("_") in _SHOWN_AS_THEMSELVES else getattr(Tensor, overloads[0]._name, None)
    return make_special_method(name, overloads, False, public, as_update if overloads[0].schema.is_mutable else None)


def _property(name: str, operator_name: str) -> property:
    """It is a property from the start, so that an assignment means the same before and after the first read."""

    @functools.cache
    def entry() -> Function:
        return make_entry(name, overloads_of(operator_name), is_method=True, public=made.__get__)

    def read(tensor: Tensor) -> Any:
        return entry()(tensor)

    def write(tensor: Tensor, value: object) -> None:
        read(tensor)[...] = value

    is_writable = name in public_names(_index.SETTERS)
    made = property(read, write if is_writable else None, doc=_index.PROPERTY_SUMMARIES[name])
    made.__set_name__(Tensor, name)  # type: ignore[attr-defined]
    return made


def _overridable_property(plain: property) -> property:
    read: Any = plain.fget

    def getter(tensor: Tensor) -> Any:
        return override(made.__get__, (tensor,), {}) if has_overrides(tensor._keys_ | modes.keys) else read(tensor)

    made = property(getter, plain.fset, doc=plain.__doc__)
    built_in_functions.add(made.__get__)
    return made


def _bind() -> None:
    makers: list[tuple[str, _Maker]] = [
        (_index.METHODS, _method),
        (_index.REFLECTED_METHODS, lambda name, overloads: make_special_method(name, overloads, is_reflected=True)),
    ]
    for listing, make in makers:
        for public, name in public_names(listing).items():
            setattr(Tensor, public, _LazyMethod(make, public, name))
    for public, name in public_names(_index.PROPERTIES).items():
        setattr(Tensor, public, _property(public, name))
    for methods in HANDWRITTEN:
        for name, member in vars(methods).items():
            if name in ("__module__", "__doc__", "__slots__", "_class_keys"):
                continue
            is_method = isinstance(member, FunctionType) and name not in _NOT_OVERRIDABLE
            setattr(Tensor, name, overridable(member) if is_method and methods in _OVERRIDABLE else member)
    setattr(Tensor, "data", _overridable_property(vars(Tensor)["data"]))  # noqa: B010  (the stub has it as a tensor)


_bind()
built_in_functions.add(Tensor.__getitem__)
