"""Puts a derivative that is written with `setup_context` and `backward` in the form of a declared one."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from rushlight._core import keys
from rushlight._core.keys import with_keys
from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.table import Function, Operator
from rushlight.autograd.function import FunctionCtx
from rushlight.library._library import as_users_see


class UserDerivative:
    def __init__(self, operator: Operator, backward: Function, setup_context: Function | None) -> None:
        self._operator, self._backward, self._setup_context = operator, backward, setup_context
        self._positional = [each for each in operator.schema.arguments if not each.is_keyword_only]

    def rules(self) -> dict[str, Function]:
        names = ", ".join(each.name for each in self._positional if each.type.is_tensor)
        return {names: lambda optional_grads, context: self._apply(optional_grads, *context)} if names else {}

    def context(self, arguments: Sequence[Any], result: Any) -> tuple[Any, Sequence[Tensor | None]]:
        """See `context` in Note [Derivatives]."""
        ctx = FunctionCtx()
        args, kwargs = as_users_see(self._operator, arguments)
        ctx.needs_input_grad = tuple(any(each.requires_grad for each in tensors_in(value)) for value in args)
        if self._setup_context is not None:
            with with_keys(on=keys.NO_GRAD):
                if kwargs:
                    self._setup_context(ctx=ctx, inputs=args, keyword_only_inputs=kwargs, output=result)
                else:
                    self._setup_context(ctx, args, result)
        to_save, ctx._to_save = ctx._to_save, ()
        results = (result,) if len(self._operator.schema.returns) == 1 else result
        return (ctx, *map_tensors(lambda tensor: tensor._layout_, (args, results))), to_save

    def _apply(self, grads: Any, state: tuple[Any, ...], saved: Sequence[Tensor | None]) -> Any:
        ctx, inputs, results = copy.copy(state[0]), state[1], state[2]
        ctx._to_save = saved
        listed = grads if isinstance(grads, list) else [grads]
        some, remaining = tensors_in(listed)[0], iter(listed)

        def gradient_for(layout: Any) -> Any:
            if isinstance(layout, tuple):
                return [gradient_for(each) for each in layout]
            grad = next(remaining)
            return (
                some.new_zeros(layout.shape, dtype=layout.dtype)
                if grad is None and layout and ctx._materializes
                else grad
            )

        pairs = zip(self._operator.schema.returns, results, strict=True)
        returned = as_user_code(
            self._backward, ctx, *(gradient_for(layout) if each.type.is_tensor else None for each, layout in pairs)
        )
        returned = returned if isinstance(returned, tuple) else (returned,)
        if len(returned) != len(inputs):
            raise RuntimeError(
                f"the backward of {self._operator} returned {len(returned)} gradients for {len(inputs)} positional "
                "arguments"
            )
        found = []
        for argument, given, grad in zip(self._positional, inputs, returned, strict=True):
            if argument.type.is_tensor and argument.type.is_list:
                grad = [None] * len(given or ()) if grad is None else grad
                if len(grad) != len(given or ()):
                    raise RuntimeError(
                        f"the backward of {self._operator} returned {len(grad)} gradients for the {len(given)} "
                        f"tensors in `{argument.name}`"
                    )
            if argument.type.is_tensor:
                found.append(grad)
        return found if len(found) > 1 else found[0]
