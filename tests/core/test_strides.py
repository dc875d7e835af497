"""Strides are part of the contract, since they decide what can be viewed."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.oracle import agree, compare


@st.composite
def tensors(draw, shape=None):
    """A function that makes a permuted, perhaps sliced or expanded, tensor with either library."""
    shape = draw(st.lists(st.integers(1, 3), max_size=4)) if shape is None else shape
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 2, 0])) for _ in shape]

    def make(t):
        sizes = [shape[dim] * steps[dim] or 1 for dim in order]
        base = t.arange(float(math.prod(sizes))).view(sizes).permute([order.index(dim) for dim in range(len(shape))])
        return base[tuple(slice(None, None, step or 1) for step in steps)].expand(shape)

    make.shape = shape
    return make


@settings(max_examples=300)
@given(st.data())
def test_pointwise_results_and_copies_lie_as_in_pytorch(data):
    first = data.draw(tensors())
    second = data.draw(
        tensors([size if data.draw(st.booleans()) else 1 for size in first.shape][data.draw(st.integers(0, 2)) :])
    )

    def program(t):
        a, b = first(t), second(t)
        return (
            a + b,
            b * a,
            a.long() + b,
            a * 2,
            -a,
            a > b,
            t.where(a > 1, a, b),
            a.clone(),
            a.double(),
            t.zeros_like(a),
        )

    agree(program, strides=True)


@settings(max_examples=300)
@given(tensors(), st.lists(st.sampled_from([-1, 1, 2, 3, 4, 6]), max_size=4))
def test_view_accepts_what_pytorch_accepts(make, shape):
    compare(lambda t: (make(t).view(shape).stride(), make(t).view(shape)))
    compare(lambda t: make(t).reshape(shape), strides=True)


def test_channels_last():
    def program(t):
        x = t.randn(2, 3, 4, 5).contiguous(memory_format=t.channels_last)
        facts = (
            x.is_contiguous(),
            x.is_contiguous(memory_format=t.channels_last),
            x.to(memory_format=t.channels_last) is x,
        )
        made = t.zeros_like(x[:, :, ::2]), t.empty(2, 3, 4, 5, 6, memory_format=t.channels_last_3d).zero_()
        return x, x + 1, x * t.randn(3, 1, 1), t.cat([x, x], 1), x.contiguous(), x.half(), facts, made

    agree(program, strides=True)
