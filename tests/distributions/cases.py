"""Instances of every distribution, for either library."""


class Parameters:
    """Makes random parameters, and remembers their leaves."""

    def __init__(self, t, dtype="float64"):
        self.t, self.dtype, self.leaves = t, getattr(t, dtype), []

    def real(self, *shape):
        self.leaves.append(self.t.randn(shape, dtype=self.dtype, requires_grad=True))
        return self.leaves[-1]

    def positive(self, *shape):
        return self.real(*shape).exp()

    def moderate(self, *shape):
        """A concentration at which float32 samples stay clear of the ends of their support."""
        return 0.6 + 4 * self.real(*shape).sigmoid()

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
    **{
        name: [
            lambda d, p, name=name: getattr(d, name)(p.real(2, 1), p.positive(3)),
            lambda d, p, name=name: getattr(d, name)(1, 2.5),
        ]
        for name in ("Cauchy", "Gumbel", "Laplace", "LogNormal", "LogisticNormal", "VonMises")
    },
    **{
        name: [
            lambda d, p, name=name: getattr(d, name)(p.moderate(2, 1), p.moderate(3)),
            lambda d, p, name=name: getattr(d, name)(7, 5.5),
        ]
        for name in ("Beta", "FisherSnedecor", "Gamma", "InverseGamma", "Kumaraswamy", "Weibull")
    },
    **{
        name: [
            lambda d, p, name=name: getattr(d, name)(p.moderate(2, 3)),
            lambda d, p, name=name: getattr(d, name)(25.5),
        ]
        for name in ("Chi2", "Exponential", "HalfCauchy", "HalfNormal", "Poisson", "StudentT")
    },
    **{
        name: [
            lambda d, p, name=name: getattr(d, name)(p.real(2, 3).sigmoid()),
            lambda d, p, name=name: getattr(d, name)(logits=p.real(3)),
        ]
        for name in ("ContinuousBernoulli", "Geometric")
    },
    **{
        name: [
            lambda d, p, name=name: getattr(d, name)(p.t.tensor([[4], [70]]), p.real(3).sigmoid()),
            lambda d, p, name=name: getattr(d, name)(5, logits=p.real(3)),
        ]
        for name in ("Binomial", "NegativeBinomial")
    },
    **{
        name: [
            lambda d, p, name=name: getattr(d, name)(p.moderate() + 1, p.real(2, 3).sigmoid()),
            lambda d, p, name=name: getattr(d, name)(p.moderate() + 1, logits=p.real(3)),
        ]
        for name in ("RelaxedBernoulli", "RelaxedOneHotCategorical")
    },
    "Pareto": [lambda d, p: d.Pareto(p.positive(2, 1), p.moderate(3) + 2), lambda d, p: d.Pareto(7, 1.5)],
    "Dirichlet": [lambda d, p: d.Dirichlet(p.moderate(2, 4)), lambda d, p: d.Dirichlet(p.moderate(3) / 3)],
    "GeneralizedPareto": [
        lambda d, p: d.GeneralizedPareto(p.real(2, 1), p.positive(3), p.real(3) / 3),
        lambda d, p: d.GeneralizedPareto(0, 2, 0),
    ],
    "LKJCholesky": [lambda d, p: d.LKJCholesky(2, p.moderate(3)), lambda d, p: d.LKJCholesky(4, p.moderate(2))],
    "LowRankMultivariateNormal": [
        lambda d, p: d.LowRankMultivariateNormal(p.real(3), p.real(3, 2), p.positive(3)),
        lambda d, p: d.LowRankMultivariateNormal(p.real(4, 3), p.real(2, 1, 3, 1), p.positive(4, 3)),
    ],
    "MixtureSameFamily": [
        lambda d, p: d.MixtureSameFamily(d.Categorical(logits=p.real(3)), d.Normal(p.real(3), p.positive(3))),
        lambda d, p: d.MixtureSameFamily(
            d.Categorical(logits=p.real(2, 4)), d.MultivariateNormal(p.real(2, 4, 3), p.definite())
        ),
    ],
    "Multinomial": [lambda d, p: d.Multinomial(6, p.positive(2, 3)), lambda d, p: d.Multinomial(logits=p.real(4))],
    "TransformedDistribution": [
        lambda d, p: d.TransformedDistribution(
            d.Normal(p.real(3), 1), [d.AffineTransform(p.real(2, 1), -p.positive()), d.SoftplusTransform()]
        ),
        lambda d, p: d.TransformedDistribution(d.Normal(p.real(2, 4), 1), d.ReshapeTransform((4,), (2, 2))),
    ],
    "Wishart": [
        lambda d, p: d.Wishart(p.moderate(2) + 4, p.definite()),
        lambda d, p: d.Wishart(p.moderate(2) + 3, precision_matrix=p.definite(2)),
    ],
    "MultivariateNormal": [
        lambda d, p: d.MultivariateNormal(p.real(3), p.definite()),
        lambda d, p: d.MultivariateNormal(p.real(4, 3), precision_matrix=p.definite(2, 1)),
        lambda d, p: d.MultivariateNormal(p.real(2, 1, 3), scale_tril=p.definite(4).tril()),
    ],
}
BY_ID = {f"{name}-{index}": make for name, makers in MAKERS.items() for index, make in enumerate(makers)}
