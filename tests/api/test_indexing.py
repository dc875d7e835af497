"""`x[...]` and `x[...] = value`, against PyTorch. It has no negative steps, so those are compared with NumPy."""

import math
import warnings

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse, compare, to_rushlight

T = torch.tensor
SHAPE = (3, 4, 5)
MASK = torch.arange(60).view(SHAPE) % 7 < 3


class Subscripts:
    def __getitem__(self, index):
        return index


class Two:
    def __index__(self):
        return 2

    def __repr__(self):
        return "Two()"


at = Subscripts()

# fmt: off
INDICES = [
    # Integers, slices, None and the ellipsis.
    0, -1, at[1, 2], at[-3, 3, -5], at[()], at[:], at[...], None, at[None, None], at[1:], at[:-1], at[::2],
    at[1:100:2], at[-100:2], at[2:1], at[3:], at[:, 1], at[:, :, :], at[..., 1], at[1, ...], at[1, ..., 2],
    at[0, 1, 2, ...], at[..., None], at[None, ..., None, 0], at[:, None, 1:3, None, ::3], at[..., ...],
    at[..., 0, ...], at[: 2**70], at[-(2**70) :], at[:: 2**40], at[True:], np.int64(1), at[np.int8(-1), np.uint8(2)],
    Two(), at[Two() :], at[np.int32(1) : np.int64(3)], at[T(1) : T(3) : T(2)],
    # Booleans, and tensors with no dimensions.
    True, False, at[True, True], at[True, False], at[:, True], at[True, 1], at[1, True], at[..., False],
    at[True, :, True], at[None, True], at[True, [0, 2]], at[[1], :, True], at[False, [1]], T(True), T(False),
    at[:, T(True)], T(1), T(-1, dtype=torch.int32), T(1, dtype=torch.int8), at[T(1), T(2)], at[T(1), [0, 2]],
    at[:, T(1), :], T(1, dtype=torch.uint8), np.array(1),
    # Lists, arrays and tensors of integers.
    [0, 2], [-1, 0], [], [1], [np.int64(1), 0], range(2), at[[0, 2],], at[(0, 2),], at[:, [3, 0]], at[..., [4, -5]],
    at[:, []], at[[], []], at[[0, 1], [2, 3]], at[[0, 1], :, [2, 3]], at[:, [0, 1], [2, 3]], at[[0, 1], [2, 3], [4, 0]],
    at[[[0], [2]], [1, 3]], at[[[0], [2]], :, [1, 3]], at[[0, 1], None, [2, 3]], at[[0, 1], ..., [2, 3]],
    at[[0, 1], [2, 3], ..., [1, 1]], at[1, :, [0, 4]], at[[0, 2], 1, [0, 4]], at[[0, 2], 1:3], at[::2, [1], None],
    at[[[0, 1], [2, 1]], [[0, 1], [2, 3]]], at[[T(0), T(2)], :], at[:, range(1, 3)], at[[1], [0, 1, 2]], at[[7], []],
    np.array([2, 0]), np.array([[0], [1]], np.int32), np.array([2, 1, 0])[::2], np.array([1], np.int16),
    np.array([], np.int64), at[np.array([0, 1]), T([1, 2]), [3, 4]], T([2, 0]), T([[0], [1]], dtype=torch.int32),
    T([[0, 1], [2, 3]]).t().unsqueeze(0)[..., :1], at[:, T([[0, 1], [2, 3]]).t()], torch.zeros(2, 0, dtype=torch.int64),
    # Lists that are taken as tuples.
    [[0, 1], [2, 3]], [slice(1), 2], [None, 0], [..., 1], [T([0, 1]), T([1, 2])], [T(0), T(1)],
    # Masks.
    MASK, ~MASK, MASK & False, MASK | True, MASK[..., 0], MASK[:, 0, 0], at[:, MASK[0]], at[..., MASK[0, 0]],
    at[1, MASK[0]], at[MASK[..., 0], 2], at[MASK[..., 0], 1:3], at[None, MASK], at[MASK, None], at[MASK, ...],
    at[MASK[..., 0], [1]], at[[True, False, True], :, [0, 4]], at[[True, False, True], [True, True, False, False]],
    [True, False, True], at[[0], MASK[0]], MASK.numpy(), at[..., MASK[0], True],
    MASK.permute(2, 1, 0).contiguous().permute(2, 1, 0),
]

