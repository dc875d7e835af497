"""Logs for TensorBoard, written by the tensorboardX package."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

from rushlight._core.dtypes import bfloat16
from rushlight._core.tensor import Tensor
from rushlight._core.unavailable import NO_COMPILER, refuse

try:
    import tensorboardX
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "rushlight.utils.tensorboard needs tensorboardX: pip install tensorboardX", name=error.name
    ) from error

__all__ = ["SummaryWriter"]


def _plain(value: Any) -> Any:
    """`value` with arrays and numbers for its tensors, since tensorboardX knows only PyTorch's."""
    if isinstance(value, Tensor):
        if not value.ndim:
            return value.item()
        return (value.float() if value.dtype is bfloat16 else value).numpy(force=True)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _taking_tensors(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def converting(*args: Any, **kwargs: Any) -> Any:
        return method(*map(_plain, args), **_plain(kwargs))

    return converting


class SummaryWriter(tensorboardX.SummaryWriter):  # type: ignore[misc]
    """Writes events to `log_dir`, by default a new folder under `runs`. Its `add_` methods take tensors."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        super().__init__(log_dir and os.fspath(log_dir), comment, purge_step, max_queue, flush_secs, filename_suffix)
        self.log_dir: str = self.logdir

    def get_logdir(self) -> str:
        """The folder that the events go to."""
        return self.log_dir

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        *,
        run_name: str | None = None,
        global_step: int | None = None,
    ) -> None:
        """Record hyperparameters and the metrics that they led to, in the folder `run_name`."""
        super().add_hparams(_plain(hparam_dict), _plain(metric_dict), run_name, global_step)

    def add_graph(self, *args: Any, **kwargs: Any) -> None:
        """Not available: it needs TorchScript."""
        refuse("SummaryWriter.add_graph", NO_COMPILER)


for _name, _method in vars(tensorboardX.SummaryWriter).items():
    if _name.startswith("add_") and _name not in vars(SummaryWriter):
        setattr(SummaryWriter, _name, _taking_tensors(_method))
