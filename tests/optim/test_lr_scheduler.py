"""Every scheduler gives PyTorch's rates and state: alone, resumed, and combined with others."""

import copy
import inspect
import pickle
import warnings

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse

pytestmark = pytest.mark.filterwarnings("ignore:.*epoch parameter")


class Decay:
    """A function with state, which a state dict keeps."""

    def __init__(self):
        self.calls = 0

    def __call__(self, epoch):
        self.calls += 1
        return 1 / (1 + 0.1 * self.calls + epoch)


def wave(epoch):
    return 0.8 + 0.2 * (epoch % 3)


CYCLE = {"base_lr": [0.1, 0.2], "max_lr": 2.0, "step_size_up": 2}
ONE_CYCLE = {"max_lr": [2.0, 1.0], "total_steps": 16}
SETTINGS = {
    "LambdaLR": [{"lr_lambda": wave}, {"lr_lambda": [wave, Decay()]}],
    "MultiplicativeLR": [{"lr_lambda": wave}, {"lr_lambda": (Decay(), wave)}],
    "StepLR": [{"step_size": 2}, {"step_size": 3, "gamma": 0.5}],
    "MultiStepLR": [{"milestones": [9, 2, 5, 5]}, {"milestones": [0, 4], "gamma": 0.5}],
    "ConstantLR": [{}, {"factor": 0.5, "total_iters": 4}],
    "LinearLR": [{}, {"start_factor": 1.0, "end_factor": 0.0, "total_iters": 9}],
    "ExponentialLR": [{"gamma": 0.9}],
    "PolynomialLR": [{}, {"total_iters": 9, "power": 2.5}],
    "CosineAnnealingLR": [{"T_max": 3}, {"T_max": 7, "eta_min": 0.05}],
    "CosineAnnealingWarmRestarts": [{"T_0": 3}, {"T_0": 2, "T_mult": 2, "eta_min": 0.05}],
    "CyclicLR": [
        CYCLE,
        {**CYCLE, "mode": "triangular2", "step_size_down": 3, "base_momentum": [0.1, 0.2]},
        {**CYCLE, "mode": "exp_range", "gamma": 0.9, "cycle_momentum": False},
        {**CYCLE, "scale_fn": wave, "scale_mode": "iterations"},
    ],
    "OneCycleLR": [
        ONE_CYCLE,
        {**ONE_CYCLE, "three_phase": True, "anneal_strategy": "linear", "max_momentum": [0.9, 0.99]},
        {
            "max_lr": 1.0,
            "epochs": 3,
            "steps_per_epoch": 5,
            "pct_start": 0.5,
            "cycle_momentum": False,
            "div_factor": 4,
            "final_div_factor": 2,
        },
    ],
    "ReduceLROnPlateau": [
        {"patience": 1},
        {"mode": "max", "factor": 0.5, "patience": 0, "cooldown": 2, "threshold": 0.3, "min_lr": [0.2, 0.1]},
        {"patience": 0, "threshold": 0.6, "threshold_mode": "abs", "eps": 1e-3},
    ],
    "SequentialLR": [
        {"schedulers": ["LinearLR", "CosineAnnealingLR"], "milestones": [3]},
        {"schedulers": ["ConstantLR", "ExponentialLR", "LambdaLR"], "milestones": [2, 7]},
    ],
    "ChainedScheduler": [{"schedulers": ["ConstantLR", "ExponentialLR", "StepLR"]}],
}
METRICS = [3.0, 2.5, 2.6, 2.5, 1.0, 1.2, 4.0, 0.9, 4.5, 0.9, float("nan"), 0.9]


def cases(keep=lambda name: True):
    return [
        pytest.param(name, options, id=f"{name}-{index}")
        for name in filter(keep, SETTINGS)
        for index, options in enumerate(SETTINGS[name])
    ]


def takes(function, argument):
    return lambda name: (
        argument in inspect.signature(getattr(getattr(rl.optim.lr_scheduler, name), function)).parameters
    )


def optimizer_of(t, kind="SGD", rate=float):
    return getattr(t.optim, kind)([{"params": [t.ones(1)], "lr": rate(lr)} for lr in (1.0, 0.5)])


def schedule(t, optimizer, name, options=None):
    options = copy.deepcopy(SETTINGS[name][0] if options is None else options)
    if "schedulers" in options:
        options["schedulers"] = [schedule(t, optimizer, each) for each in options["schedulers"]]
    return getattr(t.optim.lr_scheduler, name)(optimizer=optimizer, **options)


