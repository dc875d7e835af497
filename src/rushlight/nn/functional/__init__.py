"""The layers of `nn` as functions. Those that are operators as they stand come straight from the table."""

from rushlight.nn.functional._activation import *  # noqa: F403
from rushlight.nn.functional._convolution import *  # noqa: F403
from rushlight.nn.functional._distance import *  # noqa: F403
from rushlight.nn.functional._dropout import *  # noqa: F403
from rushlight.nn.functional._embedding import *  # noqa: F403
from rushlight.nn.functional._layers import *  # noqa: F403
from rushlight.nn.functional._loss import *  # noqa: F403
from rushlight.nn.functional._normalization import *  # noqa: F403
from rushlight.nn.functional._pooling import *  # noqa: F403
from rushlight.nn.functional._resampling import *  # noqa: F403
