"""Matches a call to a schema: first its shape, the count of positional arguments and the keywords, then its values."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._core.tensor import Tensor, wrap_number
from rushlight._dispatch.arguments import Mismatch, convert, default_value, is_int_list, is_unconverted, to_number
from rushlight._dispatch.table import Operator
from rushlight.schema import Argument

# Other spellings of keywords: PyTorch's for functions, and NumPy's.
_SYNONYMS = {"input": "self", "split_size_or_sections": "split_size", "axis": "dim", "keepdims": "keepdim"}

# Where an argument's value is among the call's values: one place, several for `view(2, 3)`, or nowhere.
Place = int | range | None


class Binding(NamedTuple):
    operator: Operator
    places: dict[str, Place]
    requires_grad: int | None  # the place of this keyword, which factories take and schemas do not list


def positional_parameters(operator: Operator, is_method: bool) -> list[Argument]:
    """A method's receiver is the argument called `self`, wherever the schema has it."""
    positional = [argument for argument in operator.schema.arguments if not argument.is_keyword_only]
    return sorted(positional, key=lambda argument: argument.name != "self") if is_method else positional


def spreads_sizes(positional: list[Argument]) -> bool:
    """Whether the ints of a list may be given one by one, as in `view(2, 3)`."""
    if not positional or any(argument.name != "self" for argument in positional[:-1]):
        return False
    return is_int_list(positional[-1].type) and not positional[-1].type.length


def bindings(operator: Operator, count: int, keywords: tuple[str, ...], is_method: bool) -> list[Binding]:
    """The ways in which the call fits the operator, types aside."""
    functional = operator._traits.functional
    if not keywords and functional and functional._name == operator._name:
        return []  # This is an `out=` form, and deriving its schema would slow the start of every program.
    arguments = {argument.name: argument for argument in operator.schema.arguments}
    positional = positional_parameters(operator, is_method)
    layouts: list[dict[str, Place]] = []
    if count <= len(positional):
        layouts.append({argument.name: place for place, argument in enumerate(positional[:count])})
    if spreads_sizes(positional) and count >= len(positional):
        leading = {argument.name: place for place, argument in enumerate(positional[:-1])}
        layouts.append({**leading, positional[-1].name: range(len(leading), count)})

    found = []
    for places in layouts:
        requires_grad = None
        for place, keyword in enumerate(keywords, count):
            name = keyword if keyword in arguments else _SYNONYMS.get(keyword, keyword)
            if name == "requires_grad" and name not in arguments and operator._traits.is_factory:
                requires_grad = place
            elif name not in arguments or name in places:
                break
            else:
                places[name] = place
        else:
            if all(
                name in places or argument.default or _is_omissible(argument) for name, argument in arguments.items()
            ):
                found.append(Binding(operator, {name: places.get(name) for name in arguments}, requires_grad))
    return found


def _is_omissible(argument: Argument) -> bool:
    """PyTorch's schemas leave the default off some optional keywords, such as `generator`."""
    return argument.is_keyword_only and argument.type.is_optional and argument.type.base != "str"


class Fit(enum.Enum):
    """How far a call's values may be from what the schema asks for."""

    EXACT = enum.auto()  # This is what a generated entry tests.
    CONVERTED = enum.auto()
    NUMBERS_WRAPPED = enum.auto()  # Plain arithmetic also takes numbers for tensors.


def match(found: Sequence[Binding], given: Sequence[object], fits: Sequence[Fit]) -> tuple[Binding, list[Any]] | None:
    """The first binding that takes the values at the first of the `fits`, and its arguments in the schema's order."""
    for fit in fits:
        for binding in found:
            try:
                return binding, [_argument(binding, each, given, fit) for each in binding.operator.schema.arguments]
            except Mismatch:
                continue
    return None


def _argument(binding: Binding, argument: Argument, given: Sequence[object], fit: Fit) -> Any:
    place, type_ = binding.places[argument.name], argument.type
    if place is None:
        return default_value(argument) if argument.default else None
    value = given[place.start : place.stop] if isinstance(place, range) else given[place]
    if fit is Fit.EXACT:
        # A 0-d tensor may stand for a number, but only an overload that is taken should read its value.
        if (isinstance(value, Tensor) and not type_.is_tensor) or not is_unconverted(
            value, made := convert(value, type_)
        ):
            raise Mismatch
        return made
    if value is None and argument.default and argument.default.text == "[]":
        return default_value(argument)
    takes_number = binding.operator._traits.wraps_numbers and type_.is_tensor and not type_.is_written
    if fit is Fit.NUMBERS_WRAPPED and takes_number and not isinstance(value, Tensor):
        value = wrap_number(to_number(value))
    return convert(value, type_)


def canonical_arguments(operator: Operator, args: Sequence[object], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """A call to one overload as all its arguments, converted and in the schema's order."""
    found = bindings(operator, len(args), tuple(kwargs), is_method=False)
    if matched := match(found, (*args, *kwargs.values()), (Fit.NUMBERS_WRAPPED,)):
        return tuple(matched[1])
    raise TypeError(f"the arguments do not fit {operator.schema}")
