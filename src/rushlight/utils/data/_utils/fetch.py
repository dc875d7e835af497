"""Makes a batch from its indices, in whichever process."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rushlight.utils.data.dataset import IterableDataset, _samples_at


class WorkerInfo(NamedTuple):
    """Which of a loader's workers a process is, the seed that it was given, and its own copy of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


this_worker: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker, its `id`, `num_workers`, `seed` and `dataset`. In any other process, None."""
    return this_worker


class Fetcher:
    """Called with what the loader's sampler gave. It raises StopIteration at the end of an iterable dataset."""

    def __init__(self, dataset: Any, collate_fn: Callable[[Any], Any], is_batched: bool, drop_last: bool) -> None:
        self.dataset, self.is_stream = dataset, isinstance(dataset, IterableDataset)
        self._collate_fn, self._is_batched, self._drop_last = collate_fn, is_batched, drop_last
        self._stream: Iterator[Any] = iter(())

    def start_epoch(self) -> None:
        if self.is_stream:
            self._stream = iter(self.dataset)

    def __call__(self, indices: Any) -> Any:
        if not self.is_stream:
            return self._collate_fn(_samples_at(self.dataset, indices) if self._is_batched else self.dataset[indices])
        count = len(indices) if self._is_batched else 1
        samples = []
        try:
            for _ in range(count):
                samples.append(next(self._stream))
        except StopIteration:
            self._stream = iter(())  # a dataset that is its own iterator might start again
            if self._drop_last or not samples:
                raise
        return self._collate_fn(samples if self._is_batched else samples[0])
