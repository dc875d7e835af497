"""`vmap`, which runs a function of one example on many at once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._autograd.mapping import gathered
from rushlight._core.generator import default_generator
from rushlight._core.keys import modes
from rushlight._core.mapped import VmapLevel, levels_of
from rushlight._core.pytree import children_of, flatten_leniently
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

Dims = list[int | None]


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """A function that calls `func` on each slice along `in_dims`, and stacks the results along `out_dims`.

    Each of those is an int, None for what the examples share, or a pytree of them. Keyword arguments are shared.
    `randomness` says whether the examples draw "different" numbers or the "same" ones; by default a draw is an error.
    With `chunk_size`, only so many examples run at once. A ragged batch may be mapped along dimension 0.
    """
    if randomness not in ("error", "different", "same"):
        raise RuntimeError(f"vmap(): expected randomness to be 'error', 'different' or 'same', but got {randomness!r}")
    if chunk_size is not None and chunk_size < 1:
        raise ValueError(f"vmap(): expected a chunk_size of at least 1, or None, but got {chunk_size}")

    def over_examples(*args: Any, **kwargs: Any) -> Any:
        leaves, spec = flatten_leniently(args)
        dims = _for_each_leaf("in_dims", in_dims, args)
        batches = {place: _examples_first(leaves[place], dim) for place, dim in enumerate(dims) if dim is not None}
        if len(sizes := {len(each) for each in batches.values()}) != 1:
            raise ValueError(
                f"vmap(): expected mapped tensors with one number of examples, but got the sizes {sorted(sizes)}"
            )
        returned: list[Any] = []  # how the result nests, and the dimension for each of its leaves

        def call(mapped: Sequence[Tensor]) -> list[Any]:
            examples = dict(zip(batches, mapped, strict=True))
            output = func(*spec.unflatten([examples.get(place, each) for place, each in enumerate(leaves)]), **kwargs)
            results, out_spec = flatten_leniently(output)
            is_single = isinstance(output, Tensor) and isinstance(out_dims, tuple | list) and len(out_dims) == 1
            returned[:] = out_spec, _for_each_leaf("out_dims", out_dims[0] if is_single else out_dims, output)
            return results

        def run(parts: Sequence[Tensor]) -> list[Any]:
            """The leaves of the result. Those that are stacked have the examples first."""
            if modes.is_tracing:  # A graph has no mapped tensors, so it gets the steps of each example.
                rows = map(call, zip(*([part[index] for index in range(len(part))] for part in parts), strict=True))
                columns = list(zip(*rows, strict=True))
                return [
                    each[0] if dim is None else aten.stack(each) for each, dim in zip(columns, returned[1], strict=True)
                ]
            with VmapLevel(len(parts[0]), randomness) as level:
                return _stacked(call([aten._examples_of(each, level) for each in parts]), returned[1], level)

        wholes = list(batches.values())
        runs_once = not any(each.is_nested for each in wholes) and (chunk_size is None or chunk_size >= len(wholes[0]))
        state = default_generator.get_state() if randomness == "same" and not runs_once else None

        def run_again(parts: Sequence[Tensor]) -> list[Any]:
            if state is not None:
                default_generator.set_state(state)
            return run(parts)

        if runs_once:
            results = run(wholes)
        elif chunk_size is None or any(each.is_nested for each in wholes):
            from rushlight.func._components import over_components

            results = over_components(run_again, wholes, lambda: returned[1], chunk_size)
        else:
            chunks = [
                run_again([each[start : start + chunk_size] for each in wholes])
                for start in range(0, len(wholes[0]), chunk_size)
            ]
            results = [
                parts[0] if dim is None else aten.cat(parts) for dim, *parts in zip(returned[1], *chunks, strict=True)
            ]
        return returned[0].unflatten(
            [each.movedim(0, dim) if dim else each for each, dim in zip(results, returned[1], strict=True)]
        )

    return functools.update_wrapper(over_examples, func, updated=())


def _for_each_leaf(role: str, dims: Any, tree: Any) -> Dims:
    """An int or None stands for all the leaves beneath it."""
    if dims is None or type(dims) is int:
        return [dims] * len(flatten_leniently(tree)[0])
    if isinstance(dims, dict) and isinstance(tree, dict) and dims.keys() == tree.keys():
        dims = [dims[key] for key in tree]
    own, children = None if isinstance(dims, dict) else children_of(dims), children_of(tree)
    if own is None or children is None or len(own) != len(children):
        raise ValueError(
            f"vmap(): expected {role} to be an int, None, or such a pytree as the values make, but got {dims!r}"
        )
    return [dim for pair in zip(own, children, strict=True) for dim in _for_each_leaf(role, *pair)]


def _examples_first(value: object, dim: int) -> Tensor:
    if not isinstance(value, Tensor):
        raise ValueError(
            f"vmap(): only tensors can be mapped, but got a {type(value).__name__}. Give it None in in_dims."
        )
    if not -value.ndim <= dim < value.ndim:
        raise ValueError(f"vmap(): a tensor of shape {list(value.shape)} has no dimension {dim} to map over")
    if not value._layout_.has_strides:
        raise NotImplementedError(
            "vmap(): a sparse tensor cannot be mapped. Give it None in in_dims, or call to_dense()."
        )
    value = value.clone() if value._layout_.keys and not value.is_nested else value
    return value.movedim(dim, 0) if dim % value.ndim else value


def _stacked(results: Sequence[Any], dims: Dims, level: VmapLevel) -> list[Any]:
    for result, dim in zip(results, dims, strict=True):
        if dim is not None and not isinstance(result, Tensor):
            raise ValueError(
                f"vmap(): only tensors are stacked, but got a {type(result).__name__}. Give it None in out_dims."
            )
        if dim is None and isinstance(result, Tensor) and level in levels_of(result):
            raise ValueError(
                "vmap(): out_dims has None for a result that is mapped, and so may differ among the examples"
            )
    wholes = iter(gathered([each for each, dim in zip(results, dims, strict=True) if dim is not None], level))
    return [each if dim is None else next(wholes) for each, dim in zip(results, dims, strict=True)]
