"""The Python functions through which people call operators.

An entry picks a function by the shape of the call. That function is generated: it tests the types
for just the overloads that fit the shape, fills in their defaults, and calls the fused function for
the key set. Values of other types than the canonical ones take a slower way round, `call_leniently`.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core.caches import remember
from rushlight._core.device import backend_key
from rushlight._core.errors import NAMEABLE, name_own_error
from rushlight._core.keys import OVERRIDES, has_overrides, modes
from rushlight._core.tensor import Tensor
from rushlight._dispatch import arguments as values
from rushlight._dispatch import documentation
from rushlight._dispatch.binding import Binding, Fit, bindings, match
from rushlight._dispatch.fusion import dispatch, fuse
from rushlight._dispatch.overrides import built_in_functions, is_overridden, override, override_simple
from rushlight._dispatch.results import result_type
from rushlight._dispatch.source import Source, as_tuple
from rushlight._dispatch.table import Function, Operator
from rushlight.schema import Type

_CALLS_BEFORE_COMPILING = 8


def make_entry(
    name: str, overloads: Sequence[Operator], is_method: bool = False, public: Function | None = None
) -> Function:
    """A function that takes any call to any of `overloads`. Overrides are shown it, or else `public`."""
    by_shape: dict[Any, Function] = {}
    group = Overloads(name, overloads, is_method, by_shape)

    def entry(*args: object, **kwargs: object) -> Any:
        try:  # A `try` costs nothing until something is raised.
            if kwargs:
                function = by_shape.get((len(args), *kwargs)) or group.specialise(len(args), tuple(kwargs))
                return function(*args, *kwargs.values())
            return (by_shape.get(len(args)) or group.specialise(len(args), ()))(*args)
        except NAMEABLE as error:
            name_own_error(error, group.name if group.name.isidentifier() else group.operators[0]._name)
            raise

    group.show_as(public or entry)
    entry.__name__ = name
    entry.__qualname__ = f"Tensor.{name}" if is_method else name
    entry.__module__ = "rushlight"
    entry.__doc__, entry.__annotations__ = documentation.docstring(name, overloads, is_method), {}
    entry.__wrapped__ = group  # type: ignore[attr-defined]  # where `help` finds the signature
    return entry


def make_special_method(
    name: str,
    overloads: Sequence[Operator],
    is_reflected: bool,
    public: Function | None = None,
    from_array: Function | None = None,
) -> Function:
    """`__add__`, `__radd__` or the like. Its call has one shape, so it is just the function for that.

    It declines an array, whose reflected method then calls the ufunc, unless it has `from_array` to convert one.
    """
    count = sum(not (each.default or each.is_keyword_only) for each in overloads[0].schema.arguments)
    receiver = int(is_reflected)  # the receiver's place among the operator's arguments
    group = Overloads(name, overloads, False, {})
    found = [each for each in group.bindings(count, ()) if each.operator.schema.arguments[receiver].type.is_tensor]

    def call_leniently(*given: object) -> Any:
        if not isinstance(given[receiver], Tensor):
            raise TypeError(f"{name}(): expected to be called on a tensor, but got {_describe(given[receiver])}")
        if is_overridden(given) and all(map(_is_operand, given)):
            return override(group.public, given[::-1] if is_reflected else given, {}, may_decline=True)
        if from_array and isinstance(given[-1], np.ndarray):
            return method(given[0], from_array(name, *given))
        return _call_first_match(found, given)

    parameters = [f"a{place}" for place in range(count)][:: -1 if is_reflected else 1]
    method = generate(group, found, parameters, (), call_leniently)
    group.show_as(public or method)
    method.__name__, method.__module__ = name, "rushlight"
    method.__qualname__, method.__doc__ = f"Tensor.{name}", overloads[0].__doc__
    return method


def _is_operand(value: object) -> bool:
    """Any other value is left to its own reflected method, and no override is shown a call that cannot work."""
    return isinstance(value, numbers.Number | np.bool_) or hasattr(type(value), "__torch_function__")


class Overloads:
    """The overloads behind one public name."""

    public: Function

    def __init__(
        self, name: str, operators: Sequence[Operator], is_method: bool, by_shape: dict[Any, Function]
    ) -> None:
        self.name, self.operators, self.is_method, self._by_shape = name, operators, is_method, by_shape
        self._bindings: dict[tuple[int, tuple[str, ...]], list[Binding]] = {}
        self._calls: Counter[tuple[int, tuple[str, ...]]] = Counter()

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self.call_leniently(len(args), tuple(kwargs), *args, *kwargs.values())

    def show_as(self, public: Function) -> None:
        """Say which function overrides are shown for these calls."""
        self.public = public
        if self.operators[0].namespace == "aten":
            built_in_functions.add(public)

    def bindings(self, count: int, keywords: tuple[str, ...]) -> list[Binding]:
        shape = (count, keywords)
        found = self._bindings.get(shape)
        if found is None:
            found = [binding for each in self.operators for binding in bindings(each, *shape, self.is_method)]
            remember(self._bindings, shape, found)
        return found

    def specialise(self, count: int, keywords: tuple[str, ...]) -> Function:
        """The function for a shape of call. Compiling pays only if the shape recurs, so the first calls go without."""
        otherwise = functools.partial(self.call_leniently, count, keywords)
        found = self.bindings(count, keywords)
        if not found:
            return otherwise
        self._calls[count, keywords] += 1
        if self._calls[count, keywords] <= _CALLS_BEFORE_COMPILING:
            return functools.partial(_call_without_compiling, found, otherwise)
        function = generate(self, found, [f"a{place}" for place in range(count + len(keywords))], keywords, otherwise)
        self._by_shape[(count, *keywords) if keywords else count] = function
        return function

    def call_leniently(self, count: int, keywords: tuple[str, ...], *given: object) -> Any:
        named = dict(zip(keywords, given[count:], strict=True))
        if is_overridden(given):
            return override(self.public, given[:count], named)
        outs = named.get("out", ...)
        if outs is None or (isinstance(outs, tuple | list) and not self.operators[0].schema.returns[0].type.is_list):
            del named["out"]
            named.update(zip(self._out_names(len(outs)), outs, strict=True) if outs is not None else {})
        elif isinstance(outs, Tensor) and any(each._traits.is_factory for each in self.operators):
            _take_tensor_options(self.name, named, outs)
        given, keywords = (*given[:count], *named.values()), tuple(named)
        result = _call_first_match(self.bindings(count, keywords), given)
        if result is not NotImplemented:
            return result
        got = [*map(_describe, given[:count]), *(f"{name}={_describe(value)}" for name, value in named.items())]
        forms = [f"  {self.name}({', '.join(map(str, each.schema.arguments))})" for each in self.operators]
        raise TypeError(f"{self.name}(): got ({', '.join(got)}), but expected one of\n" + "\n".join(forms))

    def _out_names(self, count: int) -> list[str]:
        for operator in self.operators:
            names = [argument.name for argument in operator.schema.arguments if argument.is_out]
            if len(names) == count > 1:
                return names
        raise TypeError(f"{self.name}(): it does not have {count} results for `out=` to receive")

    @property
    def __signature__(self) -> inspect.Signature:
        return documentation.signature(self.operators, self.is_method)


def _take_tensor_options(name: str, named: dict[str, Any], out: Tensor) -> None:
    """A factory's `out=` form has no tensor options, but a call may still give those that `out` has."""
    named.pop("pin_memory", None)
    for option, base in (("dtype", "ScalarType"), ("layout", "Layout"), ("device", "Device")):
        with contextlib.suppress(KeyError, values.Mismatch):  # a value of the wrong type stays, and fits no overload
            asked, actual = values.convert(named[option], Type(base, is_optional=True)), getattr(out, option)
            if asked is not None and getattr(asked, "type", asked) != getattr(actual, "type", actual):
                raise RuntimeError(f"{name}(): expected `out` to have the {option} {asked}, but got {actual}")
            del named[option]


