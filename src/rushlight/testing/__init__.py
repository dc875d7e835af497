"""Help for writing tests."""

from rushlight.testing._comparison import assert_close
from rushlight.testing._creation import make_tensor, noncontiguous_like

__all__ = ["assert_close", "make_tensor", "noncontiguous_like"]
