"""Every operator in scope, on PyTorch's own sample inputs, against PyTorch."""

import functools
from contextlib import contextmanager

import pytest
import torch
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo

import rushlight as rl
from tests.operators.differences import (
    DIFFERENTIABLE_ONCE,
    EXPECTED_FAILURES,
    INVARIANTS,
    KINKED_AT_ZERO,
    PINNED,
    ROUNDED_ONCE,
    SLACK,
    UNINITIALISED,
    rounded_once,
)
from tests.support import opinfo
from tests.support.depth import IS_THOROUGH
from tests.support.devices import under_test
from tests.support.oracle import assert_same, flatten, tensors_in, to_rushlight


class Comparison:
    def __init__(self, name):
        self.entry = opinfo.ENTRIES[name]
        self.ours = opinfo.our_function(self.entry)
        self.theirs = rounded_once(self.entry.op) if name in ROUNDED_ONCE else PINNED.get(name, self.entry.op)
        packet = getattr(rl.ops.aten, self.entry.name, None)
        self.is_view = packet is not None and all(each.is_view for each in packet._operators)
        self.invariant = INVARIANTS.get(name, lambda result: result)
        self.options = {"values": name not in UNINITIALISED, "slack": SLACK.get(name, 1)}

    @contextmanager
    def checking(self, what, sample):
        try:
            yield
        except Exception as error:
            error.add_note(f"while checking {what} of {sample.summary()}")
            raise

    def twins(self, sample):
        """The sample in non-contiguous tensors, unless both libraries refuse such a view; and as it is."""
        twin = sample.noncontiguous()
        if self.is_view and not succeeds(self.theirs, opinfo.call_of(twin)):
            assert not succeeds(self.ours, opinfo.both_calls(twin)[0])
            return [sample]
        return [twin, sample]

    def results(self, sample):
        ours, theirs = opinfo.both_calls(sample)
        return ours, theirs, opinfo.run(self.ours, ours), opinfo.run(self.theirs, theirs)

    def forward(self, sample):
        ours, theirs, our_result, their_result = self.results(sample)
        aliases = aliasing(their_result, theirs)
        has_fixed_strides = any(map(any, aliases)) or isinstance(self.entry, UnaryUfuncInfo | BinaryUfuncInfo)
        assert_same(our_result, their_result, strides=has_fixed_strides, values=False)
        assert_same(self.invariant(our_result), self.invariant(their_result), **self.options)
        assert aliasing(our_result, ours) == aliases
        if tensors_in(ours) or "device" in ours[1]:
            assert {each.device.type for each in tensors_in(our_result)} <= {under_test()}
        assert_same(tensors_in(ours), tensors_in(theirs), **self.options)

    def other_forms(self, sample):
        """The method, the in-place form and `out=` must agree with the function."""
        entry = self.entry
        ours, theirs, _, expected = self.results(sample)

        def check(result):
            assert_same(self.invariant(result), self.invariant(expected), **self.options)

        if entry.method_variant is getattr(torch.Tensor, entry.name, ...) and isinstance(sample.input, torch.Tensor):
            check(opinfo.run(getattr(rl.Tensor, entry.name), to_rushlight(theirs)))
        if entry.supports_out and not sample.kwargs.get("as_tuple") and tensors_in(expected) == flatten(expected) != []:
            outs = [rl.empty(0, dtype=to_rushlight(each.dtype), device=under_test()) for each in flatten(expected)]
            out = outs[0] if isinstance(expected, torch.Tensor) else tuple(outs)
            result = opinfo.run(self.ours, (ours[0], {**ours[1], "out": out}))
            assert result is None or all(a is b for a, b in zip(flatten(result), outs, strict=True))
            check(out if result is None else result)
        has_inplace = entry.inplace_variant is getattr(torch.Tensor, f"{entry.name}_", ...)
        if has_inplace and isinstance(sample.input, torch.Tensor) and not sample.broadcasts_input:
            args, kwargs = to_rushlight(theirs)
            if args[0].dtype is to_rushlight(expected.dtype) and args[0].is_contiguous():
                assert opinfo.run(getattr(rl.Tensor, f"{entry.name}_"), (args, kwargs)) is args[0]
                check(args[0])

    def gradients(self, sample, order):
        ours, theirs, our_result, their_result = self.results(sample)
        assert [each.requires_grad for each in tensors_in(our_result)] == [
            each.requires_grad for each in tensors_in(their_result)
        ]
        inputs = [(a, b) for a, b in zip(tensors_in(ours), tensors_in(theirs), strict=True) if b.requires_grad]
        outputs = zip(tensors_in(self.invariant(our_result)), tensors_in(self.invariant(their_result)), strict=True)
        for step in range(order):
            outputs = [(a, b) for a, b in outputs if b.requires_grad and a.requires_grad]
            if not (inputs and outputs):
                return
            upstream = [torch.randn_like(b, requires_grad=step + 1 < order) for _, b in outputs]
            our_upstream = to_rushlight(upstream)
            options = {"create_graph": step + 1 < order, "materialize_grads": True}
            grads = [
                library.autograd.grad(
                    [pair[side] for pair in outputs], [pair[side] for pair in inputs], weights, **options
                )
                for side, (library, weights) in enumerate([(rl, our_upstream), (torch, upstream)])
            ]
            assert_same(*grads, **self.options)
            # A gradient that is constant in one library but not in the other must then have a derivative of zero.
            inputs += list(zip(our_upstream, upstream, strict=True))
            outputs = [
                (a + 0 * inputs[-1][0].sum().real, b + 0 * inputs[-1][1].sum().real)
                for a, b in zip(*grads, strict=True)
            ]

    def tangents(self, sample):
        theirs = opinfo.call_of(sample)
        tangents = [torch.randn_like(each) if each.requires_grad else None for each in tensors_in(theirs)]

        def push_forward(library, function, call, tangents):
            forward_ad, remaining = library.autograd.forward_ad, iter(tangents)

            def dual(tensor):
                tangent = next(remaining)
                return tensor if tangent is None else forward_ad.make_dual(tensor.detach(), tangent)

            wrapper = opinfo.our_wrapper(self.entry) if library is rl else self.entry.gradcheck_wrapper
            # Where a function is defined only on Hermitian matrices, say, this keeps the tangents among them.
            function = functools.partial(wrapper, function)
            with forward_ad.dual_level():
                results = tensors_in(self.invariant(opinfo.run(function, map_tensors(dual, call))))
                pairs = [forward_ad.unpack_dual(each) for each in results]
                return [library.zeros_like(primal) if tangent is None else tangent for primal, tangent in pairs]

        expected = push_forward(torch, self.theirs, theirs, tangents)
        assert_same(push_forward(rl, self.ours, to_rushlight(theirs), to_rushlight(tangents)), expected, **self.options)


