"""L-BFGS evaluates its closure at the points where PyTorch's does."""

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse

# None is straight anywhere, since a cubic through two points of a line is decided by rounding.
FUNCTIONS = {
    "valley": lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
    "waves": lambda x: (5 * x).sin().sum() + 0.1 * x.square().sum() + x.sum().cos(),
    "kinks": lambda x: (x.cumsum(0) - 1).abs().sum() + x.square().sum(),
    "shallow": lambda x: 0.1 * (x - 3).square().cumsum(0).sum(),
    "flat": lambda x: (0 * x).sum(),
}
SEARCH = {"line_search_fn": "strong_wolfe"}
SETTINGS = [
    {"lr": 0.01, "max_iter": 4},
    {"lr": 0.01, "max_eval": 3, "history_size": 1},
    {"lr": 0.1, "max_iter": 4, "tolerance_change": 0.01},
    {"max_iter": 4, "max_eval": 30, **SEARCH},
    {"lr": 30.0, "max_iter": 3, "max_eval": 30, "history_size": 2, **SEARCH},
    {"lr": 1e-3, "max_iter": 3, "max_eval": 30, "tolerance_grad": 0.1, **SEARCH},
    {"lr": 1e-3, "max_eval": 3, **SEARCH},
    {"lr": 30.0, "max_eval": 3, **SEARCH},
    {"max_iter": 1, **SEARCH},
    {"max_iter": 0},
]


def minimize(t, function, start, steps=1, **options):
    x, visited = start.requires_grad_(), []
    optimizer = t.optim.LBFGS([x], **options)

    def closure():
        visited.append(x.detach().clone())
        optimizer.zero_grad()
        (loss := function(x)).backward()
        return loss.item()

    losses = [optimizer.step(closure) for _ in range(steps)]
    return x, visited, losses, optimizer.state[x]["n_iter"], optimizer.state[x]["func_evals"]


@pytest.mark.parametrize("index", range(len(SETTINGS)))
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_same_points_are_visited(name, index):
    agree(lambda t: minimize(t, FUNCTIONS[name], t.randn(4, dtype=t.float64), 2, **SETTINGS[index]), slack=100)


def test_it_converges():
    x, *_ = minimize(rl, FUNCTIONS["valley"], rl.tensor([-1.2, 1.0]), max_iter=100, **SEARCH)
    rl.testing.assert_close(x, rl.ones(2), atol=1e-3, rtol=0)


def test_a_parameter_need_not_be_contiguous():
    def end(start):
        return minimize(rl, lambda x: FUNCTIONS["valley"](x.flatten()), start, max_iter=3, **SEARCH)[0].tolist()

    start = rl.arange(6.0).view(2, 3).t() / 4
    assert end(start.contiguous()) == end(start)


def test_the_search_backs_away_from_where_the_loss_is_undefined():
    x, visited, *_ = minimize(rl, lambda x: (x - x.log()).sum(), rl.tensor([3.0]), lr=20, max_eval=60, **SEARCH)
    assert min(visited) < 0
    rl.testing.assert_close(x, rl.ones(1), atol=1e-3, rtol=0)


def test_a_closure_that_raises_in_a_search_leaves_the_parameters_as_they_were():
    def function(x):
        if x.item() != 3:
            raise KeyboardInterrupt
        return x.square().sum()

    start = rl.tensor([3.0])
    with pytest.raises(KeyboardInterrupt):
        minimize(rl, function, start, **SEARCH)
    assert start.item() == 3


def test_misuse_is_refused():
    both_refuse(lambda t: t.optim.LBFGS([{"params": [t.ones(1)]}, {"params": [t.ones(1)]}]))
    both_refuse(lambda t: t.optim.LBFGS([t.ones(1)]).step())
    both_refuse(lambda t: minimize(t, FUNCTIONS["valley"], t.zeros(2), line_search_fn="armijo"))
    with pytest.raises(ValueError, match="one parameter group"):
        rl.optim.LBFGS([rl.ones(1)]).add_param_group({"params": [rl.ones(1)]})
