"""Each sampler draws from its own density, and the gradients of the samples are the exact ones."""

import mpmath
import numpy as np
import pytest
from scipy import stats

import rushlight as rl
from tests.distributions.cases import BY_ID, Parameters
from tests.support.oracle import agree

GROUPS, DRAWS = 40, 250
# Their parameters move the ends of their support.
MOVING_SUPPORT = ("Uniform", "Pareto", "GeneralizedPareto")


def made(case):
    rl.manual_seed(1)
    parameters = Parameters(rl)
    return BY_ID[case](rl.distributions, parameters), parameters.leaves


@pytest.mark.parametrize("case", [case for case in BY_ID if made(case)[1] and not case.startswith(MOVING_SUPPORT)])
def test_the_mean_score_is_zero(case):
    distribution, leaves = made(case)
    scores = []
    for values in distribution.sample((GROUPS, DRAWS)):
        grads = rl.autograd.grad(distribution.log_prob(values).sum(), leaves, retain_graph=True, materialize_grads=True)
        scores.append(rl.cat([each.flatten() for each in grads]))
    scores = rl.stack(scores)
    assert (scores.mean(0).abs() <= 5 * scores.std(0) / GROUPS**0.5 + 1e-8).all()


@pytest.mark.parametrize("case", [case for case in BY_ID if not made(case)[0].event_shape])
@rl.no_grad()
def test_frequencies_follow_the_density(case):
    distribution, _ = made(case)
    values = distribution.sample((GROUPS * DRAWS,)).sort(0).values
    count = len(values)
    if distribution.support.is_discrete:
        points = values[:: count // 20]
        expected, found = distribution.log_prob(points).exp(), (values == points.unsqueeze(1)).double().mean(1)
    else:  # The mass between two quantiles is the density's integral, over the sorted samples between them.
        middle = values[count // 20 : -count // 20 + 1]
        areas = rl.cumulative_trapezoid(distribution.log_prob(middle).exp(), middle, dim=0)
        found, expected = 0.1, areas[count // 10 - 1 :: count // 10].diff(dim=0)
    assert ((found - expected).abs() <= 5 * (expected / count).sqrt() + 1e-3).all()


def test_the_marginals_of_a_correlation_matrix_are_beta():
    rl.manual_seed(0)
    factors = rl.distributions.LKJCholesky(5, rl.tensor(1.5, dtype=rl.float64)).sample((5000,))
    correlations = rl.distributions.utils.tril_matrix_to_vec(factors @ factors.mT, -1)
    assert stats.kstest(correlations.numpy(), stats.beta(3, 3, -1, 2).cdf).pvalue.min() > 1e-4


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("is_spread", [False, True])
def test_rejection_samplers_take_pytorchs_numbers(dtype, is_spread):
    """In bfloat16, which PyTorch's samplers mostly lack, the reference kernels run."""

    def program(t):
        def drawn(sampler, *parameters):
            given = [t.tensor(each).repeat(30).bfloat16().to(getattr(t, dtype)) for each in parameters]
            given = [each.float() if t is not rl and dtype == "bfloat16" else each for each in given]
            return sampler(*(each.expand(2, -1).T if is_spread else each for each in given)).to(getattr(t, dtype))

        found = [t.randn(1), drawn(t._standard_gamma, [0, 0.05, 0.9, 1, 3.5, 1e4]), t.randn(3)]
        found += [drawn(t.poisson, [0, 0.3, 9.9, 10, 55, 1e5])]
        return *found, drawn(t.binomial, [0.0, 7, 7, 7, 19, 300, 300], [0.5, 0, 1, 0.3, 0.6, 0.25, 0.9]), t.rand(2)

    agree(program)


def slope_of_quantile(cdf, density, shape):
    with mpmath.workdps(40):
        return float(-mpmath.diff(cdf, mpmath.mpf(shape), h=1e-12) / density)


@pytest.mark.parametrize("shape", [1e-3, 0.1, 0.9, 1, 2.5, 40, 3000])
def test_the_gradient_of_a_gamma_sample_is_exact(shape):
    values = [each for each in stats.gamma(shape).ppf([1e-6, 0.05, 0.4, 0.6, 0.95, 0.9995, 1 - 1e-6]) if each > 1e-200]
    expected = [
        slope_of_quantile(lambda a, x=x: mpmath.gammainc(a, 0, x, regularized=True), stats.gamma(shape).pdf(x), shape)
        for x in values
    ]
    found = rl._standard_gamma_grad(rl.tensor(shape, dtype=rl.float64), rl.tensor(values))
    np.testing.assert_allclose(found, expected, 1e-5)


@pytest.mark.parametrize("a", [0.02, 0.7, 3, 400])
@pytest.mark.parametrize("b", [0.02, 0.7, 3, 400])
def test_the_gradient_of_a_beta_sample_is_exact(a, b):
    values = [each for each in stats.beta(a, b).ppf([1e-4, 0.1, 0.45, 0.55, 0.9, 1 - 1e-4]) if 1e-200 < each < 1 - 1e-9]
    expected = [
        slope_of_quantile(lambda a, x=x: mpmath.betainc(a, b, 0, x, regularized=True), stats.beta(a, b).pdf(x), a)
        for x in values
    ]
    x, shape, total = (rl.tensor(each, dtype=rl.float64) for each in (values, a, a + b))
    np.testing.assert_allclose(rl._dirichlet_grad(x, shape, total) * (1 - x), expected, 1e-5)


@pytest.mark.parametrize(
    "case", ["Beta-0", "Chi2-0", "Dirichlet-0", "FisherSnedecor-0", "Gamma-0", "InverseGamma-0", "StudentT-0"]
)
def test_implicit_gradients_are_near_pytorchs(case):
    def program(t):
        parameters = Parameters(t)
        _, grads = parameters.with_gradients(BY_ID[case](t.distributions, parameters).rsample((5,)).abs().log())
        return [each / each.abs().max() for each in grads]

    agree(program, slack=1e5)


def test_what_has_no_sample_ends():
    assert rl._standard_gamma(rl.tensor([-1.0, rl.nan])).isnan().all()
    assert rl.binomial(rl.tensor([rl.nan, 5]), rl.tensor([0.5, rl.nan])).isnan().all()
    assert rl.poisson(rl.tensor(rl.inf)).isinf()
    assert rl.distributions.VonMises(0, rl.nan, validate_args=False).sample().isnan()
    with pytest.raises(RuntimeError, match="at least 0"):
        rl.poisson(rl.tensor([1.0, -1]))
