import copy
import pickle

import pytest

import rushlight as rl
from tests.support.layers import description, with_gradients
from tests.support.oracle import agree, both_refuse, tensors_in

pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections", "ignore:.*torch.jit.script")

KINDS = {
    "tanh": ("RNN", {}),
    "relu": ("RNN", {"nonlinearity": "relu"}),
    "gru": ("GRU", {}),
    "lstm": ("LSTM", {}),
    "projected": ("LSTM", {"proj_size": 2}),
}
DEEP = {"num_layers": 2, "bidirectional": True}
every_kind = pytest.mark.parametrize("kind", KINDS)


def layer(t, kind, dtype="float64", **options):
    name, own = KINDS[kind]
    return getattr(t.nn, name)(3, 4, **own, **options, dtype=getattr(t, dtype))


def random_state(t, module, *batch):
    count, dtype = module.num_layers * (1 + module.bidirectional), module.weight_ih_l0.dtype
    sizes = module.proj_size or module.hidden_size, module.hidden_size
    hidden, cell = (t.randn(count, *batch, size, dtype=dtype, requires_grad=True) for size in sizes)
    return (hidden, cell) if module.mode == "LSTM" else hidden


@every_kind
@pytest.mark.parametrize("options", [{}, {**DEEP, "bias": False, "batch_first": True, "dropout": 0.25}], ids=len)
def test_a_new_layer_is_pytorchs(kind, options):
    def program(t):
        made = layer(t, kind, "float32", **options)
        made.flatten_parameters()
        return description(made), made.all_weights, made._all_weights, made._flat_weights_names, made._flat_weights

    agree(program, slack=0.01)


@every_kind
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("form", ["batch", "no state", "unbatched", "one step", "no sequences"])
def test_dense_input(kind, batch_first, form):
    def program(t):
        options = {"bias": False} if form == "no state" else {**DEEP, "dropout": 0.3}
        made = layer(t, kind, batch_first=batch_first, **options)
        batch = {"unbatched": (), "no sequences": (0,)}.get(form, (2,))
        steps = (1,) if form == "one step" else (5,)
        x = t.randn(*(batch + steps if batch_first else steps + batch), 3, dtype=t.float64, requires_grad=True)
        state = None if form == "no state" else random_state(t, made, *batch)
        results = made(x, state)
        return with_gradients(t, results, made, x, state), results[0].is_contiguous(), made.eval()(x, state)

    agree(program)


@every_kind
@pytest.mark.parametrize("lengths", [[4, 4, 2, 1], [1, 3, 2] * 7], ids=["sorted", "many ties"])
def test_packed_input(kind, lengths):
    def program(t):
        made = layer(t, kind, dropout=0.3, **DEEP)
        sequences = [t.randn(length, 3, dtype=t.float64, requires_grad=True) for length in lengths]
        state = random_state(t, made, len(lengths))
        packed = t.nn.utils.rnn.pack_sequence(sequences, enforce_sorted=len(lengths) == 4)
        return with_gradients(t, made(packed, state), made, sequences, state)

    agree(program)


@pytest.mark.parametrize("kind", ["tanh", "gru", "projected"])
@pytest.mark.parametrize("dtype", ["float32", "complex128", "bfloat16"])
def test_other_dtypes(kind, dtype):
    def program(t):
        made, x = layer(t, kind, dtype, bidirectional=True), t.rand(3, 2, 3).to(getattr(t, dtype)).requires_grad_()
        return with_gradients(t, made(x), made, x)

    agree(program, slack=4)


@pytest.mark.parametrize("used", range(3))
def test_a_gradient_for_one_result_alone(used):
    def program(t):
        made, x = layer(t, "lstm", **DEEP), t.randn(3, 2, 3, dtype=t.float64, requires_grad=True)
        made.weight_hh_l0.requires_grad_(False)
        return with_gradients(t, tensors_in(made(x))[used], x, made.bias_hh_l1, made.weight_hh_l0_reverse)

    agree(program)


