"""Shared memory, and `spawn`."""

import copy
import os
import pickle
import signal
import time
from multiprocessing.reduction import ForkingPickler

import pytest

import rushlight as rl
import rushlight.multiprocessing as mp

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")


def in_forks(function, count=1, **options):
    return mp.start_processes(function, nprocs=count, start_method="fork", **options)


def test_views_made_before_sharing_are_shared_too():
    whole, private = rl.zeros(4), rl.zeros(1)
    view, storage = whole[2:], whole.untyped_storage()
    assert whole[:1].share_memory_().is_shared()
    in_forks(lambda rank: (view[rank].fill_(rank + 1), private.fill_(1)), 2)
    assert (whole.tolist(), private.item(), storage.data_ptr()) == ([0, 0, 1, 2], 0, whole.data_ptr())


def test_sharing_keeps_values_history_and_version():
    weight = rl.tensor([1.0, 2.0], requires_grad=True)
    loss = (weight * weight).sum()
    assert weight.share_memory_() is weight
    loss.backward()
    assert weight.grad.tolist() == [2, 4]


def test_is_shared_tells_the_truth():
    shared = rl.ones(3).share_memory_()
    copies = [shared.clone(), copy.deepcopy(shared), pickle.loads(pickle.dumps(shared)), rl.ones(1, device="meta")]
    assert not any(each.is_shared() for each in copies)
    assert rl.empty(0).share_memory_().is_shared()
    assert not shared.resize_(100).is_shared()
    assert shared.share_memory_()[:3].tolist() == [1, 1, 1]


def test_what_cannot_be_shared_is_refused():
    with pytest.raises(RuntimeError, match="share_memory_"):
        rl.ones(1, device="meta").share_memory_()


def test_shared_memory_is_let_go():
    before = len(os.listdir("/dev/fd"))
    for _ in range(5):
        rl.ones(2).share_memory_()
    assert len(os.listdir("/dev/fd")) <= before


def test_a_shared_tensor_that_comes_back_is_on_the_same_storage():
    sent = rl.nn.Parameter(rl.arange(4.0).share_memory_()[1:])
    got, plain = pickle.loads(ForkingPickler.dumps((sent, rl.ones(1))))
    assert (type(got), got.requires_grad, got.is_set_to(sent), plain.is_shared()) == (type(sent), True, True, False)


def test_a_shared_ragged_tensor_stays_ragged_and_shared():
    sent = rl.nested.nested_tensor([rl.ones(2), rl.ones(3)], layout=rl.jagged).share_memory_()
    pickle.loads(ForkingPickler.dumps(sent)).unbind()[1].zero_()
    assert [row.tolist() for row in sent.unbind()] == [[1, 1], [0, 0, 0]]


def test_one_failure_stops_the_other_processes():
    with pytest.raises(mp.ProcessRaisedException, match="ZeroDivisionError") as raised:
        in_forks(lambda rank: 1 / 0 if rank else time.sleep(600), 2)
    assert (raised.value.error_index, mp.active_children()) == (1, [])
    with pytest.raises(mp.ProcessExitedException, match="SIGKILL") as exited:
        in_forks(lambda rank: signal.raise_signal(signal.SIGKILL))
    assert pickle.loads(pickle.dumps(exited.value)).exit_code == -signal.SIGKILL


def test_joining_later():
    go = mp.Event()
    context = in_forks(lambda rank: go.wait(), join=False)
    assert not context.join(timeout=0)
    go.set()
    assert [context.join(), context.join()] == [True, True]
