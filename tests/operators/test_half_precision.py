"""Half precision is calculated in float32 and rounded once. PyTorch often is not, so float64 is the oracle."""

import math
import warnings

import pytest
import torch

import rushlight as rl
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight.schema import Kind
from tests.support import opinfo
from tests.support.half_precision import check_rounded_once, map_floats
from tests.support.operator_calls import BUILT_IN, one_call_each, sparse_calls
from tests.support.oracle import to_rushlight

F = rl.nn.functional
HALVES = [rl.float16, rl.bfloat16]

# bfloat16 shows a second rounding best. In float16 squares overflow above 256, and vanish below 2**-12.
MAGNITUDES = [(rl.bfloat16, 1), (rl.float16, 300), (rl.float16, 2**-9)]

# Their results depend on the dtype by their meaning, or are unset memory.
OF_THE_DTYPE = ("nextafter", "empty", "resize", "nan_to_num")

# A draw in half precision is PyTorch's, and not the float64 draw rounded.
DRAWS = ("normal", "uniform", "exponential", "rand", "cauchy", "geometric", "multinomial", "bernoulli")


# These call layers, or a function of the user's, and each of those rounds.
SEVERAL_OPERATORS = ("multi_head_attention_forward", "with_distance_loss")


def is_checked(name):
    return not any(word in name for word in OF_THE_DTYPE + DRAWS + SEVERAL_OPERATORS) or "normalize" in name


def check(function, call, half):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return check_rounded_once(function, call, half) or check_rounded_once(function, call, half, lambda _: False)


def enlarged(tensor, rows, scale):
    """The tensor with `rows` times its rows, and with floats that differ from each other."""
    if tensor.ndim:
        tensor = tensor.detach().repeat(rows, *[1] * (tensor.ndim - 1))
    return tensor * rl.empty_like(tensor).uniform_(0.5, 1) * scale if tensor.is_floating_point() else tensor


def is_public_function(operator):
    is_internal = operator._name.startswith("_") and not operator._name.endswith("__")
    is_functional = operator.schema.kind is Kind.FUNCTIONAL and not is_internal and "_backward" not in operator._name
    return is_functional and operator.aliasing is not rl.schema.Aliasing.ALWAYS and is_checked(operator._name)


@pytest.mark.parametrize("operator", list(filter(is_public_function, BUILT_IN)), ids=str)
def test_every_operator_rounds_once(operator):
    arguments = one_call_each()[operator]
    if any(each.is_nested for each in tensors_in(arguments)) or operator in sparse_calls():
        return
    rl.manual_seed(0)
    for half, scale in MAGNITUDES:
        for rows in (1, 96):
            call = map_tensors(lambda each, rows=rows, scale=scale: enlarged(each, rows, scale), arguments)
            check(lambda *given: dispatch(operator, *given), (call, {}), half)


@pytest.mark.parametrize("name", list(filter(is_checked, opinfo.ENTRIES)))
def test_every_sampled_function_rounds_once(name):
    entry = opinfo.ENTRIES[name]
    if torch.float32 not in opinfo.supported_dtypes(entry):
        return
    for sample in opinfo.samples(entry, torch.float32, most=opinfo.MOST_SAMPLES and 5):
        if sample.kwargs.get("max_norm"):  # The weights are first scaled in place, which rounds them.
            continue
        if sample.kwargs.get("sparse"):  # Each entry of such a gradient is rounded, and they add up only later.
            continue
        call = to_rushlight(opinfo.call_of(sample))
        for half, scale in (rl.bfloat16, 1), (rl.float16, 32):
            check(opinfo.our_function(entry), map_floats(lambda each, scale=scale: each * scale, call), half)


def labels(x):
    return rl.arange(len(x)) % x.size(-1)


LARGE = {
    "masked mean": lambda x, y: x.sum() / (y > 0.1).sum(),
    "masked mean of rows": lambda x, y: x.view(2, -1).sum(1) / (y.view(2, -1) > 0.01).sum(1),
    "binary cross-entropy": lambda x, y: F.binary_cross_entropy(x, y),
    "weighted squares": lambda x, y: F.mse_loss(x, y, weight=y.detach()),
    "weighted Huber": lambda x, y: F.huber_loss(x, y, weight=y.detach()),
    "label smoothing": lambda x, y: F.cross_entropy(x.view(4, -1), rl.arange(4), label_smoothing=0.1),
    "probabilities": lambda x, y: F.cross_entropy(x, y),
    "negative log-likelihood": lambda x, y: F.nll_loss(x, labels(x), y[0].detach()),
    "batch mean": lambda x, y: F.kl_div(x, y, reduction="batchmean"),
    "multilabel": lambda x, y: F.multilabel_soft_margin_loss(x, y),
    "variance": lambda x, y: x.std(),
    "logsumexp": lambda x, y: x.view(-1).logsumexp(0),
    "dropout": lambda x, y: F.dropout(x, 0.1),
    "alpha dropout": lambda x, y: F.alpha_dropout(x, 0.1, True),
    "power pooling": lambda x, y: F.lp_pool1d(x[None], 3, 2),
    "response norm": lambda x, y: F.local_response_norm(x.view(1, 8, -1), 3, 5.0),
}


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("name", LARGE)
def test_large_inputs_round_once(name, half):
    rl.manual_seed(0)
    call = (rl.rand(40_000, 4) * 0.75 + 0.001, rl.rand(40_000, 4)), {}
    if name.startswith("masked"):  # These are two operators, and the first's result is exact here.
        call = (rl.full((40_000, 4), 0.25), call[0][1]), {}
        assert check_rounded_once(LARGE[name], call, half, lambda _: False)
    else:
        assert check_rounded_once(LARGE[name], call, half)


@pytest.mark.parametrize("half", HALVES)
def test_numbers_and_operands_of_other_dtypes_keep_their_precision(half):
    x = rl.tensor([2.0**-10], dtype=half)
    for factor in (1e5, rl.tensor(1e5), rl.tensor(1e5, dtype=rl.float64), rl.tensor(100_000), rl.tensor([100_000])):
        expected = rl.tensor([1e5 / 1024]).to(half)
        for found in (x * factor, factor * x, x.clone().mul_(factor), x.expand(3)[::2].mul(factor)[:1]):
            assert (found.dtype, found.tolist()) == (half, expected.tolist())


def test_a_float32_operand_gets_a_float32_gradient():
    x = rl.full((100_000,), 3.0, dtype=rl.float16)
    for use, expected in (rl.mul, 300_000), (rl.add, 100_000), (lambda x, value: x.clone().fill_(value), 100_000):
        operand = rl.tensor(2.0, requires_grad=True)
        use(x, operand).backward(rl.ones_like(x))
        assert operand.grad.item() == expected


def test_a_comparison_rounds_its_number_unless_that_would_lose_it():
    for dtype, tiny, huge in (rl.float16, 1e-10, 1e5), (rl.bfloat16, 1e-60, 1e60), (rl.float32, 1e-60, 1e60):
        x = rl.tensor([0, 0.1, math.inf], dtype=dtype)
        assert (x == 0.1).tolist() == [False, True, False]
        assert (x < tiny).tolist() == [True, False, False]
        assert (x > huge).tolist() == [False, False, True]


def test_tangents_round_once():
    x, tangent = rl.tensor([0.002], dtype=rl.float16), rl.tensor([0.001], dtype=rl.float16)
    found = rl.func.jvp(rl.reciprocal, (x,), (tangent,))[1]
    assert found.item() == pytest.approx(-250, rel=2e-3)