@every_kind
def test_second_derivatives(kind):
    def program(t):
        made = layer(t, kind, **DEEP)
        sequences = [t.randn(length, 3, dtype=t.float64, requires_grad=True) for length in (1, 3, 2)]
        state = random_state(t, made, 3)
        output, final = made(t.nn.utils.rnn.pack_sequence(sequences, False), state)
        loss = sum(each.sin().sum() for each in tensors_in([output.data, final]))
        grads = t.autograd.grad(loss, [*made.parameters(), *tensors_in([sequences, state])], create_graph=True)
        return with_gradients(t, grads, made, sequences, state)

    agree(program)


@every_kind
def test_tangents(kind):
    def program(t):
        made, forward_ad = layer(t, kind, bidirectional=True), t.autograd.forward_ad

        def dual(primal):
            return forward_ad.make_dual(primal.detach(), t.randn_like(primal))

        with forward_ad.dual_level():
            for name in list(made._parameters):
                setattr(made, name, dual(made._parameters.pop(name)))
            results = made(dual(t.randn(3, 2, 3, dtype=t.float64)))
            return [forward_ad.unpack_dual(each).tangent for each in tensors_in(results)]

    agree(program)


@every_kind
def test_results_may_be_written_and_detached_in_place(kind):
    def program(t):
        made = layer(t, kind)
        output, final = made(t.randn(3, 2, 3, dtype=t.float64))
        for part in tensors_in(final):
            part.detach_().zero_()
        return with_gradients(t, output.mul_(2), made)

    agree(program)


def test_the_graph_does_not_grow_with_the_length():
    def nodes(length):
        reached = [layer(rl, "projected", "float32", **DEEP)(rl.ones(length, 2, 3))[0].grad_fn]
        for node in reached:
            reached += [edge for edge, _ in node.next_functions if edge is not None and edge not in reached]
        return len(reached)

    assert nodes(2) == nodes(20)


def test_a_replaced_weight_takes_effect():
    def program(t):
        made, x = layer(t, "gru"), t.randn(3, 2, 3, dtype=t.float64)
        made(x)
        raw = made._parameters.pop("weight_hh_l0")
        made.weight_hh_l0 = t.nn.functional.dropout(raw, 0.5)
        return with_gradients(t, made(x), raw)

    agree(program)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))], ids=["copy", "pickle"]
)
def test_a_duplicate_has_weights_of_its_own(duplicate):
    made, x = layer(rl, "lstm", "float32", **DEEP), rl.ones(2, 3)
    other = duplicate(made)
    assert vars(other).keys() == vars(made).keys()
    assert other(x)[0].equal(made(x)[0])
    rl.nn.init.zeros_(other.weight_ih_l0)
    assert not other(x)[0].equal(made(x)[0])


def test_shapes_on_the_meta_device():
    output, (hidden, cell) = layer(rl, "projected", "float32", device="meta", **DEEP)(rl.ones(5, 2, 3, device="meta"))
    assert [each.shape for each in (output, hidden, cell)] == [(5, 2, 4), (4, 2, 2), (4, 2, 4)]


@pytest.mark.parametrize("kind", ["tanh", "relu", "gru", "lstm"])
@pytest.mark.parametrize(
    ("batch", "bias", "dtype"), [((), True, "float64"), ((2,), False, "float64"), ((2,), True, "complex128")]
)
def test_cells(kind, batch, bias, dtype):
    def program(t):
        name, options = KINDS["tanh" if (kind, dtype) == ("relu", "complex128") else kind]
        made = getattr(t.nn, f"{name}Cell")(3, 4, bias, **options, dtype=getattr(t, dtype))
        steps, state = t.randn(3, *batch, 3, dtype=getattr(t, dtype), requires_grad=True), None
        for step in steps:
            state = made(step, state)
        return description(made), with_gradients(t, state, made, steps)

    agree(program)


