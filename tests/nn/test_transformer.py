import pytest

import rushlight as rl
from tests.support.layers import description, with_gradients
from tests.support.oracle import agree, both_refuse

pytestmark = pytest.mark.filterwarnings(
    "ignore:enable_nested_tensor", "ignore:Support for mismatched", "ignore:The PyTorch API of nested"
)

OPTIONS = {
    "plain": {},
    "batch first": {"batch_first": True, "activation": "gelu"},
    "norm first": {"norm_first": True, "bias": False, "layer_norm_eps": 1e-2},
    "both first": {"batch_first": True, "norm_first": True},
}


def padding(t, lengths, longest):
    return t.arange(longest) >= t.tensor(lengths)[:, None]


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_new_transformer_is_pytorchs(options):
    agree(lambda t: description(t.nn.Transformer(4, 2, 2, 1, 6, **options)), slack=0.01)


@pytest.mark.parametrize("name", ["TransformerEncoderLayer", "TransformerDecoderLayer"])
@pytest.mark.parametrize("activation", ["GELU", "Tanh"])
def test_a_module_as_the_activation(name, activation):
    def program(t):
        made = getattr(t.nn, name)(4, 2, 6, activation=getattr(t.nn, activation)())
        return description(made), made(*[t.randn(3, 4)] * (1 + ("Decoder" in name)))

    agree(program)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("masks", ["none", "causal", "all"])
def test_training_with_dropout(options, masks):
    def program(t):
        made = t.nn.Transformer(4, 2, 2, 2, 6, 0.2, dtype=t.float64, **options)
        shapes = [(3, length, 4) if made.batch_first else (length, 3, 4) for length in (5, 4)]
        source, target = (t.randn(shape, dtype=t.float64, requires_grad=True) for shape in shapes)
        given = {} if masks == "none" else {"tgt_mask": made.generate_square_subsequent_mask(4, dtype=t.float64)}
        if masks == "all":
            given |= {
                "src_mask": t.ones(5, 5).triu(2).bool(),
                "memory_mask": t.randn(4, 5, dtype=t.float64),
                "src_key_padding_mask": padding(t, [5, 2, 3], 5),
                "tgt_key_padding_mask": padding(t, [1, 4, 3], 4),
                "memory_key_padding_mask": padding(t, [5, 2, 3], 5),
            }
        return with_gradients(t, made(source, target, **given), made, source, target)

    agree(program)


def test_several_steps_of_training_in_single_precision():
    def program(t):
        made, losses = t.nn.Transformer(8, 2, 1, 1, 16, batch_first=True), []
        optimizer = t.optim.SGD(made.parameters(), 0.1)
        for _ in range(3):
            source, target = t.randn(2, 5, 8), t.randn(2, 4, 8)
            mask = made.generate_square_subsequent_mask(4)
            losses.append((made(source, target, tgt_mask=mask, tgt_is_causal=True) - target).square().mean())
            optimizer.zero_grad()
            losses[-1].backward()
            optimizer.step()
        return losses, made.eval()(source[0], target[0])

    agree(program)


@pytest.mark.parametrize(
    "change",
    ["none", "gradients", "frozen", "training", "disabled", "odd heads", "a hole", "a mask", "added", "all padding"],
)
def test_inference_gives_zeros_at_the_padding_when_pytorch_does(change):
    def program(t):
        layer = t.nn.TransformerEncoderLayer(4, 1 if change == "odd heads" else 2, 6, batch_first=True)
        made = t.nn.TransformerEncoder(layer, 2, t.nn.LayerNorm(4), enable_nested_tensor=change != "disabled")
        t.nn.init.ones_(made.norm.bias)
        made.train(change == "training").requires_grad_(change != "frozen")
        hidden = padding(t, [3, 0 if change == "all padding" else 1], 4)
        hidden = {"a hole": hidden.flip(1), "added": hidden * -1e9}.get(change, hidden)
        with t.set_grad_enabled(change in ("gradients", "frozen")):
            return made(t.randn(2, 4, 4), t.eye(4).flip(0).triu(1).bool() if change == "a mask" else None, hidden)

    agree(program)


def test_padding_is_computed_when_the_fast_path_is_off():
    def program(t):
        made = t.nn.TransformerEncoder(t.nn.TransformerEncoderLayer(4, 2, 6, batch_first=True), 1).eval()
        t.backends.mha.set_fastpath_enabled(False)
        try:
            return made.requires_grad_(False)(t.randn(2, 4, 4), None, padding(t, [3, 1], 4))
        finally:
            t.backends.mha.set_fastpath_enabled(True)

    agree(program)


@pytest.mark.parametrize("diagonal", [1, 2])
def test_the_causal_mask_is_recognised(diagonal):
    def program(t):
        class Spy(t.nn.Module):
            self_attn = t.nn.MultiheadAttention(4, 2)

            def forward(self, src, src_mask, src_key_padding_mask, is_causal):
                return src_mask, is_causal

        return t.nn.TransformerEncoder(Spy(), 1)(t.ones(3, 1, 4), t.ones(3, 3).triu(diagonal).bool())

    agree(program)


def test_a_learnt_mask_that_looks_causal_gets_its_gradient():
    rl.manual_seed(0)
    made = rl.nn.TransformerEncoder(rl.nn.TransformerEncoderLayer(4, 2, 6), 1)
    mask = rl.nn.Transformer.generate_square_subsequent_mask(3).requires_grad_()
    assert with_gradients(rl, made(rl.randn(3, 2, 4), mask), mask)[1].any()


def test_custom_parts_are_used_and_initialised():
    def program(t):
        encoder = t.nn.TransformerEncoder(t.nn.TransformerEncoderLayer(4, 1, 3), 1)
        made = t.nn.Transformer(4, 2, 5, 1, 6, custom_encoder=encoder)
        return made.encoder is encoder, description(made), made(t.randn(3, 2, 4), t.randn(2, 2, 4))

    agree(program)


@pytest.mark.parametrize(
    "mistake",
    [
        "nn.TransformerEncoderLayer(4, 2, activation='tanh')",
        "nn.TransformerDecoderLayer(5, 2)",
        "made(ones(3, 2, 4), ones(3, 1, 4))",
        "made(ones(3, 2, 6), ones(3, 2, 4))",
        "made(ones(3, 2, 4), ones(3, 2, 4), ones(2, 2))",
        "made(ones(3, 2, 4), ones(3, 2, 4), src_key_padding_mask=ones(2, 3).long())",
    ],
)
def test_mistakes_are_refused(mistake):
    both_refuse(lambda t: eval(mistake, {"nn": t.nn, "ones": t.ones, "made": t.nn.Transformer(4, 2, 1, 1, 6)}))
