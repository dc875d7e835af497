"""Convolution, as matrix products of filters and windows.

Note [Three products]
A convolution relates an image, a weight, and responses: one for each filter at each window. Any two give
the third, and these three products serve the plain operator, the transposed one, and all their derivatives.
Each has a native kernel. The composites here serve other dtypes and devices. They work through the windows
a block at a time, so scratch memory does not grow with the image or the batch.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from rushlight._backends.native import NativeCall, Packing
from rushlight._core import dtypes, formats, strides
from rushlight._operators import aten
from rushlight._operators.declare import NUMBERS, Layout, Shape, Tensor, composite, dtype, fused, require
from rushlight._operators.spatial.geometry import (
    Axis,
    as_volumes,
    axes_of,
    by_rank,
    check_at_least,
    check_image,
    fit_windows,
    native_windows,
    per_dim,
    window_counts,
)

_BLOCK_ELEMENTS = 1 << 21


class _Block(NamedTuple):
    """Some of the windows. The batch is its first axis, with a kernel of 1, so one product covers many samples."""

    elements: tuple[slice, ...]
    windows: tuple[slice, ...]
    axes: tuple[Axis, ...]

    def of_image(self, image: Tensor) -> Tensor:
        return image.transpose(0, 1)[:, *self.elements]

    def of_responses(self, responses: Tensor) -> Tensor:
        return responses.transpose(0, 1)[:, *self.windows]

    def patch_matrices(self, image: Tensor, groups: int) -> Tensor:
        _, kernel, stride, padding, dilation, windows = zip(*self.axes, strict=True)
        patches = aten._take_windows(_widened(self.of_image(image)), kernel, stride, padding, dilation, windows)
        return patches.view(groups, -1, math.prod(windows))

    def response_matrices(self, responses: Tensor, groups: int) -> Tensor:
        return _widened(self.of_responses(responses)).reshape(groups, responses.shape[1] // groups, -1)

    def add_patches(self, image: Tensor, matrices: Tensor) -> None:
        size, kernel, stride, padding, dilation, windows = zip(*self.axes, strict=True)
        self.of_image(image).add_(
            aten._add_windows(matrices.view(-1, *kernel, *windows), size, stride, padding, dilation)
        )


def _widened(tensor: Tensor) -> Tensor:
    return tensor.to(dtypes.arithmetic_type(tensor.dtype))


class _Products:
    """See Note [Three products]. Each takes two of the tensors and the shape of the third."""

    def __init__(
        self, stride: Shape, padding: Shape, dilation: Shape, transposed: bool, output_padding: Shape, groups: int
    ) -> None:
        self._lists = {"stride": stride, "padding": padding, "dilation": dilation}
        self.transposed, self._groups = transposed, groups

    def responses(self, image: Tensor, weight: Tensor, shape: Shape) -> Tensor:
        filters = self._filters(weight)
        responses = filters.new_zeros(shape)
        for block in self._blocks(image.shape, weight.shape, shape):
            part = block.of_responses(responses)
            part.copy_(filters.bmm(block.patch_matrices(image, self._groups)).view(part.shape))
        return responses

    def image(self, responses: Tensor, weight: Tensor, shape: Shape) -> Tensor:
        filters = self._filters(weight)
        image = filters.new_zeros(shape)
        for block in self._blocks(shape, weight.shape, responses.shape):
            block.add_patches(image, filters.mT.bmm(block.response_matrices(responses, self._groups)))
        return image

    def weight(self, responses: Tensor, image: Tensor, shape: Shape) -> Tensor:
        weight = image.new_zeros(shape, dtype=dtypes.arithmetic_type(image.dtype))
        for block in self._blocks(image.shape, shape, responses.shape):
            patches = block.patch_matrices(image, self._groups)
            weight.add_(block.response_matrices(responses, self._groups).bmm(patches.mT).view(shape))
        return weight

    def _filters(self, weight: Tensor) -> Tensor:
        return _widened(weight).reshape(self._groups, len(weight) // self._groups, math.prod(weight.shape[1:]))

    def _blocks(self, image: Shape, weight: Shape, responses: Shape) -> Iterator[_Block]:
        if 0 in (*image, *responses):
            return
        lists = per_dim("convolution", len(weight) - 2, **self._lists)
        axes = [Axis(image[0], 1, 1, 0, 1, image[0]), *axes_of(image[2:], weight[2:], *lists, responses[2:])]
        room = _BLOCK_ELEMENTS // (image[1] * math.prod(weight[2:]) + responses[1])
        cuts: list[list[slice]] = []
        for axis in reversed(axes):
            step = min(max(room, 1), axis.windows)
            cuts.insert(0, [slice(start, min(start + step, axis.windows)) for start in range(0, axis.windows, step)])
            room //= axis.windows
        for windows in itertools.product(*cuts):
            elements, parts = zip(*map(Axis.part, axes, windows), strict=True)
            yield _Block(elements, windows, parts)


def _check_channels(input: Layout, weight: Layout, bias: Layout | None, transposed: bool, groups: int) -> int:
    """The number of channels in the result."""
    if weight.ndim < 3 or input.ndim != weight.ndim:
        raise RuntimeError(
            f"expected an input and a weight with the same number of dimensions, at least 3, "
            f"but got shapes {list(input.shape)} and {list(weight.shape)}"
        )
    if groups < 1 or weight.shape[0] < groups or weight.shape[0] % groups:
        raise RuntimeError(
            f"expected a positive number of groups that share the weight's first dimension equally, "
            f"but got groups={groups} and a weight of shape {list(weight.shape)}"
        )
    taken, given = weight.shape[1] * groups, weight.shape[0]
    if transposed:
        taken, given = given, taken
    if input.shape[1] != taken:
        raise RuntimeError(
            f"expected an input with {taken} channels for groups={groups} and a weight of shape "
            f"{list(weight.shape)}, but got shape {list(input.shape)}"
        )
    if bias is not None and bias.shape != (given,):
        raise RuntimeError(f"expected a bias of shape [{given}], but got {list(bias.shape)}")
    return given


def _transposed_sizes(
    windows: Shape, kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape, output_padding: Shape
) -> Shape:
    check_at_least(1, kernel_size=kernel_size, stride=stride, dilation=dilation)
    check_at_least(0, padding=padding)
    if any(extra >= max(steps) for extra, *steps in zip(output_padding, stride, dilation, strict=True)):
        raise RuntimeError(
            f"expected output_padding smaller than either stride or dilation, "
            f"but got {list(output_padding)}, {list(stride)} and {list(dilation)}"
        )
    axes = axes_of(output_padding, kernel_size, stride, padding, dilation, windows)
    return tuple(
        (axis.windows - 1) * axis.stride + axis.span - 2 * axis.padding + extra
        for axis, extra in zip(axes, output_padding, strict=True)
    )


def _following(operands: tuple[Layout, ...], shape: Shape, element_type: dtype) -> Layout:
    """The layout of a result, which is channels-last if any operand is."""
    chosen = {strides.suggested_format(each) for each in operands} - {formats.contiguous_format}
    return strides.in_format(shape, chosen.pop() if chosen else None, element_type)


def _convolution_rule(
    input: Layout,
    weight: Layout,
    bias: Layout | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    output_padding: Shape,
    groups: int,
) -> Layout:
    channels = _check_channels(input, weight, bias, transposed, groups)
    *lists, output_padding = per_dim(
        "convolution", input.ndim - 2, stride=stride, padding=padding, dilation=dilation, output_padding=output_padding
    )
    check_at_least(0, output_padding=output_padding)
    stride, padding, dilation = lists
    geometry = input.shape[2:], weight.shape[2:], stride, padding, dilation
    sizes = _transposed_sizes(*geometry, output_padding) if transposed else window_counts(fit_windows(*geometry))
    if 0 not in input.shape[:2]:
        check_at_least(1, input_size=input.shape[2:], output_size=(channels, *sizes))
    return _following((input, weight), (input.shape[0], channels, *sizes), require(NUMBERS, input, weight, bias))


def _native_product(
    product: str, image: Layout, weight: Layout, responses: Layout, lists: tuple[Shape, Shape, Shape], groups: int
) -> NativeCall | None:
    """The call for one of the three products, still without operands. Shapes that disagree are declined."""
    stride, padding, dilation = per_dim(
        "convolution", weight.ndim - 2, stride=lists[0], padding=lists[1], dilation=lists[2]
    )
    agree = (
        image.ndim == weight.ndim == responses.ndim > 2
        and groups > 0
        and image.shape[:2] == (responses.shape[0], weight.shape[1] * groups)
        and responses.shape[1] == weight.shape[0]
        and weight.shape[0] % groups == 0
    )
    if not agree:
        return None
    return native_windows(
        f"convolution_{product}", weight.dtype, groups, lists=(weight.shape[2:], stride, padding, dilation)
    )


def _volumes(layout: Layout) -> tuple[Layout, Shape, Packing]:
    return layout, as_volumes(layout.shape, layout.ndim - 2), "none"


def _native_convolution(
    input: Layout,
    weight: Layout,
    bias: Layout | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    groups: int,
    result: Layout,
    name: str = "input",
) -> NativeCall | None:
    product, image, responses = ("image", result, input) if transposed else ("responses", input, result)
    call = _native_product(product, image, weight, responses, (stride, padding, dilation), groups)
    return call and call.read(name, *_volumes(input)).read("weight", *_volumes(weight)).read("bias", bias).result(
        *_volumes(result)
    )


def _native_input_backward(
    grad_output: Layout,
    weight: Layout,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    groups: int,
    result: Layout,
) -> NativeCall | None:
    return _native_convolution(
        grad_output, weight, None, stride, padding, dilation, not transposed, groups, result, "grad_output"
    )


def _native_weight_backward(
    grad_output: Layout,
    input: Layout,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    groups: int,
    result: Layout,
) -> NativeCall | None:
    given = {"grad_output": grad_output, "input": input}
    responses, image = reversed(given) if transposed else given
    call = _native_product("weight", given[image], result, given[responses], (stride, padding, dilation), groups)
    return call and call.read(responses, *_volumes(given[responses])).read(image, *_volumes(given[image])).result(
        *_volumes(result)
    )


_GEOMETRY = (
    "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups"
)


def _flops(input: Tensor, weight_shape: Shape, output: Tensor, transposed: bool) -> int:
    return 2 * (input if transposed else output).numel() * math.prod(weight_shape[1:])


@fused(
    f"convolution(Tensor input, Tensor weight, Tensor? bias, {_GEOMETRY}) -> Tensor",
    rule=_convolution_rule,
    native=_native_convolution,
    flops=lambda input, weight, result, transposed: _flops(input, weight.shape, result, transposed),
    derivative={
        "input": lambda grad, weight, input_shape, arguments: aten._convolution_input_backward(
            grad, weight, input_shape, *arguments
        ),
        "weight": lambda grad, input, weight_shape, arguments: aten._convolution_weight_backward(
            grad, input, weight_shape, *arguments
        ),
        "bias": lambda grad: grad.sum(tuple(range(2, grad.ndim)), dtype=dtypes.arithmetic_type(grad.dtype)).sum(0),
    },
    single_step=True,
    samples="input",
)
def convolution(input: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    """The cross-correlation of a batch with the filters in `weight`, or if `transposed` its adjoint, plus `bias`."""
    shape = _convolution_rule(input._layout_, weight._layout_, None if bias is None else bias._layout_, *geometry).shape
    products = _Products(*geometry)
    result = (products.image if products.transposed else products.responses)(input, weight, shape)
    if bias is not None:
        result.add_(bias.view(-1, *[1] * (input.ndim - 2)))
    return result.to(input.dtype)


@fused(
    f"_convolution_input_backward(Tensor grad_output, Tensor weight, SymInt[] input_size, {_GEOMETRY}) -> Tensor",
    rule=lambda grad_output, weight, input_size: _following(
        (grad_output, weight), input_size, require(NUMBERS, grad_output, weight)
    ),
    native=_native_input_backward,
    flops=lambda grad_output, weight, result, transposed: _flops(result, weight.shape, grad_output, transposed),
    derivative={
        "grad_output": lambda grad, weight, arguments: aten.convolution(grad, weight, None, *arguments[1:]),
        "weight": lambda grad, grad_output, weight_shape, arguments: aten._convolution_weight_backward(
            grad_output, grad, weight_shape, *arguments[1:]
        ),
    },
    samples="grad_output input_size",
)
def input_backward(grad_output: Tensor, weight: Tensor, input_size: Shape, *geometry: Any) -> Tensor:
    """The gradient of `convolution` for its input."""
    products = _Products(*geometry)
    return (products.responses if products.transposed else products.image)(grad_output, weight, input_size).to(
        weight.dtype
    )


@fused(
    f"_convolution_weight_backward(Tensor grad_output, Tensor input, SymInt[] weight_size, {_GEOMETRY}) -> Tensor",
    rule=lambda grad_output, input, weight_size: _following(
        (grad_output, input), weight_size, require(NUMBERS, grad_output, input)
    ),
    native=_native_weight_backward,
    flops=lambda grad_output, input, weight_size, transposed: _flops(input, weight_size, grad_output, transposed),
    derivative={
        "grad_output": lambda grad, input, arguments: aten.convolution(input, grad, None, *arguments[1:]),
        "input": lambda grad, grad_output, input_shape, arguments: aten._convolution_input_backward(
            grad_output, grad, input_shape, *arguments[1:]
        ),
    },
)
def weight_backward(grad_output: Tensor, input: Tensor, weight_size: Shape, *geometry: Any) -> Tensor:
    """The gradient of `convolution` for its weight."""
    products = _Products(*geometry)
    responses, image = (input, grad_output) if products.transposed else (grad_output, input)
    return products.weight(responses, image, weight_size).to(input.dtype)


def _convolve(name: str, rank: int, input: Tensor, *others: Any) -> Tensor:
    """`convolution` of a batch, or of one sample."""
    check_image(name, input._layout_.shape, rank, filled=0)
    if input.ndim == rank + 2:
        return aten.convolution(input, *others)
    return aten.convolution(input.unsqueeze(0), *others).squeeze(0)


@by_rank(
    "conv#d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[#] stride=1, SymInt[#] padding=0, "
    "SymInt[#] dilation=1, SymInt groups=1) -> Tensor",
    autocast="lower",
)
def conv(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: int,
) -> Tensor:
    """Convolution over # dimensions, with a weight of shape `(out_channels, in_channels / groups, *kernel_size)`."""
    return _convolve(f"conv{rank}d", rank, input, weight, bias, stride, padding, dilation, False, (0,), groups)


