"""The switch for PyTorch's fast inference in attention. Here it decides only memory order, and an encoder's padding."""

_is_enabled = True


def get_fastpath_enabled() -> bool:
    """Whether an encoder may give zeros at padded positions in inference."""
    return _is_enabled


def set_fastpath_enabled(value: bool) -> None:
    """With False, an encoder computes padded positions in inference as it does in training."""
    global _is_enabled
    _is_enabled = value
