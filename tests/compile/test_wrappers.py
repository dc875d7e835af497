"""What `compile` returns passes for what it was given."""

import copy
import inspect
import io
import pickle
import warnings

import pytest

import rushlight as rl
from rushlight import nn

pytestmark = pytest.mark.parametrize("options", [{}, {"fullgraph": True}, {"dynamic": True, "backend": "inductor"}])


def doubled(x, *, times=2):
    """Twice as much."""
    return x * times


@rl.compile
def decorated(x):
    return x + 1


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.factor = nn.Parameter(rl.tensor(2.0))

    def forward(self, x):
        return x * self.factor

    @rl.compile(dynamic=False)
    def inverse(self, x):
        return x / self.factor


def test_a_function(options):
    compiled = rl.compile(**options)(doubled)
    assert (compiled.__name__, compiled.__doc__, inspect.isfunction(compiled)) == ("doubled", "Twice as much.", True)
    assert inspect.signature(compiled) == inspect.signature(doubled)
    assert compiled(rl.ones(()), times=3) == 3
    assert pickle.loads(pickle.dumps([compiled, decorated])) == [doubled, decorated]
    assert rl.compile(doubled, disable=True, **options) is doubled


def test_a_module_shares_its_state_and_keeps_its_keys(options):
    model = Scaled()
    compiled = rl.compile(model, **options)
    assert (isinstance(compiled, Scaled), repr(compiled), list(compiled.state_dict())) == (
        True,
        repr(model),
        ["factor"],
    )
    compiled.eval().load_state_dict({"factor": rl.tensor(4.0)})
    assert (model.training, model(1), compiled(rl.ones(())), compiled.inverse(rl.tensor(8.0))) == (False, 4, 4, 2)


@pytest.mark.parametrize("way", ["twin", "in place", "forward"])
def test_copies_and_files_are_modules_of_their_own(way, options):
    model = Scaled()
    if way == "twin":
        model = rl.compile(model, **options)
    elif way == "in place":
        model.compile(**options)
    else:
        model.forward = rl.compile(model.forward, **options)
    assert model(rl.ones(())) == 2
    rl.save(model, file := io.BytesIO())
    assert b"_compiler" not in file.getvalue()
    for other in (copy.deepcopy(model), rl.load(io.BytesIO(file.getvalue()), weights_only=False)):
        other.factor.data.fill_(5)
        assert (other.__class__, other(rl.ones(())), model(rl.ones(()))) == (Scaled, 5, 2)


def test_lazy_and_parametrized_modules(options):
    compiled = rl.compile(nn.LazyLinear(2), **options)
    assert compiled(rl.ones(3)).shape == (2,)
    compiled = nn.utils.parametrizations.weight_norm(rl.compile(nn.Linear(3, 2), **options))
    assert compiled(rl.ones(3)).shape == (2,)
    assert len(rl.compile(nn.Sequential(nn.ReLU(), nn.Tanh()), **options)[1:]) == 1


def test_a_module_stays_one_object(options):
    model = nn.Linear(3, 2)
    compiled, x, seen = rl.compile(model, **options).eval(), rl.ones(3), []
    assert compiled is not model
    nn.utils.parametrizations.weight_norm(model)
    assert rl.equal(compiled(x), model(x))
    assert list(nn.Sequential(compiled).double().state_dict()) == [f"0.{name}" for name in model.state_dict()]
    compiled.register_forward_hook(lambda module, *_: seen.append(module))
    with warnings.catch_warnings(action="ignore"):
        compiled(x.double())
    assert seen[0] is model
