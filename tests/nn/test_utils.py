"""`nn.init` and `nn.utils`."""

import copy
import inspect
import pickle

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, both_refuse

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:mean is more than")

FILLS = [
    ("constant_", (2,), [0.5]),
    ("zeros_", (2,), []),
    ("ones_", (2,), []),
    ("uniform_", (5,), [-1, 2]),
    ("normal_", (5,), [1, 2]),
    ("trunc_normal_", (5, 20), []),
    ("trunc_normal_", (5, 20), [0, 0.02]),
    ("trunc_normal_", (5, 20), [1, 2, 9, 12]),
    ("trunc_normal_", (50,), [0, 1, 0.52, 9]),
    ("trunc_normal_", (50,), [0, 1, 0.53, 9]),
    ("trunc_normal_", (50,), [0, 2, -0.1, 0.3]),
    ("eye_", (2, 3), []),
    ("dirac_", (6, 2, 4), [2]),
    ("dirac_", (2, 3, 3, 2, 1), []),
    ("orthogonal_", (3, 2, 4), [2]),
    ("orthogonal_", (5, 2), []),
    ("orthogonal_", (0, 2), []),
    ("sparse_", (7, 3), [0.3, 2]),
    ("xavier_uniform_", (4, 3, 2), [2]),
    ("xavier_normal_", (4, 3), []),
    ("kaiming_uniform_", (4, 3), [0.2, "fan_out"]),
    ("kaiming_normal_", (4, 3, 2), [0, "fan_in", "conv1d"]),
]


@pytest.mark.parametrize(("name", "shape", "args"), FILLS)
def test_initialisers(name, shape, args):
    def program(t):
        fill, parameter = getattr(t.nn.init, name), t.nn.Parameter(t.full(shape, 9.0))
        defaults = [(each.name, each.default) for each in inspect.signature(fill).parameters.values()]
        return fill(parameter, *args) is parameter, parameter, t.rand(1), defaults

    agree(program)
    assert getattr(rl.nn.init, name)(rl.empty(shape, device="meta"), *args).is_meta


def test_every_initialiser_is_there():
    theirs = {name for name, each in vars(torch.nn.init).items() if inspect.isfunction(each) and name[0] != "_"}
    assert theirs <= set(vars(rl.nn.init))
    assert {name for name in theirs if name.endswith("_")} == {name for name, *_ in FILLS}


@pytest.mark.parametrize(
    "code",
    [
        "init.calculate_gain('convex')",
        "init.calculate_gain('leaky_relu', 'a')",
        "init.eye_(t.ones(1))",
        "init.dirac_(t.ones(3, 1, 1), 2)",
        "init.dirac_(t.ones(3, 1))",
        "init.orthogonal_(t.ones(1))",
        "init.sparse_(t.ones(1), 0.1)",
        "init.trunc_normal_(t.ones(2), a=1, b=0)",
        "utils.skip_init(t.nn.Tanh)",
        "utils.vector_to_parameters(t.ones(1), layer.parameters())",
        "utils.remove_weight_norm(layer)",
        "utils.remove_spectral_norm(layer)",
        "utils.spectral_norm(layer, n_power_iterations=0)",
        "utils.weight_norm(t.nn.utils.weight_norm(layer))",
        "utils.weight_norm(t.nn.LazyLinear(1))",
        "utils.spectral_norm(t.nn.utils.spectral_norm(layer))",
        "utils.parametrizations.spectral_norm(layer, dim=2)",
        "utils.parametrize.register_parametrization(layer, 'none', t.nn.Tanh())",
        "utils.parametrize.register_parametrization(layer, 'weight', t.nn.Flatten(0))",
        "utils.parametrize.remove_parametrizations(layer, 'weight')",
    ],
)
def test_bad_input_is_refused(code):
    both_refuse(lambda t: eval(f"t.nn.{code}", {"t": t, "layer": t.nn.Linear(2, 2)}))


