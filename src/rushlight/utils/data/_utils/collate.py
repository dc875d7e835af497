"""Turns a list of samples into one batch of the same structure."""

from __future__ import annotations

import contextlib
import copy
import numbers
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy as np

from rushlight._api.construction import as_tensor, tensor
from rushlight._core import dtypes, formats
from rushlight._core.errors import warn
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

_Rules = dict[type | tuple[type, ...], Callable[..., Any]]

_FOR_RAGGED = "For samples of different lengths, pass collate_fn=ragged_collate."


def collate(batch: Sequence[Any], *, collate_fn_map: _Rules | None = None) -> Any:
    """Go down through mappings and sequences, until the samples' fields are of a type that has a rule.

    A rule is called as `rule(fields, collate_fn_map=...)`. That for the first field's exact type is
    preferred, and then the first that it is an instance of.
    """
    first, rules = batch[0], collate_fn_map or {}
    rule = rules.get(type(first)) or next((rule for kind, rule in rules.items() if isinstance(first, kind)), None)
    if rule is not None:
        return rule(batch, collate_fn_map=collate_fn_map)
    if isinstance(first, Mapping):
        return _like(first, {key: collate([each[key] for each in batch], collate_fn_map=rules) for key in first})
    if isinstance(first, Sequence):
        if len(lengths := {len(sample) for sample in batch}) > 1:
            raise RuntimeError(
                f"each element in a batch should be of equal size, but their sizes are {sorted(lengths)}. {_FOR_RAGGED}"
            )
        return _like(first, [collate(fields, collate_fn_map=rules) for fields in zip(*batch, strict=True)])
    raise _not_collatable(type(first))


def _not_collatable(found: object) -> TypeError:
    return TypeError(
        f"a batch must contain tensors, arrays of numbers, numbers, strings, dicts or lists; found {found}"
    )


def _like(model: Any, contents: Any) -> Any:
    """A dict's or a list's contents in a container like `model`, if one can be made. A plain tuple gives a list."""
    if type(model) is type(contents):
        return contents
    if isinstance(model, tuple):
        return type(model)(*contents) if hasattr(model, "_fields") else contents
    with contextlib.suppress(TypeError):
        if not isinstance(model, MutableMapping | MutableSequence):
            return type(model)(contents)
        made = copy.copy(model)  # which keeps whatever else it holds
        for place, item in contents.items() if isinstance(contents, dict) else enumerate(contents):
            made[place] = item
        return made
    return contents


def _stack(batch: Sequence[Tensor], *, collate_fn_map: _Rules) -> Tensor:
    try:
        return aten.stack(list(batch))
    except RuntimeError as error:
        if len({each.shape for each in batch if isinstance(each, Tensor)}) > 1:
            error.args = (f"{error}. {_FOR_RAGGED}",)
        raise


def _nest(batch: Sequence[Tensor], *, collate_fn_map: _Rules) -> Tensor:
    if not batch[0].ndim:
        return aten.stack(list(batch))
    from rushlight.nested import nested_tensor

    return nested_tensor(list(batch), layout=formats.jagged)


def _lists(batch: Sequence[Any], *, collate_fn_map: _Rules) -> Any:
    """Lists of numbers are ragged if their lengths differ. Otherwise they are a sample's fields, as by default."""
    first = next((each[0] for each in batch if each), None)
    if isinstance(first, numbers.Number | list) and len(set(map(len, batch))) > 1:
        return _ragged_along(batch, 1)
    if isinstance(first, numbers.Number) and all(type(each) is type(first) for each in batch[0]):
        warn(
            "ragged_collate(): lists of equal length are taken as separate fields. If they are sequences, such as "
            "token ids, name them in ragged_dims."
        )
    return _like(batch[0], collate([tuple(each) for each in batch], collate_fn_map=collate_fn_map))


def _ragged_along(batch: Sequence[Any], dims: Any) -> Any:
    """`dims` is those of one field, None, or a dict of either for each of its own fields."""
    if not isinstance(dims, Mapping):
        from rushlight.nested import nested_tensor

        return (
            default_collate(batch)
            if dims is None
            else nested_tensor(list(batch), layout=formats.jagged, ragged_dims=dims)
        )
    first = batch[0]
    keys = list(first) if isinstance(first, Mapping) else list(range(len(first))) if isinstance(first, Sequence) else []
    if strays := [key for key in dims if key not in keys]:
        raise KeyError(f"ragged_collate(): ragged_dims names {strays}, but a sample has the fields {keys}")
    fields = {key: _ragged_along([each[key] for each in batch], dims.get(key)) for key in keys}
    return _like(first, fields if isinstance(first, Mapping) else list(fields.values()))


def _arrays(batch: Sequence[Any], *, collate_fn_map: _Rules) -> Any:
    if not _holds_numbers(batch[0]):
        raise _not_collatable(batch[0].dtype)
    return collate([as_tensor(array) for array in batch], collate_fn_map=collate_fn_map)


def _holds_numbers(array: Any) -> bool:
    return array.dtype.kind not in "OSU"


def _numbers(batch: Sequence[Any], *, collate_fn_map: _Rules) -> Tensor:
    return tensor(batch, dtype=dtypes.float64 if isinstance(batch[0], float) else None)


def _as_they_are(batch: Sequence[Any], *, collate_fn_map: _Rules) -> Sequence[Any]:
    return batch


# Programs add their own types to this.
default_collate_fn_map: _Rules = {
    Tensor: _stack,
    np.ndarray: _arrays,
    (np.bool_, np.number): _numbers,
    float: _numbers,
    int: _numbers,
    str: _as_they_are,
    bytes: _as_they_are,
}


def default_collate(batch: Sequence[Any]) -> Any:
    """The samples' tensors, arrays and numbers, each field stacked into one tensor. Strings stay as they are."""
    return collate(batch, collate_fn_map=default_collate_fn_map)


def ragged_collate(batch: Sequence[Any], ragged_dims: int | Sequence[int] | Mapping[Any, Any] | None = None) -> Any:
    """As `default_collate`, but fields that vary in size become jagged nested tensors.

    `ragged_dims` names them by key or position, each with its ragged dimensions, counting the batch as 0:
    `partial(ragged_collate, ragged_dims={"ids": 1, "spectrogram": 2})`. They may be tensors, arrays or lists, and the
    other fields are stacked. Without it, every tensor or array that has dimensions is ragged, in those that differ or
    else in its first, and so are lists whose lengths differ.
    """
    if ragged_dims is not None:
        return _ragged_along(batch, ragged_dims)
    return collate(batch, collate_fn_map={list: _lists, **default_collate_fn_map, Tensor: _nest})


def default_convert(data: Any) -> Any:
    """One sample, with tensors for its NumPy arrays and scalars."""
    if isinstance(data, np.ndarray | np.generic):
        return as_tensor(data) if _holds_numbers(data) else data
    if isinstance(data, Mapping):
        return _like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return _like(data, [default_convert(item) for item in data])
    return data
