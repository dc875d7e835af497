"""Layers whose weights are quantized."""

from rushlight.ao.nn.quantized import dynamic

__all__ = ["dynamic"]
