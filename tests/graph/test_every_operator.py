"""Each of PyTorch's sample calls gives the same values and gradients from its graph, or is refused for its data."""

import pytest

import rushlight as rl
from rushlight.graph import TraceError, recompute
from rushlight.testing import assert_close
from rushlight.utils._pytree import tree_map_only
from tests.support.opinfo import ENTRIES, MOST_SAMPLES, call_of, our_function, run, samples, supported_dtypes
from tests.support.oracle import flatten, tensors_in, to_rushlight

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# In some or all of their samples, values decide a shape or a Python number.
READ_THEIR_DATA = [
    "__getitem__",
    "allclose",
    "argwhere",
    "bincount",
    "equal",
    "index_put",
    "item",
    "linalg.lstsq",
    "masked_select",
    "narrow",
    "nn.functional.ctc_loss",
    "nn.functional.one_hot",
    "nonzero",
    "repeat_interleave",
    "tensor_split",
    "unique",
    "unique_consecutive",
]


def outcome(function, sample):
    call = to_rushlight(call_of(sample))
    leaves = [each for each in tensors_in(call) if each.requires_grad]
    results = run(function, tree_map_only(rl.Tensor, lambda each: each.clone() if each.requires_grad else each, call))
    ends = [each for each in tensors_in(results) if each.requires_grad]
    weights = [rl.randn(each.shape, dtype=each.dtype) for each in ends]
    return flatten(results), rl.autograd.grad(ends, leaves, weights, allow_unused=True) if ends else ()


@pytest.mark.parametrize("name", [name for name in ENTRIES if "empty" not in name and name != "resize_"])
def test_an_entry(name):
    entry = ENTRIES[name]
    dtypes = supported_dtypes(entry)
    inner = our_function(entry, reseeds=False)
    for dtype in dtypes[:1] + [each for each in dtypes[1:] if each.is_complex]:
        wants_grad = entry.supports_autograd and (dtype.is_floating_point or dtype.is_complex)
        for sample in samples(entry, dtype, requires_grad=wants_grad, most=MOST_SAMPLES and 2):
            try:
                expected = outcome(inner, sample)
            except (RuntimeError, ValueError):
                continue
            try:
                assert_close(outcome(recompute(inner), sample), expected, equal_nan=True)
            except TraceError:
                if entry.name not in READ_THEIR_DATA:
                    raise
