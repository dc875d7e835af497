"""What dispatch modes and wrapper subclasses use, at the path that PyTorch has it."""

from collections.abc import Mapping, Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import returned_arguments
from rushlight._dispatch.python_mode import TorchDispatchMode
from rushlight._dispatch.table import Operator

__all__ = ["TorchDispatchMode", "is_traceable_wrapper_subclass", "return_and_correct_aliasing"]


def is_traceable_wrapper_subclass(t: object) -> bool:
    """Whether `t` is of a subclass that can be taken apart into the tensors that it wraps, and be made from them."""
    return isinstance(t, Tensor) and hasattr(t, "__tensor_flatten__") and hasattr(t, "__tensor_unflatten__")


def return_and_correct_aliasing(func: Operator, args: Sequence[Any], kwargs: Mapping[str, Any], out: Any) -> Any:
    """What a `__torch_dispatch__` should return: the arguments that `func` wrote, or else `out`.

    The dispatcher holds every result to the schema in any case, so here a wrapper can do without it.
    """
    given = dict(zip((argument.name for argument in func.schema.arguments), args, strict=False)) | dict(kwargs)
    written = tuple(given[argument.name] for argument in returned_arguments(func.schema))
    if not written or len(written) != len(func.schema.returns):
        return out
    return written[0] if len(written) == 1 else written
