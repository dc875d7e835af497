"""Every transform gives PyTorch's values, and its Jacobian is that of its function."""

import copy
import inspect
import pickle

import pytest
import torch

import rushlight as rl
from tests.distributions.cases import Parameters
from tests.support.oracle import agree, both_refuse

PLAIN = ["Abs", "CorrCholesky", "Exp", "LowerCholesky", "PositiveDefinite", "Sigmoid", "Softmax", "Softplus"]
MAKERS = {
    **{name: lambda d, p, name=name: getattr(d, f"{name}Transform")() for name in [*PLAIN, "StickBreaking", "Tanh"]},
    "Affine": lambda d, p: d.AffineTransform(p.real(3, 1), p.real(3), event_dim=1),
    "Affine-numbers": lambda d, p: d.AffineTransform(1, -2.5),
    "Cat": lambda d, p: d.CatTransform([d.ExpTransform(), d.AffineTransform(0, 3)], -1, [1, 2]),
    "Compose": lambda d, p: d.ComposeTransform(
        [d.AffineTransform(0, 2), d.TanhTransform(), d.StickBreakingTransform()]
    ),
    "Compose-nothing": lambda d, p: d.identity_transform,
    "CumulativeDistribution": lambda d, p: d.CumulativeDistributionTransform(d.Normal(p.real(3), 2)),
    "Independent": lambda d, p: d.IndependentTransform(d.SigmoidTransform(), 2),
    "Power": lambda d, p: d.PowerTransform(p.real(3) + 3),
    "Reshape": lambda d, p: d.ReshapeTransform((3, 3), (9,)),
    "Stack": lambda d, p: d.StackTransform([d.ExpTransform(), d.TanhTransform(), d.identity_transform], -2),
}


def made(t, name):
    parameters = Parameters(t)
    transform = MAKERS[name](t.distributions, parameters)
    return transform, parameters.positive(2, 3, 3) if name == "Power" else parameters.real(2, 3, 3), parameters


def test_the_table_has_every_transform():
    names = {name.removesuffix("Transform") for name in torch.distributions.transforms.__all__ if name[0].isupper()}
    assert names - {""} == {name.partition("-")[0] for name in MAKERS}


@pytest.mark.parametrize("is_inverted", [False, True])
@pytest.mark.parametrize("name", MAKERS)
def test_values_gradients_and_attributes(name, is_inverted):
    def program(t):
        transform, x, parameters = made(t, name)
        if is_inverted:
            transform, x = transform.inv, transform(x)
        y = transform(x)
        found = [parameters.with_gradients(each) for each in (y, transform.inv(y))]
        found += [
            transform.bijective,
            transform.domain.event_dim,
            transform.codomain.event_dim,
            repr(transform.codomain),
        ]
        found += [
            repr(transform),
            transform.forward_shape(x.shape),
            transform.inverse_shape(y.shape),
            transform.inv.inv == transform,
        ]
        if transform.bijective:
            found.append(parameters.with_gradients(transform.log_abs_det_jacobian(x, y)))
        return found

    agree(program)


@pytest.mark.parametrize("name", MAKERS)
def test_signature_and_copies(name):
    def program(t):
        with t.no_grad():
            transform, x, _ = made(t, name)
        twins = [copy.deepcopy(transform), pickle.loads(pickle.dumps(transform)), transform.with_cache()]
        arguments = [(each.name, each.default) for each in inspect.signature(type(transform)).parameters.values()]
        return arguments, type(transform).__module__.partition(".")[2], [twin(x) for twin in twins]

    agree(program)


@pytest.mark.parametrize("name", [name for name in MAKERS if made(rl, name)[0].bijective])
def test_the_jacobian_is_that_of_the_function(name):
    transform, x, _ = made(rl, name)
    free = {
        "Compose": lambda y: y[..., :-1],
        "StickBreaking": lambda y: y[..., :-1],
        "CorrCholesky": lambda y: rl.distributions.utils.tril_matrix_to_vec(y, -1),
    }.get(name, lambda y: y)
    jacobian = rl.autograd.functional.jacobian(lambda x: free(transform(x)), x).reshape(x.numel(), -1)
    assert transform.log_abs_det_jacobian(x, transform(x)).sum().item() == pytest.approx(jacobian.slogdet()[1].item())


def test_a_scale_counts_for_each_element_that_it_is_broadcast_to():
    transform, x = rl.distributions.AffineTransform(0, rl.tensor([rl.e]), event_dim=1), rl.zeros(3)
    assert transform.log_abs_det_jacobian(x, x).item() == pytest.approx(3)


def test_a_cache_gives_back_the_very_input():
    transform, x = rl.distributions.TanhTransform(cache_size=1), rl.tensor([30.0])
    assert transform.inv(transform(x)) is x
    inverse = pickle.loads(pickle.dumps(rl.distributions.ExpTransform().inv))
    assert inverse(rl.ones(1)).item() == 0


CONSTRAINTS = [
    *(
        lambda c, name=name: getattr(c, name)
        for name in ("real", "real_vector", "positive", "nonnegative", "unit_interval")
    ),
    *(
        lambda c, name=name: getattr(c, name)
        for name in ("simplex", "corr_cholesky", "lower_cholesky", "positive_definite")
    ),
    lambda c: c.greater_than(2),
    lambda c: c.less_than(-1),
    lambda c: c.half_open_interval(-1, 3),
    lambda c: c.independent(c.positive, 2),
    lambda c: c.cat([c.real, c.positive], -1, [2, 1]),
    lambda c: c.stack([c.real, c.positive, c.unit_interval], 1),
]


@pytest.mark.parametrize("registry", ["biject_to", "transform_to"])
@pytest.mark.parametrize("index", range(len(CONSTRAINTS)))
def test_the_registries(registry, index):
    def program(t):
        constraint = CONSTRAINTS[index](t.distributions.constraints)
        try:
            transform = getattr(t.distributions, registry)(constraint)
        except NotImplementedError:
            return None
        value = transform(t.randn(2, 3, 3, dtype=t.float64))
        assert constraint.check(value).all()
        return repr(transform), value

    agree(program)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda d, t: d.ExpTransform(cache_size=2),
        lambda d, t: d.ReshapeTransform((2,), (3,)),
        lambda d, t: d.CorrCholeskyTransform().forward_shape((4,)),
        lambda d, t: d.IndependentTransform(d.ExpTransform(), 1)(t.tensor(1.0)),
        lambda d, t: d.TransformedDistribution(d.Normal(0, 1), d.StickBreakingTransform()),
        lambda d, t: d.TransformedDistribution(d.Normal(0, 1), [abs]),
        lambda d, t: d.biject_to.register(float, abs),
        lambda d, t: d.SoftmaxTransform().sign,
    ],
)
def test_misuse_is_refused(misuse):
    both_refuse(lambda t: misuse(t.distributions, t))


def test_values_far_out_survive():
    cholesky, x = rl.distributions.CorrCholeskyTransform(), rl.tensor([9.0, -0.5, 3])
    assert cholesky.inv(cholesky(x)).tolist() == pytest.approx(x.tolist(), rel=1e-4)
    pareto = rl.distributions.GeneralizedPareto(0.0, 1.0, rl.tensor([0, 0.5, -0.5]))
    assert pareto.icdf(rl.tensor(1.0)).tolist() == [float("inf"), float("inf"), 2]


def test_an_affine_scale_is_not_truncated_for_integers():
    x = rl.tensor([1])
    assert rl.distributions.AffineTransform(0, 0.5).log_abs_det_jacobian(x, x).exp().item() == pytest.approx(0.5)
