"""Calling a module as a function of its parameters and buffers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rushlight._core.tensor import Tensor
from rushlight._operators import aten

if TYPE_CHECKING:
    from rushlight.nn import Module

Members = Mapping[str, Tensor]


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Members | Sequence[Members],
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """`module(*args, **kwargs)`, with the given tensors in place of the parameters and buffers of those names.

    With `tie_weights`, a tensor that has several names is replaced under all. If `strict`, the names must be
    exactly the module's. An `args` that is no tuple is the one argument.
    """
    given = _merged(parameter_and_buffer_dicts)
    own = dict([*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)])
    members = _tied(given, own) if tie_weights else dict(given)
    if strict and members.keys() != own.keys():
        raise RuntimeError(
            f"functional_call(): unexpected keys {sorted(members.keys() - own.keys())} "
            f"and missing keys {sorted(own.keys() - members.keys())}"
        )
    with contextlib.ExitStack() as stack:
        for name, tensor in members.items():
            stack.enter_context(_replaced(module, name, tensor, given))
        return module(*(args if isinstance(args, tuple) else () if args is None else (args,)), **(kwargs or {}))


def _merged(members: Members | Sequence[Members]) -> Members:
    if isinstance(members, Mapping):
        return members
    if not isinstance(members, Sequence) or not all(isinstance(each, Mapping) for each in members):
        raise ValueError(f"functional_call(): expected a dict or a sequence of dicts, but got {type(members).__name__}")
    merged: dict[str, Tensor] = {}
    for each in members:
        if repeated := merged.keys() & each.keys():
            raise ValueError(f"functional_call(): {sorted(repeated)} appear in more than one dict")
        merged.update(each)
    return merged


def _tied(given: Members, own: Members) -> dict[str, Tensor]:
    replacements: dict[int, Tensor] = {}
    for name in filter(own.__contains__, given):
        if replacements.setdefault(id(own[name]), given[name]) is not given[name]:
            raise ValueError(f"functional_call(): got different values for {name!r} and a name that is tied to it")
    return {**{name: replacements[id(each)] for name, each in own.items() if id(each) in replacements}, **given}


@contextlib.contextmanager
def _replaced(root: Module, name: str, tensor: Tensor | None, given: Members) -> Iterator[None]:
    """What the module assigns to that name meanwhile goes to `given`."""
    if tensor is not None and not isinstance(tensor, Tensor):
        raise TypeError(f"functional_call(): expected a tensor for {name!r}, but got {type(tensor).__name__}")
    path, _, attribute = name.rpartition(".")
    owner = root.get_submodule(path)
    tables: list[dict[str, Any]] = [owner._parameters, owner._buffers]
    table = next((each for each in tables if attribute in each), vars(owner))
    before = {attribute: table[attribute]} if attribute in table else {}
    table[attribute] = tensor
    try:
        yield
    finally:
        if table.get(attribute, tensor) is not tensor and name in given and isinstance(given, dict):
            given[name] = table[attribute]
        if before:
            table.update(before)
        else:
            table.pop(attribute, None)


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The parameters and the buffers of an ensemble, each stacked along a new dimension 0, as new leaves."""
    if len({(type(each), each.training) for each in models}) != 1:
        raise RuntimeError("stack_module_state(): expected at least one model, and all of one class and training mode")

    def stacked(members: list[dict[str, Tensor]]) -> dict[str, Tensor]:
        if any(
            [(name, tensor.requires_grad) for name, tensor in each.items()]
            != [(name, tensor.requires_grad) for name, tensor in members[0].items()]
            for each in members
        ):
            raise RuntimeError(
                "stack_module_state(): expected the models to have the same members, and to freeze the same"
            )
        return {
            name: aten.stack([each[name].detach() for each in members]).requires_grad_(first.requires_grad)
            for name, first in members[0].items()
        }

    return stacked([dict(each.named_parameters()) for each in models]), stacked(
        [dict(each.named_buffers()) for each in models]
    )


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Make each batch norm keep no running statistics, which examples could not share. Returns `root`."""
    from rushlight.nn.modules.batchnorm import _BatchNorm

    for module in root.modules():
        if isinstance(module, _BatchNorm) and module.track_running_stats:
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root
