"""Layers, at the module paths that PyTorch has them."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from rushlight.nn._exports import lazy_exports as _lazy_exports

_FILES = {
    "_attention": "MultiheadAttention",
    "activation": "GELU LogSoftmax ReLU Sigmoid Softmax Tanh",
    "container": "ModuleDict ModuleList ParameterDict ParameterList Sequential",
    "dropout": "Dropout",
    "linear": "Bilinear Identity LazyLinear Linear",
    "loss": "CrossEntropyLoss",
    "module": "Module",
    "normalization": "LayerNorm",
    "rnn": "GRU GRUCell LSTM LSTMCell RNN RNNBase RNNCell RNNCellBase",
    "sparse": "Embedding",
    "transformer": "Transformer TransformerDecoder TransformerDecoderLayer TransformerEncoder TransformerEncoderLayer",
}

if _TYPE_CHECKING:
    from rushlight.nn.modules._attention import MultiheadAttention as MultiheadAttention
    from rushlight.nn.modules.activation import *
    from rushlight.nn.modules.container import *
    from rushlight.nn.modules.dropout import *
    from rushlight.nn.modules.linear import *
    from rushlight.nn.modules.loss import *
    from rushlight.nn.modules.module import *
    from rushlight.nn.modules.normalization import *
    from rushlight.nn.modules.rnn import *
    from rushlight.nn.modules.sparse import *
    from rushlight.nn.modules.transformer import *
else:
    __getattr__, __dir__ = _lazy_exports(__name__, _FILES)
