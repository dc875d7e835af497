import copy
import gc
import pickle

import numpy as np
import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse, compare


@pytest.mark.parametrize(
    "data",
    [
        *(True, 3, 2.5, 1j, [], [[], []], [1, 2.5], [True, 2], (1, 2), range(3), [[1, 2], [3, 4]], [2**62, -1]),
        *(
            np.float64(1),
            np.int8(3),
            np.arange(6).reshape(2, 3).T,
            [np.float32(1), 2],
            [np.float64(1), 2.0],
            [np.ones(2), np.zeros(2)],
        ),
        *([[1], [2, 3]], None, "text", [None], {1: 2}, np.array(["a"]), np.array([None])),
    ],
    ids=repr,
)
def test_tensor_from_python_data(data):
    compare(lambda t: t.tensor(data), strides=True)
    compare(lambda t: t.as_tensor(data), strides=True)


def test_tensor_with_options():
    agree(
        lambda t: (
            t.tensor([1.7, -1.7], dtype=t.int32),
            t.tensor([0, 2], dtype=bool),
            t.tensor([2**63], dtype=t.uint64),
        )
    )
    agree(lambda t: (t.tensor([t.tensor(1), t.tensor(2.0)]), t.Tensor([1, 2]), t.Tensor(2, 3).shape, t.Tensor().shape))
    both_refuse(lambda t: t.tensor([1], requires_grad=True))
    both_refuse(lambda t: t.tensor([300], dtype=t.uint8))
    both_refuse(lambda t: t.tensor([float("nan")], dtype=t.int64))
    both_refuse(lambda t: t.tensor([t.ones(2), t.ones(2)]))
    with pytest.raises((RuntimeError, ValueError, OverflowError)):
        rl.tensor([2**70])


def test_numpy_memory_is_shared_both_ways_and_kept_alive():
    array = np.arange(12.0).reshape(3, 4)
    tensor = rl.from_numpy(array[::-1, 1::2])
    tensor[0] *= -1
    assert (array[2].tolist(), tensor.stride()) == ([8, -9, 10, -11], (-4, 2))
    back = (tensor + 0).t().numpy()
    del array, tensor
    gc.collect()
    rl.ones(3, 2, dtype=rl.float64)
    assert back.tolist() == [[-9, 5, 1], [-11, 7, 3]]


def test_numpy_gives_a_tensor_back():
    agree(lambda t: (t.ones(2) + np.ones(2), np.sqrt(t.tensor(4.0)), np.asarray(t.ones(1)).tolist()))


def test_two_tensors_on_one_array_are_known_to_overlap():
    array = np.arange(6.0)
    rl.from_numpy(array[1:]).copy_(rl.from_numpy(array[:-1]))
    assert array.tolist() == [0, 0, 1, 2, 3, 4]


def test_read_only_memory_is_never_written():
    for write in (lambda x: x.add_(1), lambda x: x[:].fill_(1), lambda x: rl.add(x, 1, out=x.data)):
        tensor = rl.from_numpy(array := np.frombuffer(bytes(16), np.float32))
        with pytest.warns(UserWarning, match="read-only"):
            write(tensor)
        assert (tensor.tolist(), array.tolist()) == ([1] * 4, [0] * 4)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.arange(3, dtype=">f4"), "byte order"),
        (np.zeros(3, [("a", "f4"), ("b", "u1")])["a"], "strides"),
        (np.zeros(13, np.uint8)[1:].view(np.float32), "aligned"),
    ],
)
def test_an_array_that_cannot_be_shared_is_named_or_copied(array, cause):
    with pytest.raises(ValueError, match=cause):
        rl.from_numpy(array)
    assert rl.as_tensor(array).tolist() == array.tolist()


def test_conversions_to_python():
    agree(
        lambda t: (int(t.tensor(2.7)), float(t.tensor([3])), bool(t.tensor(0)), [5, 6][t.tensor(1)], 2 in t.arange(3))
    )
    agree(lambda t: (list(t.eye(2)), len(t.ones(3, 2)), t.ones(2, 1).bfloat16().tolist(), reversed(t.arange(3))))
    for program in (
        bool,
        float,
        lambda x: x.item(),
        lambda x: x.requires_grad_().numpy(),
        lambda x: len(x[0]),
        lambda x: list(x[0]),
    ):
        both_refuse(lambda t, program=program: program(t.ones(2)))


def test_deepcopy_keeps_sharing_and_pickle_keeps_values():
    base = rl.arange(6.0).requires_grad_()
    base.note, base.grad = "kept", rl.ones(6)
    first, second = copy.deepcopy([base, base.detach()[2:]])
    second.zero_()
    assert (type(first), first.note, first.grad.tolist()) == (rl.Tensor, "kept", [1] * 6)
    assert (first.tolist(), base.tolist()) == ([0, 1, 0, 0, 0, 0], [0, 1, 2, 3, 4, 5])
    for tensor in (
        base,
        rl.nn.Parameter(base),
        base.detach()[4::-2],
        rl.tensor([1j]).conj(),
        rl.ones(0, 2),
        rl.ones(2).bfloat16().expand(2, 2),
    ):
        loaded = pickle.loads(pickle.dumps(tensor))
        assert (type(loaded), loaded.requires_grad, vars(loaded)) == (type(tensor), tensor.requires_grad, vars(tensor))
        rl.testing.assert_close(loaded, tensor)


def test_the_older_typed_constructors_and_conversions():
    def program(t):
        x = t.LongTensor([[1, 2]])
        converted = [x.type(each) for each in (t.float64, t.HalfTensor, "torch.BoolTensor", t.Tensor)]
        made = [t.FloatTensor(), t.ByteTensor(2, 3).zero_(), x.new([3]), x.new(2).fill_(1)]
        return converted, made, x.type(), x.get_device(), isinstance(x, t.LongTensor), isinstance(x, t.IntTensor)

    agree(program)


def test_integers_beside_floats_stay_exact_and_a_broadcast_array_is_copied_in_order():
    agree(lambda t: t.tensor([2**53 + 1, 0.5], dtype=t.int64))
    agree(lambda t: t.tensor(np.broadcast_to(np.ones(3), (2, 3))), strides=True)
    agree(lambda t: repr((1,) + t.ones(2).shape))  # noqa: RUF005
    agree(lambda t: t.rand(2, generator=t.manual_seed(3).clone_state()))