BAD_INDICES = [
    3, -4, at[0, 4], at[..., -6], at[0, 0, 0, 0], at[:, :, :, :], at[..., 0, 0, 0, 0], at[MASK, 0], 2**40, T(3),
    at[::0], at[:, ::0], at[1.0:], at["a":], at[::1.5], 1.0, at[0, 1.5], 1j, np.True_, {0}, {0: 1}, object,
    T(1.0), T([1.0]),
    T([1], dtype=torch.int16), T([1], dtype=torch.int8), [0, 3], [-4], at[:, [0, 4]], at[[0, 1], [0, 9]], T([2**40]),
    at[[0, 1], [0, 1, 2]], at[[0], [0], [0], [0]], at[False, [0, 1]], MASK[:2], MASK[0], MASK[None], [True, False],
    at[:, MASK[:, 0, 0]], at[MASK[..., 0], [0, 1]], at[[[0, 1], [2]], :], at[..., ..., 0],
]
# fmt: on

LAYOUTS = {
    "contiguous": lambda x: x,
    "permuted": lambda x: x.permute(2, 0, 1).contiguous().permute(1, 2, 0),
    "gaps": lambda x: x.unsqueeze(-1).expand(*x.shape, 2).contiguous()[..., 1],
}


@pytest.fixture(autouse=True)
def without_deprecations():
    """PyTorch warns about masks of bytes, and about lists that stand for tuples."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


def name_of(index):
    return " ".join(repr(index).split())[:60]


def counting(library, shape, start=0.0):
    return (library.arange(math.prod(shape), dtype=library.float64) + start).view(shape)


def for_library(library, index):
    return to_rushlight(index) if library is rl else index


def reading(index, shape=SHAPE, layout="contiguous"):
    """A program that gives the result, how it is tied to its source, and two orders of gradient."""

    def program(library):
        x = LAYOUTS[layout](counting(library, shape)).detach().requires_grad_()
        result = x[for_library(library, index)]
        is_view = result._base is x
        weights = counting(library, result.shape, 1).requires_grad_()
        (grad,) = library.autograd.grad(result, x, weights, create_graph=True)
        (second,) = library.autograd.grad((grad * grad).sum() + weights.sum(), weights)
        offset = result.storage_offset() if result.numel() else None
        return result, is_view, result is x, offset, grad.contiguous(), second.contiguous()

    return program


def writing(index, value_shape, shape=SHAPE, layout="contiguous"):
    """A program that gives the written tensor, and the gradients of its old contents and of the value."""

    def program(library):
        old, value = counting(library, shape).requires_grad_(), counting(library, value_shape, 100).requires_grad_()
        x = (LAYOUTS[layout])(old * 1)
        x[for_library(library, index)] = value
        return x, library.autograd.grad(x, (old, value), counting(library, shape, 1), materialize_grads=True)

    return program


@pytest.mark.parametrize("index", INDICES, ids=name_of)
def test_reading(index):
    for layout in LAYOUTS:
        agree(reading(index, layout=layout), strides=True)


@pytest.mark.parametrize("index", INDICES, ids=name_of)
def test_writing_tensors(index):
    picked = tuple(torch.empty(SHAPE)[index].shape)
    for layout in LAYOUTS:
        agree(writing(index, picked, layout=layout))
    for value_shape in [(), (1,), picked[1:], (1, 1, *picked), (*picked[:-1], 1)]:
        agree(writing(index, value_shape))


@pytest.mark.parametrize("index", INDICES, ids=name_of)
def test_writing_numbers(index):
    def program(library):
        x = counting(library, SHAPE)
        x[for_library(library, index)] = -1
        x[for_library(library, index)] *= 2.5
        return x

    agree(program)


@pytest.mark.parametrize("index", BAD_INDICES, ids=name_of)
def test_a_bad_index_is_refused_and_nothing_is_written(index):
    both_refuse(reading(index))
    both_refuse(writing(index, ()))
    x = counting(rl, SHAPE)
    with pytest.raises((IndexError, TypeError, ValueError, RuntimeError)):
        x[to_rushlight(index)] = -1
    assert_same(x, counting(torch, SHAPE))
    assert x._version == 0


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (2, 0)], ids=str)
@pytest.mark.parametrize(
    "index",
    [0, at[:], at[...], at[()], None, True, False, [], [0], [5], at[:, []], at[:, [1]], at[..., 0], T(True), T([True])],
    ids=name_of,
)
def test_tensors_without_dimensions_or_elements(shape, index):
    compare(reading(index, shape), strides=True)
    compare(writing(index, (), shape))


@pytest.mark.parametrize(
    "index", [0, at[1:], at[0, 0], [0, 1], at[[0], [1]], T([[True, False], [True, True]])], ids=name_of
)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int64", "uint8", "bool", "complex64"])
def test_values_are_converted_or_refused(index, dtype):
    numbers = [True, 3, -1, 300, 2.75, -1e10, 1e39, 1j, math.inf, math.nan, np.float64(1.5), np.int32(2)]
    tensors = [T(2.75), T(3), T([2.75]), T([3]), T([True]), T([[[2.0]]], dtype=getattr(torch, dtype)), torch.ones(7)]
    for value in [*numbers, *tensors, None, "a", [1, 2], np.ones(2)]:

        def program(library, value=value):
            x = library.zeros(2, 2, dtype=getattr(library, dtype))
            x[for_library(library, index)] = for_library(library, value)
            return x

        try:
            compare(program)
        except BaseException as error:
            error.add_note(f"while assigning {value!r}")
            raise


@pytest.mark.parametrize("index", [2**70, [2**70], "a", at[["a"], :]], ids=name_of)
def test_what_is_no_64_bit_integer_is_refused(index):
    with pytest.raises((IndexError, ValueError, RuntimeError), match=r"out of bounds|overflow|but got str"):
        rl.ones(2, 2)[index]


@pytest.mark.parametrize("mask", [MASK.byte(), MASK.byte().numpy()], ids=["tensor", "array"])
def test_bytes_are_a_mask(mask):
    agree(reading(mask))
    agree(writing(mask, (int(MASK.sum()),)))


def test_a_repeated_index_sums_gradients_and_is_written_once():
    agree(reading(at[[0, 0, -3, 1], :, [1, 1, 1, 1]]))
    agree(writing([2, 0, 2], (3, 4, 5)))


@pytest.mark.parametrize("index", [0, at[:], [0], T([True, False])], ids=name_of)
def test_writes_follow_the_rules_of_autograd(index):
    def to_a_leaf(library):
        library.ones(2, requires_grad=True)[for_library(library, index)] = 0

    def to_a_saved_result(library):
        y = library.ones(2, requires_grad=True).exp()
        y[for_library(library, index)] = 0
        y.sum().backward()

    def through_a_view(library):
        value, base = library.tensor(5.0, requires_grad=True), library.zeros(2, 2)
        base.t()[1][for_library(library, index)] = value
        return base, base._version, library.autograd.grad((base * base).sum(), value)

    both_refuse(to_a_leaf)
    both_refuse(to_a_saved_result)
    agree(through_a_view)


def test_an_index_that_changes_before_backward_is_noticed():
    def program(library):
        index = library.tensor([0, 1])
        picked = library.ones(3, requires_grad=True)[index]
        index[0] = 2
        picked.sum().backward()

    both_refuse(program)


def test_deleting_is_refused():
    both_refuse(lambda library: library.ones(2).__delitem__(0))


@pytest.mark.parametrize("index", [at[1, ::2, None], at[[0, 1], :, [2, 3]], at[True, ..., [1]]], ids=name_of)
def test_indexing_needs_no_data(index):
    def program(library):
        x = library.empty(SHAPE, device="meta")
        x[index] = 1
        return x[index].shape, x[index].is_meta

    assert repr(program(rl)) == repr(program(torch))


def test_a_source_that_overlaps_the_destination_is_read_first():
    for index, source in [(at[1:], at[:-1]), ([3, 2, 1, 0], at[:]), (np.array([False, True, True, True]), at[:3])]:
        array, x = np.arange(4), rl.arange(4)
        array[index], x[index] = array[source].copy(), x[source]
        assert x.tolist() == array.tolist()
    x = rl.tensor([1, 2, 0])
    x[x] = rl.tensor([7, 8, 9])
    assert x.tolist() == [9, 7, 8]


bounds = st.none() | st.integers(-5, 5)
shapes = st.lists(st.sampled_from([1, 2, 2, 3, 3, 4]), max_size=4).map(tuple)
quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@st.composite
def cases(draw):
    """A shape, and an index of any kinds that mostly fits it."""
    shape, items, dim, has_ellipsis = draw(shapes), [], 0, False
    kinds = st.sampled_from(["int", "slice", "slice", "list", "tensor", "mask", "none", "ellipsis", "bool"])
    listed = draw(st.lists(kinds, max_size=5))
    for place, kind in enumerate(listed):
        size = shape[dim] if dim < len(shape) else 1
        positions = st.integers(-size, size - 1)
        if kind == "none":
            items.append(None)
        elif kind == "bool":
            items.append(draw(st.booleans()))
        elif kind == "ellipsis" and not has_ellipsis:
            later = sum(each not in ("none", "bool", "ellipsis") for each in listed[place:])
            dim, has_ellipsis = max(dim, len(shape) - later), True
            items.append(...)
        elif kind == "mask" and dim < len(shape):
            covered = shape[dim : dim + (1 if has_ellipsis else draw(st.integers(1, 2)))]
            items.append(tensor_of(draw, st.booleans(), covered, torch.bool))
            dim += len(covered)
        elif kind != "ellipsis" and dim < len(shape):
            if kind == "tensor":
                items.append(
                    tensor_of(draw, positions, draw(st.sampled_from([(), (1,), (2,), (2, 1), (0,)])), torch.int64)
                )
            elif kind == "slice":
                items.append(slice(draw(bounds), draw(bounds), draw(st.none() | st.integers(1, 3))))
            else:
                items.append(draw(positions if kind == "int" else st.lists(positions, min_size=1, max_size=2)))
            dim += 1
    return shape, tuple(items)


def tensor_of(draw, elements, shape, dtype):
    return T([draw(elements) for _ in range(math.prod(shape))], dtype=dtype).view(shape)


@quick
@given(cases())
def test_any_index(case):
    shape, index = case
    if compare(reading(index, shape), strides=True):
        return
    picked = counting(torch, shape)[index]
    agree(writing(index, (), shape))
    if picked.unique().numel() == picked.numel():  # which of two writes to one place wins is not specified
        agree(writing(index, tuple(picked.shape), shape))


@quick
@given(shapes, st.data())
def test_negative_steps_are_as_in_numpy(shape, data):
    slices = st.builds(slice, bounds, bounds, st.sampled_from([-3, -2, -1, -1, 1, 2]))
    index = [data.draw(slices) for _ in shape]
    is_view = not shape or data.draw(st.booleans())
    if not is_view:
        index[data.draw(st.integers(0, len(shape) - 1))] = [-1]
    index = (*index, ...)
    array = counting(torch, shape).numpy()
    x = rl.tensor(array, requires_grad=True)

    result, expected = x[index], array[index]
    assert (result.tolist(), result.shape, result._base is x) == (expected.tolist(), expected.shape, is_view)
    if is_view:
        pairs = zip(expected.shape, result.stride(), expected.strides, strict=True)
        assert all(ours * 8 == theirs for size, ours, theirs in pairs if size > 1 and expected.size)

    values, grad = counting(rl, result.shape, 100), np.zeros(shape)
    grad[index] = array[index] = values.numpy()
    assert rl.autograd.grad(result, x, values)[0].tolist() == grad.tolist()
    x.detach()[index] = values
    assert x.tolist() == array.tolist()


@pytest.mark.parametrize(
    ("index", "dim"),
    [
        ((0, 1, 9), 2),
        ((None, 0, None, 9), 1),
        ((0, ..., 9), 2),
        ((True, 0, 9), 1),
        ((0, [9]), 1),
        ((None, 0, slice(None), [9]), 2),
        ((0, 1, [True, False]), 2),
    ],
)
def test_an_index_error_names_the_dimension_that_the_user_wrote(index, dim):
    with pytest.raises(IndexError, match=f"dimension {dim}"):
        rl.zeros(4, 5, 6)[index]
    with pytest.raises(IndexError, match=f"dimension {dim}"):
        rl.zeros(4, 5, 6)[index] = rl.zeros(())


def test_so_does_one_on_a_ragged_batch():
    batch = rl.nested.nested_tensor([rl.zeros(2, 3), rl.zeros(1, 3)])
    for index in (0, 0, 9), (slice(None), 0, 9):
        with pytest.raises(IndexError, match="dimension 2"):
            batch[index]