def test_vectors_clipping_and_skipped_initialisation():
    def program(t):
        utils, layer = t.nn.utils, t.nn.utils.skip_init(t.nn.Linear, 2, 3, dtype=t.float64)
        utils.vector_to_parameters(t.randn(10, dtype=t.float64), layer.parameters())
        utils.parameters_to_vector(layer.parameters()).pow(3).sum().backward()
        utils.clip_grads_with_norm_(layer.parameters(), 1, t.tensor(4.0))
        state = t.nn.DataParallel(layer).state_dict()
        t.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
        return layer.weight.grad, list(state.items()), state._metadata

    agree(program)
    with pytest.warns(UserWarning, match="used up"):
        rl.nn.utils.clip_grad_norm_(iter([]), 1)


@pytest.mark.parametrize("is_hook", [True, False], ids=["hook", "parametrization"])
@pytest.mark.parametrize(
    ("norm", "kind", "options"),
    [
        ("weight_norm", "Conv1d", {}),
        ("weight_norm", "Conv1d", {"dim": 2}),
        ("weight_norm", "Conv1d", {"dim": None}),
        ("weight_norm", "Conv1d", {"name": "bias"}),
        ("spectral_norm", "Conv1d", {"n_power_iterations": 2}),
        ("spectral_norm", "ConvTranspose1d", {}),
        ("spectral_norm", "Conv1d", {"name": "bias"}),
    ],
)
def test_normalised_weights_train_and_are_removed(is_hook, norm, kind, options):
    def program(t):
        utils, name = t.nn.utils, options.get("name", "weight")
        layer = getattr(utils if is_hook else utils.parametrizations, norm)(getattr(t.nn, kind)(3, 4, 2), **options)
        optimizer, history = t.optim.SGD(layer.parameters(), 0.1), [repr(layer)]
        for mode in (True, True, False):
            loss = (layer.train(mode)(t.randn(3, 5)) * layer(t.randn(3, 5))).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            history += [loss, list(copy.deepcopy(layer.state_dict()).items()), layer.state_dict()._metadata]
        layer.load_state_dict(layer.state_dict())
        (getattr(utils, f"remove_{norm}") if is_hook else utils.parametrize.remove_parametrizations)(layer, name)
        return history, repr(layer), list(layer.named_parameters()), layer.state_dict()._metadata

    agree(program, slack=3)


def test_older_checkpoints_of_normalised_weights():
    nn, batch = rl.nn, rl.ones(3)
    rl.manual_seed(0)
    old, new = nn.utils.weight_norm(nn.Linear(3, 2)), nn.utils.parametrizations.weight_norm(nn.Linear(3, 2))
    new.load_state_dict(old.state_dict())
    rl.testing.assert_close(new(batch), old(batch))

    old, new = (nn.utils.spectral_norm(nn.Linear(3, 2)) for _ in range(2))
    output, state = old(batch), {**old.state_dict(), "weight": old.weight}
    del state["weight_v"]
    new.eval().load_state_dict(state)
    rl.testing.assert_close(new(batch), output)


@pytest.mark.parametrize("leave", [True, False])
def test_parametrizations_stack_invert_cache_and_copy(leave):
    def program(t):
        parametrize, layer = t.nn.utils.parametrize, t.nn.BatchNorm1d(2)

        class Doubled(t.nn.Module):
            def forward(self, x):
                return x * 2

            def right_inverse(self, x):
                return x / 2

        weight = layer.weight
        for name in ("weight", "weight", "running_var"):
            parametrize.register_parametrization(layer, name, Doubled())
        seen = [
            layer.weight,
            repr(layer),
            list(layer.state_dict()),
            parametrize.type_before_parametrizations(layer).__name__,
        ]
        layer.weight = t.randn(2)
        with parametrize.cached():
            seen += [layer.weight is layer.weight, copy.deepcopy(layer).weight]
        seen.append(layer.weight is layer.weight)
        with pytest.raises(RuntimeError):
            pickle.dumps(layer)
        for name in ("weight", "running_var"):
            parametrize.remove_parametrizations(layer, name, leave)
            seen.append((parametrize.is_parametrized(layer), type(layer).__name__))
        return seen, layer.weight is weight, list(layer.state_dict().items())

    agree(program)


def test_removing_a_parametrization_leaves_a_copy_whole():
    layer = rl.nn.utils.parametrizations.weight_norm(rl.nn.Linear(2, 2))
    copied = copy.deepcopy(layer)
    rl.nn.utils.parametrize.remove_parametrizations(layer, "weight")
    rl.testing.assert_close(copied.weight, layer.weight)
