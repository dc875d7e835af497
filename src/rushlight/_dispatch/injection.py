"""Declarations say what they need by the names of their parameters. This reads those names."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

from rushlight._dispatch.table import Function


def parameters_of(function: Function, available: Container[str] | None = None) -> tuple[str, ...]:
    """The parameters' names, less any at the end that have a default and are not `available`."""
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    required = len(names) - len(function.__defaults__ or ())
    while available is not None and len(names) > required and names[-1].rstrip("_") not in available:
        names = names[:-1]
    return names


def call_with(function: Function, values: Mapping[str, object]) -> Any:
    """Call `function` with the values that it names. A keyword such as `from` is spelt `from_`."""
    names = parameters_of(function)
    return function(**{name: values[key] for name in names if (key := name.rstrip("_")) in values})
