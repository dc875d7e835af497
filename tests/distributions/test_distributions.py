"""Every distribution gives PyTorch's samples, values and gradients."""

import copy
import inspect
import itertools
import math
import pickle

import pytest
import torch

import rushlight as rl
from rushlight.utils._python_dispatch import TorchDispatchMode
from tests.support.oracle import agree, assert_same, both_refuse, compare


class Parameters:
    """Makes random parameters, and remembers their leaves."""

    def __init__(self, t, dtype="float64"):
        self.t, self.dtype, self.leaves = t, getattr(t, dtype), []

    def real(self, *shape):
        self.leaves.append(self.t.randn(shape, dtype=self.dtype, requires_grad=True))
        return self.leaves[-1]

    def positive(self, *shape):
        return self.real(*shape).exp()

    def definite(self, *batch):
        root = self.real(*batch, 3, 3)
        return root @ root.mT + self.t.eye(3)

    def with_gradients(self, value):
        """A value, and the gradients of a weighted sum of its finite elements."""
        if not value.requires_grad:
            return value
        weights = (self.t.arange(value.numel()).view(value.shape) % 7 - 2.5) * value.isfinite()
        return value, self.t.autograd.grad(
            value, self.leaves, weights.to(value.dtype), retain_graph=True, allow_unused=True
        )


MAKERS = {
    "Normal": [
        lambda d, p: d.Normal(p.real(2, 1), p.positive(3)),
        lambda d, p: d.Normal(1, 2.5),
        lambda d, p: d.Normal(p.real(1), 3),
    ],
    "Uniform": [lambda d, p: d.Uniform(-p.positive(2, 1), p.positive(3)), lambda d, p: d.Uniform(-0.5, 0.5)],
    "Bernoulli": [
        lambda d, p: d.Bernoulli(p.real(2, 3).sigmoid()),
        lambda d, p: d.Bernoulli(logits=p.real(3)),
        lambda d, p: d.Bernoulli(0.5),
    ],
    "Categorical": [
        lambda d, p: d.Categorical(p.positive(2, 1, 4)),
        lambda d, p: d.Categorical(logits=p.real(3, 4)),
        lambda d, p: d.Categorical(logits=p.real(4)),
    ],
    "OneHotCategorical": [
        lambda d, p: d.OneHotCategorical(p.positive(2, 3, 4)),
        lambda d, p: d.OneHotCategorical(logits=p.real(4)),
    ],
    "OneHotCategoricalStraightThrough": [lambda d, p: d.OneHotCategoricalStraightThrough(logits=p.real(3, 4))],
    "Independent": [
        lambda d, p: d.Independent(d.Normal(p.real(2, 3, 2), p.positive(2)), 2),
        lambda d, p: d.Independent(d.Categorical(logits=p.real(3, 4)), 0),
        lambda d, p: d.Independent(d.MultivariateNormal(p.real(2, 3), p.definite()), 1),
    ],
    "MultivariateNormal": [
        lambda d, p: d.MultivariateNormal(p.real(3), p.definite()),
        lambda d, p: d.MultivariateNormal(p.real(4, 3), precision_matrix=p.definite(2, 1)),
        lambda d, p: d.MultivariateNormal(p.real(2, 1, 3), scale_tril=p.definite(4).tril()),
    ],
}
BY_ID = {f"{name}-{index}": make for name, makers in MAKERS.items() for index, make in enumerate(makers)}
ATTRIBUTES = [
    *("batch_shape", "event_shape", "param_shape", "has_rsample", "has_enumerate_support"),
    *("mean", "mode", "variance", "stddev", "probs", "logits", "scale_tril", "covariance_matrix", "precision_matrix"),
]


def everything_about(distribution, parameters):
    """What each public member gives, with its gradients, or that it is not there."""

    def outcome(ask):
        try:
            value = ask()
        except (NotImplementedError, AttributeError) as error:
            return type(error).__name__
        return parameters.with_gradients(value) if parameters.t.is_tensor(value) else value

    found = [list(distribution.arg_constraints), type(distribution.support).__name__]
    for shape in [(), (1,), (5, 4)]:
        value = distribution.sample(shape)
        found += [value, value.requires_grad, outcome(lambda shape=shape: distribution.rsample(shape))]
        found += [
            outcome(lambda method=method, value=value: method(value))
            for method in (distribution.log_prob, distribution.cdf)
        ]
    levels = parameters.t.rand(2, *distribution.batch_shape, dtype=parameters.dtype) * 0.9 + 0.05
    found += [
        outcome(lambda: distribution.icdf(levels)),
        outcome(distribution.entropy),
        outcome(distribution.perplexity),
    ]
    found += [
        outcome(distribution.enumerate_support),
        outcome(lambda: distribution.log_prob(distribution.enumerate_support(False))),
    ]
    for name in ATTRIBUTES:
        found.append((name, outcome(lambda name=name: getattr(distribution, name))))
    return found


