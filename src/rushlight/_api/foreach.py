"""`_foreach_add_` and its kin, which people's own optimizers and averages call. Each is a loop over an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rushlight._dispatch.entry import make_entry
from rushlight._dispatch.table import Function
from rushlight._operators import overloads_of

# Those that take the arguments of another operator than their namesake.
_RENAMED = {
    "norm": "linalg_vector_norm",
    "maximum": "clamp_min",
    "maximum_": "clamp_min_",
    "minimum": "clamp_max",
    "minimum_": "clamp_max_",
}


def make_foreach(name: str) -> Function:
    """The function of this name. Raises `AttributeError` if there is no operator for it."""
    operation = name.removeprefix("_foreach_")
    overloads = overloads_of(_RENAMED.get(operation, operation))
    function, schema = make_entry(name, overloads), overloads[0].schema
    # The factor of `addcmul` is a keyword, which these take by position too.
    keywords = [each.name for each in schema.arguments if each.is_keyword_only]
    count = len(schema.arguments) - len(keywords) if keywords else None

    def call(values: Sequence[object], kwargs: dict[str, Any]) -> Any:
        late = {} if count is None else dict(zip(keywords[: len(values[count:])], values[count:], strict=True))
        return function(*values[:count], **late, **kwargs)

    def foreach(*args: object, **kwargs: object) -> Any:
        lengths = {len(each) for each in args if isinstance(each, list | tuple)}
        if len(lengths) != 1 or 0 in lengths:
            raise RuntimeError(f"{name}(): expected lists of one length above 0, but got {sorted(lengths)}")
        columns = [each if isinstance(each, list | tuple) else [each] * max(lengths) for each in args]
        results = tuple(call(values, kwargs) for values in zip(*columns, strict=True))
        return args[0] if schema.is_mutable else results

    foreach.__name__ = foreach.__qualname__ = name
    foreach.__module__ = "rushlight"
    foreach.__doc__ = f"`{operation}` of each tensor in a list. Any other argument may be a list with a value for each."
    return foreach
