"""Datasets, samplers, collation and loading in one process, against PyTorch."""

import collections
import itertools
import pickle
import types

import numpy as np
import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse

Pair = collections.namedtuple("Pair", "left right")
NUMBERS = list(range(11))


def stream(data, length):
    class Stream(data.IterableDataset):
        def __iter__(self):
            return iter(range(length))

        def __len__(self):
            return length

    return Stream()


def on_data(program):
    """The program's result, and a draw that shows where it left the default generator."""
    return lambda t: (program(t, t.utils.data), t.rand(1))


SAMPLERS = {
    "sequential": lambda d, g: d.SequentialSampler(NUMBERS),
    "random": lambda d, g: d.RandomSampler(NUMBERS, generator=g),
    "random, fewer": lambda d, g: d.RandomSampler(NUMBERS, num_samples=4, generator=g),
    "random, more": lambda d, g: d.RandomSampler(NUMBERS, num_samples=25, generator=g),
    "replacing": lambda d, g: d.RandomSampler(NUMBERS, True, 70, g),
    "replacing, whole draws": lambda d, g: d.RandomSampler(NUMBERS, True, 64, g),
    "replacing, huge": lambda d, g: d.RandomSampler(range(10**10), True, 5, g),
    "subset": lambda d, g: d.SubsetRandomSampler([7, 5, 3, 1], g),
    "weighted": lambda d, g: d.WeightedRandomSampler([0.1, 3, 0, 1], 9, generator=g),
    "weighted, once each": lambda d, g: d.WeightedRandomSampler([0.1, 3, 2, 1], 3, False, g),
    "batches": lambda d, g: d.BatchSampler(d.RandomSampler(NUMBERS, generator=g), 4, False),
    "whole batches": lambda d, g: d.BatchSampler(NUMBERS, 4, True),
}


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_draws_what_pytorchs_does_and_when(name, own_generator):
    def program(t, data):
        generator = t.default_generator if own_generator else None
        sampler = SAMPLERS[name](data, generator)
        return len(sampler), [(index, t.rand(1)) for _ in range(2) for index in sampler]

    agree(on_data(program))


