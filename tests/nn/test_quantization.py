"""Models whose linear layers have int8 weights."""

import copy
import io
import pickle

import pytest
import torch

import rushlight as rl
from rushlight import nn
from rushlight.ao.nn.quantized.dynamic import Linear as QuantizedLinear
from rushlight.ao.quantization import default_dynamic_qconfig, quantize_dynamic
from rushlight.testing import assert_close


def mlp(library=rl, width=37):
    library.manual_seed(0)
    layers = library.nn
    return layers.Sequential(
        layers.Linear(width, 300), layers.GELU(), layers.Sequential(layers.Linear(300, 9, bias=False))
    )


def quantized_names(model):
    return [name for name, each in model.named_modules() if isinstance(each, QuantizedLinear)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("outlier", [1, 100])
def test_it_is_at_least_as_accurate_as_pytorchs(outlier):
    errors = []
    for library in (rl, torch):
        model, x = mlp(library, 400).requires_grad_(False), library.randn(50, 400)
        x[3, 7] *= outlier
        quantized = library.quantization.quantize_dynamic(model, {library.nn.Linear}, dtype=library.qint8)
        errors.append(((quantized(x) - model(x)).norm() / model(x).norm()).item())
    assert errors[0] < min(errors[1], 0.03)


def test_it_holds_a_quarter_of_the_bytes_and_leaves_the_model_as_it_was():
    model = nn.Sequential(nn.Linear(512, 512))
    quantized = quantize_dynamic(model)
    held = sum(each.untyped_storage().nbytes() for each in (*quantized.parameters(), *quantized.buffers()))
    assert held < 0.26 * model[0].weight.nbytes
    assert (type(model[0]), model.training, quantized.training) == (nn.Linear, True, False)
    assert_close(quantized[0].weight(), model[0].weight.detach(), rtol=0, atol=quantized[0].scales.max().item() * 0.51)
    assert rl.equal(quantized[0].bias(), model[0].bias)


def test_a_row_does_not_depend_on_its_batch_which_may_be_ragged():
    model, parts = quantize_dynamic(mlp()), [rl.randn(7, 37), rl.randn(0, 37), rl.randn(2, 37) * 1000]
    found = model(rl.nested.nested_tensor(parts)).unbind()
    assert_close(list(found), [model(each) for each in parts], rtol=0, atol=0)
    assert rl.equal(model(parts[0][3]), found[0][3])


def test_it_saves_loads_and_copies(tmp_path):
    model, x = quantize_dynamic(mlp()), rl.randn(5, 37)
    rl.save(model, whole := io.BytesIO())
    rl.save(model.state_dict(), tmp_path / "state.pt")
    rl.safetensors.save_file(model.state_dict(), tmp_path / "state.safetensors")
    twins = [
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
        rl.load(io.BytesIO(whole.getvalue()), weights_only=False),
    ]
    for state in (rl.load(tmp_path / "state.pt"), rl.safetensors.load_file(tmp_path / "state.safetensors")):
        twins.append(
            quantize_dynamic(nn.Sequential(nn.Linear(37, 300), nn.GELU(), nn.Sequential(nn.Linear(300, 9, False))))
        )
        twins[-1].load_state_dict(state)
    assert all(rl.equal(twin(x), model(x)) for twin in twins)


def test_the_saved_layout_is_the_documented_one():
    layer = QuantizedLinear(5, 2)
    layer.set_weight_bias(rl.tensor([[127.0, 1, 2, 3, 4], [-254, 2, 4, 6, 8]]), None)
    state = layer.state_dict()
    assert (list(state), state["packed_weight"].shape) == (["packed_weight", "scales"], (1, 2, 16, 4))
    assert state["packed_weight"][0, :, 1].tolist() == [[1, 129, 130, 131], [132, 128, 128, 128]]
    assert state["scales"].tolist() == [1, 2]


def test_training_is_refused():
    model, x = quantize_dynamic(mlp()), rl.randn(5, 37, requires_grad=True)
    with pytest.raises(RuntimeError, match="cannot be trained"):
        model(x).sum().backward()
    with pytest.raises(RuntimeError, match="cannot be trained"):
        model.train()(x.detach())
    head = nn.Linear(9, 1)
    head(model.eval()(x.detach())).sum().backward()
    assert head.bias.grad.tolist() == [5]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (None, ["0", "2.0"]),
        ({"2"}, ["2.0"]),
        ({nn.Linear: default_dynamic_qconfig, "0": None}, ["2.0"]),
        ({"": default_dynamic_qconfig, "2": None}, ["0"]),
        ({nn.Linear, nn.LSTM}, ["0", "2.0"]),
    ],
)
@pytest.mark.parametrize("inplace", [False, True])
def test_layers_are_chosen_by_type_and_by_name(spec, expected, inplace):
    model = mlp()
    quantized = quantize_dynamic(model, spec, inplace=inplace)
    assert (quantized_names(quantized), quantized is model) == (expected, inplace)


def test_a_shared_layer_stays_shared_and_keeps_its_hooks():
    layer = nn.Linear(2, 2)
    layer.register_forward_hook(lambda module, args, result: result * 0 + 7)
    model = quantize_dynamic(nn.Sequential(layer, layer))
    assert model[0] is model[1]
    assert model(rl.ones(2)).tolist() == [7, 7]


def test_a_transformer_runs_in_any_precision_with_the_same_scales():
    rl.manual_seed(0)
    model, x = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval(), rl.randn(2, 5, 32)
    quantized = quantize_dynamic(model)
    scales = quantized.linear1.scales.clone()
    with rl.no_grad():
        for dtype in (rl.float32, rl.bfloat16):
            assert_close(quantized.to(dtype)(x.to(dtype)), model(x).to(dtype), rtol=0.05, atol=0.05)
    assert_close(quantized.linear1.scales, scales, rtol=0, atol=0)


def test_what_cannot_be_quantized_is_named():
    with pytest.warns(UserWarning, match="leaves LSTM in floating point"):
        quantize_dynamic(nn.Sequential(nn.LSTM(2, 2)), {nn.LSTM})
    with pytest.raises(NotImplementedError, match="model.to"):
        quantize_dynamic(mlp(), dtype=rl.float16)
    with pytest.raises(ValueError, match="'decoder'"):
        quantize_dynamic(mlp(), {"decoder"})
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        quantize_dynamic(mlp())(rl.ones(38))
    with pytest.raises(RuntimeError, match="float64"):
        quantize_dynamic(mlp())(rl.ones(37).double())
    model = mlp()
    model[2][0].weight.data[0, 0] = rl.nan
    with pytest.raises(ValueError, match="NaN"):
        quantize_dynamic(model, inplace=True)
    assert quantized_names(model) == []


def test_int_mm_agrees_with_pytorch_and_refuses_what_it_does():
    a, b = torch.randint(-128, 128, (5, 9)), torch.randint(-128, 128, (9, 3))
    for dtype in ("int8", "uint8"):
        ours, theirs = (
            lib._int_mm(lib.tensor(a.tolist()).to(getattr(lib, dtype)), lib.tensor(b.tolist()).char())
            for lib in (rl, torch)
        )
        assert (ours.dtype, ours.tolist()) == (rl.int32, theirs.tolist())
    with pytest.raises(RuntimeError, match="int8"):
        rl._int_mm(rl.ones(2, 2), rl.ones(2, 2))
