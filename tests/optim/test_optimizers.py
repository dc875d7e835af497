"""Every optimizer trains as PyTorch's does."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse, to_rushlight

DECAYED = {"weight_decay": 0.1, "maximize": True}
DECOUPLED = {"weight_decay": 0.1, "decoupled_weight_decay": True}
# For each optimizer, settings that between them take every branch. The last has the most going on.
SETTINGS = {
    "SGD": [{}, {"momentum": 0.9, "nesterov": True}, {"lr": 1e-4, "momentum": 0.5, "dampening": 0.2, **DECAYED}],
    "Adam": [{}, DECOUPLED, {"amsgrad": True, "betas": (0.3, 0.1), **DECAYED}, {"lr": 0.05, "eps": 0.1, **DECAYED}],
    "AdamW": [{}, {"amsgrad": True, "betas": (0.3, 0.1)}, {"lr": 0.05, "betas": (0.5, 0.7), **DECAYED}],
    "Adamax": [{}, {"lr": 0.05, "betas": (0.5, 0.7), "eps": 0.1, **DECAYED}],
    "NAdam": [{}, DECOUPLED, {"lr": 0.05, "betas": (0.5, 0.7), "eps": 0.1, "momentum_decay": 2.0, **DECAYED}],
    "RAdam": [{}, DECOUPLED, {"lr": 2e-4, "betas": (0.5, 0.9), "eps": 0.1, **DECAYED}],
    "RMSprop": [{}, {"centered": True}, {"alpha": 0.7, "eps": 0.1, "momentum": 0.5, "centered": True, **DECAYED}],
    "Adagrad": [{}, {"lr": 0.05, "lr_decay": 0.3, "initial_accumulator_value": 0.5, "eps": 0.1, **DECAYED}],
    "Adadelta": [{}, {"lr": 0.5, "rho": 0.5, "eps": 0.01, **DECAYED}],
    "ASGD": [{"lr": 1e-3}, {"lr": 1e-4, "lambd": 30.0, "alpha": 0.5, "t0": 2, **DECAYED}],
    "Rprop": [{}, {"lr": 0.3, "etas": (0.3, 1.5), "step_sizes": (0.1, 0.5), "maximize": True}],
    "LBFGS": [
        {"lr": 0.1, "max_iter": 2},
        {"max_iter": 2, "max_eval": 6, "history_size": 3, "line_search_fn": "strong_wolfe"},
    ],
}
CASES = [
    pytest.param(name, options, id=f"{name}-{index}")
    for name, each in SETTINGS.items()
    for index, options in enumerate(each)
]
ELEMENTWISE = [name for name in SETTINGS if name != "LBFGS"]


def parameters(t, dtype="float64", transposed=True):
    """A matrix, a scalar, a vector that has a gradient only at odd steps, and one unused."""
    values = [t.randn(shape, dtype=getattr(t, dtype)) for shape in [(3, 4), (), (4,), (2,)]]
    return [(each.t() if transposed else each).detach().requires_grad_() for each in values]


def make(t, name, options=None, dtype="float64"):
    given = parameters(t, dtype, transposed=name != "LBFGS")  # PyTorch's takes only contiguous ones
    return getattr(t.optim, name)(given, **SETTINGS[name][-1] if options is None else options)


def train(optimizer, steps):
    matrix, scalar, vector, _ = (each for group in optimizer.param_groups for each in group["params"])

    def closure():
        optimizer.zero_grad()
        loss = (matrix.cumsum(0).cumsum(1) - scalar).abs().pow(4).mean() + (scalar - 1).abs().square()
        loss = loss + vector.abs().square().sum() * 0.1 if step % 2 else loss
        loss.backward()
        return loss

    losses = []
    for step in steps:  # noqa: B007
        losses.append(optimizer.step(closure))
    return losses, [matrix, scalar, vector]


def layout(value):
    """A state dict as lists that `assert_same` looks into, without what PyTorch's L-BFGS keeps as scratch."""
    if isinstance(value, dict):
        kept = sorted(value.items()) if "n_iter" in value else value.items()
        return [(key, float(item) if key == "t" else layout(item)) for key, item in kept if key != "al"]
    return [layout(item) for item in value] if isinstance(value, list) else value


