"""Every rank can make every rank's input, so each works out for itself what it should receive."""

import functools
import inspect
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

import pytest

import rushlight as rl
import rushlight.distributed as dist
from rushlight.distributed import ReduceOp, _counts
from rushlight.testing import assert_close
from tests.support.depth import IS_THOROUGH
from tests.support.ranks import on_ranks

DTYPES = ["float32", "float64", "float16", "bfloat16", "complex64", "int64", "int8", "uint8", "bool"]
LAYOUTS = {
    "contiguous": lambda t: t.clone(),
    "transposed": lambda t: t.mT.clone(memory_format=rl.contiguous_format).mT,
    "gapped": lambda t: t.repeat_interleave(2, -1)[..., 1::2],
    "reversed": lambda t: t.flip(0)[::-1],
    "conjugated": lambda t: t.conj_physical().clone().conj(),
}
COMBINED = {
    "SUM": rl.add,
    "AVG": rl.add,
    "PRODUCT": rl.mul,
    "MIN": rl.minimum,
    "MAX": rl.maximum,
    "BAND": rl.bitwise_and,
    "BOR": rl.bitwise_or,
    "BXOR": rl.bitwise_xor,
}


def place():
    return dist.get_rank(), dist.get_world_size()


def values(rank, dtype=rl.float32, rows=2):
    whole = rl.randint(4, (rows, 3, 2), generator=rl.Generator().manual_seed(rank)).float()
    return rl.view_as_complex(whole).to(dtype) if dtype.is_complex else whole[..., 0].to(dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
@on_ranks(2, 3)
def test_moving(layout):
    (rank, size), laid_out = place(), LAYOUTS[layout]
    for dtype in (getattr(rl, name) for name in DTYPES):
        own, all_ = laid_out(values(rank, dtype)), [values(each, dtype) for each in range(size)]
        uneven = [values(each, dtype, rows=each) for each in range(size)]

        def room(*like, laid_out=laid_out):
            return [laid_out(rl.zeros_like(each)) for each in like]

        dist.broadcast(found := laid_out(own), src=1)
        assert_close(found, all_[1])
        dist.all_gather(found := room(*uneven), laid_out(uneven[rank]))
        assert_close(found, uneven)
        dist.all_gather_into_tensor(found := room(rl.cat(all_))[0], own)
        assert_close(found, rl.cat(all_))
        dist.gather(own, found := room(*all_) if rank == 1 else None, dst=1)
        assert_close(found, all_ if rank == 1 else None)
        dist.scatter(found := room(own)[0], list(map(laid_out, all_)) if rank == 1 else None, src=1)
        assert_close(found, own)
        dist.all_to_all(found := room(*uneven), [laid_out(uneven[rank])] * size)
        assert_close(found, uneven)
        dist.all_to_all_single(found := room(rl.cat(all_))[0], laid_out(own.repeat(size, 1)))
        assert_close(found, rl.cat(all_))

        work = dist.isend(own, (rank + 1) % size, tag=5)
        sender = dist.recv(found := room(own)[0], tag=5)
        work.wait()
        assert_close((sender, found, own), ((rank - 1) % size, all_[rank - 1], all_[rank]))


@pytest.mark.parametrize("name", COMBINED)
@on_ranks(2, 3)
def test_reducing(name):
    (rank, size), op = place(), ReduceOp[name]
    for dtype in (getattr(rl, each) for each in DTYPES):
        is_exact = not (dtype.is_floating_point or dtype.is_complex)
        if (name == "AVG" if is_exact else name[0] == "B") or (dtype.is_complex and name[0] == "M"):
            with pytest.raises(ValueError, match="all_reduce.*cannot use"):
                dist.all_reduce(values(rank, dtype), op)
            continue
        own = values(rank, dtype, 2 * size)
        total = functools.reduce(COMBINED[name], (values(each, dtype, 2 * size) for each in range(size)))
        total = total / size if name == "AVG" else total
        for laid_out in LAYOUTS.values():
            dist.all_reduce(found := laid_out(own), op)
            assert_close(found, total)
            dist.reduce(found := laid_out(own), 1, op)
            assert_close(found, total if rank == 1 else own)
            dist.reduce_scatter_tensor(found := laid_out(rl.zeros_like(own[:2])), laid_out(own), op)
            assert_close(found, total.chunk(size)[rank])
            cuts = [0] * (size - 2) + [1, 2 * size - 1]
            pieces = laid_out(own).split(cuts)
            dist.reduce_scatter(found := laid_out(rl.zeros_like(pieces[rank])), pieces, op)
            assert_close(found, total.split(cuts)[rank])


@on_ranks(2, 3)
def test_a_nan_on_any_rank_wins_a_minimum_or_a_maximum():
    rank, size = place()
    for op in (ReduceOp.MIN, ReduceOp.MAX):
        dist.all_reduce(found := rl.where(rl.arange(size) == rank, math.nan, 1.0), op)
        assert found.isnan().all()


@on_ranks(2)
def test_large_operations_overlap_and_finish_in_any_order():
    rank, _ = place()
    tensors = [rl.full((600, 500), float(rank + each)).T for each in range(4)]
    works = [dist.all_reduce(each, async_op=True) for each in tensors]
    assert all(each.wait() and each.is_completed() for each in reversed(works))
    assert [each.unique().tolist() for each in tensors] == [[1], [3], [5], [7]]


@on_ranks(3)
def test_a_batch_of_messages_around_a_ring():
    (rank, size), found = place(), rl.zeros(())
    calls = [dist.P2POp(dist.isend, found + rank, (rank + 1) % size), dist.P2POp(dist.irecv, found, (rank - 1) % size)]
    assert all(each.wait() for each in dist.batch_isend_irecv(calls))
    assert found == (rank - 1) % size


@on_ranks(2)
def test_an_input_may_lie_in_the_output():
    rank, _ = place()
    whole = rl.arange(4.0) + 10 * rank
    dist.all_gather_into_tensor(whole, whole[1:3])
    assert whole.tolist() == [1, 2, 11, 12]
    dist.reduce_scatter_tensor(whole[:2], whole)
    assert whole[:2].tolist() == [[2, 4], [22, 24]][rank]


@on_ranks(2)
def test_a_nested_tensor_is_its_elements():
    batch = rl.nested.nested_tensor([rl.ones(2, 2), rl.arange(2.0)[None]])
    dist.all_reduce(batch.transpose(1, 2))
    assert batch.tolist() == [[[2, 2], [2, 2]], [[0, 2]]]


@on_ranks(2)
def test_autograd_sees_that_a_saved_tensor_was_overwritten():
    weight = rl.ones(2, requires_grad=True)
    loss = weight.square().sum()
    dist.all_reduce(weight)
    assert (weight.tolist(), weight.is_leaf) == ([2, 2], True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@on_ranks(2, 3)
def test_objects():
    rank, size = place()
    dist.all_gather_object(found := [None] * size, {"rank": "x" * rank})
    assert found == [{"rank": "x" * each} for each in range(size)]
    dist.gather_object(rl.tensor(rank), found := [None] * size, dst=1)
    assert found == (list(range(size)) if rank == 1 else [None] * size)
    dist.broadcast_object_list(found := [rank, "y" * rank], src=1)
    assert found == [1, "y"]


@on_ranks(3)
def test_a_group_of_some_ranks():
    rank, group, found = dist.get_rank(), dist.new_group([2, 0]), rl.tensor(float(dist.get_rank()))
    assert (dist.get_rank(group), dist.get_world_size(group)) == [(0, 2), (-1, -1), (1, 2)][rank]
    if rank == 1:
        with pytest.warns(UserWarning, match="not in the group"):
            dist.all_reduce(found, group=group)
    else:
        assert dist.get_process_group_ranks(group) == [0, 2]
        assert (dist.get_global_rank(group, 1), dist.get_group_rank(group, 2)) == (2, 1)
        dist.broadcast(found, 2, group)
    assert found.item() == [2, 1, 2][rank]
    dist.destroy_process_group(group)


@on_ranks(3)
def test_a_group_may_keep_the_order_of_its_ranks():
    group, found = dist.new_group([2, 0, 1], sort_ranks=False), rl.zeros(3, dtype=rl.int64)
    assert dist.get_rank(group) == [1, 2, 0][dist.get_rank()]
    dist.all_gather_into_tensor(found, own := rl.tensor([dist.get_rank()]), group)
    assert found.tolist() == dist.get_process_group_ranks(group) == [2, 0, 1]
    dist.broadcast(own, 1, group)
    assert own.item() == 1
    dist.destroy_process_group(group)


@on_ranks(2)
def test_waiting_too_long_raises():
    group, found = dist.new_group(timeout=timedelta(milliseconds=50)), rl.zeros(1)
    if dist.get_rank() == 0:
        work = dist.irecv(found, 1, group)
        with pytest.raises(RuntimeError, match="recv.*timed out after 0.05 s on rank 0"):
            work.wait()
    dist.barrier()
    (work if dist.get_rank() == 0 else dist.isend(found.fill_(3), 0, group)).wait(timedelta(minutes=1))
    assert found.item() == 3


@pytest.mark.parametrize(("sent", "words"), [(1, "holds 8 bytes, but 4 came"), (3, "more was sent")])
@on_ranks(2)
def test_a_message_of_another_size_is_refused(sent, words):
    if dist.get_rank() == 0:
        return dist.send(rl.ones(sent), 1)
    with pytest.raises(RuntimeError, match=words):
        return dist.recv(rl.ones(2), 0)


MISTAKES = {
    "all_reduce([1.0])": "Tensor",
    "all_reduce(x, 'sum')": "ReduceOp",
    "all_reduce(x.expand(2, 2))": "share memory",
    "all_reduce(x.to('meta'))": "elements of its own",
    "all_reduce(x, group='world')": "process group",
    "broadcast(x, 2)": "a rank of the group",
    "broadcast(x)": "one of src and group_src",
    "all_gather([x], x)": "each of 2 ranks",
    "all_gather([x.int(), x.int()], x)": "elements of",
    "all_gather_into_tensor(x, x)": "2 times 2 elements",
    "reduce_scatter_tensor(x, x)": "2 times 2 elements",
    "send(x, get_rank())": "isend",
    "init_process_group()": "twice",
    "new_group([0, 0])": "distinct",
    "new_group(backend='nccl')": "no backend 'nccl'",
    "new_group(timeout=3)": "timedelta",
}


@pytest.mark.parametrize("call", MISTAKES)
@on_ranks(2)
def test_a_mistake_is_named_before_anything_is_sent(call):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=f"^{call.partition('(')[0]}.*{MISTAKES[call]}"):
        eval(call, {**vars(dist), "x": rl.ones(2)})


@on_ranks(2, 3)
def test_all_of_it_where_an_int_counts_few_bytes():
    with mock.patch.object(_counts, "MOST_BYTES", 16):
        inspect.unwrap(test_moving)("contiguous")
        inspect.unwrap(test_objects)()
        for name in ("AVG", "MAX"):
            inspect.unwrap(test_reducing)(name)


@pytest.mark.skipif(not IS_THOROUGH, reason="it takes 10 GB")
@on_ranks(2)
def test_a_message_of_over_two_gibibytes():
    rank, count = dist.get_rank(), 2**31 + 5
    own, other = rl.full((count,), rank + 1, dtype=rl.uint8), rl.zeros(count, dtype=rl.uint8)

    def expect(tensor, value):
        assert (tensor.min(), tensor.max()) == (value, value)

    dist.send(own, 1) if rank == 0 else dist.recv(other, 0)
    expect(other, rank)
    dist.broadcast(other, 1)
    expect(other, 1)
    dist.all_reduce(other)
    expect(other, 2)
    dist.all_to_all_single(other, own, sizes := [count - 2, 2] if rank else [2, count - 2], sizes)
    assert other.numpy().sum(dtype="i8") == (2 * count - 2 if rank == 0 else count + 2)
    dist.reduce_scatter(other[: count - 2] if rank else other[:2], [own[:2], own[2:]])
    expect(other[: count - 2] if rank else other[:2], 3)


@on_ranks(2)
def test_threads_each_with_a_group_of_its_own():
    def work(group):
        for step in range(300):
            works = [dist.all_reduce(x := rl.full((5,), step), group=group, async_op=True), dist.barrier(group, True)]
            assert all(each.wait() for each in works)
            assert x.tolist() == [2 * step] * 5

    interval, groups = sys.getswitchinterval(), [dist.new_group() for _ in range(3)]
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, groups))
    sys.setswitchinterval(interval)
