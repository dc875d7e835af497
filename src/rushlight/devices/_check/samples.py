"""Arguments for any operator, on the CPU: guessed from its schema, and then varied in dtype and layout.

Nothing here knows an operator. A guess that the CPU refuses is dropped, and that is all the knowledge there is.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.device import cpu
from rushlight._core.dtypes import dtype
from rushlight._core.layout import contiguous, strided
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor, adopt, relaid, wrap_number
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.call import map_tensors, written_tensors
from rushlight._dispatch.table import Operator
from rushlight.schema import Argument

Arguments = tuple[Any, ...]

LAYOUTS = ("contiguous", "offset", "transposed", "strided", "reversed", "broadcast")

# The shapes of a call's tensors. If there are more tensors, the last shape repeats; if fewer, the last ones are used.
# The odd large sizes end within a tile or a work-group.
_ALIKE: list[list[Shape]] = [
    [shape] for shape in ((3, 5), (7,), (2, 3, 4), (), (0, 3), (3, 0), (67, 131), (2, 3, 6, 6))
]
_BROADCAST: list[list[Shape]] = [[(3, 1, 5), (4, 1), (5,)], [(3, 5), ()], [(), (3, 5)], [(4, 5), (4,)], [(4, 5), (5,)]]
_PRODUCTS: list[list[Shape]] = [
    [(3, 4), (3, 5), (5, 4)],
    [(35,), (67, 131), (131, 35)],
    [(3, 4), (3, 0), (0, 4)],
    [(2, 3, 4), (2, 3, 5), (2, 5, 4)],
    [(3,), (3, 5), (5,)],
    [(3, 5), (4, 5), (4,)],
]
SCENES = [*_ALIKE, *_BROADCAST, *_PRODUCTS]

_EXTREMES = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0)
_WORDS = ("sum", "mean", "amax", "none", "add", "multiply")


class Guesser:
    def __init__(self, operator: Operator) -> None:
        self._operator, self._pick, self._numbers = operator, random.Random(0), np.random.default_rng(0)

    def guess(self, scene: list[Shape], uses_defaults: bool) -> Arguments:
        declared = self._operator.schema.arguments
        tensors = [each for each in declared if each.type.is_tensor and not each.is_out]
        is_product = scene in _PRODUCTS[:-1]
        shapes = scene[-len(tensors) :] if is_product and len(tensors) > 1 else scene
        places = {each.name: shapes[min(index, len(shapes) - 1)] for index, each in enumerate(tensors)}

        def value(argument: Argument) -> Any:
            if argument.type.base == "Device":
                return cpu
            if argument.default and (uses_defaults or self._pick.random() < 0.3):
                return default_value(argument)
            if argument.type.is_optional and self._pick.random() < 0.3:
                return None
            if argument.is_out:
                return self._floats((0,))
            if argument.type.is_tensor:
                return self._tensors(argument, places[argument.name], shapes[0])
            return self._plain(argument, shapes[0])

        return tuple(map(value, declared))

    def _floats(self, shape: Shape) -> Tensor:
        return adopt(np.asarray(self._numbers.standard_normal(shape), np.float32))

    def _tensors(self, argument: Argument, shape: Shape, first: Shape) -> Any:
        def one() -> Tensor:
            if any(word in argument.name for word in ("mask", "condition")):
                return self._floats(shape) > 0
            is_target = "target" in argument.name and self._pick.random() < 0.5
            if is_target or any(word in argument.name for word in ("index", "indices")):
                bound = max(min(first, default=1), 1)
                return adopt(np.asarray(self._numbers.integers(bound, size=self._pick.choice([shape, shape[:1]]))))
            is_operand = argument is not self._operator.schema.arguments[0] and self._operator._traits.wraps_numbers
            if is_operand and not shape and self._pick.random() < 0.5:
                return wrap_number(self._pick.choice([2, 0.75]))
            return self._floats(shape)

        return tuple(one() for _ in range(self._pick.randint(1, 3))) if argument.type.is_list else one()

    def _plain(self, argument: Argument, shape: Shape) -> Any:
        pick, kind, rank = self._pick, argument.type, max(len(shape), 1)
        if argument.name in self._operator._traits.dims:
            dims = pick.sample(range(-rank, 0) if pick.random() < 0.5 else range(rank), pick.randint(1, rank))
            return tuple(dims) if kind.is_list else dims[0]
        if kind.base in ("int", "SymInt") and kind.is_list:
            return (pick.randint(1, 2),) * kind.length if kind.length else pick.choice([shape, shape[-1:], (1, 1)])
        expression = self._operator.scalar_expression
        choices: dict[str, Any] = {
            "int": (0, 1, 2, *shape),
            "SymInt": (0, 1, 2, *shape),
            "bool": (False, True),
            "float": (0.25, 1.5),
            "Scalar": (2, 3, -1, 0.75, -1.5),
            "ScalarType": (dtypes.float32, dtypes.float32, dtypes.int64),
            "str": tuple(expression) if isinstance(expression, Mapping) else _WORDS,
        }
        chosen = pick.choice(choices.get(kind.base, [None]))
        return (chosen,) * (kind.length or 1) if kind.is_list else chosen


def _is_data(tensor: Tensor) -> bool:
    """Indices, masks and Python numbers stay as they are."""
    return tensor.is_floating_point() and not tensor._layout_.number_type


def converted(arguments: Arguments, *element_types: dtype) -> Arguments:
    """The arguments with their floating-point tensors in these dtypes: one for each, or the last for the rest."""
    remaining = list(element_types)

    def convert(tensor: Tensor) -> Tensor:
        if not _is_data(tensor):
            return tensor
        target = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        if target.is_complex:
            return (tensor + 1j * tensor.cos()).to(target)
        if target.is_floating_point:
            return tensor.to(target)
        if target is dtypes.bool_:
            return tensor > 0
        whole = (3 * tensor).round() + tensor.sign()  # never 0, which could not be divided by
        return (whole if target.is_signed else whole.abs()).to(target)

    is_single = len(element_types) == 1
    return tuple(
        element_types[0] if value is dtypes.float32 and is_single else map_tensors(convert, value)
        for value in arguments
    )


def with_extremes(arguments: Arguments) -> Arguments:
    """Infinities, NaNs and zeros in place of the data, so that each meets each of another tensor's."""
    periods = iter(len(_EXTREMES) ** power for power in range(64))

    def replaced(tensor: Tensor) -> Tensor:
        if not _is_data(tensor):
            return tensor
        places = np.arange(tensor.numel()) // min(next(periods), 2**32) % len(_EXTREMES)
        return adopt(np.array(_EXTREMES)[places].reshape(tensor.shape)).to(tensor.dtype)

    return map_tensors(replaced, arguments)  # type: ignore[no-any-return]