def plain(value):
    """State in a form that `assert_same` looks into, and in which 1 is 1.0."""
    if isinstance(value, dict):
        return [(key, plain(value[key])) for key in sorted(value) if key != "params"]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, torch.Tensor | rl.Tensor):
        return value.clone()
    return (
        1.0 + value
        if type(value) in (int, float) and abs(value) < 1e-12
        else float(value)
        if type(value) is int
        else value
    )


def run(scheduler, epochs=range(12)):
    history = [plain(scheduler.optimizer.param_groups)]
    for epoch in epochs:
        scheduler.optimizer.step()
        scheduler.step(*[METRICS[epoch]] * hasattr(scheduler, "patience"))
        history.append(plain([scheduler.optimizer.param_groups, scheduler.get_last_lr()]))
    return history


def test_the_table_has_all_of_pytorchs_schedulers():
    assert (
        {*SETTINGS, "LRScheduler"}
        == set(torch.optim.lr_scheduler.__all__)
        == set(rl.optim.lr_scheduler.__all__) - {"_LRScheduler"}
    )


@pytest.mark.parametrize("name", SETTINGS)
def test_signature_and_module(name):
    def program(t):
        kind = getattr(t.optim.lr_scheduler, name)
        arguments = [each for function in (kind, kind.step) for each in inspect.signature(function).parameters.values()]
        return [(each.name, each.kind, each.default) for each in arguments], kind.__module__.partition(".")[2]

    agree(program)


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize(("name", "options"), cases())
def test_rates_momentum_and_state(name, options, kind):
    def program(t):
        scheduler = schedule(t, optimizer_of(t, kind), name, options)
        return plain(scheduler.state_dict()), run(scheduler), plain(scheduler.state_dict())

    agree(program)


@pytest.mark.parametrize("name", SETTINGS)
def test_rates_that_are_tensors_are_written_in_place(name):
    def program(t):
        optimizer = optimizer_of(t, rate=t.tensor)
        rate = optimizer.param_groups[0]["lr"]
        return run(schedule(t, optimizer, name)), rate is optimizer.param_groups[0]["lr"]

    agree(program)


@pytest.mark.parametrize(("source", "target"), [(torch, rl), (rl, torch)], ids=["in", "out"])
@pytest.mark.parametrize(("name", "options"), cases())
def test_a_state_dict_from_either_library_goes_on_in_the_other(name, options, source, target):
    first, resumed = (schedule(t, optimizer_of(t), name, options) for t in (source, target))
    run(first, range(5))
    resumed.optimizer.load_state_dict(first.optimizer.state_dict())
    resumed.load_state_dict(pickle.loads(pickle.dumps(first.state_dict())))
    assert_same(run(resumed, range(5, 12)), run(first, range(5, 12)))


@pytest.mark.parametrize("name", SETTINGS)
def test_a_pickled_scheduler_goes_on_alike(name):
    scheduler = schedule(rl, optimizer_of(rl), name)
    run(scheduler, range(5))
    twin = pickle.loads(pickle.dumps(scheduler))
    assert run(twin, range(5, 12)) == run(scheduler, range(5, 12))


@pytest.mark.parametrize(("name", "options"), cases(takes("__init__", "last_epoch")))
def test_resuming_by_last_epoch(name, options):
    def program(t):
        optimizer = optimizer_of(t)
        run(schedule(t, optimizer, name, options), range(epoch + 1))
        optimizer.param_groups[1]["lr"] *= 0.7
        return run(schedule(t, optimizer, name, {**options, "last_epoch": epoch}), range(6))

    for epoch in (0, 3, 6):  # noqa: B007
        agree(program)


@pytest.mark.parametrize(
    ("name", "options"), cases(lambda name: takes("step", "epoch")(name) and "Plateau" not in name)
)
def test_jumping_to_an_epoch(name, options):
    def program(t):
        scheduler, history = schedule(t, optimizer_of(t), name, options), []
        scheduler.optimizer.step()
        for epoch in (4, None, 0, 13, 2, None, *[2.5, 6.25, None] * ("Restarts" in name)):
            scheduler.step(epoch)
            history.append(plain([scheduler.get_last_lr(), scheduler.last_epoch]))
        return history

    agree(program)


@pytest.mark.filterwarnings("ignore:.*before `optimizer.step")  # both libraries say so of a nested first step
@pytest.mark.parametrize("name", [name for name in SETTINGS if name != "ReduceLROnPlateau"])
def test_combining_with_another(name):
    def combined(t, kind, names, **options):
        return run(schedule(t, optimizer_of(t), kind, {"schedulers": names, **options}))

    for names in ([name, "LinearLR"], ["LinearLR", name]):
        agree(lambda t, names=names: combined(t, "ChainedScheduler", names))
        if "schedulers" not in SETTINGS[names[1]][0]:  # which PyTorch cannot begin at a milestone
            agree(lambda t, names=names: combined(t, "SequentialLR", names, milestones=[4]))


