"""Ragged batches: tensors whose components differ in size. See docs/ragged.md.

An operator on a nested tensor equals that operator on each component taken as a batch of one.
"""

from rushlight._ragged.constructors import (
    as_nested_tensor,
    masked_select,
    narrow,
    nested_tensor,
    nested_tensor_from_jagged,
    to_padded_tensor,
)

__all__ = [
    "as_nested_tensor",
    "masked_select",
    "narrow",
    "nested_tensor",
    "nested_tensor_from_jagged",
    "to_padded_tensor",
]