def test_ten_billion_samples_cost_nothing():
    data, many = rl.utils.data, 10**10
    for sampler in (
        data.SequentialSampler(range(many)),
        data.RandomSampler(NUMBERS, True, many),
        data.RandomSampler(NUMBERS, False, many),
        data.WeightedRandomSampler([1, 2], many),
        data.DistributedSampler(range(2 * many), 2, 1, shuffle=False),
    ):
        loader = data.DataLoader(range(2 * many), 4, sampler=sampler)
        assert (len(loader), next(iter(loader)).shape) == (many // 4, (4,))


@pytest.mark.parametrize(("length", "shuffle", "drop_last"), list(itertools.product([1, 9, 11], *[[False, True]] * 2)))
def test_distributed_sampler(length, shuffle, drop_last):
    def program(t, data):
        samplers = [data.DistributedSampler(range(length), 3, rank, shuffle, 5, drop_last) for rank in range(3)]
        return [(each.set_epoch(epoch), len(each), list(each)) for epoch in range(2) for each in samplers]

    agree(on_data(program))


LOADERS = {
    "plain": lambda t, d: d.DataLoader(NUMBERS),
    "shuffled": lambda t, d: d.DataLoader(d.TensorDataset(t.randn(11, 2), t.arange(11)), 4, True),
    "generator": lambda t, d: d.DataLoader(NUMBERS, 4, True, drop_last=True, generator=t.Generator().manual_seed(3)),
    "unbatched": lambda t, d: d.DataLoader([(np.ones(2), 3, "a")], None),
    "batch sampler": lambda t, d: d.DataLoader(NUMBERS, batch_sampler=[[3, 1], [2]], collate_fn=sum),
    "batches as indices": lambda t, d: d.DataLoader(d.Subset(t.arange(9), [8, 4, 2]), None, sampler=[[0, 2], [1]]),
    "stream": lambda t, d: d.DataLoader(stream(d, 7), 3),
    "stream, whole": lambda t, d: d.DataLoader(stream(d, 7), 3, drop_last=True),
    "stream, unbatched": lambda t, d: d.DataLoader(stream(d, 2) + stream(d, 3), None),
    "concatenated": lambda t, d: d.DataLoader(d.Subset(NUMBERS, [5, 6]) + d.ConcatDataset([[], NUMBERS]), 5, True),
    "stacked": lambda t, d: d.DataLoader(d.StackDataset(d.Subset(NUMBERS, [5, 6]), "ab"), 2),
    "split": lambda t, d: d.DataLoader(d.random_split(NUMBERS, [8, 3])[1], 2),
}


@pytest.mark.parametrize("name", LOADERS)
def test_a_loader_gives_pytorchs_batches(name):
    def program(t, data):
        loader = LOADERS[name](t, data)
        return len(loader), loader.batch_size, [(batch, t.rand(1)) for _ in range(2) for batch in loader]

    agree(on_data(program))


@pytest.mark.parametrize("lengths", [[0.3, 0.3, 0.4], [0.5, 0.5], [0, 11], [4, 7]], ids=str)
def test_random_split(lengths):
    agree(on_data(lambda t, data: [each.indices for each in data.random_split(NUMBERS, lengths)]))


def test_a_negative_length_does_not_split():
    with pytest.raises(ValueError, match="negative"):
        rl.utils.data.random_split(NUMBERS, [12, -1])


def test_indexing_datasets_made_of_others():
    def program(t, data):
        joined, named = data.ConcatDataset(["ab", "", "cde"]), data.StackDataset(x="ab", y=[1, 2])
        return [joined[index] for index in range(-5, 5)], list(joined), named[1], named.__getitems__([1, 0])

    agree(on_data(program))


def test_a_subclass_that_changes_getitem_is_not_passed_over():
    class Doubled(rl.utils.data.Subset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)

    assert next(iter(rl.utils.data.DataLoader(Doubled(NUMBERS, [3, 4]), 2))).tolist() == [6, 8]


def test_a_stream_that_would_start_again_ends():
    class Cycling(rl.utils.data.IterableDataset):
        calls = 0

        def __iter__(self):
            return self

        def __next__(self):
            self.calls += 1
            if self.calls % 4 == 0:
                raise StopIteration
            return self.calls

    assert [batch.tolist() for batch in rl.utils.data.DataLoader(Cycling(), 2)] == [[1, 2], [3]]


SAMPLES = {
    "numbers": lambda t: (1, 2.5, True, "a", b"b"),
    "numpy": lambda t: [np.ones((2, 1), np.float32), np.int16(3), np.float64(1), np.bool_(True), np.str_("a")],
    "tensors": lambda t: Pair(t.ones(2), t.tensor(1)),
    "mappings": lambda t: {"a": collections.OrderedDict(b=[np.ones(1)]), "c": collections.defaultdict(list, d=1)},
    "read-only mapping": lambda t: types.MappingProxyType({"a": np.int8(1)}),
    "sequences": lambda t: [range(2), collections.deque([1]), t.Size([1, 2]), ()],
}


@pytest.mark.parametrize("name", SAMPLES)
def test_collating_and_converting_keep_pytorchs_containers(name):
    def program(t, data):
        sample = SAMPLES[name](t)
        return repr(data.default_collate([sample, sample])), repr(data.default_convert(sample))

    agree(on_data(program))


def test_a_program_can_teach_default_collate_a_type(monkeypatch):
    from rushlight.utils.data._utils.collate import default_collate_fn_map

    monkeypatch.setitem(default_collate_fn_map, type(None), lambda batch, collate_fn_map: len(batch))
    assert rl.utils.data.default_collate([[None], [None]]) == [2]


@pytest.mark.parametrize("lengths", [(2, 3), (2, 2)], ids=str)
def test_ragged_collate_nests_whatever_has_dimensions(lengths):
    samples = [{"x": rl.randn(n, 4), "ids": np.arange(n), "label": rl.tensor(n), "n": n} for n in lengths]
    (batch,) = rl.utils.data.DataLoader(samples, 2, collate_fn=rl.utils.data.ragged_collate)
    assert [field.is_nested for field in batch.values()] == [True, True, False, False]
    assert batch["x"].layout is rl.jagged
    for name in batch:
        assert [each.tolist() for each in batch[name].unbind()] == [np.asarray(s[name]).tolist() for s in samples]


def test_samplers_stay_on_the_cpu_under_another_default_device():
    with rl.device("meta"):
        assert sorted(rl.utils.data.DataLoader(NUMBERS, None, shuffle=True)) == NUMBERS


def test_a_loader_pickles():
    loader = pickle.loads(pickle.dumps(rl.utils.data.DataLoader(NUMBERS, 4)))
    assert_same(list(loader), list(torch.utils.data.DataLoader(NUMBERS, 4)))


MISTAKES = """
DataLoader(NUMBERS, 0)
DataLoader(NUMBERS, num_workers=-1)
DataLoader(NUMBERS, timeout=-1)
iter(DataLoader(NUMBERS, timeout=1))
DataLoader(NUMBERS, prefetch_factor=2)
DataLoader(NUMBERS, num_workers=1, prefetch_factor=-1)
DataLoader(NUMBERS, persistent_workers=True)
DataLoader(NUMBERS, multiprocessing_context="fork")
DataLoader(NUMBERS, num_workers=1, multiprocessing_context="thread")
DataLoader(NUMBERS, num_workers=1, multiprocessing_context=3)
DataLoader(NUMBERS, shuffle=True, sampler=[0])
DataLoader(NUMBERS, 2, batch_sampler=[[0]])
DataLoader(NUMBERS, None, drop_last=True)
DataLoader([], shuffle=True)
DataLoader(STREAM, shuffle=True)
DataLoader(STREAM, sampler=[0])
setattr(DataLoader(NUMBERS), "batch_size", 2)
TensorDataset(t.ones(2), t.ones(3))
StackDataset()
StackDataset("a", b="b")
StackDataset("a", "bc")
ConcatDataset([])
ConcatDataset([STREAM])
ConcatDataset(["ab"])[2]
ConcatDataset(["ab"])[-3]
list(ChainDataset(["ab"]))
Dataset()[0]
random_split(NUMBERS, [5, 5])
random_split(NUMBERS, [1.5, -0.5])
random_split(NUMBERS, [5.0, 6.0])
RandomSampler(NUMBERS, 1)
WeightedRandomSampler([[1.0]], 1)
WeightedRandomSampler([1.0], 0)
BatchSampler(NUMBERS, True, False)
BatchSampler(NUMBERS, 1, 0)
DistributedSampler(NUMBERS)
DistributedSampler(NUMBERS, 2, 2)
default_collate([None])
default_collate([[1], [1, 2]])
default_collate([t.ones(1), t.ones(2)])
default_collate([np.array(["a"])])
"""


@pytest.mark.parametrize("mistake", MISTAKES.strip().splitlines())
def test_mistakes_raise_what_they_do_in_pytorch(mistake):
    both_refuse(lambda t: eval(mistake, {**globals(), **vars(t.utils.data), "t": t, "STREAM": stream(t.utils.data, 1)}))