@pytest.mark.parametrize("name", ["SequentialLR", "ChainedScheduler"])
def test_a_combination_begins_at_a_milestone_as_it_would_alone(name):
    def rates(scheduler):
        return [last for _, last in run(scheduler)[1:]]

    later = schedule(rl, optimizer_of(rl), "SequentialLR", {"schedulers": ["StepLR", name], "milestones": [3]})
    assert_same(rates(later)[3:], rates(schedule(rl, optimizer_of(rl), name))[:-3])


@pytest.mark.parametrize("base", ["LRScheduler", "_LRScheduler"])
def test_a_subclass(base):
    def program(t):
        class Warmup(getattr(t.optim.lr_scheduler, base)):
            def __init__(self, optimizer, steps):
                self.steps = steps
                super().__init__(optimizer)

            def get_lr(self):
                assert self._get_lr_called_within_step
                return [rate * min(1, self._step_count / self.steps) / (1 + self.last_epoch) for rate in self.base_lrs]

        scheduler = Warmup(optimizer_of(t), 4)
        return run(scheduler), plain(scheduler.state_dict())

    agree(program)
    both_refuse(lambda t: getattr(t.optim.lr_scheduler, base)(optimizer_of(t)))


@pytest.mark.parametrize("name", ["StepLR", "ReduceLROnPlateau"])
def test_a_group_that_is_added_later(name):
    def program(t):
        scheduler = schedule(t, optimizer_of(t), name)
        scheduler.optimizer.add_param_group({"params": [t.ones(1)]})
        return run(scheduler)

    agree(program)


BAD_SETTINGS = {
    "LambdaLR": [{"lr_lambda": [wave]}, {"lr_lambda": 0.5}],
    "MultiplicativeLR": [{"lr_lambda": [wave]}, {"lr_lambda": 0.5}],
    "ConstantLR": [{"factor": 1.5}],
    "LinearLR": [{"start_factor": 0}, {"end_factor": 2}],
    "CosineAnnealingWarmRestarts": [{"T_0": 0}, {"T_0": 1.5}, {"T_mult": 0}, {"eta_min": "0"}],
    "CyclicLR": [{"mode": "square"}, {"max_lr": [1.0]}, {"base_momentum": [0.1] * 3}],
    "OneCycleLR": [
        {"total_steps": None},
        {"total_steps": 0},
        {"total_steps": 5},
        {"total_steps": None, "epochs": 20},
        {"pct_start": 1.5},
        {"anneal_strategy": "sin"},
    ],
    "ReduceLROnPlateau": [{"factor": 1.0}, {"mode": "best"}, {"threshold_mode": "best"}, {"min_lr": [0]}],
    "SequentialLR": [{"milestones": []}, {"schedulers": []}, {"schedulers": ["StepLR", "ReduceLROnPlateau"]}],
    "ChainedScheduler": [{"schedulers": []}, {"schedulers": ["ReduceLROnPlateau"]}],
}


@pytest.mark.parametrize("name", BAD_SETTINGS)
def test_bad_settings_are_refused(name):
    for bad in BAD_SETTINGS[name]:
        both_refuse(lambda t, bad=bad: run(schedule(t, optimizer_of(t), name, {**SETTINGS[name][0], **bad})))


def test_the_wrong_optimizer_is_refused():
    both_refuse(lambda t: schedule(t, "optimizer", "StepLR"))
    both_refuse(lambda t: schedule(t, optimizer_of(t, "Adagrad"), "OneCycleLR"))
    both_refuse(lambda t: t.optim.lr_scheduler.ChainedScheduler([schedule(t, optimizer_of(t), "StepLR") for _ in "ab"]))
    with pytest.raises(KeyError, match="initial_lr"):
        rl.optim.lr_scheduler.StepLR(optimizer_of(rl), 2, last_epoch=3)


def test_one_cycle_with_no_steps_to_rise_in_starts_at_its_peak():
    assert rl.optim.lr_scheduler.OneCycleLR(optimizer_of(rl), 2.0, 10, pct_start=0.1).get_last_lr() == [2, 2]


def test_misuse_is_warned_of_and_good_use_is_not():
    scheduler = schedule(rl, optimizer_of(rl), "StepLR")
    with pytest.warns(UserWarning, match="before `optimizer.step"):
        scheduler.step()
    with pytest.warns(UserWarning, match="get_last_lr"):
        scheduler.get_lr()
    with pytest.warns(UserWarning, match="deprecated"):
        scheduler.step(3)
    with warnings.catch_warnings(action="error"):
        for name in SETTINGS:
            run(schedule(rl, optimizer_of(rl), name))
