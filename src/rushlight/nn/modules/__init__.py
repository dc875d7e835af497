"""Layers, at the module paths that PyTorch has them."""

import typing as _typing

from rushlight._core.lazy import lazy_exports as _lazy_exports

_FILES = {
    "_attention": "MultiheadAttention",
    "linear_cross_entropy_options": "LinearCrossEntropyOptions",
    "activation": """
        CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid LogSoftmax Mish PReLU ReLU
        ReLU6 RReLU SELU SiLU Sigmoid Softmax Softmax2d Softmin Softplus Softshrink Softsign Tanh Tanhshrink Threshold
    """,
    "adaptive": "AdaptiveLogSoftmaxWithLoss",
    "batchnorm": "BatchNorm1d BatchNorm2d BatchNorm3d LazyBatchNorm1d LazyBatchNorm2d LazyBatchNorm3d SyncBatchNorm",
    "channelshuffle": "ChannelShuffle",
    "container": "ModuleDict ModuleList ParameterDict ParameterList Sequential",
    "conv": """
        Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d LazyConv1d LazyConv2d LazyConv3d
        LazyConvTranspose1d LazyConvTranspose2d LazyConvTranspose3d
    """,
    "distance": "CosineSimilarity PairwiseDistance",
    "dropout": "AlphaDropout Dropout Dropout1d Dropout2d Dropout3d FeatureAlphaDropout",
    "flatten": "Flatten Unflatten",
    "fold": "Fold Unfold",
    "instancenorm": """
        InstanceNorm1d InstanceNorm2d InstanceNorm3d LazyInstanceNorm1d LazyInstanceNorm2d LazyInstanceNorm3d
    """,
    "lazy": "",
    "linear": "Bilinear Identity LazyLinear Linear",
    "loss": """
        BCELoss BCEWithLogitsLoss CosineEmbeddingLoss CrossEntropyLoss GaussianNLLLoss HingeEmbeddingLoss HuberLoss
        CTCLoss MultiLabelMarginLoss
        KLDivLoss L1Loss LinearCrossEntropyLoss MSELoss MarginRankingLoss MultiLabelSoftMarginLoss MultiMarginLoss
        NLLLoss PoissonNLLLoss SmoothL1Loss SoftMarginLoss TripletMarginLoss TripletMarginWithDistanceLoss
    """,
    "module": "Module",
    "normalization": "GroupNorm LayerNorm LocalResponseNorm RMSNorm",
    "padding": """
        CircularPad1d CircularPad2d CircularPad3d ConstantPad1d ConstantPad2d ConstantPad3d ReflectionPad1d
        ReflectionPad2d ReflectionPad3d ReplicationPad1d ReplicationPad2d ReplicationPad3d ZeroPad1d ZeroPad2d ZeroPad3d
    """,
    "pixelshuffle": "PixelShuffle PixelUnshuffle",
    "pooling": """
        AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveAvgPool3d AdaptiveMaxPool1d AdaptiveMaxPool2d AdaptiveMaxPool3d
        AvgPool1d AvgPool2d AvgPool3d LPPool1d LPPool2d LPPool3d MaxPool1d MaxPool2d MaxPool3d MaxUnpool1d
        MaxUnpool2d MaxUnpool3d FractionalMaxPool2d FractionalMaxPool3d
    """,
    "rnn": "GRU GRUCell LSTM LSTMCell RNN RNNBase RNNCell RNNCellBase",
    "sparse": "Embedding EmbeddingBag",
    "transformer": "Transformer TransformerDecoder TransformerDecoderLayer TransformerEncoder TransformerEncoderLayer",
    "upsampling": "Upsample UpsamplingBilinear2d UpsamplingNearest2d",
    "utils": "",
}

if _typing.TYPE_CHECKING:
    from rushlight.nn.modules._attention import MultiheadAttention as MultiheadAttention
    from rushlight.nn.modules.activation import *
    from rushlight.nn.modules.adaptive import *
    from rushlight.nn.modules.batchnorm import *
    from rushlight.nn.modules.channelshuffle import *
    from rushlight.nn.modules.container import *
    from rushlight.nn.modules.conv import *
    from rushlight.nn.modules.distance import *
    from rushlight.nn.modules.dropout import *
    from rushlight.nn.modules.flatten import *
    from rushlight.nn.modules.fold import *
    from rushlight.nn.modules.instancenorm import *
    from rushlight.nn.modules.linear import *
    from rushlight.nn.modules.linear_cross_entropy_options import LinearCrossEntropyOptions as LinearCrossEntropyOptions
    from rushlight.nn.modules.loss import *
    from rushlight.nn.modules.module import *
    from rushlight.nn.modules.normalization import *
    from rushlight.nn.modules.padding import *
    from rushlight.nn.modules.pixelshuffle import *
    from rushlight.nn.modules.pooling import *
    from rushlight.nn.modules.rnn import *
    from rushlight.nn.modules.sparse import *
    from rushlight.nn.modules.transformer import *
    from rushlight.nn.modules.upsampling import *
else:
    __getattr__, __dir__ = _lazy_exports(__name__, _FILES)