def generate(
    group: Overloads, found: list[Binding], parameters: list[str], keywords: tuple[str, ...], otherwise: Function
) -> Function:
    """A function of `parameters`, the last of which stand for `keywords`. In the call's order they are a0, a1, ..."""
    source = Source(group.name.replace(".", "$"), parameters, f"{group.name}()")
    source.use(
        fuse,
        has_overrides,
        override,
        override_simple,
        OVERRIDES=OVERRIDES,
        modes=modes,
        otherwise=otherwise,
        group=group,
    )
    count = len(parameters) - len(keywords)
    named = [
        f"{source.constant(f'$keyword{place}', keyword)}: a{place}" for place, keyword in enumerate(keywords, count)
    ]
    context = f"(group.public, {as_tuple(parameters[:count])}, {{{', '.join(named)}}})"
    for number, binding in enumerate(found):
        _emit_overload(source, binding, number, context)
    source.add(f"return otherwise({', '.join(sorted(parameters, key=lambda each: int(each[1:])))})")
    return source.compile()


def _emit_overload(source: Source, binding: Binding, number: int, context: str) -> None:
    tests, passed, key_sets, layouts, devices = [], [], [], [], ["None"]
    for argument in binding.operator.schema.arguments:
        place, type_ = binding.places[argument.name], argument.type
        if place is None:
            default = values.default_value(argument) if argument.default else None
            passed.append(source.constant(f"${argument.name}$default{number}", default))
            continue
        if isinstance(place, range):
            tests += [f"type(a{each}) is int" for each in place]
            passed.append(as_tuple(f"a{each}" for each in place))
            continue
        test, value, objects = values.exact_test(type_, f"a{place}", number)
        source.use(**objects)
        tests.append(test)
        passed.append(value)
        if type_.base == "Device":
            devices.append(value)
        elif type_.base == "Layout" and not type_.is_list:
            layouts.append(f"(0 if {value} is None else {value}._keys_)")
        elif type_.is_tensor and type_.is_list:
            source.use(keys_of)
            key_sets.append(f"keys_of({value})")
        elif type_.is_tensor:
            key_sets.append(f"(0 if {value} is None else {value}._keys_)" if type_.is_optional else f"{value}._keys_")
    if not key_sets:
        source.use(backend_key)
        key_sets.append(f"backend_key({devices[-1]})")

    source.use(**{f"operator{number}": binding.operator, f"fused{number}": binding.operator._fused})
    call = f"function({', '.join(passed)})"
    if named_tuple := result_type(binding.operator):
        source.use(**{f"named{number}": named_tuple})
        call = f"named{number}({call})"
    elif binding.requires_grad is not None:
        call += f".requires_grad_(a{binding.requires_grad})"
    with source.when(" and ".join(tests)):
        source.add(f"keys = {' | '.join(key_sets + layouts)} | modes.keys", f"function = fused{number}.get(keys)")
        with source.when("function is None"):
            if _gives_one_new_tensor(binding):
                arguments = f"operator{number}, keys, {as_tuple(passed)}, {context}"
                source.add(f"if keys & OVERRIDES: return override_simple({arguments})")
            else:
                source.add(f"if has_overrides(keys): return override{context}")
            source.add(f"function = fuse(operator{number}, keys)")
        source.add(f"return {call}")


