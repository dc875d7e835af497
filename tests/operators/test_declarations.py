"""What every built-in operator declares is true. The operator table drives it all, so no names are listed."""

import contextlib

import pytest
import torch

import rushlight as rl
from rushlight._dispatch.call import map_tensors, split_keywords, tensors_in
from rushlight.schema import Aliasing, Kind
from tests.support import opinfo
from tests.support.operator_calls import (
    BUILT_IN,
    REFUSALS,
    Recorder,
    calls_that_no_guess_finds,
    invented_call,
    nested_calls,
    sparse_calls,
)


def calls_from_samples():
    with Recorder() as recorder:
        for entry in opinfo.ENTRIES.values():
            dtype = opinfo.supported_dtypes(entry)[0]
            for sample in opinfo.samples(
                entry, dtype, requires_grad=entry.supports_autograd and dtype.is_floating_point, most=6
            ):
                with contextlib.suppress(*REFUSALS):
                    results = tensors_in(opinfo.run(opinfo.our_function(entry), opinfo.both_calls(sample)[0]))
                    rl.autograd.backward([each.abs().sum() for each in results if each.requires_grad])
        calls_that_no_guess_finds()
    return {operator: found for operator, found in recorder.calls.items() if found}


def test_opcheck_passes_on_every_built_in_operator():
    calls, faults = calls_from_samples() | nested_calls() | sparse_calls(), []
    for operator in sorted(BUILT_IN, key=lambda each: each._traits.functional is not None):
        if operator not in calls and (invented := invented_call(operator, calls)) is not None:
            calls[operator] = [invented]
        if operator not in calls:
            faults.append(f"found no arguments for {operator.schema}")
        for arguments in calls.get(operator, ()):
            is_differentiable = operator.schema.kind is not Kind.OUT and {rl.Tag.pointwise, rl.Tag.reduction} & set(
                operator.tags
            )
            marked = map_tensors(
                lambda each, on=is_differentiable or operator.is_view: each.detach().requires_grad_(
                    bool(on) and each.is_floating_point()
                ),
                arguments,
            )
            try:
                rl.library.opcheck(operator, *split_keywords(operator, marked))
            except (AssertionError, *REFUSALS) as error:
                # `_unsafe_view` hides its alias on purpose.
                if not (operator._traits.view and not operator.is_view and "undeclared alias" in str(error)):
                    faults.append(f"{operator}: {error!r}")
    assert not faults, "\n".join(dict.fromkeys(faults))


def test_a_tensor_with_no_data_is_not_taken_for_a_number():
    assert rl.where(rl.ones(2, dtype=rl.bool, device="meta"), rl.ones((), device="meta"), 0).shape == (2,)


def shared_with_pytorch():
    for operator in BUILT_IN:
        packet = getattr(torch.ops.aten, operator.schema.name, None)
        if (overload := operator.schema.overload or "default") in getattr(packet, "overloads", list)():
            yield operator, getattr(packet, overload)


def test_is_view_agrees_with_pytorch_except_where_we_declare_an_alias_that_it_hides():
    pairs = [(ours, theirs) for ours, theirs in shared_with_pytorch() if ours.is_view != theirs.is_view]
    assert [str(ours) for ours, _ in pairs if ours.aliasing is not Aliasing.SOMETIMES] == []


@pytest.mark.parametrize("tag", ["reduction", "view_copy"])
def test_what_pytorch_tags_is_tagged(tag):
    tagged = [ours for ours, theirs in shared_with_pytorch() if getattr(torch.Tag, tag) in theirs.tags]
    tagged = [each for each in tagged if "scatter" not in each.schema.name]  # it calls slice_scatter a view_copy
    assert tagged
    assert [str(each) for each in tagged if rl.Tag[tag] not in each.tags] == []


@pytest.mark.parametrize("name", ["arange", "xlogy", "rand", "randn", "randint", "randperm"])
def test_irregular_overload_names_are_pytorchs(name):
    ours, theirs = (getattr(library.ops.aten, name).overloads() for library in (rl, torch))
    assert sorted(ours) == sorted(theirs)
