"""GradScaler on the CPU."""

import math

import pytest

import rushlight as rl
from tests.support.oracle import agree


def problem(t, **options):
    weight = t.ones(2, requires_grad=True)
    return weight, t.optim.SGD([weight], lr=0.125), t.amp.GradScaler("cpu", **options)


@pytest.mark.parametrize("clips", [False, True])
def test_the_scale_grows_and_backs_off_and_bad_steps_are_skipped(clips):
    def program(t):
        weight, optimizer, scaler = problem(t, init_scale=8, growth_factor=4.0, backoff_factor=0.125, growth_interval=2)
        seen = []
        for factor in (1, 1, 1, math.inf, 1, math.nan, 1, 1):
            optimizer.zero_grad()
            scaler.scale((weight.square() * factor).sum()).backward()
            seen.append(weight.grad.clone())
            if clips:
                scaler.unscale_(optimizer)
                t.nn.utils.clip_grad_norm_([weight], 1.0)
            scaler.step(optimizer)
            scaler.update()
            seen += [weight.detach().clone(), scaler.get_scale(), scaler.state_dict()]
        return seen

    agree(program)


def test_a_new_scale_and_a_state_dict():
    def program(t):
        weight, _, scaler = problem(t, growth_interval=7)
        scaled = scaler.scale([weight, (t.ones(()).half(),)])
        scaler.update(3.0)
        resumed = t.amp.GradScaler("cpu")
        resumed.load_state_dict(scaler.state_dict())
        return scaled, resumed.state_dict(), resumed.is_enabled(), t.amp.GradScaler("cpu", enabled=False).get_scale()

    agree(program)


def test_the_scale_stays_finite():
    weight, optimizer, scaler = problem(rl, init_scale=2.0**127, growth_interval=1)
    scaler.scale(weight.sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    assert (scaler.get_scale(), weight.tolist()) == (2.0**127, [0.875] * 2)


@pytest.mark.parametrize("scales", [False, True])
@pytest.mark.parametrize("in_closure", [False, True])
def test_gradients_are_unscaled_exactly_if_they_were_scaled(scales, in_closure):
    weight, optimizer, scaler = problem(rl)

    def closure():
        optimizer.zero_grad()
        (scaler.scale(weight.sum()) if scales else weight.sum()).backward()

    for _ in range(2):
        if in_closure:
            scaler.step(optimizer, closure)
        else:
            closure()
            scaler.unscale_(optimizer)
            scaler.step(optimizer)
    assert weight.tolist() == [0.75] * 2
