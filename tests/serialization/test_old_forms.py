"""Containers and calls that only other releases of PyTorch, or other machines, write."""

import copyreg
import io
import pickle
import random
import struct
import zipfile
from collections import OrderedDict

import numpy as np
import pytest
import torch

import rushlight as rl
from tests.serialization.files import (
    CORRUPT,
    UNREADABLE,
    described,
    load_or_refuse,
    loaded,
    mutated,
    records_of,
    reshuffled,
    saved,
    zipped,
)
from tests.serialization.old_files import Call, Persistent, legacy, pickled, tar_members, tarred
from tests.serialization.test_exchange import subclass_in

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage is deprecated", "ignore:The PyTorch API of nested")
either_trust = pytest.mark.parametrize("weights_only", [True, False])
NUMPY_MAKERS = [np.ndarray, np.dtype, np._core.multiarray._reconstruct, np.dtypes.Float32DType]


def first_resnet(location="cpu"):
    """As its weights were published: parameters that are made empty, and then filled."""
    tensors = [(10, 1, 0, (2, 3), (3, 1)), (11, 1, 1, (3, 2), (1, 2)), (12, 3, 1, (2,), (1,)), (13, 2, 0, (1,), (1,))]
    weight = Call(torch.nn.Parameter, state=(Persistent("10"), None, None, True, False))
    state = OrderedDict(weight=weight, a=Persistent("11"), b=Persistent("11"), c=Persistent("12"), d=Persistent("13"))
    return tar_members(state, {1: range(6), 2: [7]}, [(3, 1, 2, 3)], tensors, location)


@either_trust
def test_the_tar_container(tmp_path, weights_only):
    (path := tmp_path / "resnet.pth").write_bytes(tarred(first_resnet()))
    expected = described(torch.load(path, weights_only=False))
    for options in ({}, {"mmap": True}):
        state = rl.load(path, weights_only=weights_only, **options)
        assert described(state) == expected
    state["c"].zero_()
    assert (state["weight"].tolist(), state["a"] is state["b"]) == ([[0, 1, 2], [0, 0, 5]], True)


def test_a_tar_container_from_cuda():
    data = tarred(first_resnet("cuda:0"))
    with pytest.raises(RuntimeError, match="CUDA device"):
        loaded(rl, data)
    assert loaded(rl, data, map_location="cpu")["c"].tolist() == [3, 4]
    assert {each.device.type for each in loaded(rl, data, map_location="meta").values()} == {"meta"}


def test_a_tar_container_runs_no_code_unless_it_is_trusted():
    data = tarred(tar_members([Persistent((range, None, None)), Call(range, 2)], {}))
    with pytest.raises(pickle.UnpicklingError, match="Weights only load failed"):
        loaded(rl, data)
    assert rl.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(data)) == ["builtins.range"]
    assert loaded(rl, data, weights_only=False) == [range, range(2)]


def test_an_empty_tensor_that_has_no_dimensions():
    assert loaded(rl, tarred(tar_members(Persistent("5"), {1: []}, [], [(5, 1, 0, (), ())]))).shape == (0,)


@pytest.mark.parametrize(
    "members",
    [
        tar_members(Persistent("2"), {1: [0]}),
        tar_members(Persistent("2"), {1: [0]}, [(2, 1, 1, 1)]),
        tar_members(Persistent("2"), {1: [0]}, [], [(2, 1, 0, (2,), (1,))]),
        tar_members(Persistent("2"), {1: [0]}, [], [(2, 1, -1, (1,), (1,))]),
        tar_members(Persistent("2"), {1: [0]}, [], [(2, 9, 0, (1,), (1,))]),
        tar_members(None, {1: [0]}, [], [(2, 1, 0, (1,) * 65, (1,) * 65)]),
        tar_members(None, {}) | {"storages": pickled(10**12)},
        tar_members(None, {}) | {"storages": pickled(1) + pickled((1, "cpu", torch.FloatStorage)) + b"\x7f" * 8},
    ],
    ids=["absent key", "long view", "long tensor", "negative offset", "absent storage", "rank", "count", "length"],
)
def test_a_damaged_tar_container(members):
    with pytest.raises(RuntimeError, match=CORRUPT):
        loaded(rl, tarred(members))


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_a_cut_or_mutated_tar_container_gives_only_clean_errors():
    chance, members = random.Random(0), first_resnet()
    data = tarred(members)
    for length in range(0, len(data.rstrip(b"\0")), 128):
        with pytest.raises(RuntimeError, match=CORRUPT):
            loaded(rl, data[:length])
    files = [tarred(members | {name: mutated(members[name], chance)}) for name in [*members][1:] * 80]
    files += [tarred(members | {"pickle": reshuffled(members["pickle"], chance)}) for _ in range(80)]
    files += [mutated(data, chance) for _ in range(40)]
    assert 150 < [load_or_refuse(each) for each in files].count(None) < len(files)


