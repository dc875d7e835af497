import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.oracle import agree

SCALES = [1, 1, 10, 1e-5, 1e4, 1e9]
SHAPES = [(), (0,), (2, 0), (1,), (5,), (40,), (3, 4), (2, 30), (2, 2, 3), (1, 2, 1, 2), (1200,), (40, 40), (7, 3, 60)]


@settings(max_examples=400)
@given(
    st.sampled_from(SHAPES),
    st.sampled_from(["float32", "float32", "float64", "float16", "bfloat16", "int64", "int8", "bool", "complex64"]),
    st.sampled_from(SCALES),
    st.sampled_from(["plain", "whole", "special", "zeros", "leaf", "recorded"]),
    st.integers(0, 99),
)
def test_tensors_print_as_in_pytorch(shape, dtype, scale, flavour, seed):
    values = np.array(np.random.default_rng(seed).standard_normal((2, *shape)) * scale * (flavour != "zeros"))
    values = values.round() if flavour == "whole" else values
    is_inexact = "float" in dtype or "complex" in dtype
    if flavour == "special" and "float" in dtype:
        values.flat[::3] = np.resize([np.nan, np.inf, -np.inf, 0], values.flat[::3].size)

    def program(t):
        tensor = t.tensor(values[0] + 1j * values[1] if "complex" in dtype else values[0]).to(getattr(t, dtype))
        tensor.requires_grad_(is_inexact and flavour in ("leaf", "recorded"))
        return repr(tensor.clone() if flavour == "recorded" else tensor)

    agree(program)


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 2},
        {"profile": "short"},
        {"threshold": 5, "edgeitems": 1},
        {"linewidth": 30},
        {"sci_mode": True},
        {"sci_mode": False},
    ],
)
def test_print_options(options):
    def program(t):
        t.set_printoptions(**options)
        try:
            return repr(t.arange(24.0).view(4, 6) * 7.25), repr(t.tensor([1e-6, 1e3]))
        finally:
            t.set_printoptions(profile="default")

    agree(program)


def test_other_printed_forms():
    def program(t):
        x = t.ones(2, 2, requires_grad=True)
        made = [
            x + 1,
            x * 2,
            x @ x,
            x.sum(),
            x.view(4),
            x[0],
            x[:1],
            x.t(),
            x.exp(),
            x.softmax(0),
            x.mean(),
            x.split(1)[0],
        ]
        others = (
            t.nn.Parameter(t.ones(2)),
            t.empty(2, 3, device="meta"),
            x.shape,
            x.shape[1:],
            x.device,
            x.dtype,
            x.detach().max(0),
        )
        return [*map(repr, made), *map(repr, others), f"{t.tensor(1.5):.3f} {t.tensor([1])} {t.tensor(2)}"]

    agree(program)
