"""Ragged batches: tensors whose components differ in size. See docs/ragged.md.

An operator on a nested tensor equals that operator on each component taken as a batch of one.
"""

from rushlight._api.interop import arrow as _arrow
from rushlight._dispatch.overrides import overridable as _overridable
from rushlight._transforms.ragged import constructors as _constructors

__all__ = [
    "as_nested_tensor",
    "from_arrow",
    "masked_select",
    "narrow",
    "nested_tensor",
    "nested_tensor_from_jagged",
    "to_padded_tensor",
]

as_nested_tensor = _overridable(_constructors.as_nested_tensor, __name__)
from_arrow = _overridable(_arrow.from_arrow, __name__)
masked_select = _overridable(_constructors.masked_select, __name__)
narrow = _overridable(_constructors.narrow, __name__)
nested_tensor = _overridable(_constructors.nested_tensor, __name__)
nested_tensor_from_jagged = _overridable(_constructors.nested_tensor_from_jagged, __name__)
to_padded_tensor = _overridable(_constructors.to_padded_tensor, __name__)
