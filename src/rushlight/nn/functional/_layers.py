"""The layers of a transformer that are operators as they stand."""

from rushlight._operators.aten import linear, scaled_dot_product_attention

__all__ = ["linear", "scaled_dot_product_attention"]
