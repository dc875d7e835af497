"""Autocast: PyTorch's dtypes for every operator, and what must hold around the casts."""

import threading

import pytest
import torch

import rushlight as rl
from rushlight import nn
from rushlight.testing import assert_close
from rushlight.utils.checkpoint import checkpoint
from tests.operators.differences import DIFFERENTIABLE_ONCE
from tests.support import opinfo
from tests.support.oracle import tensors_in

F = nn.functional

# PyTorch lowers the products that these happen to be written in. Here they keep their precision.
KEEP_PRECISION = {
    "corrcoef",
    "cov",
    "linalg.matrix_power",
    "linalg.pinv",
    "linalg.pinv.hermitian",
    "linalg.pinv.singular",
}

# PyTorch's loss has the input's dtype for some of the calls that ask for chunks, and is float32 for others.
# The samples of `histogramdd` have edges that are out of order.
LEFT_OUT = {*DIFFERENTIABLE_ONCE, "histogramdd", "view_as_complex"}


def dtypes_under_autocast(library, function, call):
    with library.autocast("cpu"):
        return [str(each.dtype) for each in tensors_in(opinfo.run(function, call))]


@pytest.mark.parametrize("name", sorted(opinfo.ENTRIES.keys() - KEEP_PRECISION - LEFT_OUT))
def test_results_have_pytorchs_dtypes(name):
    entry = opinfo.ENTRIES[name]
    for dtype in {torch.float32, torch.bfloat16}.intersection(opinfo.supported_dtypes(entry)):
        for sample in opinfo.samples(entry, dtype):
            ours, theirs = opinfo.both_calls(sample)
            expected = dtypes_under_autocast(torch, entry.op, theirs)
            assert dtypes_under_autocast(rl, opinfo.our_function(entry), ours) == expected, sample.summary()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    "layer",
    [
        "LSTM(4,4)",
        "GRU(4,4)",
        "RNN(4,4)",
        "LSTMCell(4,4)",
        "GRUCell(4,4)",
        "RNNCell(4,4)",
        "TransformerEncoderLayer(4,2,8,0.0)",
        "LayerNorm(4)",
        "BatchNorm1d(4)",
        "GroupNorm(2,4)",
        "RMSNorm(4)",
        "PReLU()",
        "Conv1d(3,2,1)",
    ],
)
@pytest.mark.filterwarnings("ignore:Mismatch dtype")
def test_a_float32_layer_takes_either_dtype_and_trains(layer, dtype):
    if layer.startswith("LSTM(") and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("PyTorch has no LSTM in bfloat16 on this processor")
    found = []
    for library in (rl, torch):
        library.manual_seed(0)
        module, x = eval(f"library.nn.{layer}"), library.randn(3, 4)
        with library.autocast("cpu"):
            results = tensors_in(module(x.to(getattr(library, dtype))))
        (results[0] * x[: len(results[0])]).sum().backward()
        found.append([*results, *(each.grad for each in module.parameters())])
    for ours, theirs in zip(*found, strict=True):
        assert str(ours.dtype) == str(theirs.dtype)
        assert_close(ours.detach().float(), rl.tensor(theirs.tolist()), rtol=0.05, atol=0.05)


def test_an_operator_with_no_policy_keeps_its_precision_forward_and_backward():
    x = rl.randn(2, 3, 5, 5, requires_grad=True)
    functions = [
        lambda: F.interpolate(x, (7, 9), mode="bicubic", antialias=True),
        lambda: rl.linalg.matrix_power(x, 3),
        lambda: rl.einsum("i,j->ij", x.flatten(), x.flatten()),
        lambda: rl.linalg.det(x),
    ]
    for function in functions:
        expected = function(), *rl.autograd.grad(function().sum(), x)
        with rl.autocast("cpu"):
            assert_close((function(), *rl.autograd.grad(function().sum(), x)), expected, rtol=0, atol=0)


def test_only_functional_calls_on_float32_and_half_are_cast():
    x = rl.ones(2, 2)
    with rl.autocast("cpu", rl.float16):
        found = [x @ x.bfloat16(), x.double() @ x.double(), x.long() @ x.long(), x.clone().addmm_(x, x)]
        found += [rl.mm(x, x, out=rl.empty(2, 2)), x.to("meta") @ x.to("meta")]
    assert [each.dtype for each in found] == [rl.float16, rl.float64, rl.int64, rl.float32, rl.float32, rl.float32]


