"""Models with 8-bit weights. See docs/precision.md."""

from rushlight.ao import nn, quantization

__all__ = ["nn", "quantization"]