def test_the_table_has_every_distribution():
    classes = {name for name in rl.distributions.__all__ if inspect.isclass(getattr(rl.distributions, name))}
    assert classes == {*MAKERS, "Distribution", "ExponentialFamily"}


@pytest.mark.parametrize("name", [*MAKERS, "Distribution", "ExponentialFamily"])
def test_signature_module_and_members(name):
    def program(t):
        kind = getattr(t.distributions, name)
        arguments = [(each.name, each.kind, each.default) for each in inspect.signature(kind).parameters.values()]
        return arguments, kind.__module__.partition(".")[2], [member for member in dir(kind) if member[0] != "_"]

    agree(program)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("case", BY_ID)
def test_samples_values_and_gradients(case, dtype):
    def program(t):
        parameters = Parameters(t, dtype)
        return everything_about(BY_ID[case](t.distributions, parameters), parameters)

    agree(program, slack=5)


@pytest.mark.parametrize("case", BY_ID)
def test_expanding(case):
    def program(t):
        parameters = Parameters(t)
        distribution = BY_ID[case](t.distributions, parameters)
        expanded = distribution.expand([2, *(size + (size == 1) for size in distribution.batch_shape)])
        return type(expanded).__name__, repr(expanded), everything_about(expanded, parameters)

    agree(program)


@pytest.mark.parametrize("case", BY_ID)
def test_printing_copying_and_pickling(case):
    def program(t):
        with t.no_grad():
            parameters = Parameters(t)
            parameters.real = lambda *shape: t.rand(shape).round(decimals=1)
            distribution = BY_ID[case](t.distributions, parameters)
        twins = [copy.deepcopy(distribution), pickle.loads(pickle.dumps(distribution))]
        return repr(distribution), repr(distribution.support), [twin.sample() for twin in twins]

    agree(program)


PAIRS = [
    (first, second)
    for first, second in itertools.product(BY_ID, repeat=2)
    if first[:6] == second[:6] or {first[:-2], second[:-2]} == {"Normal", "Uniform"} or second == "Bernoulli-2"
]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_kl_divergence(first, second):
    def program(t):
        parameters = Parameters(t)
        p, q = (BY_ID[case](t.distributions, parameters) for case in (first, second))
        if t is torch:  # some of its rules do not broadcast
            p, q = (each.expand(t.broadcast_shapes(p.batch_shape, q.batch_shape)) for each in (p, q))
        divergence = t.distributions.kl_divergence(p, q)
        return divergence.float() if divergence.isinf().all() else parameters.with_gradients(divergence)

    error = compare(program, slack=5)
    assert not error or first != second


def test_impossible_and_certain_outcomes():
    def program(t):
        d = t.distributions
        coins = d.Bernoulli(t.tensor([0.0, 0.5, 1.0]))
        dice = [
            d.Categorical(t.tensor([0.0, 1, 3])),
            d.Categorical(logits=t.tensor([[-math.inf, 0, 1], [0, -math.inf, 1]])),
        ]
        found = [
            (each.sample((9,)), each.log_prob(each.enumerate_support()), each.entropy(), each.mode)
            for each in (coins, *dice)
        ]
        divergences = [
            d.kl_divergence(p, q)
            for p, q in [
                (coins.expand((3, 3)), d.Bernoulli(coins.probs[:, None]).expand((3, 3))),
                *itertools.product(dice, dice),
            ]
        ]
        unchecked = d.Uniform(0, 1, validate_args=False)
        edges = t.tensor([-1.0, 0, 1, 2])
        return found, divergences, unchecked.log_prob(edges), unchecked.cdf(edges)

    agree(program)


def test_masked_categories_leave_the_gradient_of_a_divergence_finite():
    def gradient(t, mask):
        logits = t.tensor([[0.0, 1, 2], [1, 0, 3]], requires_grad=True)
        p, q = (t.distributions.Categorical(logits=row + t.tensor([mask, 0, 0])) for row in logits)
        return t.autograd.grad(t.distributions.kl_divergence(p, q), logits)

    assert_same(gradient(rl, -math.inf), gradient(torch, -50.0))


def test_a_large_vocabulary_passes_validation():
    rl.manual_seed(0)
    logits = 3 * rl.randn(8, 50_257)
    assert rl.distributions.Categorical(logits.softmax(-1)).sample().shape == (8,)
    assert rl.distributions.OneHotCategorical(logits=logits).sample().sum() == 8


