"""What modules and optimizers both do to gradients."""

from collections.abc import Iterable

from rushlight._core.tensor import Tensor


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    for parameter in parameters:
        if set_to_none:
            parameter.grad = None
        elif (grad := parameter.grad) is not None:
            # It stays the same object, for whoever holds it, but drops any history from `create_graph`.
            (grad.requires_grad_(False) if grad.is_leaf else grad.detach_()).zero_()
