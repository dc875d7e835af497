"""Sizes and strides that have a value for each component of a ragged batch.

They add and multiply as ints do, so a rule that only does arithmetic on shapes serves ragged ones
unchanged, and what it derives from a ragged size is ragged. They have no order and no single value.
Code that asks for either gets a RaggedError, on which the dispatcher runs it on each component instead.

A layout holds a `Ragged`, which equals no int, so that no plan depends on what the lengths happen to be. A tensor's
`shape` shows it as a `RaggedSize`, which answers comparisons as far as its components agree.
"""

from __future__ import annotations

import math
import numbers
import operator
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from rushlight._core import formats, keys
from rushlight._core.caches import by_sizes, new_table, remember
from rushlight._core.lazy import cached_property

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Integers = NDArray[np.int64]
else:
    Integers = np.ndarray

# A shape or strides in which any entry may be a Ragged.
Sizes = tuple[Any, ...]

# A step on a large batch makes dozens of these arrays, and the next step should still find their plans.
_LEAST_ARRAYS_KEPT = 64

_interned: dict[Any, Any] = new_table()


class RaggedError(RuntimeError):
    """What was asked cannot be done on the batch as a whole."""


def bytes_charged(count: int) -> int:
    """What the cache is charged for an entry that keeps arrays of `count` integers alive."""
    return min(512 + 8 * count, by_sizes.budget // _LEAST_ARRAYS_KEPT)


def _arithmetic(function: Callable[[Any, Any], Any]) -> Callable[[Ragged, Any], Any]:
    def method(self: Ragged, other: object) -> Any:
        if not isinstance(other, int | Ragged):
            return NotImplemented if hasattr(other, "_layout_") else self._refuse()
        kind = Starts if isinstance(self, Starts) or isinstance(other, Starts) else type(self)
        operand = each_of(other, len(self._values)) if isinstance(other, Ragged) else other
        return kind.of(function(self._values, operand), self._kind)

    return method


def _division(function: Callable[[Any, Any], Any]) -> Callable[[Ragged, Any], Any]:
    return _arithmetic(np.errstate(divide="ignore")(function))


class Ragged:
    """A size or stride with a value for each component."""

    __slots__ = ("__dict__", "_hash", "_kind", "_values")
    _keys_ = keys.NESTED  # What it adds to the key set of a call that has it as an argument.

    def __init__(self, values: Integers, layout: formats.layout, hash_: int) -> None:
        self._values, self._hash = values, hash_
        self._starts_by_step: dict[int, Starts] = {}
        self._kind = layout  # A tensor of this size reports this layout. Equality ignores it, but the hash does not.

    @classmethod
    def of(cls, values: Any, layout: formats.layout) -> Self:
        """Equal values nearly always give one object, so that comparing and hashing them costs nothing."""
        key = (cls, layout, np.asarray(values, np.int64).tobytes())
        found: Self | None = _interned.get(key)
        if found is None:
            found = cls(np.frombuffer(key[2], np.int64), layout, hash(key))
            remember(_interned, key, found, bytes_charged(len(values)))
        return found

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ragged):
            return False
        return other._values is self._values or other._values.tobytes() == self._values.tobytes()

    def __hash__(self) -> int:
        return self._hash

    __add__ = __radd__ = _arithmetic(np.add)
    __sub__, __rsub__ = _arithmetic(np.subtract), _arithmetic(lambda own, other: other - own)
    __mul__ = __rmul__ = _arithmetic(np.multiply)
    __floordiv__, __rfloordiv__ = _division(operator.floordiv), _division(lambda own, other: other // own)
    __mod__, __rmod__ = _division(operator.mod), _division(lambda own, other: other % own)

    def _shown(self) -> RaggedSize:
        shown = RaggedSize(self._values, self._kind, self._hash)
        shown._plain = self
        return shown

    @cached_property
    def _shortest(self) -> int:
        return int(self._values.min(initial=sys.maxsize))

    @cached_property
    def _longest(self) -> int:
        return int(self._values.max(initial=0))

    @cached_property
    def _offsets(self) -> Integers:
        """To be read only."""
        return running_total(self._values)

    @cached_property
    def _total(self) -> int:
        return int(self._offsets[-1])

    def _starts(self, step: int) -> Starts:
        """Where the components start if they follow each other, and each of their rows takes `step` elements."""
        if step not in self._starts_by_step:
            self._starts_by_step[step] = Starts.of(self._offsets[:-1] * step, self._kind)
        return self._starts_by_step[step]

    def __truediv__(self, other: object) -> Any:
        return NotImplemented if hasattr(other, "_layout_") else self._refuse()

    def __neg__(self) -> Any:
        return self * -1

    def __bool__(self) -> bool:
        count = np.count_nonzero(self._values)
        return bool(count) if count in (0, len(self._values)) else self._refuse()

    def _refuse(self, *others: object) -> NoReturn:
        raise RaggedError(
            f"the size {self} is ragged, so it has no single value. It can be passed as a size, added to or "
            "multiplied by an int, and multiply or divide a batch. For numbers, use its max() or its tensor()."
        )

    __index__ = __int__ = __float__ = __abs__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __rtruediv__ = __pow__ = __rpow__ = __divmod__ = __rdivmod__ = _refuse

    def __repr__(self) -> str:
        shown = [*map(str, self._values[:6].tolist()), *(["..."] if len(self._values) > 6 else [])]
        return f"ragged({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (isinstance(self, Starts), self._values.tolist(), self._kind)


def _comparison(relation: Callable[[Any, Any], Any], symbol: str) -> Callable[[RaggedSize, Any], bool]:
    def method(self: RaggedSize, other: object) -> Any:
        if not isinstance(other, numbers.Real):
            return NotImplemented
        answers = relation(self._values, each_of(other, len(self._values)) if isinstance(other, Ragged) else other)
        if (count := np.count_nonzero(answers)) not in (0, len(answers)):
            raise RaggedError(
                f"{self} {symbol} {other} holds for component {answers.argmax()} but not for component "
                f"{answers.argmin()}, so it is neither true nor false of the batch. Compare its max() or its tensor()."
            )
        return bool(count)

    return method


class RaggedSize(Ragged):
    """The entry of a nested tensor's `shape` for a ragged dimension. It may be passed wherever a size is."""

    __slots__ = ("_plain",)
    _plain: Ragged

    @classmethod
    def of(cls, values: Any, layout: formats.layout) -> Any:
        return Ragged.of(values, layout)._shown()

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) if isinstance(other, Ragged) else self._equals_number(other)

    __hash__ = Ragged.__hash__
    _equals_number = _comparison(operator.eq, "==")
    __lt__, __le__ = _comparison(operator.lt, "<"), _comparison(operator.le, "<=")  # type: ignore[assignment]
    __gt__, __ge__ = _comparison(operator.gt, ">"), _comparison(operator.ge, ">=")  # type: ignore[assignment]

    def max(self) -> int:
        """The greatest length, or 0 in an empty batch."""
        return self._longest

    def min(self) -> int:
        """The least length, or 0 in an empty batch."""
        return min(self._shortest, self._longest)

    def tensor(self, device: Any = None) -> Any:
        """The lengths, as a new vector of int64."""
        from rushlight._core.tensor import adopt

        return adopt(self._values.copy()).to(device)