def test_blocks_nest_and_belong_to_their_thread():
    x, seen = rl.ones(1, 1), []

    @rl.autocast("cpu", enabled=False)
    def without(depth):
        return without(depth - 1) if depth else x @ x

    with pytest.raises(KeyError), rl.autocast("cpu", rl.float16):  # noqa: PT012
        with rl.autocast("cuda", enabled=False):
            seen += [(x @ x).dtype, without(2).dtype, (x @ x).dtype]
        thread = threading.Thread(target=lambda: seen.append((x @ x).dtype))
        thread.start()
        thread.join()
        assert (rl.is_autocast_enabled("cpu"), rl.is_autocast_enabled(), rl.get_autocast_dtype("cpu")) == (
            True,
            False,
            rl.float16,
        )
        raise KeyError
    assert seen == [rl.float16, rl.float32, rl.float16, rl.float32]
    assert ((x @ x).dtype, rl.is_autocast_enabled("cpu"), rl.get_autocast_dtype("cpu")) == (
        rl.float32,
        False,
        rl.bfloat16,
    )


@pytest.mark.parametrize(("device", "dtype"), [("cuda", rl.float16), ("cpu", rl.float32)])
def test_what_cannot_be_cast_to_warns_and_keeps_full_precision(device, dtype):
    with pytest.warns(UserWarning, match="autocast"), rl.autocast(device, dtype):
        assert (rl.ones(1, 1) @ rl.ones(1, 1)).dtype is rl.float32


def test_a_weight_is_cast_once_but_never_goes_stale():
    weight, x = nn.Parameter(rl.ones(1, 1)), rl.ones(1, 1)
    with rl.autocast("cpu"):
        with rl.no_grad():
            assert (x @ weight).item() == 1
        first, second = x @ weight, x @ weight
        assert first.grad_fn.next_functions[1][0] is second.grad_fn.next_functions[1][0] is not None
        first.backward()
        rl.optim.SGD([weight], lr=0.25).step()
        assert (x @ weight).item() == 0.75
        weight.data = rl.full((1, 1), 2.0)
        assert (x @ weight).item() == 2


@pytest.mark.parametrize(
    "wrap",
    [
        lambda f: lambda x: checkpoint(f, x, use_reentrant=False),
        lambda f: lambda x: checkpoint(f, x, use_reentrant=True),
        rl.graph.recompute,
    ],
)
def test_a_function_that_runs_again_has_the_same_casts(wrap):
    layer, x = nn.Linear(8, 8), rl.randn(4, 8, requires_grad=True)

    def function(x):
        hidden = layer(x).tanh()
        with rl.autocast("cpu", enabled=False):
            return layer(hidden.float()).sin()

    wrapped = wrap(function)
    for dtype, enabled in [(rl.bfloat16, True), (rl.bfloat16, False), (rl.float16, True)]:
        with rl.autocast("cpu", dtype, enabled):
            results = function(x), wrapped(x)
        expected, found = ((each, *rl.autograd.grad(each.sum(), [x, layer.weight])) for each in results)
        assert_close(found, expected)


@pytest.mark.parametrize(("cast_inputs", "expected"), [(None, rl.bfloat16), (rl.float32, rl.float32)])
def test_a_custom_functions_backward_has_the_autocast_of_its_forward(cast_inputs, expected):
    seen = []

    class Product(rl.autograd.Function):
        @staticmethod
        @rl.amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(ctx, a, b):
            ctx.save_for_backward(b)
            return a @ b

        @staticmethod
        @rl.amp.custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            seen.append(product := grad @ ctx.saved_tensors[0].T)
            return product, None

    a = rl.ones(2, 2, dtype=rl.bfloat16, requires_grad=True)
    with rl.autocast("cpu"):
        result = Product.apply(a, rl.ones(2, 2))
    result.sum().backward()
    assert (result.dtype, seen[0].dtype, a.grad.dtype, a.grad.tolist()) == (expected, expected, a.dtype, [[2, 2]] * 2)


