"""The ragged rule for sequence modules: a batch gives what each of its components gives as a batch of one."""

import pytest

import rushlight as rl
from rushlight import nn
from tests.support.oracle import tensors_in

SOURCES, TARGETS = [3, 1, 4, 3], [2, 5, 1, 3]


@pytest.fixture(autouse=True)
def _seeded_double_precision():
    rl.manual_seed(0)
    rl.set_default_dtype(rl.float64)
    yield
    rl.set_default_dtype(rl.float32)


def components(lengths):
    return [rl.randn(length, 4, requires_grad=True) for length in lengths]


def ragged(parts):
    return rl.nested.as_nested_tensor(parts, layout=rl.jagged)


def assert_same_components(batched, looped, leaves):
    """`batched` is the results for the batch, and `looped` has the results for each component."""
    ours = [part for result in tensors_in(batched) for part in result.unbind()]
    expected = [part[0] for results in zip(*map(tensors_in, looped), strict=True) for part in results]
    upstream = [rl.randn_like(part) for part in expected]
    grads = [rl.autograd.grad(parts, leaves, upstream, materialize_grads=True) for parts in (ours, expected)]
    rl.testing.assert_close([ours, grads[0]], [expected, grads[1]])


@pytest.mark.parametrize(("name", "options"), [("RNN", {}), ("GRU", {}), ("LSTM", {"proj_size": 2})], ids=str)
@pytest.mark.parametrize("lengths", [SOURCES, [0, 2, 0, 3], [2, 2], [0, 0]], ids=str)
def test_recurrent_layers(name, options, lengths):
    made, parts = getattr(nn, name)(4, 3, 2, batch_first=True, bidirectional=True, **options), components(lengths)
    width = made.proj_size or 3
    state = [rl.randn(4, len(parts), size, requires_grad=True) for size in ((width, 3) if name == "LSTM" else (3,))]

    def run(input, state):
        output, final = made(input, tuple(state) if name == "LSTM" else state[0])
        return output, [part.transpose(0, 1) for part in tensors_in(final)]

    def alone(index, part):
        own = [each[:, index : index + 1] for each in state]
        if len(part):
            return run(part[None], own)
        return part[None, :, :1].expand(1, 0, 2 * width), [each.transpose(0, 1) for each in own]

    batched = run(ragged(parts), state)
    assert batched[0].is_nested
    looped = [alone(index, part) for index, part in enumerate(parts)]
    assert_same_components(batched, looped, [*made.parameters(), *parts, *state])


@pytest.mark.parametrize("layout", ["jagged", "strided"])
def test_a_recurrent_layer_keeps_the_layout_and_the_lengths_of_a_view(layout):
    made, parts = nn.GRU(2, 2, batch_first=True), components(SOURCES)
    batch = rl.nested.as_nested_tensor(parts, layout=getattr(rl, layout))[:, 1:, 1:3]
    output = made(batch)[0]
    assert (output.layout, output.shape) == (batch.layout, batch.shape)
    rl.testing.assert_close(output.unbind()[2], made(parts[2][1:, 1:3])[0])


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("options", [{}, {"add_bias_kv": True, "add_zero_attn": True}], ids=["plain", "added keys"])
@pytest.mark.parametrize("kind", ["self", "cross", "dense queries", "dense keys"])
def test_attention(need_weights, is_causal, options, kind):
    made = nn.MultiheadAttention(4, 2, batch_first=True, **options)
    queries = components([2] * 4 if kind == "dense queries" else TARGETS)
    keys = queries if kind == "self" else components([3] * 4 if kind == "dense keys" else SOURCES)
    query = (rl.stack if kind == "dense queries" else ragged)(queries)
    key = query if kind == "self" else (rl.stack if kind == "dense keys" else ragged)(keys)

    def run(query, key):
        return made(query, key, key, need_weights=need_weights, is_causal=is_causal)

    batched = run(query, key)
    assert batched[0].is_nested == query.is_nested
    looped = [run(one[None], other[None]) for one, other in zip(queries, keys, strict=True)]
    assert_same_components(batched, looped, [*made.parameters(), *queries, *keys])


@pytest.mark.parametrize("keys_are_ragged", [False, True])
def test_attention_with_a_padding_mask(keys_are_ragged):
    made, join = nn.MultiheadAttention(4, 2, batch_first=True), ragged if keys_are_ragged else rl.stack
    queries, keys = components(TARGETS), components(SOURCES if keys_are_ragged else [3] * 4)
    masks, key = [rl.arange(len(each)) == 1 + index % 2 for index, each in enumerate(keys)], join(keys)
    looped = [made(q[None], k[None], k[None], mask[None]) for q, k, mask in zip(queries, keys, masks, strict=True)]
    assert_same_components(made(ragged(queries), key, key, join(masks)), looped, [*queries, *keys])


@pytest.mark.parametrize("norm_first", [False, True])
def test_a_transformer(norm_first):
    made = nn.Transformer(4, 2, 2, 2, 6, dropout=0.0, batch_first=True, norm_first=norm_first)
    sources, targets = components(SOURCES), components(TARGETS)
    looped = [made(one[None], other[None], tgt_is_causal=True) for one, other in zip(sources, targets, strict=True)]
    batched = made(ragged(sources), ragged(targets), tgt_is_causal=True)
    assert_same_components(batched, looped, [*made.parameters(), *sources, *targets])


def test_dropout_acts_on_a_ragged_batch():
    batch = ragged(components(SOURCES))
    layer = nn.TransformerEncoderLayer(4, 2, 6, 0.5, batch_first=True)
    for made in (layer, nn.LSTM(4, 4, 2, batch_first=True, dropout=0.5)):
        trained, evaluated = (tensors_in(made.train(mode)(batch))[0] for mode in (True, False))
        assert trained.shape == evaluated.shape == batch.shape
        assert not trained.values().allclose(evaluated.values())


@pytest.mark.parametrize("name", ["GRU", "TransformerEncoderLayer"])
def test_the_output_may_be_written(name):
    made, parts = getattr(nn, name)(4, 2, batch_first=True).eval(), components(SOURCES)
    looped = [tensors_in(made(part[None]))[0] * 2 for part in parts]
    assert_same_components(tensors_in(made(ragged(parts)))[0].mul_(2), looped, parts)


def test_a_ragged_batch_can_be_padded_and_packed():
    parts = components(SOURCES)
    for convert in (nn.utils.rnn.pad_sequence, lambda each: nn.utils.rnn.pack_sequence(each, False).data):
        assert convert(ragged(parts)).equal(convert(parts))


@pytest.mark.parametrize(
    "call",
    [
        "nn.LSTM(4, 3)(x)",
        "nn.MultiheadAttention(4, 2)(x, x, x)",
        "nn.TransformerEncoderLayer(4, 2, 6)(x)",
        "nn.Transformer(4, 2, 1, 1, 6)(x, x)",
        "nn.functional.multi_head_attention_forward(x, x, x, 4, 2, w, None, None, None, False, 0.0, w[:4], None)",
    ],
)
def test_a_ragged_batch_needs_batch_first(call):
    with pytest.raises(ValueError, match="batch_first=True"):
        eval(call, {"nn": nn, "x": ragged(components(SOURCES)), "w": rl.ones(12, 4)})


def test_a_batch_that_is_ragged_in_its_features_is_refused():
    with pytest.raises(RuntimeError, match="input_size"):
        nn.GRU(4, 3, batch_first=True)(ragged(components(SOURCES)).transpose(1, 2))
