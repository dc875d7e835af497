"""The orders in which a loader reads a dataset.

Which numbers a sampler draws, and when, is part of its contract: the generator may be the one that dropout uses.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Generic, TypeVar

from rushlight._api.construction import as_tensor
from rushlight._core import dtypes
from rushlight._core.generator import Generator
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

_Index = TypeVar("_Index", covariant=True)

_UNIFORM_DRAW = 32  # how many indices PyTorch draws at a time with replacement
_PIECE = 1 << 16
_LONGEST_WEIGHTED_DRAW = 1 << 26


def _draw_seed(generator: Generator | None = None) -> int:
    return int(aten.empty((), dtype=dtypes.int64, device="cpu").random_(generator=generator))


def _elements(indices: Tensor) -> Iterator[int]:
    """A piece at a time, as a list takes five times the memory of a tensor."""
    for start in range(0, len(indices), _PIECE):
        yield from indices[start : start + _PIECE].tolist()


def _permutation(length: int, generator: Generator | None) -> Tensor:
    return aten.randperm(length, generator=generator, device="cpu")


def _check_count(owner: object, name: str, count: object) -> None:
    if not isinstance(count, int) or isinstance(count, bool) or count < 1:
        raise ValueError(f"{type(owner).__name__}(): {name} should be a positive integer, but got {count!r}")


def _check_flag(owner: object, name: str, flag: object, kind: type[Exception] = ValueError) -> None:
    if not isinstance(flag, bool):
        raise kind(f"{type(owner).__name__}(): {name} should be a bool, but got {flag!r}")


class Sampler(Generic[_Index]):
    """An order of indices. A subclass defines `__iter__`, and `__len__` if its loader is to have a length."""

    def __iter__(self) -> Iterator[_Index]:
        raise NotImplementedError(f"{type(self).__name__} is a Sampler, and must define __iter__")


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` random indices, by default as many as there are samples.

    Without `replacement`, none comes again until all have come.
    """

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples
        _check_flag(self, "replacement", replacement, TypeError)
        _check_count(self, "num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        length = len(self.data_source)
        if not length:
            raise ValueError("RandomSampler: the dataset has no samples to draw")
        generator = self.generator or Generator().manual_seed(_draw_seed())
        step = _UNIFORM_DRAW if self.replacement else length
        # The last draw is made even if none of it is needed.
        for left in range(self.num_samples, -1, -step):
            if self.replacement:
                yield from aten.randint(length, (min(left, step),), generator=generator, device="cpu").tolist()
            else:
                yield from _elements(_permutation(length, generator)[:left])

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for place in _elements(_permutation(len(self.indices), self.generator)):
            yield self.indices[place]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices into `weights`, each as likely as its weight says."""

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _check_count(self, "num_samples", num_samples)
        _check_flag(self, "replacement", replacement)
        self.weights = as_tensor(weights, dtypes.float64, "cpu")
        if self.weights.ndim != 1:
            raise ValueError(f"WeightedRandomSampler(): expected 1-d weights, but got {list(self.weights.shape)}")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        is_endless = self.replacement and self.num_samples > _LONGEST_WEIGHTED_DRAW
        step = max(_PIECE, len(self.weights)) if is_endless else self.num_samples
        for left in range(self.num_samples, 0, -step):
            yield from _elements(self.weights.multinomial(min(left, step), self.replacement, generator=self.generator))

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`. A shorter last one is left out if `drop_last`."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        _check_count(self, "batch_size", batch_size)
        _check_flag(self, "drop_last", drop_last)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        indices = iter(self.sampler)
        while batch := list(itertools.islice(indices, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch

    def __len__(self) -> int:
        return _count_of_groups(len(self.sampler), self.batch_size, self.drop_last)  # type: ignore[arg-type]


def _count_of_groups(length: int, size: int, drop_last: bool) -> int:
    return length // size if drop_last else -(-length // size)