def plain(size: Any) -> Any:
    """An int as it is, and a ragged size as a layout holds it."""
    return size._plain if type(size) is RaggedSize else size


def is_all_ones(size: object) -> bool:
    """Whether it is a ragged size that may broadcast, or be squeezed."""
    return isinstance(size, Ragged) and size._shortest == size._longest == 1


class Starts(Ragged):
    """Stands as the stride of a batch dimension: how far from the tensor's offset each component starts."""

    __slots__ = ()


class RangeStarts(Starts):
    """Marks what `arange` makes of a ragged size. Dense code gives that a batch dimension, which this has already."""

    __slots__ = ()


# A ragged size that is given as a number is then asked for its value, and explains itself.
numbers.Integral.register(Ragged)


def _rebuild(is_starts: bool, values: list[int], layout: formats.layout) -> Ragged:
    """What a pickled size calls. Pickles hold this name and these arguments, so neither may change."""
    return (Starts if is_starts else RaggedSize).of(values, layout)


def first_ragged(sizes: Iterable[object]) -> Ragged | None:
    for size in sizes:
        if type(size) is not int and isinstance(size, Ragged):
            return size
    return None


def ragged_dims(shape: Sizes) -> tuple[int, ...]:
    return tuple([dim for dim, size in enumerate(shape) if type(size) is not int and isinstance(size, Ragged)])


