"""Lends an optimizer to other parameters."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.optim.optimizer import Optimizer


@contextlib.contextmanager
def swap_in_optimizer_params_and_state(
    optimizer: Optimizer, swapin_parameters: Mapping[str, Tensor], swapin_optim_state: Mapping[str, Any]
) -> Iterator[None]:
    """Within the block, the optimizer steps these parameters, given in its own order, with this `state_dict()`.

    Writes to the state's tensors last. The optimizer's own parameters, state and settings come back afterwards.
    """
    groups, given = optimizer.param_groups, swapin_optim_state["param_groups"]
    keys = [key for group in given for key in group["params"]]
    sizes = [len(group["params"]) for group in groups]
    if sizes != [len(group["params"]) for group in given] or len(swapin_parameters) != len(keys):
        raise RuntimeError(f"expected parameters and a state for groups of {sizes} parameters")
    parameters = dict(zip(keys, swapin_parameters.values(), strict=True))
    own_state, own_groups = optimizer.state, [dict(group) for group in groups]
    try:
        states = swapin_optim_state["state"].items()
        optimizer.state = defaultdict(dict, {parameters[key]: dict(state) for key, state in states})
        for group, settings in zip(groups, given, strict=True):
            group.update(settings, params=[parameters[key] for key in settings["params"]])
        yield
    finally:
        optimizer.state = own_state
        for group, settings in zip(groups, own_groups, strict=True):
            group.clear()
            group.update(settings)