def storage(view=None, kind=torch.FloatStorage):
    return Persistent(("storage", kind, "7", "cpu", 4, view))


def tensor(view=None, size=4):
    return Call(torch._utils._rebuild_tensor, storage(view), 0, (size,), (1,))


def unversioned_state(requires_grad):
    return tensor(), tensor(), OrderedDict(), requires_grad, False


OLD_CALLS = {
    "parameter by its constructor": Call(torch.nn.Parameter, tensor(), False),
    "parameter from its data alone": Call(torch.nn.Parameter, tensor()),
    "parameter with a state": Call(torch.nn.Parameter, state=unversioned_state(True)),
    "frozen parameter with a state": Call(torch.nn.Parameter, state=unversioned_state(False)),
    "parameter with a short state": Call(torch.nn.Parameter, tensor(), state=(False, False, OrderedDict())),
    "variable": Call(torch.autograd.Variable, state=unversioned_state(True)),
    "typed tensor with a state": Call(torch.FloatTensor, state=(storage(), 1, (2,), (2,))),
    "tensor with a state": Call(torch.Tensor, state=(storage(), 1, (2,), (2,))),
    "views of a storage": [tensor(("8", 1, 2), 2), tensor(("8", 1, 2), 1), tensor()],
    "text as a bytearray": [Call(bytearray, "\xff", "latin-1"), tensor()],
}


@either_trust
@pytest.mark.parametrize("call", OLD_CALLS)
def test_an_old_call(call, weights_only, tmp_path):
    (path := tmp_path / "a.pt").write_bytes(legacy(OLD_CALLS[call], {"7": [1, 2, 3, 4]}))
    assert described(rl.load(path, weights_only=weights_only)) == described(torch.load(path, weights_only=False))


@either_trust
def test_old_calls_in_a_zip_container(weights_only):
    counts = torch.arange(2)
    value = [
        Call(torch.nn.Parameter, counts, False),
        Call(torch.nn.Parameter, state=(counts, None, None, False, False)),
    ]
    back = loaded(rl, saved(torch, value), weights_only=weights_only)
    assert [(type(each), each.dtype, each.tolist()) for each in back] == [(rl.nn.Parameter, rl.int64, [0, 1])] * 2


def test_a_view_of_a_storage_shares_its_memory():
    part, _, whole = loaded(rl, legacy(OLD_CALLS["views of a storage"], {"7": [1, 2, 3, 4]}))
    part.zero_()
    assert whole.tolist() == [1, 0, 0, 4]


@pytest.mark.parametrize(
    "value",
    [
        Call(torch.nn.Parameter, 10**12),
        Call(torch.nn.Parameter, state=([1.0], None, None, True, False)),
        Call(torch.Tensor, state=(storage(), 3, (2,), (1,))),
        Call(bytearray, "a", "utf-32"),
        tensor(("8", 3, 2), 2),
    ],
)
def test_a_misused_old_call(value):
    with pytest.raises(RuntimeError, match=CORRUPT):
        loaded(rl, legacy([value, storage()], {"7": [1, 2, 3, 4]}))


class Options:
    pass


