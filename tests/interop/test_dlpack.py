import gc
import weakref

import numpy as np
import pytest
import torch

import rushlight as rl
from rushlight._core import dtypes
from rushlight.utils import dlpack
from tests.support.oracle import agree, both_refuse

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1:, ::2],
    "0-d": lambda x: x[1, 2],
    "expanded": lambda x: x[0].expand(2, 4),
    "empty": lambda x: x[:0],
}


def describe(tensor):
    return str(tensor.dtype), tuple(tensor.shape), tensor.tolist(), tensor.data_ptr() if tensor.numel() else 0


@pytest.mark.parametrize("name", [each._name for each in dtypes.ALL])
def test_every_dtype_and_layout_passes_to_and_from_pytorch_without_a_copy(name):
    for view in VIEWS.values():
        for lender, borrower in ((rl, torch), (torch, rl), (rl, rl)):
            lent = view(lender.arange(12).view(3, 4).to(getattr(lender, name)))
            assert describe(borrower.from_dlpack(lent)) == describe(lent)
            assert describe(borrower.from_dlpack(lender.to_dlpack(lent))) == describe(lent)


def test_asarray_borrows_by_dlpack():
    lent = torch.ones(2, dtype=torch.bfloat16)
    assert describe(rl.asarray(lent, copy=False)) == describe(lent)


def test_writes_pass_to_and_from_numpy():
    array = np.zeros((2, 3))
    rl.from_dlpack(array[::-1].T)[0, 0] = 1
    dlpack.from_dlpack(array.__dlpack__())[0, 0] = 2
    assert array[:, 0].tolist() == [2, 1]
    tensor = rl.zeros(2, 3)
    borrowed = np.from_dlpack(tensor.T)
    tensor[0, 1] = 3
    assert borrowed[1, 0] == 3


def test_memory_lives_as_long_as_someone_has_it_and_no_longer():
    for borrow in (torch.from_dlpack, np.from_dlpack, rl.from_dlpack, rl.to_dlpack):
        array = np.arange(3.0)
        alive, borrowed = weakref.ref(array), borrow(rl.from_dlpack(array))
        del array
        assert alive() is not None
        del borrowed
        assert alive() is None or (gc.collect() and alive() is None)


@pytest.mark.parametrize("dtype", [rl.float32, rl.bfloat16], ids=str)
def test_negative_strides_are_handed_over_as_a_copy(dtype):
    tensor = rl.arange(6, dtype=dtype).view(2, 3)[:, ::-1]
    assert torch.from_dlpack(tensor).tolist() == torch.from_dlpack(dlpack.to_dlpack(tensor)).tolist() == tensor.tolist()
    with pytest.raises(BufferError, match="negative strides"):
        tensor.__dlpack__(copy=False)


def test_read_only_memory_stays_so():
    array = np.frombuffer(bytes(8), np.float32)
    tensor = rl.from_dlpack(array)
    with pytest.warns(UserWarning, match="read-only"):
        rl.from_dlpack(array).add_(1)
    assert np.shares_memory(np.from_dlpack(tensor), array)
    assert not np.from_dlpack(tensor).flags.writeable
    torch.from_dlpack(dlpack.to_dlpack(tensor)).add_(1)
    assert (rl.from_dlpack(array, copy=True).add_(1).tolist(), array.tolist()) == ([1, 1], [0, 0])
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__(copy=False)


def test_copies_on_request_and_of_unaligned_memory():
    class Older:
        def __dlpack__(self, stream=None):
            return tensor.__dlpack__()

    tensor = rl.ones(2)
    assert rl.from_dlpack(Older()).data_ptr() == rl.from_dlpack(tensor, device="cpu").data_ptr() == tensor.data_ptr()
    for source in (tensor, Older(), rl.to_dlpack(tensor)):
        assert rl.from_dlpack(source, copy=True).add_(1).tolist() == [2, 2]
    assert np.from_dlpack(rl.tensor([1j]).conj(), copy=True).tolist() == [-1j]
    assert rl.from_dlpack(tensor, device="meta").is_meta

    unaligned = np.zeros(9, np.uint8)[1:].view(np.float32)
    assert rl.from_dlpack(unaligned).tolist() == [0, 0]
    with pytest.raises(BufferError, match="aligned"):
        rl.from_dlpack(unaligned, copy=False)


def test_the_protocol_is_pytorchs():
    agree(lambda t: [int(each) for each in t.ones(1).__dlpack_device__()])
    agree(lambda t: t.from_dlpack(t.to_dlpack(t.ones(2, requires_grad=True))).requires_grad)
    both_refuse(lambda t: t.ones(1).__dlpack__(stream=1))
    both_refuse(lambda t: t.ones(1).__dlpack__(stream="main"))
    both_refuse(lambda t: t.ones(1, device="meta").__dlpack_device__())
    both_refuse(lambda t: t.from_dlpack([1]))
    both_refuse(lambda t: (t.from_dlpack(capsule := t.to_dlpack(t.ones(1))), t.from_dlpack(capsule)))
    assert {each.name: each.value for each in dlpack.DLDeviceType} == {
        each.name: each.value for each in torch.utils.dlpack.DLDeviceType
    }


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (lambda: np.from_dlpack(rl.ones(1, requires_grad=True)), "detach"),
        (lambda: np.from_dlpack(rl.tensor([1j]).conj()), "resolve_conj"),
        (lambda: np.from_dlpack(rl.tensor([1j]).conj().imag), "resolve_neg"),
        (lambda: np.from_dlpack(rl.ones(1, device="meta")), "meta"),
        (lambda: rl.ones(1).__dlpack__(dl_device=(2, 0)), "CPU"),
        (lambda: rl.from_dlpack(torch.zeros(1, dtype=torch.float8_e5m2)), "dtype"),
    ],
)
def test_what_cannot_be_lent_is_named(program, cause):
    with pytest.raises(BufferError, match=cause):
        program()


@pytest.mark.parametrize(("library", "other"), [(rl, torch), (torch, rl)], ids=["ours", "theirs"])
@pytest.mark.parametrize(
    "make",
    [
        lambda t: t.ones(2),
        lambda t: t.nn.Parameter(t.ones(2)),
        lambda t: t.ones(2).as_subclass(type("Own", (t.Tensor,), {})),
    ],
    ids=["plain", "parameter", "subclass"],
)
@pytest.mark.parametrize(
    "call",
    [
        lambda t, x: t.exp(x),
        lambda t, x: t.ones(2) + x,
        lambda t, x: t.add(t.ones(2), other=x),
        lambda t, x: t.cat([t.ones(2), x]),
        lambda t, x: t.nn.functional.softmax(x, 0),
        lambda t, x: t.nn.Linear(2, 2)(x),
    ],
)
def test_mixing_the_two_libraries_tensors_names_the_way_out(library, other, make, call):
    with pytest.raises(TypeError, match=r"PyTorch's own.*from_dlpack"):
        call(library, make(other))
    assert type(call(library, library.from_dlpack(make(other).detach()))) is library.Tensor