def _gives_one_new_tensor(binding: Binding) -> bool:
    schema = binding.operator.schema
    is_new = schema.namespace == "aten" and [each.type for each in schema.returns] == [Type("Tensor")]
    return (
        is_new
        and binding.requires_grad is None
        and not any(each.type.is_tensor and each.type.is_list for each in schema.arguments)
    )


def keys_of(tensors: Sequence[Tensor | None] | None) -> int:
    key_set = 0
    for tensor in tensors or ():
        if tensor is not None:
            key_set |= tensor._keys_
    return key_set


def _call_without_compiling(found: list[Binding], otherwise: Function, *given: object) -> Any:
    """What the generated function does: the first overload that needs no value converted, or else `otherwise`."""
    matched = None if is_overridden(given) else match(found, given, (Fit.EXACT,))
    return _call(*matched, given) if matched else otherwise(*given)


def _call_first_match(found: list[Binding], given: tuple[object, ...]) -> Any:
    """The result of the first overload that can take these values, or NotImplemented."""
    matched = match(found, given, (Fit.CONVERTED, Fit.NUMBERS_WRAPPED))
    return _call(*matched, given) if matched else NotImplemented


def _call(binding: Binding, arguments: list[Any], given: tuple[object, ...]) -> Any:
    result = dispatch(binding.operator, *arguments)
    if named_tuple := result_type(binding.operator):
        return named_tuple(result)
    return result if binding.requires_grad is None else result.requires_grad_(given[binding.requires_grad])


def _describe(value: object) -> str:
    if isinstance(value, tuple | list):
        rest = ", ..." if len(value) > 4 else ""
        return f"{type(value).__name__} of ({', '.join(map(_describe, value[:4]))}{rest})"
    return type(value).__name__
