"""Optimizers, and schedules for their learning rates. Each is loaded when it is first asked for."""

import typing as _typing

from rushlight._core.lazy import lazy_exports as _lazy_exports

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
    "swa_utils",
    "swap_in_optimizer_params_and_state",
]

if _typing.TYPE_CHECKING:
    from rushlight.optim import lr_scheduler, swa_utils
    from rushlight.optim._swapping import swap_in_optimizer_params_and_state
    from rushlight.optim.adadelta import Adadelta
    from rushlight.optim.adafactor import Adafactor
    from rushlight.optim.adagrad import Adagrad
    from rushlight.optim.adam import Adam
    from rushlight.optim.adamax import Adamax
    from rushlight.optim.adamw import AdamW
    from rushlight.optim.asgd import ASGD
    from rushlight.optim.lbfgs import LBFGS
    from rushlight.optim.muon import Muon
    from rushlight.optim.nadam import NAdam
    from rushlight.optim.optimizer import Optimizer
    from rushlight.optim.radam import RAdam
    from rushlight.optim.rmsprop import RMSprop
    from rushlight.optim.rprop import Rprop
    from rushlight.optim.sgd import SGD
    from rushlight.optim.sparse_adam import SparseAdam
else:
    # Each class has a module of its name, in lower case.
    _OTHERS = {"sparse_adam": "SparseAdam", "_swapping": "swap_in_optimizer_params_and_state"}
    _FILES = {name.lower(): name if name[0].isupper() else "" for name in __all__ if name not in _OTHERS.values()}
    __getattr__, __dir__ = _lazy_exports(__name__, _FILES | _OTHERS)
