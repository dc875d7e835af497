"""One process's share of a dataset."""

from __future__ import annotations

from collections.abc import Iterator, Sized

from rushlight import distributed
from rushlight._core.generator import Generator
from rushlight.utils.data.sampler import Sampler, _count_of_groups, _permutation


class DistributedSampler(Sampler[int]):
    """Every `num_replicas`th index from `rank` on, of an order that all ranks agree on.

    All ranks get equally many: the first indices come again, or with `drop_last` the last are left out.
    The order depends only on `seed` and the epoch, so call `set_epoch` before each.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if (num_replicas is None or rank is None) and not distributed.is_initialized():
            raise ValueError("DistributedSampler(): there is no process group, so give both num_replicas and rank")
        self.num_replicas: int = distributed.get_world_size() if num_replicas is None else num_replicas
        self.rank: int = distributed.get_rank() if rank is None else rank
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(f"DistributedSampler(): expected a rank from 0 to {self.num_replicas - 1}, but got {rank}")
        self.dataset, self.shuffle, self.seed, self.drop_last, self.epoch = dataset, shuffle, seed, drop_last, 0
        self.num_samples = _count_of_groups(len(dataset), self.num_replicas, drop_last)
        self.total_size = self.num_samples * self.num_replicas

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        length = len(self.dataset)
        places = (place % length for place in range(self.rank, self.total_size, self.num_replicas))
        if not self.shuffle:
            return places
        return map(_permutation(length, Generator().manual_seed(self.seed + self.epoch)).numpy().item, places)

    def __len__(self) -> int:
        return self.num_samples
