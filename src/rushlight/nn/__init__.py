"""Neural networks: modules, their functional forms, and ways to initialise them."""

from rushlight.nn import functional as functional
from rushlight.nn import init as init
from rushlight.nn import utils as utils
from rushlight.nn.modules import *  # noqa: F403
from rushlight.nn.parameter import Parameter as Parameter
