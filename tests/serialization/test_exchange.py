"""What is saved comes back the same, whichever library writes the file and whichever reads it."""

import io
import pickle
import pickletools
import zipfile

import numpy as np
import pytest
import torch

import rushlight as rl
from tests.serialization.files import EXCHANGES, FIXTURES, described, loaded, records_of, saved, zipped
from tests.serialization.samples import SAMPLES, everything
from tests.support.oracle import assert_same
from tests.support.processes import python

exchanges = pytest.mark.parametrize(("writer", "reader"), EXCHANGES.values(), ids=EXCHANGES)


@exchanges
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_value_comes_back_the_same(writer, reader, sample):
    assert described(loaded(reader, saved(writer, sample(writer)))) == described(sample(reader))


@pytest.mark.parametrize("writer", [rl, torch], ids=["ours", "pytorchs"])
@pytest.mark.parametrize("protocol", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize("is_zip", [True, False])
def test_every_protocol_and_container(writer, protocol, weights_only, is_zip):
    data = saved(writer, everything(writer), pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    assert described(loaded(rl, data, weights_only=weights_only)) == described(everything(rl))


def test_pytorch_reads_our_legacy_container():
    data = saved(rl, SAMPLES[1](rl), _use_new_zipfile_serialization=False)
    assert described(loaded(torch, data)) == described(SAMPLES[1](torch))


@pytest.mark.parametrize("name", ["rushlight-0.1.pt", "pytorch-2.13.pt", "pytorch-2.13-legacy.pt"])
def test_files_from_earlier_releases_open(name):
    assert described(rl.load(FIXTURES / name)) == described(everything(rl))


def test_a_file_names_only_what_pytorchs_does():
    def names(library):
        pickled = records_of(saved(library, everything(library)))["data.pkl"]
        return {argument for opcode, argument, _ in pickletools.genops(pickled) if opcode.name == "GLOBAL"}

    assert names(rl) == names(torch)
    assert saved(rl, everything(rl)) == saved(rl, everything(rl))


@pytest.mark.parametrize("reader", [rl, torch], ids=["ours", "pytorch"])
def test_negative_strides_are_saved_as_a_copy(reader):
    base = rl.tensor([[1 + 1j, 2], [3, 4j]])
    views = [base[::-1], base.conj()[:, ::-1], base[:1][::-1], base[::-1][2:], rl.from_numpy(np.arange(3)[::-1])]
    back, *views_back = loaded(reader, saved(rl, [base, *views]))
    back.zero_()
    assert [each.tolist() for each in views_back[:2]] == [each.tolist() for each in views[:2]]
    assert [each.shape for each in views_back] == [each.shape for each in views]
    assert views_back[-1].tolist() == [2, 1, 0]
    assert loaded(reader, saved(rl, base.to("meta")[::-1])).stride() == (2, 1)


@pytest.mark.parametrize("reader", [rl, torch], ids=["ours", "pytorch"])
def test_a_storage_may_be_shared_between_dtypes(reader):
    pairs, odd = rl.tensor([1 + 2j]), rl.ones(5, dtype=rl.uint8)
    pairs, parts, word, odd = loaded(reader, saved(rl, [pairs, rl.view_as_real(pairs), odd[:4].view(rl.int32), odd]))
    parts.mul_(2)
    word.zero_()
    assert (pairs.tolist(), odd.tolist()) == ([2 + 4j], [0, 0, 0, 0, 1])


@exchanges
def test_a_bare_storage(writer, reader):
    tensor = writer.tensor([1, 2], dtype=writer.uint8)
    storage, tensor = loaded(reader, saved(writer, [tensor.untyped_storage(), tensor]))
    assert reader.empty(0, dtype=reader.uint8).set_(storage).data_ptr() == tensor.data_ptr()


def test_loaded_tensors_are_ordinary_ones():
    source = rl.from_numpy(np.frombuffer(bytes(8), np.float32))  # borrowed, and read-only
    with rl.device("meta"):
        tensor = loaded(rl, saved(rl, source))
    assert tensor.add_(1).resize_(100)[:2].tolist() == [1, 1]
    leaf = loaded(rl, saved(rl, rl.ones(2, requires_grad=True) * 3))
    (leaf * leaf).sum().backward()
    assert leaf.grad.tolist() == [6, 6]


def subclass_in(library, monkeypatch, **members):
    """A class that has one name whichever library it extends, as in a program that runs under both."""
    kind = type("Tagged", (library.Tensor,), {"__module__": __name__, **members})
    monkeypatch.setitem(globals(), "Tagged", kind)
    return kind


def instance_of(kind, library):
    return library.Tensor._make_subclass(kind, library.ones(2)) if library is torch else kind(library.ones(2))


@exchanges
def test_a_subclass_keeps_its_attributes_and_slots(writer, reader, monkeypatch):
    tensor = instance_of(subclass_in(writer, monkeypatch, __slots__=("unit",)), writer)
    tensor.unit, tensor.tag = "m", [1]
    data, kind = saved(writer, tensor), subclass_in(reader, monkeypatch, __slots__=("unit",))
    with pytest.raises(pickle.UnpicklingError, match="Tagged"):
        loaded(reader, data)
    with reader.serialization.safe_globals([kind]):
        back = loaded(reader, data)
    assert (type(back), back.unit, vars(back), back.tolist()) == (kind, "m", {"tag": [1]}, [1, 1])


def test_a_subclass_may_choose_its_state_or_how_it_is_pickled(monkeypatch):
    members = {"__getstate__": lambda self: 7, "__setstate__": lambda self, state: setattr(self, "seen", state)}
    tensor = instance_of(subclass_in(rl, monkeypatch, **members), rl)
    assert loaded(rl, saved(rl, tensor), weights_only=False).seen == 7
    tensor = instance_of(subclass_in(rl, monkeypatch, __reduce_ex__=lambda self, protocol: (complex, (1.0, 2.0))), rl)
    assert loaded(rl, saved(rl, tensor)) == 1 + 2j


def network(library):
    nn = library.nn
    library.manual_seed(0)
    model = nn.Sequential(nn.Embedding(5, 4), nn.LayerNorm(4), nn.GELU(), nn.Dropout(0.5), nn.Linear(4, 5))
    model[4].weight = model[0].weight
    return model, library.optim.AdamW(model.parameters(), lr=0.1)


def train(library, model, optimizer):
    for _ in range(3):
        optimizer.zero_grad()
        (loss := library.nn.functional.cross_entropy(model(library.arange(5)), library.randint(5, (5,)))).backward()
        optimizer.step()
    return loss


@exchanges
def test_training_goes_on_from_a_checkpoint(writer, reader):
    model, optimizer = network(writer)
    train(writer, model, optimizer)
    data = saved(writer, [model.state_dict(), optimizer.state_dict(), writer.get_rng_state()])
    expected = train(writer, model, optimizer).item()

    model, optimizer = network(reader)
    for restore, state in zip(
        [model.load_state_dict, optimizer.load_state_dict, reader.set_rng_state], loaded(reader, data), strict=True
    ):
        restore(state)
    assert train(reader, model, optimizer).item() == pytest.approx(expected, rel=1e-4)


@exchanges
@pytest.mark.parametrize("kind", ["triangular", "triangular2", "exp_range", "cos", "linear"])
@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step")
def test_a_whole_scheduler(writer, reader, kind):
    optimizer = writer.optim.SGD([writer.ones(1)], 0.1)
    if kind in ("cos", "linear"):
        made = writer.optim.swa_utils.SWALR(optimizer, 0.5, 4, kind)
    else:
        made = writer.optim.lr_scheduler.CyclicLR(optimizer, 0.1, 0.5, 2, mode=kind, gamma=0.9)
    moved = loaded(reader, saved(writer, made), weights_only=False)
    expected, rates = ([each.step() or each.get_last_lr()[0] for _ in range(6)] for each in (made, moved))
    assert rates == pytest.approx(expected)
    assert moved.state_dict().keys() == made.state_dict().keys()


@exchanges
def test_a_whole_loader_and_the_result_of_loading_a_state(writer, reader):
    loader = writer.utils.data.DataLoader(range(3), 2, num_workers=1)
    keys = writer.nn.PReLU().load_state_dict({}, strict=False)
    loader, keys = loaded(reader, saved(writer, [loader, keys]), weights_only=False)
    assert (loader.multiprocessing_context, keys.missing_keys) == (None, ["weight"])
    loader.num_workers = 0
    assert [batch.tolist() for batch in loader] == [[0, 1], [2]]


@exchanges
@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.filterwarnings("ignore:Couldn't retrieve source")
def test_a_whole_module(writer, reader, is_zip):
    data = saved(writer, network(writer)[0].eval(), _use_new_zipfile_serialization=is_zip)
    model, expected = loaded(reader, data, weights_only=False), network(reader)[0].eval()
    assert (type(model), repr(model)) == (type(expected), repr(expected))
    assert model[4].weight is model[0].weight
    assert reader.allclose(model(reader.arange(5)), expected(reader.arange(5)), atol=1e-5)
    assert list(model.double().state_dict()) == list(expected.state_dict())


@pytest.mark.parametrize("writer", [rl, torch], ids=["ours", "pytorchs"])
def test_a_whole_module_under_weights_only(writer):
    data = saved(writer, model := writer.nn.Sequential(writer.nn.Linear(2, 2)))
    assert sorted(rl.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(data))) == [
        "torch.nn.modules.container.Sequential",
        "torch.nn.modules.linear.Linear",
    ]
    with rl.serialization.safe_globals([rl.nn.Sequential, rl.nn.Linear]):
        assert loaded(rl, data)[0].weight.tolist() == model[0].weight.tolist()


def functions(library):
    layers = library.nn.functional
    methods = [library.Tensor.add, library.Tensor.float]
    others = [library.tanh, library.einsum, library.linalg.norm, library.fft.fft, library.FloatTensor, library.no_grad]
    return [layers.relu, layers.gelu, layers.logsigmoid, layers.cross_entropy, *methods, *others]


@exchanges
def test_functions_are_saved_by_their_public_names(writer, reader):
    assert loaded(reader, saved(writer, functions(writer)), weights_only=False) == functions(reader)


@exchanges
def test_a_generator_and_named_results(writer, reader):
    generator = writer.Generator().manual_seed(3)
    writer.rand(5, generator=generator)
    data = saved(writer, [generator, writer.arange(3).max(0)])
    with reader.serialization.safe_globals([reader.Generator, reader.return_types.max]):
        back, results = loaded(reader, data, weights_only=reader is rl)
    assert (type(back), type(results), results.indices.item()) == (reader.Generator, reader.return_types.max, 2)
    assert reader.rand(3, generator=back).tolist() == writer.rand(3, generator=generator).tolist()


@exchanges
def test_a_version(writer, reader):
    data = saved(writer, writer.torch_version.TorchVersion("2.13.0"))
    assert loaded(reader, data, weights_only=reader is rl) > "2.9"


@exchanges
def test_numpy_values_must_be_allowed(writer, reader):
    values = [np.arange(3.0), np.float64(0.5)]
    data = saved(writer, values)
    with pytest.raises(pickle.UnpicklingError, match="numpy"):
        loaded(reader, data)
    makers = [np.ndarray, np.dtype, np._core.multiarray._reconstruct, np._core.multiarray.scalar]
    with reader.serialization.safe_globals(makers), pytest.raises(pickle.UnpicklingError, match="Float64DType"):
        loaded(reader, data)
    with reader.serialization.safe_globals([*makers, np.dtypes.Float64DType]):
        assert described(loaded(reader, data)) == described(values)
    assert described(loaded(reader, data, weights_only=False)) == described(values)


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: torch.ones(2, 2).to_sparse_bsr(1), "sparse_bsr"),
        (lambda: torch.zeros(2, dtype=torch.float8_e5m2), "float8_e5m2"),
        (lambda: torch._mkldnn, "_mkldnn"),
    ],
)
def test_what_rushlight_lacks_is_named(make, name, weights_only):
    with pytest.raises((pickle.UnpicklingError, NotImplementedError), match=f"{name}.*rushlight"):
        loaded(rl, saved(torch, make()), weights_only=weights_only)