def to_torch(value):
    if isinstance(value, dict):
        return {key: to_torch(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_torch(item) for item in value]
    return torch.tensor(value.numpy(force=True)) if isinstance(value, rl.Tensor) else value


def test_the_table_has_every_optimizer():
    classes = {name for name in rl.optim.__all__ if name[0].isupper()}
    assert {*SETTINGS, "Adafactor", "Muon", "Optimizer", "SparseAdam"} == classes


@pytest.mark.parametrize("name", SETTINGS)
def test_signature_and_module(name):
    def program(t):
        kind = getattr(t.optim, name)
        arguments = inspect.signature(kind).parameters.values()
        return [(each.name, each.kind, each.default) for each in arguments], kind.__module__.partition(".")[2]

    agree(program)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize(("name", "options"), CASES)
def test_training(name, options, dtype):
    def program(t):
        optimizer = make(t, name, options, dtype)
        losses, trained = train(optimizer, range(3 if name == "LBFGS" else 8))
        # A run that overflows compares only infinities, which say nothing of the update.
        assert all(loss.isfinite() for loss in losses)
        return losses, trained, layout(optimizer.state_dict()), repr(optimizer)

    agree(program, slack=10 if name == "LBFGS" else 1)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_half_precision_counts_steps_in_float32(name):
    def program(t):
        parameter = t.ones(3, dtype=t.bfloat16)
        parameter.grad, optimizer = t.randn(3).bfloat16(), getattr(t.optim, name)([parameter], lr=0.1)
        optimizer.step()
        return parameter, layout(optimizer.state_dict())

    agree(program)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_named_groups_with_their_own_settings(name):
    def program(t):
        first, *others = zip("abcd", parameters(t), strict=True)
        optimizer = getattr(t.optim, name)([{"params": [first], "lr": 0.02, "maximize": False}], **SETTINGS[name][-1])
        optimizer.add_param_group({"params": iter(others), "weight_decay": 0.3})
        return train(optimizer, range(3)), layout(optimizer.state_dict()), repr(optimizer)

    agree(program)


def test_adagrad_shares_its_sums():
    optimizer = make(rl, "Adagrad")
    optimizer.share_memory()
    train(optimizer, range(1))
    assert [state["sum"].is_shared() for state in optimizer.state.values()] == [True] * 4


def test_adagrad_heeds_the_initial_sum_of_a_group():
    optimizer = rl.optim.Adagrad([{"params": [rl.ones(1)], "initial_accumulator_value": 2.0}])
    assert optimizer.state_dict()["state"][0]["sum"].item() == 2


@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize("name", SETTINGS)
def test_a_rate_that_is_a_tensor_is_read_at_every_step(name, shape):
    def program(t):
        rate = t.full(shape, 0.0625, dtype=t.float64)
        optimizer = make(t, name, {**SETTINGS[name][-1], "lr": rate})
        train(optimizer, range(1))
        rate.mul_(0.5)
        return train(optimizer, range(1, 3))

    agree(program)


def test_settings_that_are_numpy_scalars():
    agree(lambda t: train(make(t, "Adam", {"lr": np.float32(0.125), "betas": np.array([0.5, 0.75])}), range(3)))


def test_betas_that_are_tensors():
    agree(lambda t: train(make(t, "Adam", {"lr": 0.1, "betas": (t.tensor(0.5), t.tensor([0.75]))}), range(3)), slack=10)


@pytest.mark.parametrize(
    ("source", "target", "convert"), [(torch, rl, to_rushlight), (rl, torch, to_torch)], ids=["in", "out"]
)
@pytest.mark.parametrize("name", SETTINGS)
def test_a_state_dict_from_either_library_goes_on_in_the_other(name, source, target, convert):
    source.manual_seed(0)
    optimizer = make(source, name)
    train(optimizer, range(2))
    moved = [convert(each.detach()).requires_grad_() for each in optimizer.param_groups[0]["params"]]
    resumed = getattr(target.optim, name)(moved)
    resumed.load_state_dict(convert(optimizer.state_dict()))
    results = {source: train(optimizer, range(2, 5)), target: train(resumed, range(2, 5))}
    assert_same(results[rl], results[torch])


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))], ids=["copy", "pickle"]
)
@pytest.mark.parametrize("name", SETTINGS)
def test_a_copy_goes_on_alone_and_alike(name, duplicate):
    rl.manual_seed(0)
    optimizer, calls = make(rl, name), []
    train(optimizer, range(2))
    optimizer.register_step_post_hook(lambda *_: calls.append(None))
    twin = duplicate(optimizer)
    results = [[each.tolist() for each in train(stepped, range(2, 4))[1]] for stepped in (twin, optimizer)]
    assert (results[0], len(calls)) == (results[1], 2)


def unrolled(t, name, start, **options):
    """The parameter after several differentiable steps, whose gradients depend on where it started."""
    parameter = start.clone()
    optimizer = getattr(t.optim, name)([parameter], differentiable=True, **options)
    for step in range(7 if name == "RAdam" else 3):
        parameter.grad = (start + step).sin() + parameter.clone() * 0.5
        optimizer.step()
    return parameter


