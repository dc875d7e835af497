"""`DataParallel`, as it is on a machine with no accelerator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from rushlight.nn.modules.module import Module

_Wrapped = TypeVar("_Wrapped", bound=Module)


class DataParallel(Module, Generic[_Wrapped]):
    """Calls `module` on the whole batch, since there are no GPUs to split it over. State keys start with "module."."""

    def __init__(
        self, module: _Wrapped, device_ids: Sequence[Any] | None = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids: list[int] = []

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)