def test_many_samples_do_not_repeat_the_parameters():
    with rl.device("meta"):
        logits, factor = rl.zeros(1, 1000, requires_grad=True), rl.eye(100).requires_grad_()
        sizes = []

        class Sizes(TorchDispatchMode):
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                result = function(*args, **kwargs or {})
                sizes.append(result.numel() if rl.is_tensor(result) else 0)
                return result

        with Sizes():
            rl.distributions.Categorical(logits=logits, validate_args=False).log_prob(
                rl.zeros(5000, 2)
            ).sum().backward()
            normal = rl.distributions.MultivariateNormal(rl.zeros(2, 100), scale_tril=factor, validate_args=False)
            normal.log_prob(normal.rsample((500,))).sum().backward()
    assert max(sizes) == 500 * 2 * 100


def test_what_pytorch_refuses_or_gets_wrong_has_its_one_right_answer():
    d = rl.distributions
    assert d.Categorical(rl.ones(2, 3)).sample((0,)).shape == (0, 2)
    assert d.Normal(rl.tensor(0), 1.5).scale.item() == 1.5
    assert d.Bernoulli(0.25).log_prob(rl.tensor([0, 1])).exp().tolist() == pytest.approx([0.75, 0.25])
    assert d.Normal(0, 1).cdf(rl.tensor(-10.0)).item() == pytest.approx(math.erfc(10 / math.sqrt(2)) / 2, 1e-4, 0)
    with pytest.raises(ValueError, match=r"end in \[3, 3\]"):
        d.MultivariateNormal(rl.zeros(3), rl.eye(2))


MISUSES = [
    lambda d, t: d.Normal(0, 0),
    lambda d, t: d.Normal(math.nan, 1),
    lambda d, t: d.Normal([0.0], 1),
    lambda d, t: d.Normal(t.zeros(2), t.ones(3)),
    lambda d, t: d.Normal(0, 1).log_prob(0.0),
    lambda d, t: d.Normal(t.zeros(2), 1).log_prob(t.zeros(3)),
    lambda d, t: d.Normal(t.zeros(2), 1).expand((3,)),
    lambda d, t: d.Normal(0, 1).expand((2,)).cdf(t.tensor(math.nan)),
    lambda d, t: d.Uniform(1, 1),
    lambda d, t: d.Uniform(0, 1).log_prob(t.tensor(2.0)),
    lambda d, t: d.Bernoulli(),
    lambda d, t: d.Bernoulli(0.5, 0.0),
    lambda d, t: d.Bernoulli(1.5),
    lambda d, t: d.Bernoulli(0.5).log_prob(t.tensor(0.5)),
    lambda d, t: d.Categorical(t.tensor(1.0)),
    lambda d, t: d.Categorical(t.zeros(2)),
    lambda d, t: d.Categorical(t.tensor([-1.0, 2])),
    lambda d, t: d.Categorical(logits=t.tensor([math.nan, 2])),
    lambda d, t: d.Categorical(t.ones(2)).log_prob(t.tensor(2)),
    lambda d, t: d.Categorical(t.ones(2)).log_prob(t.tensor(0.5)),
    lambda d, t: d.Categorical(t.ones(2), validate_args=False).log_prob(t.tensor(-1)),
    lambda d, t: d.OneHotCategorical(t.tensor([-1.0, 2])),
    lambda d, t: d.OneHotCategorical(t.ones(2)).log_prob(t.ones(2)),
    lambda d, t: d.OneHotCategorical(t.ones(2)).log_prob(t.ones(1)),
    lambda d, t: d.Independent(d.Normal(0, 1), 1),
    lambda d, t: d.MultivariateNormal(t.zeros(()), t.eye(1)),
    lambda d, t: d.MultivariateNormal(t.zeros(2), t.ones(2)),
    lambda d, t: d.MultivariateNormal(t.zeros(2), t.ones(2, 2)),
    lambda d, t: d.MultivariateNormal(t.zeros(2), scale_tril=t.ones(2, 2)),
    lambda d, t: d.MultivariateNormal(t.zeros(2), t.eye(2), t.eye(2)),
    lambda d, t: d.kl_divergence(*(d.MultivariateNormal(t.zeros(size), t.eye(size)) for size in (1, 2))),
    lambda d, t: d.Distribution.set_default_validate_args(3),
]


@pytest.mark.parametrize("index", range(len(MISUSES)))
def test_misuse_is_refused(index):
    both_refuse(lambda t: MISUSES[index](t.distributions, t))


def test_validation_can_be_turned_off():
    def program(t):
        d = t.distributions
        d.Distribution.set_default_validate_args(False)
        try:
            return d.Normal(0, 1).log_prob(0.5), d.Bernoulli(0.3).log_prob(t.tensor(0.25)), d.Normal(0, 0).sample()
        finally:
            d.Distribution.set_default_validate_args(True)

    agree(program)


def test_one_that_we_lack_is_named():
    with pytest.raises(AttributeError, match=r"rushlight\.distributions.*'Wishart'"):
        _ = rl.distributions.Wishart