def test_a_checkpoint_that_was_zipped_again_or_has_no_checksums():
    tensor = torch.randn(200_000, generator=torch.Generator().manual_seed(0))
    assert_same(loaded(rl, zipped(records_of(saved(torch, tensor)), zipfile.ZIP_DEFLATED)), tensor)
    torch.serialization.set_crc32_options(False)
    try:
        assert_same(loaded(rl, saved(torch, tensor)), tensor)
    finally:
        torch.serialization.set_crc32_options(True)


def test_nothing_imports_pytorch_and_standing_in_for_it_changes_no_file(tmp_path):
    rl.safetensors.save_file({"a": rl.ones(1, dtype=rl.bfloat16)}, tmp_path / "a.safetensors")
    torch.save([torch.nn.Linear(2, 2), torch.nn.functional.gelu], tmp_path / "module.pt")
    tagged = torch.arange(6.0).view(2, 3).T[1:]
    tagged.tag = "kept"
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps([tagged, torch.nn.PReLU()]))
    script = f"""
import os, pickle, sys, rushlight
os.chdir({str(tmp_path)!r})
assert "rushlight.serialization" not in sys.modules
rushlight.save(rushlight.load("module.pt", weights_only=False), "again.pt")
print(rushlight.safetensors.load_file("a.safetensors")["a"].dtype, "torch" in sys.modules)
rushlight.install_as_torch()
import torch
torch.save(torch.load("module.pt", weights_only=False), "mounted.pt")
tagged, module = pickle.load(open("plain.pkl", "rb"))
assert (tagged.tolist(), tagged.tag, module(-torch.ones(1)).item()) == ([[1, 4], [2, 5]], "kept", -0.25)
"""
    assert python("-c", script).stdout == "torch.bfloat16 False\n"
    assert (tmp_path / "mounted.pt").read_bytes() == (tmp_path / "again.pt").read_bytes()
