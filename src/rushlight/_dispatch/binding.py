"""Matches the shape of a call, its count of positional arguments and its keywords, to a schema."""

from __future__ import annotations

from typing import NamedTuple

from rushlight._dispatch.arguments import is_int_list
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


def takes_requires_grad(operator: Operator) -> bool:
    """Factories do: they have tensor options, and their result is never one of their arguments."""
    arguments = (operator._functional or operator).schema.arguments
    return not operator.is_view and any(argument.name == "pin_memory" for argument in arguments)


def bindings(operator: Operator, count: int, keywords: tuple[str, ...], is_method: bool) -> list[Binding]:
    """The ways in which the call fits the operator, types aside."""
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
            if name == "requires_grad" and name not in arguments and takes_requires_grad(operator):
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