def laid_out(operator: Operator, arguments: Arguments, layouts: Iterator[str]) -> Arguments:
    """Copies of the tensors, each in the next of `layouts`, and in memory that has more in it than their elements."""
    written = {id(each) for each in written_tensors(operator, arguments)}

    def copy(tensor: Tensor) -> Tensor:
        how = next(layouts)
        return tensor if tensor._layout_.number_type else _laid_out(tensor, how, id(tensor) in written)

    return map_tensors(copy, arguments)  # type: ignore[no-any-return]


def _laid_out(tensor: Tensor, how: str, is_written: bool) -> Tensor:
    shape = tuple(tensor.shape)
    if how == "broadcast" and tensor.ndim and tensor.numel() and not is_written:
        return _laid_out(tensor[..., :1], "offset", is_written).expand(shape).detach()
    strides = contiguous(shape, tensor.dtype).strides
    if how == "transposed":
        strides = contiguous(shape[::-1], tensor.dtype).strides[::-1]
    elif how == "strided":
        strides = tuple(2 * each for each in contiguous([size + 1 for size in shape], tensor.dtype).strides)
    elif how == "reversed":
        strides = tuple(-each for each in strides)
    layout, margin = strided(shape, strides, tensor.dtype), 0 if how in ("contiguous", "transposed") else 3
    # A stray read should show, and yet not take a kernel far if it is used as an index.
    filler = 77 if tensor._layout_.is_differentiable else 1
    memory = tensor.new_full(((layout.high - layout.low) // tensor.itemsize + 2 * margin,), filler)
    return relaid(memory, layout, margin * tensor.itemsize - layout.low).copy_(tensor)


def described(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(described, value))}]"
    if not isinstance(value, Tensor):
        return repr(value)
    if value._layout_.number_type:
        return f"{value.item()!r} as a 0-d tensor"
    strides = "" if value.is_contiguous() else f" strides {list(value.stride())}"
    offset = f" offset {value.storage_offset()}" if value._offset_ else ""
    return f"<{value.dtype._name} {list(value.shape)}{strides}{offset}>"
