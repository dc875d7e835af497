import itertools
import pickle
import random
import sys

import pytest

import rushlight as rl
from rushlight.nn.utils import rnn
from rushlight.utils._python_dispatch import TorchDispatchMode
from tests.support.layers import with_gradients
from tests.support.oracle import agree, both_refuse, tensors_in


def sequences(t, lengths, row=(2, 3)):
    return [t.randn(length, *row, requires_grad=True) for length in lengths]


@pytest.mark.parametrize(
    ("batch_first", "side", "row"), list(itertools.product([False, True], ["left", "right"], [(), (2, 3)]))
)
def test_padding(batch_first, side, row):
    def program(t):
        parts = sequences(t, [2, 0, 4, 1], row)
        padded = t.nn.utils.rnn.pad_sequence(iter(parts), batch_first, -1.5, side)
        return with_gradients(t, padded, parts), padded.stride()

    agree(program)


def test_padding_takes_the_dtype_and_the_rows_of_the_first_sequence():
    def program(t):
        parts = [t.tensor([[1, 2], [3, 4]]), t.tensor([[5.5]])]
        return t.nn.utils.rnn.pad_sequence(parts, padding_value=-100), t.nn.utils.rnn.pad_sequence(parts[0])

    agree(program)


@pytest.mark.parametrize("batch_first", [False, True])
def test_unpadding(batch_first):
    def program(t):
        padded = t.randn(4, 4, 2, requires_grad=True)
        parts = t.nn.utils.rnn.unpad_sequence(padded * 1, t.tensor([2, 0, 4, 1]), batch_first)
        return with_gradients(t, [part.mul_(2) for part in parts], padded)

    agree(program)


def test_unpadding_leaves_its_argument_alone():
    padded = rl.zeros(3, 2)
    assert [len(each) for each in rnn.unpad_sequence(padded, [3, 1])] == [3, 1]
    assert padded.shape == (3, 2)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("lengths", [[4, 2, 2, 1], [2, 4, 1, 2], [3, 3, 3, 3]], ids=str)
def test_packing_a_padded_tensor_and_back(batch_first, lengths):
    def program(t):
        padded = t.randn((4, 5, 2) if batch_first else (5, 4, 2), requires_grad=True)
        packed = t.nn.utils.rnn.pack_padded_sequence(padded, t.tensor(lengths), batch_first, lengths[0] > 2)
        again = [t.nn.utils.rnn.pad_packed_sequence(packed, batch_first, 7.0, total) for total in (None, 6)]
        return with_gradients(t, [packed, again], padded), [each.stride() for each, _ in again]

    agree(program)


@pytest.mark.parametrize("lengths", [[4, 2, 2, 1], [2, 4, 1, 2]], ids=str)
def test_packing_a_list_and_back(lengths):
    def program(t):
        parts = sequences(t, lengths)
        packed = t.nn.utils.rnn.pack_sequence(parts, lengths[0] > 2)
        return with_gradients(t, [packed, [each.mul_(2) for each in t.nn.utils.rnn.unpack_sequence(packed)]], parts)

    agree(program)


@pytest.mark.skipif(sys.platform != "linux", reason="PyTorch's order of ties is that of its C++ library")
@pytest.mark.parametrize(("batch", "longest"), [(16, 3), (17, 1), (17, 4), (64, 9), (200, 3), (500, 40)])
def test_equal_lengths_are_ordered_as_in_pytorch(batch, longest):
    lengths = random.Random(batch).choices(range(1, longest + 1), k=batch)
    agree(lambda t: t.nn.utils.rnn.pack_padded_sequence(t.ones(longest, batch), lengths, enforce_sorted=False))


def test_a_packed_sequence_converts_prints_and_pickles():
    def program(t):
        packed = t.nn.utils.rnn.PackedSequence(t.arange(4.0), t.tensor([3, 1]), t.tensor([1, 2, 0]))
        names = ["double", "float", "half", "long", "int", "short", "char", "byte", "cpu"]
        converted = [getattr(packed, name)() for name in names]
        others = packed._replace(data=t.ones(4)), type(packed)(packed[:2]), pickle.loads(pickle.dumps(packed))
        return repr(packed), converted, others, packed.to("cpu") is packed, packed.is_cuda, packed.is_pinned()

    agree(program)


class Work(TorchDispatchMode):
    """Counts the elements that operators give."""

    elements = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        self.elements += sum(each.numel() for each in tensors_in(result))
        return result


@pytest.mark.parametrize(
    ("round_trip", "lengths"),
    [
        (lambda parts: rnn.unpad_sequence(rnn.pad_sequence(parts), [len(each) for each in parts]), [100] * 100),
        (lambda parts: rnn.unpack_sequence(rnn.pack_sequence(parts)), [1000] + [1] * 100),
    ],
    ids=["padding", "packing"],
)
def test_work_is_linear_in_the_input(round_trip, lengths):
    parts = sequences(rl, lengths, ())
    with Work() as work:
        rl.cat(round_trip(parts)).sum().backward()
    assert work.elements < 40 * sum(lengths)


@pytest.mark.parametrize(
    "mistake",
    [
        "pad_sequence([])",
        "pad_sequence(3)",
        "pad_sequence([[1]])",
        "pad_sequence([ones(())])",
        "pad_sequence([ones(2, 2), ones(1, 3)])",
        "pad_sequence([ones(2)], padding_side='both')",
        "pad_sequence([ones(2).byte(), ones(1)], padding_value=300)",
        "pack_sequence([ones(2), ones(0)])",
        "pack_sequence([ones(1), ones(2)])",
        "pack_padded_sequence(ones(3), [2, 1])",
        "pack_padded_sequence(ones(3, 2), [2])",
        "pack_padded_sequence(ones(3, 2), [2, -1])",
        "pack_padded_sequence(ones(3, 2), [[2, 1]])",
        "pack_padded_sequence(ones(3, 2, 0), [2, 1])",
        "pad_packed_sequence(pack_sequence([ones(2)]), total_length=1)",
        "PackedSequence(ones(3))",
    ],
)
def test_mistakes_are_refused(mistake):
    both_refuse(lambda t: eval(mistake, {**vars(t.nn.utils.rnn), "ones": t.ones}))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("pack_padded_sequence(ones(3, 2), [4, 1])", "length of 4"),
        ("pack_padded_sequence(ones(3, 2), [2], enforce_sorted=False)", "each of 2 sequences"),
        ("unpad_sequence(ones(3, 2), [4, 1])", "length of 4"),
        ("pad_packed_sequence(PackedSequence(ones(4), tensor([2, 1])))", "4 rows"),
        ("unpack_sequence(PackedSequence(ones(3), tensor([2, 1]), None, tensor([0, 0])))", "permutation"),
    ],
)
def test_lengths_that_pytorch_lets_pass_are_refused(mistake, message):
    with pytest.raises(RuntimeError, match=message):
        eval(mistake, {**vars(rnn), "ones": rl.ones, "tensor": rl.tensor})