@pytest.mark.parametrize(("name", "options"), [case for case in CASES if case.values[0] != "LBFGS"])
def test_a_differentiable_step_moves_as_a_plain_one_and_has_true_gradients(name, options):
    rl.manual_seed(0)
    start = rl.randn(2, dtype=rl.float64)
    plain = start.clone()
    optimizer = getattr(rl.optim, name)([plain], **options)
    for step in range(7 if name == "RAdam" else 3):
        plain.grad = (start + step).sin() + plain * 0.5
        optimizer.step()
    rl.testing.assert_close(unrolled(rl, name, start.requires_grad_(), **options), plain)
    assert rl.autograd.gradcheck(lambda start: unrolled(rl, name, start, **options), start)


@pytest.mark.parametrize("name", ELEMENTWISE)
@pytest.mark.parametrize("dtype", [rl.float64, rl.complex128], ids=str)
def test_a_differentiable_step_has_gradients_for_its_settings(name, dtype):
    options = SETTINGS[name][-1]
    numbers = {key: value for key, value in options.items() if type(value) is float}
    rl.manual_seed(0)
    start = rl.randn(1, dtype=dtype)

    def function(*values):
        betas = {"betas": values[-2:]} if "betas" in options else {}
        return unrolled(rl, name, start, **{**options, **dict(zip(numbers, values, strict=False)), **betas})

    values = [
        rl.tensor(each, dtype=rl.float64, requires_grad=True) for each in (*numbers.values(), *options.get("betas", ()))
    ]
    rl.set_default_dtype(rl.float64)  # or NAdam's running product is too coarse for finite differences
    try:
        assert rl.autograd.gradcheck(function, values)
    finally:
        rl.set_default_dtype(rl.float32)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_a_differentiable_step_has_pytorchs_gradients(name):
    def program(t):
        start = t.randn(3, dtype=t.float64, requires_grad=True)
        parameter = start.clone()
        # PyTorch's SGD loses the gradient through its first step with momentum.
        options = DECAYED if name == "SGD" else SETTINGS[name][-1]
        optimizer = getattr(t.optim, name)([parameter], differentiable=True, **options)
        parameter.grad = start.sin()
        optimizer.step()
        return parameter, t.autograd.grad(parameter.square().sum(), start)

    agree(program, slack=10)
    both_refuse(lambda t: train(make(t, name, {"differentiable": True}), range(1)))


@pytest.mark.parametrize("name", SETTINGS)
def test_bad_settings_are_refused(name):
    accepted = inspect.signature(getattr(rl.optim, name)).parameters
    negative = [
        "lr",
        "eps",
        "weight_decay",
        "momentum",
        "alpha",
        "rho",
        "lr_decay",
        "initial_accumulator_value",
        "momentum_decay",
    ]
    bad = [{key: -0.1} for key in negative if (name, key) != ("ASGD", "alpha")]
    bad += [{"betas": (1.0, 0.5)}, {"betas": (0.5, -0.1)}, {"rho": 1.1}, {"nesterov": True}]
    bad += [{"fused": True, "foreach": True}, {"fused": True, "differentiable": True}]
    for options in bad:
        if options.keys() <= accepted.keys():
            both_refuse(lambda t, options=options: make(t, name, options))
    both_refuse(lambda t: make(t, name, {"lr": t.ones(2)}))


def test_state_follows_the_default_dtype_but_not_the_default_device():
    def program(t):
        optimizer = make(t, "NAdam")
        t.set_default_dtype(t.float64)
        try:
            with rl.device("meta"):
                train(optimizer, range(2))
        finally:
            t.set_default_dtype(t.float32)
        return layout(optimizer.state_dict())

    agree(program)


@pytest.mark.parametrize("name", [name for name in SETTINGS if name != "LBFGS"])
def test_a_pickle_from_before_a_setting_existed_takes_its_default(name):
    def stepped(forgotten):
        optimizer = getattr(rl.optim, name)([rl.ones(2, requires_grad=True)], lr=0.1)
        for setting in forgotten:
            del optimizer.param_groups[0][setting], optimizer.defaults[setting]
        optimizer = pickle.loads(pickle.dumps(optimizer))
        (parameter,) = optimizer.param_groups[0]["params"]
        parameter.grad = rl.ones(2)
        optimizer.step()
        return parameter.tolist()

    assert stepped(["maximize", "foreach", "differentiable"]) == stepped([]) != [1, 1]
