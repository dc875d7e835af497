"""What people build their own distributions from: the base classes, constraints and `register_kl`."""

import math

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, both_refuse


def waiting_time(t):
    d = t.distributions

    class Waiting(d.ExponentialFamily):
        arg_constraints = {"rate": d.constraints.positive, "time": d.constraints.positive}  # noqa: RUF012
        support = d.constraints.nonnegative
        _mean_carrier_measure = 0

        def __init__(self, rate, validate_args=None):
            (self.rate,) = d.utils.broadcast_all(rate)
            super().__init__(self.rate.shape, validate_args=validate_args)

        @d.utils.lazy_property
        def time(self):
            return 1 / self.rate

        def rsample(self, sample_shape=()):
            return self.rate.new_empty(self._extended_shape(sample_shape)).exponential_() * self.time

        def log_prob(self, value):
            self._validate_sample(value)
            return self.rate.log() - self.rate * value

        @property
        def _natural_params(self):
            return (-self.rate,)

        def _log_normalizer(self, natural):
            return -(-natural).log()

    return Waiting


def test_a_subclass():
    def program(t):
        kind = waiting_time(t)
        p, q = kind(t.tensor([0.5, 2.0], requires_grad=True)), kind(3)
        before, value = repr(p), p.sample((3,))
        return (
            before,
            repr(p),
            value,
            p.time.requires_grad,
            p.log_prob(value),
            p.entropy(),
            t.distributions.kl_divergence(p, q),
        )

    agree(program)
    both_refuse(lambda t: waiting_time(t)(-1))
    both_refuse(lambda t: waiting_time(t)(1).log_prob(-t.ones(1)))
    both_refuse(lambda t: waiting_time(t)(1).mean)


@pytest.mark.parametrize("mode", [rl.enable_grad, rl.no_grad, rl.inference_mode])
@pytest.mark.parametrize("name", ["Normal", "Bernoulli"])
def test_the_rules_of_exponential_families_give_the_closed_forms_and_their_gradients(name, mode):
    d = rl.distributions
    rl.manual_seed(0)
    leaves = rl.rand(2, 2 if name == "Normal" else 1, 3, dtype=rl.float64, requires_grad=True)
    with mode():
        p, q = (getattr(d, name)(*each) for each in leaves)
        general = d.ExponentialFamily.entropy(p), d.kl._KL_REGISTRY[d.ExponentialFamily, d.ExponentialFamily](p, q)
        for found, expected in zip(general, (p.entropy(), d.kl_divergence(p, q)), strict=True):
            rl.testing.assert_close(found, expected)
            assert found.requires_grad == (mode is rl.enable_grad)
            if found.requires_grad:
                rl.testing.assert_close(
                    *(rl.autograd.grad(each.sum(), leaves, retain_graph=True) for each in (found, expected))
                )


def test_a_subclass_with_its_own_constructor_expands_itself():
    def shifted(t):
        class Shifted(t.distributions.Normal):
            def __init__(self, shift):
                self.shift = shift
                super().__init__(shift, 1)

        return Shifted

    def program(t):
        class Expanding(shifted(t)):
            def expand(self, batch_shape, _instance=None):
                new = self._get_checked_instance(Expanding, _instance)
                new.shift = self.shift
                return super().expand(batch_shape, new)

        expanded = Expanding(2.0).expand((3,))
        return repr(expanded), expanded.shift, expanded.sample()

    agree(program)
    both_refuse(lambda t: shifted(t)(2.0).expand((3,)))


def test_a_subclass_that_declares_no_constraints_is_warned_of():
    with pytest.warns(UserWarning, match="arg_constraints"):
        bare = rl.distributions.Distribution()
    with pytest.warns(UserWarning, match="support"):
        bare._validate_sample(rl.ones(1))


def test_the_most_specific_rule_of_divergence_is_used():
    def program(t):
        d = t.distributions
        child, other = (type(name, (d.Normal,), {})(0, 1) for name in ("Child", "Other"))
        found = [d.kl_divergence(child, other)]
        d.register_kl(type(child), d.Normal)(lambda p, q: "left")
        d.register_kl(d.Normal, type(other))(lambda p, q: "right")
        found += [d.kl_divergence(child, child), d.kl_divergence(other, other)]
        with pytest.warns(RuntimeWarning, match=r"register_kl\(Child, Other\)"):
            found.append(d.kl_divergence(child, other))
        d.register_kl(type(child), type(other))(lambda p, q: "both")
        return found, d.kl_divergence(child, other)

    agree(program)
    both_refuse(lambda t: t.distributions.register_kl(t.distributions.Normal(0, 1), t.distributions.Normal))


CONSTRUCTED = {
    "greater_than": lambda c: c.greater_than(0.5),
    "greater_than_eq": lambda c: c.greater_than_eq(0.5),
    "less_than": lambda c: c.less_than(1),
    "interval": lambda c: c.interval(0.5, 1),
    "half_open_interval": lambda c: c.half_open_interval(0.5, 1),
    "integer_interval": lambda c: c.integer_interval(0, 1),
    "multinomial": lambda c: c.multinomial(1),
    "independent": lambda c: c.independent(c.one_hot, 1),
    "MixtureSameFamilyConstraint": lambda c: c.MixtureSameFamilyConstraint(c.positive),
    "cat": lambda c: c.cat([c.boolean, c.positive], -1),
    "stack": lambda c: c.stack([c.boolean, c.positive], -2),
}
MATRICES = [
    [[1, 0], [0, 1]],
    [[1, 0], [0.6, 0.8]],
    [[2, 1], [1, 2]],
    [[1, 2], [2, 1]],
    [[1, 0], [0, 0]],
    [[0.5, 0.5], [0.5, 0.75]],
    [[-1, 0], [math.inf, 1]],
    [[math.nan, 0], [0, 1]],
]
NOT_SETS = {"Constraint", "dependent", "dependent_property", "is_dependent"}


@pytest.mark.parametrize("name", sorted(set(rl.distributions.constraints.__all__) - NOT_SETS))
def test_a_constraint(name):
    def constraint_of(t):
        constraints = t.distributions.constraints
        return CONSTRUCTED[name](constraints) if name in CONSTRUCTED else getattr(constraints, name)

    def program(t):
        constraint = constraint_of(t)
        answers = [constraint.check(t.tensor(each).float()) for each in MATRICES]
        if t is rl:  # PyTorch answers for a batch of matrices only by symmetry, if any is not symmetric
            assert constraint.check(t.tensor(MATRICES)).equal(t.stack(answers))
        oblong = constraint.check(t.eye(2, 3)) if name != "cat" else None
        return repr(constraint), constraint.is_discrete, constraint.event_dim, answers, oblong

    agree(program)


def test_no_constraint_is_missing():
    theirs, ours = (set(t.distributions.constraints.__all__) for t in (torch, rl))
    assert theirs == ours


def test_dependent_constraints():
    def program(t):
        c, support = t.distributions.constraints, t.distributions.Categorical.support
        known = c.dependent(event_dim=2)(is_discrete=False)
        return c.is_dependent(support), c.is_dependent(c.real), support.is_discrete, support.event_dim, known.event_dim

    agree(program)
    both_refuse(lambda t: t.distributions.constraints.dependent.event_dim)
    both_refuse(lambda t: t.distributions.constraints.dependent.check(t.ones(1)))
    both_refuse(lambda t: t.distributions.constraints.real_vector.check(t.ones(())))
    both_refuse(lambda t: t.distributions.constraints.independent(t.distributions.constraints.real, -1))
