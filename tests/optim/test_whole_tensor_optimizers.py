"""Adafactor and Muon train as PyTorch's do, also after their state has been saved and loaded."""

import numpy as np
import pytest
import torch

import rushlight as rl

MATRICES, OTHERS = [(6, 4), (3, 5)], [(2, 3, 4), (5,), ()]


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [
        ("Adafactor", {}, 1e-5),
        (
            "Adafactor",
            {"lr": 0.7, "beta2_decay": -0.3, "eps": (0.5, 2), "d": 1.1, "weight_decay": 0.1, "maximize": True},
            1e-5,
        ),
        ("Muon", {"lr": 0.1}, 0.02),
        (
            "Muon",
            {"lr": 0.1, "nesterov": False, "momentum": 0.5, "ns_steps": 2, "adjust_lr_fn": "match_rms_adamw"},
            0.02,
        ),
    ],
)
def test_it_trains_as_pytorchs_does(name, options, tolerance):
    def train(t):
        t.manual_seed(0)
        weights, state = [t.randn(shape, requires_grad=True) for shape in MATRICES + OTHERS * (name != "Muon")], None
        for _ in range(5):
            optimizer = getattr(t.optim, name)(weights, **options)
            optimizer.load_state_dict(state or optimizer.state_dict())
            optimizer.zero_grad()
            sum((each * t.randn(each.shape)).sin().sum() for each in weights).backward()
            optimizer.step()
            state = optimizer.state_dict()
        return np.concatenate([each.detach().numpy().ravel() for each in weights]), [
            list(each) for each in state["state"].values()
        ]

    (ours, our_keys), (theirs, their_keys) = train(rl), train(torch)
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    assert our_keys == their_keys


def test_muon_takes_only_matrices():
    with pytest.raises(ValueError, match="only matrices"):
        rl.optim.Muon([rl.ones(2, requires_grad=True)])