@by_rank(
    "conv#d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[#] stride=1, "
    'str padding="valid", SymInt[#] dilation=1, SymInt groups=1) -> Tensor',
    autocast="lower",
)
def conv_with_named_padding(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Shape,
    padding: str,
    dilation: Shape,
    groups: int,
) -> Tensor:
    """`padding` may be "valid", which is none, or "same", which keeps the input's size."""
    name = f"conv{rank}d"
    if padding not in ("valid", "same"):
        raise RuntimeError(f"{name}(): expected padding to be 'valid', 'same' or ints, but got {padding!r}")
    totals = [0]
    if padding == "same":
        if set(stride) != {1}:
            raise RuntimeError(f"{name}(): expected a stride of 1 with padding='same', but got {list(stride)}")
        kernel_size, dilation = per_dim(name, rank, kernel_size=weight._layout_.shape[2:], dilation=dilation)
        totals = [(size - 1) * step for size, step in zip(kernel_size, dilation, strict=True)]
    if any(total % 2 for total in totals):  # the odd one goes at the end
        input = aten.constant_pad_nd(input, [side for total in reversed(totals) for side in (0, total % 2)])
    return conv(rank, input, weight, bias, stride, tuple(total // 2 for total in totals), dilation, groups)


_TRANSPOSED = (
    "(Tensor input, Tensor weight, Tensor? bias=None, SymInt[#] stride=1, SymInt[#] padding=0, "
    "SymInt[#] output_padding=0, SymInt groups=1, SymInt[#] dilation=1) -> Tensor"
)


@by_rank(f"conv_transpose#d{_TRANSPOSED}", [1], autocast="lower")
@by_rank(f"conv_transpose#d.input{_TRANSPOSED}", [2, 3], autocast="lower")
def conv_transpose(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Shape,
    padding: Shape,
    output_padding: Shape,
    groups: int,
    dilation: Shape,
) -> Tensor:
    """The adjoint of `conv#d`, with a weight of shape `(in_channels, out_channels / groups, *kernel_size)`."""
    name = f"conv_transpose{rank}d"
    result = _convolve(name, rank, input, weight, bias, stride, padding, dilation, True, output_padding, groups)
    return result.contiguous() if rank == 3 else result


@composite(
    "conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor", expose="function", autocast="lower"
)
def conv_tbc(self: Tensor, weight: Tensor, bias: Tensor, pad: int) -> Tensor:
    """`conv1d` of an input [time, batch, channels], with a weight [width, channels in, channels out]."""
    return aten.conv1d(self.permute(1, 2, 0), weight.permute(2, 1, 0), bias, 1, pad).permute(2, 0, 1).contiguous()
