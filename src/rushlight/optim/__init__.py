"""Optimizers, and schedules for their learning rates. Each is loaded when it is first asked for."""

import importlib as _importlib
import typing as _typing

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "lr_scheduler",
    "swa_utils",
]

if _typing.TYPE_CHECKING:
    from rushlight.optim import lr_scheduler, swa_utils
    from rushlight.optim.adadelta import Adadelta
    from rushlight.optim.adagrad import Adagrad
    from rushlight.optim.adam import Adam
    from rushlight.optim.adamax import Adamax
    from rushlight.optim.adamw import AdamW
    from rushlight.optim.lbfgs import LBFGS
    from rushlight.optim.nadam import NAdam
    from rushlight.optim.optimizer import Optimizer
    from rushlight.optim.radam import RAdam
    from rushlight.optim.rmsprop import RMSprop
    from rushlight.optim.sgd import SGD
else:

    def __getattr__(name: str) -> _typing.Any:
        if name in map(str.lower, __all__):  # each class has a module of its name, in lower case
            return _importlib.import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}; it has {', '.join(__all__)}")
        globals()[name] = found = getattr(__getattr__(name.lower()), name)
        return found

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