def map_tensors(function, value):
    if isinstance(value, dict):
        return {key: map_tensors(function, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_tensors(function, item) for item in value)
    return function(value) if isinstance(value, torch.Tensor | rl.Tensor) else value


def aliasing(result, call):
    """For each result, which of the arguments it shares memory with."""

    def address(tensor):
        return tensor.untyped_storage().data_ptr()

    return [
        [each.numel() > 0 and address(each) == address(given) for given in tensors_in(call)]
        for each in tensors_in(result)
    ]


def entries():
    """A quick run may leave out the sample on which an entry fails."""
    for name in opinfo.ENTRIES:
        reason = EXPECTED_FAILURES.get(name)
        yield pytest.param(name, marks=[pytest.mark.xfail(reason=reason, strict=IS_THOROUGH)] if reason else [])


@pytest.mark.parametrize("name", list(entries()))
def test_operator_agrees_with_pytorch(name):
    comparison = Comparison(name)
    entry = comparison.entry
    dtypes = opinfo.supported_dtypes(entry)
    for dtype in dtypes:
        most = opinfo.MOST_IN_FLOAT32 if dtype is dtypes[0] else opinfo.MOST_SAMPLES
        for sample in opinfo.samples(entry, dtype, most=most):
            for twin in comparison.twins(sample):
                with comparison.checking("the result", twin):
                    comparison.forward(twin)
        if not (entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")):
            continue
        is_double = dtype in (torch.float64, torch.complex128)
        for sample in opinfo.samples(entry, dtype, requires_grad=True, most=most):
            is_smooth = name not in DIFFERENTIABLE_ONCE and (name not in KINKED_AT_ZERO or sample.input.any())
            for twin in comparison.twins(sample):
                with comparison.checking("the gradients", twin):
                    comparison.gradients(twin, order=2 if is_double and is_smooth and entry.supports_gradgrad else 1)
            if is_double and entry.supports_forward_ad:
                with comparison.checking("the tangents", sample):
                    comparison.tangents(sample)
    for sample in opinfo.samples(entry, dtypes[0]):
        with comparison.checking("the other forms", sample):
            comparison.other_forms(sample)


@pytest.mark.parametrize("name", sorted(opinfo.ENTRIES.keys() - {"view_copy", "histogramdd"}))  # they refuse samples
def test_a_result_that_pytorch_can_view_flat_can_be_here(name):
    def relaid(tensor, place):
        return tensor.movedim(1, place).contiguous().movedim(place, 1) if tensor.ndim > 1 else tensor

    entry = opinfo.ENTRIES[name]
    for sample in opinfo.samples(entry, opinfo.supported_dtypes(entry)[0]):
        for place in (0, -1):
            call = map_tensors(functools.partial(relaid, place=place), opinfo.call_of(sample))
            ours = to_rushlight(call)
            if succeeds(entry.op, call):
                results = opinfo.run(opinfo.our_function(entry), ours), opinfo.run(entry.op, call)
                for found, expected in zip(*map(tensors_in, results), strict=True):
                    assert found.is_contiguous() or found.ndim == 1 or not expected.is_contiguous(), sample.summary()


def is_about_an_overlapping_source(case):
    text, sample = str(case.error_regex), case.sample_input
    if text == "unsupported operation":  # which is also how the refusal of an expanded `out` begins
        out = tensors_in(sample.kwargs["out"])[0]
        return 0 not in out.stride() and any(aliasing(out, (sample.input, sample.args))[0])
    return "single memory location" in text and "more than one" not in text


def succeeds(function, call):
    try:
        opinfo.run(function, call)
    except (TypeError, RuntimeError, IndexError, ValueError, AttributeError):
        return False
    return True


@pytest.mark.parametrize("name", [name for name, entry in opinfo.ENTRIES.items() if entry.error_inputs_func])
def test_what_pytorch_refuses_is_refused(name):
    entry = opinfo.ENTRIES[name]
    for case in entry.error_inputs("cpu"):
        if is_about_an_overlapping_source(case):
            continue  # we read an overlapping source first
        if "up to 64 dims" in str(case.error_regex):
            continue  # we refuse to make such a tensor at all
        ours, theirs = opinfo.both_calls(case.sample_input)
        if case.error_type is Exception and succeeds(entry.op, theirs):
            continue  # the database wrongly lists some calls with a Python number
        with (
            Comparison(name).checking(f"the error {case.error_regex!r}", case.sample_input),
            pytest.raises(case.error_type),
        ):
            opinfo.run(opinfo.our_function(entry), ours)


def test_the_scope_is_the_one_that_the_docs_state():
    assert (len(opinfo.op_db), len(opinfo.ENTRIES), len(EXPECTED_FAILURES)) == (702, 658, 11)
