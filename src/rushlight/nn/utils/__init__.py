"""Tools that act on a model's parameters."""

import typing as _typing

from rushlight._core.lazy import lazy_exports as _lazy_exports

_FILES = {
    "clip_grad": "clip_grad_norm clip_grad_norm_ clip_grad_value_ clip_grads_with_norm_ get_total_norm",
    "convert_parameters": "parameters_to_vector vector_to_parameters",
    "fusion": "fuse_conv_bn_eval fuse_conv_bn_weights fuse_linear_bn_eval fuse_linear_bn_weights",
    "init": "skip_init",
    "memory_format": "convert_conv2d_weight_memory_format convert_conv3d_weight_memory_format",
    "parametrizations": "",
    "parametrize": "",
    "prune": "",
    "rnn": "",
    "spectral_norm": "remove_spectral_norm spectral_norm",
    "weight_norm": "remove_weight_norm weight_norm",
}

if _typing.TYPE_CHECKING:
    from rushlight.nn.utils import parametrizations as parametrizations
    from rushlight.nn.utils import parametrize as parametrize
    from rushlight.nn.utils import prune as prune
    from rushlight.nn.utils import rnn as rnn
    from rushlight.nn.utils.clip_grad import *
    from rushlight.nn.utils.convert_parameters import *
    from rushlight.nn.utils.fusion import *
    from rushlight.nn.utils.init import *
    from rushlight.nn.utils.memory_format import *
    from rushlight.nn.utils.spectral_norm import *
    from rushlight.nn.utils.weight_norm import *
else:
    __getattr__, __dir__ = _lazy_exports(__name__, _FILES)