def test_the_state_that_an_lstm_cell_gives_can_be_reset_in_place():
    def program(t):
        made, x = t.nn.LSTMCell(3, 4), t.randn(2, 3, requires_grad=True)
        state = made(x)
        for part in state:
            part[0] = 0
        return with_gradients(t, made(x, state), made, x)

    agree(program)


def test_the_operators_keep_what_they_declare():
    def random(*shape):
        return rl.randn(shape, dtype=rl.float64, requires_grad=True)

    rl.manual_seed(0)
    aten = rl.ops.aten
    sweep = (random(3, 8), [2, 1], [random(2, 1), random(2, 2)], random(8, 1), random(8), random(1, 2), "LSTM", True)
    for operator, arguments in {
        aten._lstm_cell: (random(2, 4), random(2, 4), random(2, 1)),
        aten._gru_cell: (random(2, 3), random(2, 3), random(2, 1)),
        aten._recurrence: sweep,
    }.items():
        assert set(rl.library.opcheck(operator.default, arguments).values()) == {"SUCCESS"}


def test_dropout_in_a_single_layer_warns():
    with pytest.warns(UserWarning, match="num_layers=1") as caught:
        rl.nn.GRU(2, 3, dropout=0.5)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "mistake",
    [
        "nn.LSTM(2, 3, 2, dropout=True)",
        "nn.LSTM(2, 3, 2, dropout=1.5)",
        "nn.LSTM(2, 3.0)",
        "nn.LSTM(0, 3)",
        "nn.LSTM(2, 3, 0)",
        "nn.LSTM(2, 3, 1, 0.5)",
        "nn.LSTM(2, 3, proj_size=3)",
        "nn.GRU(2, 3, proj_size=1)",
        "nn.RNN(2, 3, nonlinearity='gelu')",
        "nn.RNNBase('Elman', 2, 3)",
        "nn.GRU(2, 3)(ones(2))",
        "nn.GRU(2, 3)(ones(0, 1, 2))",
        "nn.GRU(2, 3)(ones(4, 1, 3))",
        "nn.GRU(2, 3)(ones(4, 1, 2).double())",
        "nn.GRU(2, 3)(ones(4, 1, 2), ones(1, 3))",
        "nn.GRU(2, 3)(ones(4, 2), ones(1, 1, 3))",
        "nn.GRU(2, 3)(ones(4, 2, 2), ones(1, 1, 3))",
        "nn.GRU(2, 3)(ones(4, 1, 2), ones(1, 1, 3).double())",
        "nn.LSTM(2, 3)(ones(4, 1, 2), ones(2, 1, 1, 3))",
        "nn.LSTM(2, 3)(ones(4, 1, 2), [ones(1, 1, 3)] * 3)",
        "nn.LSTM(2, 3)(ones(4, 1, 2), (ones(1, 1, 3), ones(1, 1, 1)))",
        "nn.LSTM(2, 3)(ones(4, 1, 2), (ones(1, 1, 3), ones(1, 1, 3).double()))",
        "nn.GRU(2, 3)(nn.utils.rnn.PackedSequence(ones(3, 2), t.tensor([1, 2])))",
        "nn.RNNCell(2, 3, nonlinearity='gelu')(ones(2))",
        "nn.RNNCell(2, 3)(ones(2, 2), ones(1, 3))",
        "nn.GRUCell(2, 3)(ones(1, 1, 2))",
        "nn.GRUCell(2, 3)(ones(1, 3))",
        "nn.GRUCell(2, 3)(ones(2), ones(1, 3))",
        "nn.LSTMCell(2, 3)(ones(2, 2), (ones(2, 3), ones(1, 3)))",
        "nn.LSTMCell(2, 3)(ones(2, 2), ones(2, 2, 3))",
    ],
)
def test_mistakes_are_refused(mistake):
    both_refuse(lambda t: eval(mistake, {"t": t, "nn": t.nn, "ones": t.ones}))
