"""The loader: a dataset, an order and a way to collate, as an iterable of batches."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from rushlight._core.generator import Generator
from rushlight._core.spans import span
from rushlight.utils.data._utils.collate import default_collate, default_convert
from rushlight.utils.data._utils.fetch import Fetcher, get_worker_info
from rushlight.utils.data.dataset import IterableDataset
from rushlight.utils.data.sampler import BatchSampler, RandomSampler, SequentialSampler, _count_of_groups, _draw_seed

if TYPE_CHECKING:
    from multiprocessing.context import BaseContext

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

_Sample = TypeVar("_Sample", covariant=True)

# The samplers were made from these, and would not follow a change.
_FIXED = frozenset({"batch_sampler", "batch_size", "dataset", "drop_last", "persistent_workers", "sampler"})


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise ValueError(f"DataLoader(): {rule}")


class DataLoader(Generic[_Sample]):
    """Batches of a dataset, made in this process or in `num_workers` others.

    The order is `batch_sampler`'s, or `sampler`'s in groups of `batch_size`, or else sequential or shuffled.
    `collate_fn` makes a batch of a list of samples; with `batch_size=None` it gets each sample alone.
    `generator` gives the shuffle and the workers' seeds.

    Each worker calls `worker_init_fn(id)`, and keeps `prefetch_factor` batches in hand, by default 2.
    `persistent_workers` live from one epoch to the next. Waiting over `timeout` seconds for a batch raises,
    unless that is 0. Unless `in_order`, batches come as they are ready. `pin_memory` has no effect.
    """

    # The private attributes have PyTorch's names: pickles hold them, and subclasses turn this one off for a moment.
    __initialized = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: BaseContext | str | None = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _require(num_workers >= 0, f"num_workers should be non-negative, but got {num_workers}")
        _require(timeout >= 0, f"timeout should be non-negative, but got {timeout}")
        _require((prefetch_factor or 0) >= 0, f"prefetch_factor should be positive, but got {prefetch_factor}")
        _require(num_workers or prefetch_factor is None, "prefetch_factor needs num_workers > 0")
        _require(num_workers or not persistent_workers, "persistent_workers needs num_workers > 0")
        _require(sampler is None or not shuffle, "sampler is mutually exclusive with shuffle")
        _require(batch_size is not None or not drop_last, "batch_size=None is mutually exclusive with drop_last")
        _require(
            batch_sampler is None or (batch_size == 1 and sampler is None and not shuffle and not drop_last),
            "batch_sampler is mutually exclusive with batch_size, shuffle, sampler and drop_last",
        )
        if isinstance(dataset, IterableDataset):
            _require(
                not shuffle and sampler is None and batch_sampler is None,
                "an IterableDataset has its own order, so it takes no shuffle, sampler or batch_sampler",
            )
            sampler = _InfiniteConstantSampler()
        elif sampler is None:
            sampler = RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)

        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.generator = batch_size, drop_last, generator
        self.collate_fn = collate_fn or (default_convert if batch_sampler is None else default_collate)
        self.num_workers, self.worker_init_fn, self.timeout = num_workers, worker_init_fn, timeout
        self.prefetch_factor = 2 if num_workers and prefetch_factor is None else prefetch_factor
        self.persistent_workers, self.in_order = persistent_workers, in_order
        self.pin_memory, self.pin_memory_device = pin_memory, pin_memory_device
        self.multiprocessing_context = multiprocessing_context
        self._iterator: _BaseDataLoaderIter | None = None
        self._dataset_kind, self._IterableDataset_len_called = int(isinstance(dataset, IterableDataset)), None
        self.__initialized = True

    @property
    def multiprocessing_context(self) -> BaseContext | None:
        """How workers are started. It can be set to a context, or to the name of a start method."""
        return self.__multiprocessing_context

    @multiprocessing_context.setter
    def multiprocessing_context(self, context: BaseContext | str | None) -> None:
        if context is not None:
            import multiprocessing.context

            _require(self.num_workers, "multiprocessing_context needs num_workers > 0")
            if isinstance(context, str):
                methods = multiprocessing.get_all_start_methods()
                _require(context in methods, f"multiprocessing_context should be among {methods}, but got {context!r}")
                context = multiprocessing.get_context(context)
            if not isinstance(context, multiprocessing.context.BaseContext):
                raise TypeError(f"DataLoader(): multiprocessing_context should be a context or a name, not {context!r}")
        self.__multiprocessing_context = context

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and self.__initialized:
            raise ValueError(f"{name} should not be set after a DataLoader is initialized; make a new one")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts workers of its own."""
        return {**vars(self), "_iterator": None}

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        """The number of batches. For an iterable dataset it is as if one process read it all."""
        if not isinstance(self.dataset, IterableDataset):
            return len(self._index_sampler)
        return _count_of_groups(len(self.dataset), self.batch_size or 1, self.drop_last)  # type: ignore[arg-type]

    def __iter__(self) -> _BaseDataLoaderIter:
        if not (self.persistent_workers and self.num_workers):
            return self._get_iterator()
        if self._iterator is not None and getattr(self._iterator, "is_open", True):
            self._iterator._reset(self)
        else:
            self._iterator = self._get_iterator()
        return self._iterator

    def _get_iterator(self) -> _BaseDataLoaderIter:
        """Subclasses wrap what this gives."""
        return (_MultiProcessingDataLoaderIter if self.num_workers else _SingleProcessDataLoaderIter)(self)


class _InfiniteConstantSampler:
    """The sampler of an iterable dataset, which needs no indices."""

    def __iter__(self) -> Iterator[Any]:
        return itertools.repeat(None)


class _BaseDataLoaderIter:
    """Draws as PyTorch's iterators do: first the sampler is started, and then a seed is taken, needed or not."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._sampler = loader._index_sampler
        self._indices = iter(self._sampler)
        self._base_seed = _draw_seed(loader.generator)
        self._fetcher = Fetcher(loader.dataset, loader.collate_fn, loader.batch_sampler is not None, loader.drop_last)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._sampler)

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        """Start another epoch with the same workers."""
        raise NotImplementedError


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        if loader.timeout:
            raise AssertionError("DataLoader: timeout needs num_workers > 0")
        super().__init__(loader)
        self._fetcher.start_epoch()

    def __next__(self) -> Any:
        with span("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"):
            return self._fetcher(next(self._indices))


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        from rushlight.utils.data._utils.pool import Pool
        from rushlight.utils.data._utils.worker import Job

        if loader.prefetch_factor == 0:
            raise AssertionError("DataLoader: prefetch_factor must be greater than 0")
        super().__init__(loader)
        job = Job(self._fetcher, loader.worker_init_fn, loader.num_workers, self._base_seed)
        context, depth = loader.multiprocessing_context, loader.prefetch_factor or 2
        self._pool = Pool(job, context, depth, loader.timeout, loader.in_order)
        self._is_persistent = loader.persistent_workers
        self._reset(loader)

    @property
    def is_open(self) -> bool:
        return self._pool.is_open

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        self._pool.start_epoch(iter(self._sampler))

    def __next__(self) -> Any:
        try:
            with span("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"):
                return next(self._pool)
        except StopIteration:
            if not self._is_persistent:
                self._shutdown_workers()
            raise

    def _shutdown_workers(self) -> None:
        """Programs call this by PyTorch's name, which has no public way to stop persistent workers."""
        self._pool.close()

    def __del__(self) -> None:
        """Wrappers call this by name."""
        if hasattr(self, "_pool"):
            self._shutdown_workers()
