"""Puts the weights of a model's convolutions, and nothing else, in a memory format."""

from __future__ import annotations

from typing import TypeVar

from rushlight._core import formats
from rushlight.nn.modules.conv import Conv2d, Conv3d, ConvTranspose2d, ConvTranspose3d
from rushlight.nn.modules.module import Module

__all__ = ["convert_conv2d_weight_memory_format", "convert_conv3d_weight_memory_format"]

_Module = TypeVar("_Module", bound=Module)


def _converted(module: _Module, kinds: tuple[type[Module], ...], memory_format: formats.memory_format) -> _Module:
    for each in module.modules():
        if isinstance(each, kinds):
            each.weight.data = each.weight.detach().clone(memory_format=memory_format)
    return module


def convert_conv2d_weight_memory_format(module: _Module, memory_format: formats.memory_format) -> _Module:
    """Convert the weights of the 2-D convolutions within `module`, in place."""
    return _converted(module, (Conv2d, ConvTranspose2d), memory_format)


def convert_conv3d_weight_memory_format(module: _Module, memory_format: formats.memory_format) -> _Module:
    """Convert the weights of the 3-D convolutions within `module`, in place."""
    return _converted(module, (Conv3d, ConvTranspose3d), memory_format)
