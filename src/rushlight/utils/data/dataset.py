"""The two kinds of dataset, and datasets made of others."""

from __future__ import annotations

import bisect
import itertools
import math
import operator
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from rushlight._core.generator import Generator, default_generator
from rushlight._core.tensor import Tensor
from rushlight._operators import aten

_Sample = TypeVar("_Sample", covariant=True)


class Dataset(Generic[_Sample]):
    """Samples by index. A subclass defines `__getitem__`, and `__len__` for most samplers.

    If it also has `__getitems__(indices)`, which gives a list of samples, loaders fetch each batch with that.
    """

    def __getitem__(self, index: Any) -> _Sample:
        raise NotImplementedError(f"{type(self).__name__} is a Dataset, and must define __getitem__")

    def __add__(self, other: Dataset[_Sample]) -> Dataset[_Sample]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_Sample], Iterable[_Sample]):
    """A stream of samples. A subclass defines `__iter__`.

    Each of a loader's workers reads the whole stream, unless it takes its own share: see `get_worker_info`.
    """

    def __add__(self, other: Dataset[_Sample]) -> Dataset[_Sample]:
        return ChainDataset([self, other])


def _samples_at(dataset: Any, indices: Any) -> Any:
    fetch_all = getattr(dataset, "__getitems__", None)
    return fetch_all(indices) if fetch_all else [dataset[index] for index in indices]


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is row `i` of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if len({tensor.size(0) for tensor in tensors}) > 1:
            sizes = [tensor.size(0) for tensor in tensors]
            raise AssertionError(f"TensorDataset(): size mismatch between tensors, which have {sizes} rows")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Datasets of one length, side by side. Samples are tuples, or dicts if the datasets are given by keyword."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset(): expected at least one dataset, and all by position or all by keyword")
        self.datasets = args or kwargs
        if len(set(lengths := [len(part) for part in self._parts()])) > 1:
            raise ValueError(f"StackDataset(): size mismatch between datasets, whose lengths are {lengths}")
        self._length = lengths[0]

    def _parts(self) -> Iterable[Any]:
        return self.datasets.values() if isinstance(self.datasets, dict) else self.datasets

    def _sample(self, fields: Iterable[Any]) -> Any:
        return dict(zip(self.datasets, fields, strict=True)) if isinstance(self.datasets, dict) else tuple(fields)

    def __getitem__(self, index: Any) -> Any:
        return self._sample([part[index] for part in self._parts()])

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        columns = [_samples_at(part, indices) for part in self._parts()]
        return [self._sample(fields) for _, *fields in zip(indices, *columns, strict=True)]

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[_Sample]):
    """Indexed datasets, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset(): expected at least one dataset")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset(): an IterableDataset has no indices; use ChainDataset")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> _Sample:
        if not -len(self) <= idx < len(self):
            raise (ValueError if idx < 0 else IndexError)(f"index {idx} is out of range for {len(self)} samples")
        place = idx % len(self)
        which = bisect.bisect_right(self.cumulative_sizes, place)
        sample: _Sample = self.datasets[which][place - (self.cumulative_sizes[which - 1] if which else 0)]
        return sample

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Iterable datasets, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(f"ChainDataset: expected IterableDatasets, but got {type(dataset).__name__}")
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._streams())

    def __len__(self) -> int:
        return sum(map(len, self._streams()))


class Subset(Dataset[_Sample]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[_Sample], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> _Sample:
        return self.dataset[[self.indices[each] for each in idx] if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:  # a subclass's own must not be passed over
            return [self[index] for index in indices]
        return _samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = default_generator
) -> list[Subset[Any]]:
    """Subsets that share out the samples at random. `lengths` are counts, or fractions that sum to 1.

    The samples that fractions leave over go to the first subsets, one each.
    """
    total = len(dataset)
    are_fractions = math.isclose(sum(lengths), 1) and sum(lengths) <= 1
    if any(length < 0 for length in lengths) or not (are_fractions or sum(lengths) == total):
        raise ValueError(
            f"random_split(): expected lengths that sum to the dataset's {total}, or fractions that sum to 1, "
            f"and none negative, but got {list(lengths)}"
        )
    counts = _shares(total, lengths) if are_fractions else [operator.index(length) for length in lengths]  # type: ignore[arg-type]
    order = aten.randperm(total, generator=generator, device="cpu").tolist()
    ends = itertools.accumulate(counts)
    return [Subset(dataset, order[end - count : end]) for count, end in zip(counts, ends, strict=True)]


def _shares(total: int, fractions: Sequence[float]) -> list[int]:
    counts = [math.floor(total * fraction) for fraction in fractions]
    for spare in range(total - sum(counts)):
        counts[spare % len(counts)] += 1
    if 0 in counts:
        warnings.warn(f"random_split(): the split at index {counts.index(0)} is empty", stacklevel=3)
    return counts
