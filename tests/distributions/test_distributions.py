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
from tests.distributions.cases import BY_ID, MAKERS, Parameters
from tests.support.oracle import agree, assert_same, both_refuse, compare

NO_ANSWER = object()
ATTRIBUTES = [
    *("batch_shape", "event_shape", "param_shape", "has_rsample", "has_enumerate_support"),
    *("mean", "mode", "variance", "stddev", "probs", "logits", "scale_tril", "covariance_matrix", "precision_matrix"),
]


# PyTorch approximates the gradients of these samples, to about three digits. test_samplers.py has their exact values.
IMPLICIT_GRADIENTS = ("Beta", "Chi2", "Dirichlet", "FisherSnedecor", "Gamma", "InverseGamma", "StudentT", "Wishart")
# PyTorch's samples follow another density than its `log_prob`, or it draws each Wishart sample eleven times.
OWN_SAMPLES = ("LKJCholesky", "Wishart")


def everything_about(distribution, parameters):
    """What each public member gives, with its gradients, or that it is not there."""
    name = type(distribution).__name__

    def outcome(ask):
        try:
            value = ask()
            return parameters.with_gradients(value) if parameters.t.is_tensor(value) else value
        except (NotImplementedError, AttributeError):
            return NO_ANSWER

    found = [list(distribution.arg_constraints), type(distribution.support).__name__]
    for shape in [(), (1,), (5, 4)]:
        if name in OWN_SAMPLES:
            value = some_values(distribution, shape, parameters)
        else:
            value = distribution.sample(shape)
            drawn = outcome(lambda shape=shape: distribution.rsample(shape))
            found += [
                value,
                value.requires_grad,
                drawn[0] if name in IMPLICIT_GRADIENTS and type(drawn) is tuple else drawn,
            ]
        found += [
            outcome(lambda method=method, value=value: method(value))
            for method in (distribution.log_prob, distribution.cdf, lambda value: distribution.cdf(value).detach())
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
    attributes = [each for each in ATTRIBUTES if (name, each) != ("Kumaraswamy", "mode")]
    return found + [outcome(lambda each=each: getattr(distribution, each)) for each in attributes]


def agree_where_pytorch_answers(program, dtype="float64"):
    results = []
    for t in (rl, torch):
        t.manual_seed(0)
        t.set_default_dtype(getattr(t, dtype))
        try:
            results.append(program(t))
        finally:
            t.set_default_dtype(t.float32)
    for ours, theirs in zip(*results, strict=True):
        if theirs is not NO_ANSWER:
            assert_same(ours, theirs, slack=10)


def some_values(distribution, sample_shape, parameters):
    t, size = parameters.t, distribution.event_shape[-1]
    is_correlation = distribution.support is t.distributions.constraints.corr_cholesky
    free = (size * (size - 1) // 2,) if is_correlation else (size, size)
    noise = t.rand(*sample_shape, *distribution.batch_shape, *free, dtype=parameters.dtype)
    return t.distributions.transform_to(distribution.support)(noise)


def test_the_table_has_every_distribution():
    members = inspect.getmembers(torch.distributions, inspect.isclass)
    classes = {name for name, kind in members if issubclass(kind, torch.distributions.Distribution)}
    assert classes == {*MAKERS, "Distribution", "ExponentialFamily"}


@pytest.mark.parametrize("name", [*MAKERS, "Distribution", "ExponentialFamily"])
def test_signature_module_and_members(name):
    members = [each for each in dir(getattr(torch.distributions, name)) if each[0] != "_"]

    def program(t):
        kind = getattr(t.distributions, name)
        arguments = [(each.name, each.kind, each.default) for each in inspect.signature(kind).parameters.values()]
        return arguments, kind.__module__.partition(".")[2], [each for each in members if hasattr(kind, each)]

    agree(program)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("case", BY_ID)
def test_samples_values_and_gradients(case, dtype):
    def program(t):
        parameters = Parameters(t, dtype)
        return everything_about(BY_ID[case](t.distributions, parameters), parameters)

    agree_where_pytorch_answers(program, dtype)


@pytest.mark.parametrize("case", BY_ID)
def test_expanding(case):
    def program(t):
        parameters = Parameters(t)
        distribution = BY_ID[case](t.distributions, parameters)
        expanded = distribution.expand([2, *(size + (size == 1) for size in distribution.batch_shape)])
        return type(expanded).__name__, repr(expanded), *everything_about(expanded, parameters)

    agree_where_pytorch_answers(program)


@pytest.mark.parametrize("case", BY_ID)
def test_printing_copying_and_pickling(case):
    def program(t):
        with t.no_grad():
            parameters = Parameters(t)
            parameters.real = lambda *shape: t.rand(shape).round(decimals=1)
            distribution = BY_ID[case](t.distributions, parameters)
        twins = [copy.deepcopy(distribution), pickle.loads(pickle.dumps(distribution))]
        if t is torch and case.startswith("Gumbel"):  # PyTorch's copy of an inverse transform is broken.
            twins = [distribution] * 2
        return repr(distribution), repr(distribution.support), [drawn(twin) for twin in twins]

    def drawn(distribution):
        return distribution.sample().shape if type(distribution).__name__ in OWN_SAMPLES else distribution.sample()

    agree(program)


def kinds_of(case):
    return getattr(torch.distributions, case.partition("-")[0]).__mro__


def has_rule(first, second):
    registered = torch.distributions.kl._KL_REGISTRY.keys() - {(each, each) for each in GENERAL_CLASSES}
    return first[:-2] == second[:-2] or not registered.isdisjoint(itertools.product(kinds_of(first), kinds_of(second)))


GENERAL_CLASSES = (torch.distributions.ExponentialFamily, torch.distributions.TransformedDistribution)
# PyTorch's divergence of two Wisharts is wrong, and has a test of its own.
PAIRS = [pair for pair in itertools.product(BY_ID, repeat=2) if has_rule(*pair) or pair[1] == "Bernoulli-2"]
PAIRS = [pair for pair in PAIRS if not pair[1].startswith("Wishart")]


def test_the_same_pairs_have_a_rule():
    agree(
        lambda t: sorted(
            (p.__name__, q.__name__) for p, q in t.distributions.kl._KL_REGISTRY if "distributions" in p.__module__
        )
    )


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_kl_divergence(first, second):
    def program(t):
        parameters = Parameters(t)
        p, q = (BY_ID[case](t.distributions, parameters) for case in (first, second))
        if t is torch:  # some of its rules do not broadcast
            p, q = (each.expand(t.broadcast_shapes(p.batch_shape, q.batch_shape)) for each in (p, q))
            if first.startswith("LowRank") and second.startswith("Multivariate"):
                p = t.distributions.MultivariateNormal(p.loc, p.covariance_matrix)
        divergence = t.distributions.kl_divergence(p, q)
        return divergence.float() if divergence.isinf().all() else parameters.with_gradients(divergence)

    # Numbers as parameters become float32, whose rounding then shows in a float64 result.
    held = [each for case in (first, second) for each in vars(BY_ID[case](rl.distributions, Parameters(rl))).values()]
    is_mixed = {each.dtype for each in held if isinstance(each, rl.Tensor)} >= {rl.float32, rl.float64}
    compare(program, slack=50 if is_mixed else 5)


def test_the_divergence_of_wisharts_is_the_mean_log_ratio():
    rl.manual_seed(0)
    p, q = (make(rl.distributions, Parameters(rl)) for make in MAKERS["Wishart"])
    values = p.sample((4000,))
    ratios = (p.log_prob(values) - q.log_prob(values)).detach()
    assert ((rl.distributions.kl_divergence(p, q) - ratios.mean(0)).abs() < 4 * ratios.std(0) / 4000**0.5).all()


def test_the_mode_of_a_kumaraswamy_is_where_its_density_peaks():
    distribution, points = rl.distributions.Kumaraswamy(2.0, 5.0), rl.linspace(0, 1, 1001)
    assert distribution.mode.item() == pytest.approx(points[distribution.log_prob(points).argmax()].item(), abs=1e-3)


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
