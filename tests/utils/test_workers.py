"""Loading in worker processes."""

import gc
import itertools
import multiprocessing
import os
import random
import signal
import threading
import time

import numpy as np
import pytest

import rushlight as rl
from rushlight.utils.data import DataLoader
from rushlight.utils.data._utils import pool
from tests.support.oracle import agree

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")


class Calling:
    def __init__(self, function, length=8):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.length


def forking(dataset, batch_size=None, **options):
    return DataLoader(dataset, batch_size, **{"num_workers": 2, "multiprocessing_context": "fork", **options})


@pytest.fixture(autouse=True)
def _no_worker_is_left(monkeypatch):
    monkeypatch.setattr(pool, "SECONDS_TO_FINISH", 0.2)
    yield
    if multiprocessing.active_children():
        gc.collect()
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("persistent", [False, True])
def test_every_random_number_is_pytorchs(persistent):
    class Eager:
        def __init__(self, t):
            self.t = t

        def __iter__(self):
            return (self.t.randint(9, (2,)).tolist() for _ in self.t.rand(7))

    def program(t):
        def sample(index):
            info = t.utils.data.get_worker_info()
            return index, info.id, info.num_workers, info.seed, t.rand(1), random.random(), np.random.rand()

        options = {"num_workers": 2, "persistent_workers": persistent, "multiprocessing_context": "fork"}
        seen = []
        for order in ({"batch_size": 2, "shuffle": True}, {"batch_sampler": Eager(t), "prefetch_factor": 1}):
            loader = t.utils.data.DataLoader(Calling(sample, 9), **order, **options)
            seen += [next(iter(loader)), *[(batch, t.rand(1)) for batch in loader]]
        return seen, t.utils.data.get_worker_info()

    agree(program)


