import math

import pytest

import rushlight as rl
from tests.support.layers import description, with_gradients
from tests.support.oracle import agree, both_refuse, significant_strides

pytestmark = pytest.mark.filterwarnings("ignore:Support for mismatched")

BATCH, HEADS, TARGETS, SOURCES, WIDTH = 3, 2, 4, 5, 6
OPTIONS = {
    "plain": {},
    "no bias": {"bias": False},
    "other widths": {"kdim": 2, "vdim": 7},
    "added keys": {"add_bias_kv": True, "add_zero_attn": True},
}


def attention(t, **options):
    made = t.nn.MultiheadAttention(WIDTH, HEADS, dtype=t.float64, **options)
    for parameter in made.parameters():  # biases begin as zeros, which would hide them
        t.nn.init.uniform_(parameter, -1, 1)
    return made


def random(t, *shape):
    return t.randn(shape, dtype=t.float64, requires_grad=True)


def forbidden(t, *shape):
    return (t.rand(shape) < 0.4) & (t.arange(shape[-1]) > 0)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_new_module_is_pytorchs(options):
    agree(lambda t: description(t.nn.MultiheadAttention(WIDTH, HEADS, 0.1, **options)), slack=0.1)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("order", ["time first", "batch first", "unbatched"])
@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("masks", ["none", "boolean", "added"])
def test_cross_attention(options, order, need_weights, masks):
    def program(t):
        made = attention(t, dropout=0.2, batch_first=order != "time first", **options)
        batch = () if order == "unbatched" else (BATCH,)
        query, key, value = (
            random(t, *((length, *batch) if order == "time first" else (*batch, length)), width)
            for length, width in [(TARGETS, WIDTH), (SOURCES, made.kdim), (SOURCES, made.vdim)]
        )
        mask = padding = None
        if masks == "boolean":
            mask, padding = forbidden(t, TARGETS, SOURCES), forbidden(t, *batch, SOURCES)
        elif masks == "added":
            mask, padding = random(t, math.prod(batch) * HEADS, TARGETS, SOURCES), random(t, *batch, SOURCES)
        results = made(query, key, value, padding, need_weights, mask, average_attn_weights=masks != "added")
        learnt = [mask, padding] if masks == "added" else []
        return with_gradients(t, results, made, query, key, value, learnt), significant_strides(results[0])

    agree(program)


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("batch_first", [False, True])
def test_inputs_that_are_one_tensor(need_weights, batch_first):
    def program(t):
        made, x, memory = attention(t, batch_first=batch_first), random(t, 3, 3, WIDTH), random(t, 3, 3, WIDTH)
        results = [
            made(*inputs, need_weights=need_weights) for inputs in [(x, x, x), (x, memory, memory), (x, x, memory)]
        ]
        with t.no_grad():
            inferred = made.eval()(x, x, x, need_weights=need_weights)
        return with_gradients(t, results, made, x, memory), inferred, inferred[0].stride()

    agree(program)


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_is_causal_stands_for_the_causal_mask(need_weights, is_padded, options):
    def program(t):
        made, x = attention(t, **options), random(t, TARGETS, BATCH, WIDTH)
        inputs = x, random(t, SOURCES, BATCH, made.kdim), random(t, SOURCES, BATCH, made.vdim)
        padding, mask = forbidden(t, BATCH, SOURCES) if is_padded else None, t.ones(TARGETS, SOURCES).triu(1).bool()
        calls = [(mask, True), (None, True)] if t is rl else [(mask, False)] * 2
        return [made(*inputs, padding, need_weights, given, is_causal=hint) for given, hint in calls]

    agree(program)


@pytest.mark.parametrize("need_weights", [False, True])
def test_a_query_that_may_see_no_key(need_weights):
    def program(t):
        x = random(t, 2, 2, WIDTH)
        # PyTorch gives NaN for such a query only if it is asked for the weights.
        return attention(t)(x, x, x, t.tensor([[True, True], [False, True]]), need_weights and t is rl)[0]

    agree(program)


@pytest.mark.parametrize("static", ["", "k", "v", "kv"])
@pytest.mark.parametrize("is_separate", [False, True])
def test_the_function(static, is_separate):
    def program(t):
        inputs = [random(t, length, BATCH, WIDTH) for length in (TARGETS, SOURCES, SOURCES)]
        weight, bias, out = random(t, 3 * WIDTH, WIDTH), random(t, 3 * WIDTH), random(t, WIDTH, WIDTH)
        named = {f"static_{name}": random(t, BATCH * HEADS, SOURCES, WIDTH // HEADS) for name in static}
        separate = dict(zip([f"{name}_proj_weight" for name in "qkv"], weight.chunk(3), strict=True))
        results = t.nn.functional.multi_head_attention_forward(
            *(*inputs, WIDTH, HEADS, None if is_separate else weight, bias, None, None, True, 0.3, out, None),
            training=is_separate,
            key_padding_mask=forbidden(t, BATCH, SOURCES),
            use_separate_proj_weight=is_separate,
            **(separate if is_separate else {}),
            **named,
        )
        return with_gradients(t, results, inputs[0], weight, bias, out, named)

    agree(program)


def test_merge_masks():
    def program(t):
        made, x, padding = attention(t), t.ones(BATCH, 4, WIDTH), t.rand(BATCH, 4)
        masks = [None, t.rand(4, 4), t.rand(BATCH * HEADS, 4, 4)]
        return [made.merge_masks(mask, each, x) for mask in masks for each in (None, padding)]

    agree(program)


@pytest.mark.parametrize(
    "mistake",
    [
        "Attention(0, 2)",
        "Attention(5, 2)",
        "made(x[0, 0], x[0, 0], x[0, 0])",
        "made(x, x[0], x[0])",
        "made(ones(3, 2, 6), x, x)",
        "made(x, x, x[:2])",
        "made(x, x[:, :1], x[:, :1], need_weights=True)",
        "made(x, ones(3, 2, 6), ones(3, 2, 6))",
        "Attention(4, 2, kdim=3)(x, x, x)",
        "made(x, x, x.double())",
        "made(x, x, x, ones(3, 2).bool())",
        "made(x, x, x, ones(3).bool())",
        "made(x, x, x, ones(2, 3).long())",
        "made(x, x, x, attn_mask=ones(1, 3))",
        "made(x, x, x, attn_mask=ones(2, 3, 3))",
        "made(x, x, x, attn_mask=ones(2, 2, 3, 3))",
        "made(x, x, x, attn_mask=ones(3, 3).byte())",
        "made(x[0], x[0], x[0], attn_mask=ones(1, 2, 2))",
    ],
)
def test_mistakes_are_refused(mistake):
    def program(t):
        names = {"Attention": t.nn.MultiheadAttention, "ones": t.ones, "x": t.ones(3, 2, 4)}
        return eval(mistake, {**names, "made": t.nn.MultiheadAttention(4, 2)})

    both_refuse(program)


def test_a_frozen_layer_infers_without_no_grad():
    def program(t):
        made, batch = t.nn.MultiheadAttention(4, 2, batch_first=True).eval().requires_grad_(False), t.randn(2, 3, 4)
        return made(batch, batch, batch)[0].view(-1)

    agree(program)
