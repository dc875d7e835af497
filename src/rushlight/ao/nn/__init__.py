"""Layers for quantized models."""

from rushlight.ao.nn import quantized

__all__ = ["quantized"]
