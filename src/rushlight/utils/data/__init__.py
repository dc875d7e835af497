"""Datasets, the orders to read them in, and the loader that makes batches of them.

>>> import rushlight as torch
>>> list(torch.utils.data.DataLoader([(0, "a"), (1, "b"), (2, "c")], batch_size=2))
[[tensor([0, 1]), ('a', 'b')], [tensor([2]), ('c',)]]
"""

from rushlight.utils.data._utils.collate import default_collate, default_convert, ragged_collate
from rushlight.utils.data._utils.fetch import get_worker_info
from rushlight.utils.data.dataloader import DataLoader
from rushlight.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from rushlight.utils.data.distributed import DistributedSampler
from rushlight.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "DistributedSampler",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "get_worker_info",
    "ragged_collate",
    "random_split",
]
