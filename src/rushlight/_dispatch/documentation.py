"""What `help` and the stubs say of an operator's function: its forms, its docstrings, and its usual arguments."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.binding import positional_parameters, spreads_sizes
from rushlight._dispatch.table import Operator, Tag
from rushlight.schema import Argument, Kind

_Parameter = inspect.Parameter

# Arguments that mean the same in every operator, by their types or else by their names.
_GLOSSARY = {
    "ScalarType": "the dtype of the result",
    "Device": "where the result is made",
    "MemoryFormat": "the order of the result's dimensions in memory",
    "Generator": "the source of random numbers, by default the one that `manual_seed` seeds",
    "keepdim": "whether each reduced dimension stays, with size 1",
    "kernel_size": "the size of a window: one number, or one for each dimension",
    "dilation": "the distance between a window's elements",
    "ceil_mode": "whether a last window that is cut short counts",
    "requires_grad": "whether the result is a leaf that records operations for autograd",
    "out": "a tensor to write the result to, which is resized if need be. No gradient is recorded",
}
_OF_REDUCTIONS = {"dim": "what to reduce, by default everything. A negative dimension counts from the end"}
_OF_WINDOWS = {
    "stride": "the distance from one window to the next",
    "padding": "how many elements are added at each end of each dimension",
    "groups": "the number of equal groups into which the channels are split, each with its own filters",
}


def python_name(argument: Argument, is_method: bool) -> str:
    if argument.name == "self" and not is_method:
        return "input"
    return f"{argument.name}_" if argument.name in ("from", "lambda") else argument.name


def plain_overloads(operators: Sequence[Operator], is_method: bool) -> list[Operator]:
    """Those that are neither `out=` forms nor, for a method, without a tensor to be called on."""
    plain = [each for each in operators if each.schema.kind is not Kind.OUT] or list(operators)
    return [each for each in plain if not is_method or positional_parameters(each, True)[0].type.is_tensor]


def _added_keywords(operators: Sequence[Operator]) -> dict[str, object]:
    """What an entry takes besides a schema's arguments, with the defaults."""
    has_out = any(each.schema.kind is Kind.OUT for each in operators)
    is_factory = any(each._traits.is_factory for each in operators)
    return ({"requires_grad": False} if is_factory else {}) | ({"out": None} if has_out else {})


def _forms(name: str, operators: Sequence[Operator], is_method: bool) -> list[str]:
    def shown(argument: Argument) -> str:
        return python_name(argument, is_method) + (f"={default_value(argument)!r}" if argument.default else "")

    forms = []
    for operator in plain_overloads(operators, is_method):
        arguments = positional_parameters(operator, is_method)
        positional = [shown(each) for each in arguments[1 if is_method else 0 :]]
        keywords = [shown(each) for each in operator.schema.arguments if each.is_keyword_only]
        forms.append([*positional, "*", *keywords] if keywords else positional)
        if spreads_sizes(arguments):
            forms.append([*positional[:-1], f"*{arguments[-1].name}", *keywords])
    return list(dict.fromkeys(f"{name}({', '.join(form)})" for form in forms))


def _glossary(operators: Sequence[Operator], is_method: bool) -> list[str]:
    types = {
        each.name: each.type.base
        for operator in plain_overloads(operators, is_method)
        for each in operator.schema.arguments
    }
    meanings = _GLOSSARY | (_OF_WINDOWS if "kernel_size" in types or "dilation" in types else {})
    meanings |= _OF_REDUCTIONS if any(Tag.reduction in each.tags for each in operators) else {}
    found = {
        name: meanings.get(name) or meanings.get(types.get(name, "")) for name in (*types, *_added_keywords(operators))
    }
    return [f"- `{name}`: {meaning}." for name, meaning in found.items() if meaning]


def docstring(name: str, operators: Sequence[Operator], is_method: bool, lists_forms: bool = True) -> str:
    """The first overload's text comes first, as a summary."""
    paragraphs = list(dict.fromkeys(inspect.cleandoc(each.__doc__ or "") for each in operators))
    if operators[0].namespace == "aten" and not name.startswith("_"):
        forms = _forms(name, operators, is_method) if lists_forms else []
        paragraphs += [
            "\n".join(f"    {form}" for form in forms if len(forms) > 1),
            "\n".join(_glossary(operators, is_method)),
        ]
    return "\n\n".join(filter(None, paragraphs))


def _covering(plain: Sequence[Operator], is_method: bool) -> Operator | None:
    """The overload that begins as all the others do, and has all of their positional arguments, best in their order."""
    orders = {each: [argument.name for argument in positional_parameters(each, is_method)] for each in plain}
    in_order = [each for each in plain if all(order == orders[each][: len(order)] for order in orders.values())]
    in_any_order = [
        each
        for each in plain
        if all(order[:1] == orders[each][:1] and set(order) <= set(each._argument_names) for order in orders.values())
    ]
    return next(iter(in_order + in_any_order), None)


def signature(operators: Sequence[Operator], is_method: bool) -> inspect.Signature:
    """The fullest overload's, with defaults for what the others do without. Forms that differ more have `*args`."""
    plain = plain_overloads(operators, is_method)
    if (fullest := _covering(plain, is_method)) is None:
        first = {
            python_name(each, is_method)
            for operator in plain
            for each in positional_parameters(operator, is_method)[:1]
        }
        shared = [_Parameter(name, _Parameter.POSITIONAL_OR_KEYWORD) for name in first if len(first) == 1]
        return inspect.Signature(
            [*shared, _Parameter("args", _Parameter.VAR_POSITIONAL), _Parameter("kwargs", _Parameter.VAR_KEYWORD)]
        )

    positional = positional_parameters(fullest, is_method)
    everywhere = set.intersection(*(set(each._argument_names) for each in plain))
    keywords = {each.name: each for operator in plain for each in operator.schema.arguments if each.is_keyword_only}
    parameters: dict[str, _Parameter] = {}
    for argument in (*positional, *keywords.values()):
        may_omit = argument.name not in everywhere or (argument.is_keyword_only and argument.type.is_optional)
        follows_default = not argument.is_keyword_only and any(
            each.default is not each.empty for each in parameters.values()
        )
        default = (
            default_value(argument) if argument.default else None if may_omit or follows_default else _Parameter.empty
        )
        kind = _Parameter.KEYWORD_ONLY if argument.is_keyword_only else _Parameter.POSITIONAL_OR_KEYWORD
        parameters.setdefault(argument.name, _Parameter(python_name(argument, is_method), kind, default=default))
    for name, default in _added_keywords(operators).items():
        parameters.setdefault(name, _Parameter(name, _Parameter.KEYWORD_ONLY, default=default))
    return inspect.Signature(list(parameters.values()))
