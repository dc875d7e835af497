"""A number or a 0-d tensor that lies outside the range of an integer tensor's dtype."""

import operator

import pytest

import rushlight as rl
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.fusion import dispatch
from rushlight.schema import Kind
from tests.support.operator_calls import BUILT_IN, REFUSALS

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
INTEGERS = [rl.uint8, rl.int8, rl.int16, rl.uint16, rl.int32, rl.uint32, rl.int64, rl.uint64]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_comparisons_are_exact(dtype):
    limits = rl.iinfo(dtype)
    values = [limits.min, 0, 5, limits.max]
    for number in (limits.min - 1, limits.max + 1, limits.max + 6, -(2**70), 2**70):
        others = [number, rl.tensor(number)] if -(2**63) <= number < 2**63 else [number]
        for compare in COMPARISONS:
            for other in others:
                assert compare(rl.tensor(values, dtype=dtype), other).tolist() == [compare(v, number) for v in values]
        assert number not in rl.tensor(values, dtype=dtype)


def test_arithmetic_wraps_where_that_is_its_meaning():
    pixels = rl.tensor([5, 255], dtype=rl.uint8)
    assert (pixels + 257).tolist() == (pixels - -1).tolist() == pixels.clone().add_(257).tolist() == [6, 0]
    assert ((pixels * -1).tolist(), (pixels & -2).tolist(), (300 - pixels).tolist()) == ([251, 1], [4, 254], [39, 45])
    assert (rl.tensor([1]) + (2**64 - 1)).tolist() == (rl.tensor([1], dtype=rl.uint64) + -1).tolist() == [0]


def test_other_arithmetic_is_right_or_refused():
    pixels = rl.tensor([5, 255], dtype=rl.uint8)
    assert (pixels // 256).tolist() == (pixels >> 256).tolist() == (pixels << 257).tolist() == [0, 0]
    assert (pixels % 300).tolist() == pixels.clamp(min=-1).tolist() == pixels.clone().fmod_(-256).tolist() == [5, 255]
    assert pixels.minimum(rl.tensor(256)).tolist() == [5, 255]
    for call in (lambda: pixels // -1, lambda: pixels.maximum(rl.tensor(256)), lambda: rl.tensor([1]) // 2**63):
        with pytest.raises(RuntimeError, match="overflow"):
            call()


def takes_numbers(op):
    needed = [each.type for each in op.schema.arguments if not each.default]
    is_simple = all(each.base in ("Tensor", "Scalar") and not each.is_list for each in needed)
    return rl.Tag.pointwise in op.tags and op.schema.kind is Kind.FUNCTIONAL and is_simple


@pytest.mark.parametrize("op", list(filter(takes_numbers, BUILT_IN)), ids=str)
def test_every_pointwise_operator_gives_what_int64_does_or_refuses(op):
    places = [place for place, each in enumerate(op.schema.arguments) if each.type.base in ("Tensor", "Scalar")]
    for dtype, number in (rl.uint8, 258), (rl.uint8, -3), (rl.int8, 130), (rl.int8, -259):
        for stray in places if len(places) > 1 else ():

            def call(dtype, number=number, stray=stray):
                def value(place, argument):
                    if place == stray:
                        return rl.tensor(number) if argument.type.is_tensor else number
                    if argument.type.is_tensor:
                        return rl.tensor([1, 2, 3, 100], dtype=dtype)
                    return default_value(argument) if argument.default else 2

                return dispatch(op, *(value(*each) for each in enumerate(op.schema.arguments)))

            try:
                found, exact = call(dtype), call(rl.int64)
            except REFUSALS:
                continue
            rl.testing.assert_close(found, exact.to(found.dtype), equal_nan=True)
