"""Tools that act on a model's parameters."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from rushlight.nn._exports import lazy_exports as _lazy_exports

_FILES = {
    "clip_grad": "clip_grad_norm_ clip_grad_value_ get_total_norm",
    "rnn": "",
}

if _TYPE_CHECKING:
    from rushlight.nn.utils import rnn as rnn
    from rushlight.nn.utils.clip_grad import *
else:
    __getattr__, __dir__ = _lazy_exports(__name__, _FILES)