@pytest.mark.parametrize(("batch_size", "drop_last"), [(None, False), (2, False), (2, True)])
def test_streams_of_unequal_length_take_turns_as_in_pytorch(batch_size, drop_last):
    def program(t):
        class Shares(t.utils.data.IterableDataset):
            def __iter__(self):
                return iter(range(self.start, self.start + (7, 1, 12)[self.start // 100]))

        def start(worker_id):
            t.utils.data.get_worker_info().dataset.start = 100 * worker_id

        options = {"worker_init_fn": start, "persistent_workers": True, "multiprocessing_context": "fork"}
        loader = t.utils.data.DataLoader(Shares(), batch_size, num_workers=3, drop_last=drop_last, **options)
        return list(loader), list(loader)

    agree(program)


def test_out_of_order_batches_do_not_wait_for_a_slow_one():
    go = multiprocessing.Event()
    batches = iter(forking(Calling(lambda i: i if i else go.wait() and 0), in_order=False, prefetch_factor=1))
    assert [next(batches) for _ in range(7)] == list(range(1, 8))
    go.set()
    assert list(batches) == [0]


def test_batches_of_every_size_and_layout_arrive_whole_and_hold_no_descriptor():
    wide = rl.arange(400_000.0).view(400, 1000)
    frozen = np.arange(50_000)
    frozen.flags.writeable = False
    fields = [wide, wide.t(), wide[:, 3], wide[::-2], wide[:0], wide[5, 5], wide.bfloat16(), (wide * 1j).conj()]
    fields += [rl.from_numpy(frozen), rl.nn.Parameter(wide[:2]), wide[:50].clone().share_memory_()]
    before = len(os.listdir("/dev/fd"))
    batches = list(forking(Calling(lambda i: (fields, frozen, "x" * 10**6), 4), collate_fn=lambda sample: sample))
    assert len(os.listdir("/dev/fd")) <= before
    for tensors, array, text in batches:
        assert np.array_equal(array, frozen)
        assert len(text) == 10**6
        for got, sent in zip(tensors, fields, strict=True):
            assert (type(got), got.dtype, got.requires_grad) == (type(sent), sent.dtype, sent.requires_grad)
            assert got.equal(sent)
            got.detach().zero_()
    assert fields[-1].any()
    assert batches[0][0][2].untyped_storage().nbytes() == 1600


def test_ragged_batches_arrive():
    samples = [rl.randn(length, 64) for length in (1, 3, 500, 200)]
    batches = list(forking(samples, 2, collate_fn=rl.utils.data.ragged_collate))
    assert [batch.layout for batch in batches] == [rl.jagged] * 2
    assert [row.tolist() for batch in batches for row in batch.unbind()] == [each.tolist() for each in samples]
    views = [batches[1].transpose(1, 2), batches[1][1:], batches[1][:, 1:], batches[0][..., ::2]]
    for got, sent in zip(forking(views), views, strict=True):
        assert [row.tolist() for row in got.unbind()] == [row.tolist() for row in sent.unbind()]


def test_long_requests_and_long_replies_do_not_block_each_other():
    loader = forking(range(120_000), 10_000, collate_fn=list, prefetch_factor=12, num_workers=1)
    assert [index for batch in loader for index in batch] == list(range(120_000))


class NeedsTwo(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


@pytest.mark.parametrize(
    ("error", "kind"), [(ValueError("oh"), ValueError), (KeyError("oh"), KeyError), (NeedsTwo("o", "h"), RuntimeError)]
)
def test_an_error_comes_in_its_turn_with_its_traceback_and_loading_goes_on(error, kind):
    def faulty_sample(index):
        if index == 1:
            raise error
        return index

    batches = iter(forking(Calling(faulty_sample, 6)))
    assert next(batches) == 0
    with pytest.raises(kind, match=r"worker process 1.\nOriginal Traceback(.|\n)*in faulty_sample"):
        next(batches)
    assert list(batches) == [2, 3, 4, 5]


def test_a_batch_that_cannot_be_pickled_is_reported():
    with pytest.raises(TypeError, match="cannot pickle"):
        list(forking(Calling(lambda i: threading.Lock())))


def test_a_worker_that_cannot_start_is_reported():
    class Unreadable(rl.utils.data.IterableDataset):
        def __iter__(self):
            raise FileNotFoundError("no shards")

    with pytest.raises(ZeroDivisionError, match="worker process 0"):
        list(forking(range(4), worker_init_fn=lambda worker_id: 1 / 0))
    with pytest.raises(FileNotFoundError, match="no shards"):
        list(forking(Unreadable()))


@pytest.mark.parametrize(
    ("die", "words"),
    [
        (lambda: os._exit(3), "exit code 3"),
        (lambda: os._exit(0), "exit code 0"),
        (lambda: signal.raise_signal(9), "SIGKILL"),
    ],
    ids=["failing", "quietly", "killed"],
)
def test_a_death_is_reported_even_while_another_worker_is_awaited(die, words):
    batches = iter(forking(Calling(lambda i: die() if i else time.sleep(600))))
    with pytest.raises(RuntimeError, match=f"worker 1 .*{words}"):
        next(batches)
    with pytest.raises(RuntimeError, match="stopped"):
        next(batches)


def test_persistent_workers_persist_and_are_replaced_after_a_death():
    loader = forking(Calling(lambda i: os.getpid(), 2), persistent_workers=True)
    first = list(loader)
    assert list(loader) == first
    os.kill(first[0], signal.SIGKILL)
    with pytest.raises(RuntimeError, match="SIGKILL"):
        list(loader)
    assert len({*first, *loader}) == 4


def test_a_timeout_loses_no_batch():
    go = multiprocessing.Event()
    batches = iter(forking(Calling(lambda i: go.wait() and i, 3), timeout=0.05))
    with pytest.raises(RuntimeError, match="timed out"):
        next(batches)
    go.set()
    batches._pool._timeout = 0
    assert list(batches) == [0, 1, 2]


def test_leaving_the_loop_stops_even_stuck_workers():
    for _ in forking(Calling(lambda i: time.sleep(600 * i))):
        break
    assert not multiprocessing.active_children()


def test_a_subclass_may_keep_its_workers_by_pytorchs_private_names():
    class Forever(DataLoader):
        def __init__(self):
            super().__init__(range(3), num_workers=1)
            self._DataLoader__initialized = False
            self.batch_sampler = itertools.cycle(self.batch_sampler)
            self._DataLoader__initialized = True

    batches = iter(Forever())
    assert [next(batches).item() for _ in range(4)] == [0, 1, 2, 0]
    batches._shutdown_workers()
    assert not batches.is_open
