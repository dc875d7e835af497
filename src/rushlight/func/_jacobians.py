"""Whole Jacobians and Hessians, as derivatives along every basis vector under one `vmap`."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.pytree import tree_map
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.func._derivatives import Recording, chosen_arguments, jvp, leaves_of, partners, refilled
from rushlight.func._vmap import vmap

_Function = Callable[..., Any]
_Argnums = int | tuple[int, ...]


def _check_real(caller: str, tensors: Sequence[Tensor]) -> None:
    if any(each.is_complex() for each in tensors):
        raise RuntimeError(
            f"{caller}(): expected real inputs and outputs. Take complex ones apart with view_as_real()."
        )


def _basis(caller: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    """An identity matrix over the elements of all the tensors, with the columns of each in its shape."""
    _check_real(caller, tensors)
    if len(tensors) == 1:
        (only,) = tensors
        return [aten.eye(only.numel(), dtype=only.dtype, device=only.device).view(only.numel(), *only.shape)]
    ends, parts = list(itertools.accumulate(each.numel() for each in tensors)), []
    for tensor, end in zip(tensors, ends, strict=True):
        part = tensor.new_zeros((ends[-1], tensor.numel()))
        part.diagonal(tensor.numel() - end).fill_(1)
        parts.append(part.view(ends[-1], *tensor.shape))
    return parts


def _nested(output: Any, inputs: Any, argnums: _Argnums, blocks: Sequence[Sequence[Tensor]]) -> Any:
    rows = [refilled(inputs, each) for each in blocks]
    return refilled(output, [each[0] for each in rows] if isinstance(argnums, int) else rows)


def jacrev(
    func: _Function, argnums: _Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> _Function:
    """A function that gives the Jacobian of `func` by reverse mode, which suits few outputs.

    For each output and each of the arguments `argnums`, that is a tensor of their two shapes. With `chunk_size`, only
    so many rows are worked out at once.
    """

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        primals, call = chosen_arguments("jacrev", func, argnums, args, {})
        recording = Recording("jacrev", call, primals, has_aux)
        outputs, inputs = recording.outputs, leaves_of("jacrev", "the inputs", primals)
        _check_real("jacrev", inputs)

        def pull(*weights: Tensor) -> list[Tensor]:
            return leaves_of("jacrev", "the gradients", recording.pull(weights, keeps_graph=True))

        columns = vmap(pull, randomness="same", chunk_size=chunk_size)(*_basis("jacrev", outputs))
        pieces = [
            each.split_with_sizes([output.numel() for output in outputs]) if outputs[1:] else [each] for each in columns
        ]
        blocks = [
            [part.reshape((*output.shape, *part.shape[1:])) for part in parts]
            for output, *parts in zip(outputs, *pieces, strict=True)
        ]
        result = _nested(recording.output, primals, argnums, blocks)
        return (result, *recording.released(recording.aux)) if has_aux else result

    return jacobian


def jacfwd(func: _Function, argnums: _Argnums = 0, has_aux: bool = False, *, randomness: str = "error") -> _Function:
    """As `jacrev`, by forward mode, which suits few inputs. `randomness` is that of the `vmap` over the columns."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        primals, call = chosen_arguments("jacfwd", func, argnums, args, {})
        inputs = leaves_of("jacfwd", "the inputs", primals)

        def push(*tangents: Tensor) -> Any:
            return jvp(lambda *chosen: call(chosen), primals, refilled(primals, tangents), has_aux=has_aux)[1:]

        pushed, *aux = vmap(push, randomness=randomness)(*_basis("jacfwd", inputs))
        blocks = []
        for rows in leaves_of("jacfwd", "the output", pushed, of_any_dtype=True):
            parts = (
                rows.movedim(0, -1).split_with_sizes([each.numel() for each in inputs], -1)
                if inputs[1:]
                else [rows.movedim(0, -1)]
            )
            blocks.append(
                [part.reshape((*rows.shape[1:], *each.shape)) for part, each in zip(parts, inputs, strict=True)]
            )
        result = _nested(pushed, primals, argnums, blocks)
        return (result, tree_map(lambda each: each[0], aux[0])) if has_aux else result

    return jacobian


def hessian(func: _Function, argnums: _Argnums = 0) -> _Function:
    """A function that gives the second derivatives of `func`, by forward mode over reverse mode."""
    return jacfwd(jacrev(func, argnums), argnums)


def linearize(func: _Function, *primals: Any) -> tuple[Any, _Function]:
    """`func(*primals)`, and a function from tangents of the primals to that of the output, which never calls `func`.

    The backward pass is linear in its cotangents, and is recorded once. Its own backward pass is the product.
    """
    forward = Recording("linearize", lambda inputs: func(*inputs), primals, False)
    zeros = [each.new_zeros(each.shape) for each in forward.outputs]
    transposed = Recording("linearize", lambda weights: forward.pull_recorded(weights, True, True), zeros, False)

    def push(*tangents: Any) -> Any:
        return refilled(
            forward.output, transposed.pull(partners("linearize", "the tangents", tangents, primals), keeps_graph=True)
        )

    return forward.released(forward.output), lambda *tangents: forward.released(push(*tangents))