@either_trust
def test_what_python_2_wrote(weights_only):
    """Its text is in byte strings, and its classic classes have an opcode of their own."""
    reference = b"(U\7storagectorch\nFloatStorage\nU\0017U\3cpuK\1NtQ"
    weight = b"ctorch._utils\n_rebuild_tensor\n(" + reference + b"K\0K\1\x85K\1\x85tR"
    data = legacy(b"\x80\2" + weight + f"(c{__name__}\nOptions\no".encode() + b"U\1\xe9\x87.", {"7": [5]})
    with rl.serialization.safe_globals([Options]):
        for encoding, text in (("latin1", "é"), ("bytes", b"\xe9")):
            back = loaded(rl, data, weights_only=weights_only, encoding=encoding)
            assert (back[0].tolist(), type(back[1]), back[2]) == ([5], Options, text)
        with pytest.raises(RuntimeError, match=f"{UNREADABLE}.*encoding='latin1'"):
            loaded(rl, data)


def test_trust_lifts_the_limits_in_every_container():
    deep = b"\x80\2" + b"]" * 1200 + b"a" * 1199 + b"."
    zeros = zipped(records_of(saved(rl, rl.zeros(1 << 20))), zipfile.ZIP_DEFLATED)
    for data, length in ((legacy(deep, {}), 1), (tarred(tar_members(deep, {})), 1), (zeros, 1 << 20)):
        with pytest.raises(RuntimeError, match="nests values|weights_only=False"):
            loaded(rl, data)
        assert len(loaded(rl, data, weights_only=False)) == length


def test_a_trusted_file_may_have_an_extension_code():
    copyreg.add_extension(__name__, "Options", 200)
    try:
        assert loaded(rl, legacy(Options, {}), weights_only=False) is Options
    finally:
        copyreg.remove_extension(__name__, "Options", 200)


@either_trust
def test_a_dtype_that_we_lack_is_named_in_the_old_containers(weights_only):
    in_tar = tar_members(None, {}) | {"storages": pickled(1) + pickled((1, "cpu", torch.QInt8Storage))}
    for data in (legacy(storage(kind=torch.QInt8Storage), {"7": [0]}), tarred(in_tar)):
        with pytest.raises(pickle.UnpicklingError, match="QInt8Storage.*rushlight does not have"):
            loaded(rl, data, weights_only=weights_only)


@either_trust
@pytest.mark.parametrize("module", ["torch._tensor", "torch.tensor"])
def test_a_subclass_from_before_it_could_choose_its_state(module, weights_only, monkeypatch):
    rebuild, arguments = torch.ones(2).__reduce_ex__(2)
    call = Call(torch._tensor._rebuild_from_type, rebuild, subclass_in(torch, monkeypatch), arguments, {"unit": "m"})
    records = records_of(saved(torch, call))
    records["data.pkl"] = records["data.pkl"].replace(b"torch._tensor", module.encode())
    kind = subclass_in(rl, monkeypatch, __setstate__=None)
    with rl.serialization.safe_globals([kind]):
        back = loaded(rl, zipped(records), weights_only=weights_only)
    assert (type(back), vars(back), back.tolist()) == (kind, {"unit": "m"}, [1, 1])


def from_xla(name, data):
    records = records_of(saved(torch, Call(getattr(torch._utils, name), data, torch.bfloat16, "xla:1", True)))
    written = getattr(torch._utils, name).__name__  # the oldest name is now another name of a newer function
    return zipped(records | {"data.pkl": records["data.pkl"].replace(written.encode(), name.encode())})


@either_trust
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("_rebuild_device_tensor_from_cpu_tensor", torch.tensor([1, 2.5], dtype=torch.bfloat16)),
        ("_rebuild_device_tensor_from_numpy", np.array([1, 2.5], np.float32)),
        ("_rebuild_xla_tensor", np.array([1, 2.5], np.float32)),
    ],
)
def test_a_tensor_from_xla(name, data, weights_only):
    file = from_xla(name, data)
    expected = loaded(torch, file, map_location="cpu", weights_only=False)
    with rl.serialization.safe_globals(NUMPY_MAKERS):
        for map_location in ("cpu", rl.device("cpu"), {"xla:1": "cpu"}, lambda storage, location: storage):
            back = loaded(rl, file, map_location=map_location, weights_only=weights_only)
            assert described(back) == described(expected)
        assert loaded(rl, file, map_location="meta", weights_only=weights_only).is_meta
        with pytest.raises(RuntimeError, match="'xla:1', that is not available here.*map_location") as refusal:
            loaded(rl, file, weights_only=weights_only)
    assert CORRUPT not in str(refusal.value)