def each_of(size: object, count: int) -> Integers:
    """The value of an int or a Ragged for each of `count` components."""
    if not isinstance(size, Ragged):
        return np.full(count, size, np.int64)
    if len(size._values) != count:
        raise RuntimeError(f"expected a ragged size for each of {count} components, but got {len(size._values)}")
    return size._values


def equal_in_each(first: Any, second: Any) -> bool:
    """Whether two sizes, each an int or a Ragged, have the same value in every component."""
    if isinstance(first, Ragged) == isinstance(second, Ragged):
        return bool(first == second)
    return not np.any((first - second)._values)


def shortest(size: Any) -> int:
    """The least value of an int or a Ragged. For an empty batch it is large, so that any lower bound holds."""
    return size._shortest if isinstance(size, Ragged) else int(size)


def longest(size: Any) -> int:
    return size._longest if isinstance(size, Ragged) else int(size)


def scaled(size: Any, factor: float) -> Any:
    """An int or a Ragged times `factor`, rounded down."""
    if isinstance(size, Ragged):
        return Ragged.of(np.floor(size._values * factor), size._kind)
    return math.floor(size * factor)


def product_of(sizes: Iterable[object], count: int) -> Integers:
    regular, product = 1, None
    for size in sizes:
        if isinstance(size, Ragged):
            product = each_of(size, count) if product is None else product * each_of(size, count)
        else:
            regular *= size  # type: ignore[operator]
    return np.full(count, regular, np.int64) if product is None else product * regular


def count_elements(shape: Sizes) -> int:
    """How many a tensor of this shape has, ragged or not."""
    ragged = ragged_dims(shape)
    if not ragged:
        return math.prod(shape)
    size: Ragged = shape[dim := ragged[0]]
    if not dim or shape[0] != len(size._values):
        size._refuse()
    if len(ragged) > 1:
        return int(product_of(shape[1:], shape[0]).sum())
    return size._total * math.prod(shape[1:dim]) * math.prod(shape[dim + 1 :])


def running_total(counts: Integers) -> Integers:
    """Where each of runs of these lengths starts, and where the last ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:], dtype=np.int64)
    return offsets


def check_counts_agree(first: int, *others: int) -> None:
    for count in others:
        if count != first:
            raise RuntimeError(f"expected ragged batches of one size, but got {first} and {count} components")


def check_lengths_agree(first: Ragged, second: Ragged, dim: int) -> None:
    if first == second:
        return
    left, right = first._values, second._values
    check_counts_agree(len(left), len(right))
    index = int(np.argmax(left != right))
    raise (RaggedError if is_all_ones(first) or is_all_ones(second) else RuntimeError)(
        f"the lengths in ragged dimension {dim} disagree: component {index} has {left[index]} in one operand "
        f"and {right[index]} in another"
    )


def shapes_agree(first: Sizes, second: Sizes) -> bool:
    """Whether the shapes are equal. Lengths that disagree are an error."""
    if tuple(map(plain, first)) == tuple(map(plain, second)):
        return True
    for dim, (left, right) in enumerate(zip(first, second, strict=False)):
        if isinstance(left, Ragged) and isinstance(right, Ragged):
            check_lengths_agree(left, right, dim)
    return False
