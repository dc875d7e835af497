"""A model's parameters as one vector, and back."""

from __future__ import annotations

from collections.abc import Iterable

from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """All their elements, end to end. Gradients flow back through it."""
    return aten.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Give each parameter its part of `vec`, whose memory it then shares."""
    listed = list(parameters)
    sizes = [parameter.numel() for parameter in listed]
    parts = checked_tensor("vector_to_parameters", vec).detach()[: sum(sizes)].split(sizes)
    for parameter, part in zip(listed, parts, strict=True):
        parameter.data = part.view_as(parameter)