def test_conversions_are_paid_for():
    convert, large = torch._utils._rebuild_device_tensor_from_cpu_tensor, torch.ones(1 << 18, dtype=torch.uint8)
    vast = (torch.ones(1).expand(10**12), torch.float64, "cpu", False)
    for value in (
        Call(convert, *vast),
        Call(torch._tensor._rebuild_from_type_v2, convert, torch.Tensor, vast, {}),
        [Call(convert, large, torch.float64, "cpu", False) for _ in range(50)],
    ):
        with pytest.raises(RuntimeError, match="more work than its length explains"):
            loaded(rl, saved(torch, value))
    honest = [Call(convert, torch.ones(1 << 18), torch.float32, "xla:0", False) for _ in range(8)]
    assert len(loaded(rl, saved(torch, honest), map_location="cpu")) == 8


def test_map_location_reaches_a_wrapper(monkeypatch):
    members = {"__torch_dispatch__": classmethod(lambda *_: NotImplemented)}
    description = (torch.float32, (2,), (1,), 0, torch.strided, torch.device("cuda:1"), False)
    data = saved(torch, Call(torch._utils._rebuild_wrapper_subclass, subclass_in(torch, monkeypatch), *description))
    with rl.serialization.safe_globals([subclass_in(rl, monkeypatch, **members)]):
        for map_location in ("cpu", {"cuda:1": "cpu"}, lambda storage, location: storage):
            assert loaded(rl, data, map_location=map_location).device == rl.device("cpu")
        assert loaded(rl, data, map_location="meta").is_meta
        with pytest.raises(RuntimeError, match="CUDA device, 'cuda:1'.*map_location") as refusal:
            loaded(rl, data)
    assert CORRUPT not in str(refusal.value)


def test_what_has_no_counterpart_here_is_not_called_corrupt():
    with pytest.raises(RuntimeError, match="^load\\(\\): a generator's device is not available"):
        loaded(rl, saved(torch, Call(torch.Generator, torch.device("cuda"))))
    with pytest.raises(NotImplementedError, match="nested tensors of scalars"):
        loaded(rl, saved(torch, torch.nested.nested_tensor([torch.tensor(1.0)])))


def test_a_devices_own_marks_on_a_tensor_are_dropped():
    rebuild, arguments = torch.ones(1).__reduce_ex__(2)
    data = saved(torch, Call(rebuild, *arguments, {"npu_format": True, "neg": True}))
    assert loaded(rl, data).tolist() == loaded(torch, data).resolve_neg().tolist() == [-1]


@pytest.mark.parametrize("mmap", [False, True])
def test_the_other_byte_order(tmp_path, mmap):
    values = [rl.tensor([1.5, 2]), rl.tensor([3, 4]), rl.tensor([5 + 6j]), rl.tensor([7], dtype=rl.uint8)]
    swapped = [struct.pack(">2f", 1.5, 2), struct.pack(">2q", 3, 4), struct.pack(">2f", 5, 6), b"\7"]
    records = records_of(saved(rl, values)) | {f"data/{key}": each for key, each in enumerate(swapped)}
    (path := tmp_path / "a.pt").write_bytes(zipped(records | {"byteorder": b"big"}))
    assert described(rl.load(path, mmap=mmap)) == described(torch.load(path)) == described(values)
    with pytest.raises(NotImplementedError, match="byte order"):  # PyTorch leaves these unswapped
        loaded(rl, zipped(records_of(saved(rl, rl.ones(1, dtype=rl.uint16))) | {"byteorder": b"big"}))