def test_a_users_operator_has_the_policy_that_is_registered():
    @rl.library.custom_op("autocasting::square", mutates_args=())
    def square(x: rl.Tensor, *, times: int = 1) -> rl.Tensor:
        return x @ x * times

    with rl.autocast("cpu"):
        assert square(rl.ones(1, 1)).dtype is rl.float32
        square.register_autocast("cpu", rl.float16)
        assert_close(square(rl.ones(1, 1), times=3), rl.full((1, 1), 3, dtype=rl.float16))
    assert square(rl.ones(1, 1)).dtype is rl.float32


def test_a_ragged_batch_is_cast_as_its_components_are():
    layer, parts = nn.Linear(4, 4), [rl.randn(3, 4), rl.randn(1, 4)]

    def attend(x):
        return F.scaled_dot_product_attention(layer(x), x, x)

    with rl.autocast("cpu"):
        assert_close(list(attend(rl.nested.nested_tensor(parts)).unbind()), [attend(each) for each in parts])


def test_the_scaler_keeps_gradients_that_float16_would_lose():
    def gradient(enabled):
        weight, scaler = nn.Parameter(rl.ones(1, 1)), rl.amp.GradScaler("cpu", enabled=enabled)
        with rl.autocast("cpu", rl.float16):
            loss = (rl.ones(1, 1) @ weight).float().sum() * 1e-9
        scaler.scale(loss).backward()
        scaler.unscale_(rl.optim.SGD([weight], lr=1))
        return weight.grad.item()

    assert (gradient(False), gradient(True)) == (0, pytest.approx(1e-9, rel=1e-3))


def test_the_gradients_of_a_cached_weight_are_summed_in_its_own_dtype():
    layer = rl.nn.Linear(1, 1, bias=False)
    with rl.autocast("cpu"):
        total = sum(layer(rl.ones(1, 1)).float() for _ in range(1000))
    total.backward()
    assert layer.weight.grad.item() == 1000


def test_a_finite_attention_mask_stays_finite():
    x = rl.ones(1, 1, 2, 4)
    with rl.autocast("cpu", dtype=rl.float16):
        result = rl.nn.functional.scaled_dot_product_attention(x, x, x, rl.full((2, 2), -1e9))
    assert result.dtype is rl.float16
    assert result.eq(1).all()


def test_a_scaler_unscales_the_gradients_that_follow_an_abandoned_step():
    weight = rl.nn.Parameter(rl.zeros(1))
    optimizer, scaler = rl.optim.SGD([weight], lr=1), rl.amp.GradScaler("cpu")
    for _ in range(2):
        optimizer.zero_grad()
        scaler.scale(weight.sum()).backward()
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    assert weight.item() == -1
    scaler.update()
    scaler.scale(weight.sum()).backward()
    scaler.unscale_(optimizer)
    scaler.scale(weight.sum()).backward()
    with pytest.raises(RuntimeError, match="mix scaled and unscaled"):
        scaler.unscale_(optimizer)


@pytest.mark.parametrize("name", ["Adam", "AdamW", "RMSprop", "Adagrad", "Adamax", "NAdam", "RAdam"])
def test_small_float16_gradients_do_not_vanish_from_an_optimizers_state(name):
    def trained(dtype):
        weight = rl.nn.Parameter(rl.ones(2, dtype=dtype))
        state = None
        for grad in ([0, 1e-3], [0, 0], [1e-4, 0]):
            optimizer = getattr(rl.optim, name)([weight], lr=1e-2)
            if state:
                optimizer.load_state_dict(state)
            weight.grad = rl.tensor(grad, dtype=dtype)
            optimizer.step()
            state = optimizer.state_dict()
        return weight.detach().double()

    rl.testing.assert_close(trained(rl.float16), trained(rl.float64), atol=2e-3, rtol=0)


def test_float16_gradients_are_clipped_by_a_norm_beyond_their_range():
    weight = rl.nn.Parameter(rl.zeros(100, dtype=rl.float16))
    weight.grad = rl.full_like(weight, 1e4)
    assert rl.nn.utils.clip_grad_norm_(weight, 1).item() == pytest.approx(1e5)
    assert weight.grad.tolist() == pytest.approx([0.1] * 100, rel=1e-3)
