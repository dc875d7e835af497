"""Operations with a hand-written derivative."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from rushlight._autograd.anomaly import note_origin
from rushlight._autograd.engine import on_device, plain
from rushlight._autograd.graph import Bundle, Edges, Node, port_of, set_edge
from rushlight._autograd.mapping import call_users_rule, mapped_by_all, shared_edge
from rushlight._autograd.saved import already_freed, restore_chosen, save_chosen, with_edge
from rushlight._autograd.views import Creation, check_writable, current_edge, rebase
from rushlight._core import autocast_state, keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.layout import Layout
from rushlight._core.lazy import claim
from rushlight._core.levels import Level
from rushlight._core.mapped import VmapLevel, all_levels
from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor, alias_in_kind, untracked_alias
from rushlight._dispatch.table import ops

if TYPE_CHECKING:
    from rushlight._autograd.engine import Run


class FunctionCtx:
    """What a Function's `forward` leaves for its `backward` and `jvp`. Any attribute may be set on it."""

    needs_input_grad: tuple[bool, ...] = ()

    _to_save: Sequence[Tensor | None] = ()
    _for_forward: Sequence[Tensor | None] = ()
    _dirty: Sequence[Tensor] = ()
    _constant: Sequence[Tensor] = ()
    _materializes = True
    _node: weakref.ref[_FunctionNode] | None = None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`. Unlike attributes, they are checked for writes and freed after use."""
        self._to_save = _checked("save_for_backward", tensors)

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `jvp`."""
        self._for_forward = _checked("save_for_forward", tensors)

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that `forward` wrote in place. It must also return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the outputs that have no gradient."""
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Whether a missing gradient or tangent arrives as zeros, as it does by default, or as None."""
        self._materializes = value

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` kept, or in `jvp` what `save_for_forward` did."""
        node = None if self._node is None else self._node()
        return tuple(self._for_forward or self._to_save) if node is None or self._for_forward else node.restored()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: object) -> None: ...


def _checked(caller: str, tensors: Sequence[Any]) -> Sequence[Tensor | None]:
    for index, tensor in enumerate(tensors):
        if not isinstance(tensor, Tensor | None):
            raise TypeError(f"{caller}(): expected tensors or None, but argument {index} is a {type(tensor).__name__}")
    return tensors


class Function:
    """Subclass it, define the static methods `forward` and `backward`, and call `apply`.

    `forward(ctx, *args)` runs without recording. If `setup_context(ctx, inputs, output)` is defined, it
    does the saving, and `forward` takes no `ctx`. `backward(ctx, *grads)` takes a gradient for each output
    and returns one, or None, for each input. `jvp(ctx, *tangents)` does the same for forward mode.

    Under `vmap` these run on mapped tensors, whatever `generate_vmap_rule` says. A `forward` that needs values, as for
    NumPy, comes with `setup_context` and `vmap(info, in_dims, *args)`, which gives the outputs and their `out_dims`.
    """

    generate_vmap_rule = False

    if TYPE_CHECKING:
        _node_class: ClassVar[type[_FunctionNode]]

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        cls._node_class = type(f"{cls.__name__}Backward", (_FunctionNode,), {"__slots__": ()})

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a custom autograd.Function must define forward()")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        raise NotImplementedError("this autograd.Function does not define setup_context()")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a custom autograd.Function must define backward() or vjp() to be differentiated")

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        raise NotImplementedError("a custom autograd.Function must define jvp() to be used in forward-mode AD")

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int | None, ...], *args: Any) -> Any:
        raise NotImplementedError("this autograd.Function does not define vmap()")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record this Function as the outputs' history."""
        has_setup = cls.setup_context is not Function.setup_context
        if has_setup or kwargs:
            bound = inspect.signature(cls.forward).bind(*(() if has_setup else (None,)), *args, **kwargs)
            bound.apply_defaults()
            args = (*bound.args[not has_setup :], *bound.kwargs.values())
            kwargs = bound.kwargs
        positional = args[: len(args) - len(kwargs)]
        is_recording = not modes.keys & keys.NOT_RECORDING
        edges = [current_edge(each) for each in args if isinstance(each, Tensor)] if is_recording else []
        ctx = FunctionCtx()
        ctx.needs_input_grad = tuple(isinstance(each, Tensor) and each.requires_grad for each in args)
        records = any(edges)

        with with_keys(on=keys.NO_GRAD, off=keys.FORWARD_AD):
            if modes.keys & keys.VMAP:
                returned, edges = _mapped_forward(cls, None if has_setup else ctx, positional, kwargs, edges)
            else:
                returned = cls.forward(*positional, **kwargs) if has_setup else cls.forward(ctx, *positional, **kwargs)
            if has_setup:
                cls.setup_context(ctx, args, returned)
            raw = returned if isinstance(returned, tuple) else (returned,)
            outputs = _own_outputs(ctx, args, raw, records)
        if records:
            cls._node_class(cls, ctx, args, edges).record(raw, outputs)
        if modes.keys & keys.FORWARD_AD:
            _push_tangents(cls, ctx, args, outputs)
        ctx._to_save = ctx._for_forward = ctx._dirty = ctx._constant = ()  # These tensors would make cycles.
        return tuple(outputs) if isinstance(returned, tuple) else outputs[0]


def _mapped_forward(
    function: type[Function],
    ctx: FunctionCtx | None,
    args: Sequence[object],
    kwargs: dict[str, Any],
    edges: list[Node | None],
) -> tuple[Any, list[Node | None]]:
    """What `forward` gives, and the edges for it. See Note [Gradients of shared tensors]."""
    inputs = [each for each in (*args, *kwargs.values()) if isinstance(each, Tensor)]
    levels, before = all_levels(inputs), list(map(untracked_alias, inputs))  # A write may map an input.
    versions = {id(each): each._counter_ and each._version for each in inputs}
    if levels and ctx is None and function.vmap is not Function.vmap:
        returned = call_users_rule(function.vmap, levels[-1], args, kwargs)
    else:
        returned = function.forward(*([] if ctx is None else [ctx]), *args, **kwargs)
    outputs = returned if isinstance(returned, tuple) else (returned,)
    levels = all_levels([*inputs, *(each for each in outputs if isinstance(each, Tensor))])
    if any(edges):
        made = [
            _mapped_output(levels, each, _among(each, inputs) and each._version != versions[id(each)])
            if isinstance(each, Tensor)
            else each
            for each in outputs
        ]
        returned = tuple(made) if isinstance(returned, tuple) else made[0]
    return returned, [shared_edge(edge, tensor, levels) for edge, tensor in zip(edges, before, strict=False)]


def _mapped_output(levels: Sequence[VmapLevel], output: Tensor, is_written_input: bool) -> Tensor:
    made = mapped_by_all(levels, output)
    return output.copy_(made) if is_written_input and made is not output else made


def _among(tensor: object, others: Sequence[object]) -> bool:
    return any(tensor is other for other in others)


def _own_outputs(ctx: FunctionCtx, inputs: Sequence[object], outputs: Sequence[object], records: bool) -> list[Any]:
    """The outputs, with an alias in place of each that has a history of its own to keep.

    A new tensor that is returned twice stays one tensor, so a write to it is a write to both results.
    """
    for tensor in ctx._dirty:
        if not (_among(tensor, outputs) and _among(tensor, inputs)):
            raise RuntimeError(
                "mark_dirty(): each tensor that it names must be both an input and an output of forward()"
            )
        if tensor._counter_ is not None:
            tensor._counter_[0] += 1
    owned: list[Any] = []
    for output in outputs:
        if isinstance(output, Tensor) and _among(output, ctx._constant) and output.requires_grad:
            output = output.detach()
        elif isinstance(output, Tensor) and not _among(output, ctx._dirty):
            if _among(output, inputs):
                output = output.detach() if output.requires_grad and not records else output[...]
            elif owned and _among(output, outputs[: len(owned)]):
                output = next(made for made, raw in zip(owned, outputs, strict=False) if raw is output)
            elif output._edge_ is not None and output._base is None:
                output = alias_in_kind(output) if output._keys_ & keys.SUBCLASS else untracked_alias(output)
            if output._base is not None and output._creation_ is not None:
                output._creation_ = Creation.CUSTOM_FUNCTION
        owned.append(output)
    return owned


class _Constant(Node):
    """The history of an input that was overwritten with values that have no gradient."""

    __slots__ = ()

    def backward(self, grad: Any, edges: Edges, run: Run) -> Sequence[Any]:
        return (None,)


class _FunctionNode(Node):
    __slots__ = ("_ctx", "_devices", "_function", "_input_devices", "_is_tensor", "_output_layouts")
    is_user_defined = True

    def __init__(self, function: type[Function], ctx: FunctionCtx, inputs: Sequence[object], edges: Edges) -> None:
        super().__init__(edges, None)
        self._function, self._ctx, self.ports = function, ctx, {}
        self._is_tensor = [isinstance(each, Tensor) for each in inputs]
        self.saved = [each for each in inputs if isinstance(each, Tensor)]  # `record` replaces this list.
        self._input_devices = [each._storage_.device for each in self.saved]
        if modes.keys & keys.ANOMALY:
            note_origin(self)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)

    def record(self, raw: Sequence[Any], outputs: Sequence[Any]) -> None:
        ctx, tensor_inputs = self._ctx, self.saved
        self._output_layouts: list[Layout | None] = [
            each._layout_ if isinstance(each, Tensor) else None for each in outputs
        ]
        differentiable = [
            index
            for index, layout in enumerate(self._output_layouts)
            if layout is not None and layout.is_differentiable and not _among(raw[index], ctx._constant)
        ]
        if len(outputs) == 1:
            self.layout = self._output_layouts[0]
        self._devices = [each._storage_.device if isinstance(each, Tensor) else None for each in outputs]
        for tensor in ctx._dirty:
            if not tensor._layout_.is_differentiable:
                continue
            check_writable(tensor)
            if tensor._base is not None and len(outputs) > 1:
                raise RuntimeError("a Function that writes to a view in place can return only that one tensor")

        self.saved = save_chosen(
            ctx._to_save, [each if index in differentiable else None for index, each in enumerate(outputs)]
        )
        ctx._node = weakref.ref(self)

        for tensor in ctx._dirty:
            if _among(tensor, ctx._constant) and tensor.requires_grad:
                rebase(tensor, _Constant((None,), tensor._layout_))
        for index in differentiable:
            output = outputs[index]
            edge = self if len(outputs) == 1 else port_of(self, index, len(outputs), output._layout_)
            if _among(output, ctx._dirty):
                rebase(output, edge, next(place for place, each in enumerate(tensor_inputs) if each is output))
                continue
            set_edge(output, edge)
            if output._base is not None:
                output._creation_ = Creation.MULTIPLE if len(differentiable) > 1 else Creation.CUSTOM_FUNCTION
                output._synced_ = output._counter_[0]

    def restored(self) -> tuple[Tensor | None, ...]:
        if self.saved is None:
            raise already_freed(self)
        return restore_chosen(self.saved, self, len(self._output_layouts))

    def backward(self, grad: Any, edges: Edges, run: Run) -> Sequence[Any]:
        grads = [grad]
        if grad is None or isinstance(grad, Bundle):
            grads = grads if grad is None else grad.listed()
            for index, layout in enumerate(self._output_layouts):
                if grads[index] is None and layout is not None and self._ctx._materializes:
                    kind = None if layout.has_strides else layout.kind
                    grads[index] = ops.aten.zeros(
                        layout.shape, dtype=layout.dtype, layout=kind, device=self._devices[index]
                    )
        function = self._function
        rule = function.vjp if function.backward is Function.backward else function.backward
        with with_keys(on=keys.AUTOCAST if autocast_state.state.settings.is_enabled else 0):
            returned = as_user_code(rule, self._ctx, *grads)
        if self.saved and not run.keeps_graph and any(edges):
            self.saved = None

        results, count = returned if isinstance(returned, tuple) else (returned,), len(self._is_tensor)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"{self.name()} returned an incorrect number of gradients: expected {count}, but got {len(results)}"
            )
        for index, (result, is_tensor) in enumerate(zip(results, self._is_tensor, strict=False)):
            if result is not None and not is_tensor:
                raise RuntimeError(f"{self.name()} returned a gradient for input {index}, which is not a tensor")
            if not isinstance(result, Tensor | None):
                raise TypeError(
                    f"{self.name()} returned a {type(result).__name__} for input {index}; expected a Tensor or None"
                )
        grads = [result for result, is_tensor in zip(results, self._is_tensor, strict=False) if is_tensor]
        origin = f"{self.name()} returned"
        return [
            each if each is None or edge is None else on_device(plain(each), place, origin)
            for each, edge, place in zip(grads, self.edges, self._input_devices, strict=True)
        ]


def _push_tangents(
    function: type[Function], ctx: FunctionCtx, inputs: Sequence[object], outputs: Sequence[object]
) -> None:
    levels: list[Any] = [level for level in Level.active() if level.bit == keys.FORWARD_AD]
    for level in levels:
        with level.beneath():
            tangents = [level.tangent_of(each) if isinstance(each, Tensor) else None for each in inputs]
            if all(tangent is None for tangent in tangents):
                continue
            for index, each in enumerate(inputs):
                if (
                    tangents[index] is None
                    and ctx._materializes
                    and isinstance(each, Tensor)
                    and each._layout_.is_differentiable
                ):
                    tangents[index] = each.new_zeros(each.shape)
            returned = function.jvp(ctx, *tangents)
            pushed = returned if isinstance(returned, tuple) else (returned,)
            if len(pushed) != len(outputs):
                raise RuntimeError(
                    f"{function.__name__}.jvp returned {len(pushed)} tangents for {len(outputs)} outputs"
                )
            for tensor in ctx._dirty:
                if _among(tensor, ctx._constant) and level.tangent_of(tensor) is not None:
                    level.write(tensor, tensor.new_zeros(tensor.shape))
            for output, tangent in zip(outputs, pushed, strict=True):
                if not isinstance(output, Tensor):
                    continue
                if tangent is None:
                    if not _among(output, ctx._dirty):
                        level.share(output, None)
                    elif level.tangent_of(output) is not None and not _among(output, ctx._constant):
                        raise RuntimeError(
                            f"{function.__name__}.jvp returned None for an input that forward() wrote in place. "
                            "Update its tangent in place, and return that."
                        )
                elif (tangent.shape, tangent.device) != (output.shape, output.device):
                    raise RuntimeError(
                        f"{function.__name__}.jvp returned a tangent of size {list(tangent.shape)} on {tangent.device} "
                        f"for an output of size {list(output.shape)} on {output.device}"
                    )
                elif _among(output, ctx._dirty):
                    level.write(output, tangent)
                else:
                    (level.give if output._base is None else level.adopt)(output, tangent)


class _Refusal(Node):
    __slots__ = ()

    def backward(self, grad: Any, edges: Edges, run: Run) -> Sequence[Any]:
        raise RuntimeError("trying to differentiate twice a function that was marked with @once_differentiable")


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that autograd cannot follow, so that a second derivative raises and is not silently wrong."""

    @functools.wraps(backward)
    def unrecorded(ctx: FunctionCtx, *grads: object) -> Any:
        with with_keys(on=keys.NO_GRAD):
            returned = backward(ctx, *grads)
        if modes.keys & keys.NO_GRAD:
            return returned
        # It depends on the gradients and on the inputs, so a pass that asks for either must meet the refusal.
        edges = [
            None if ctx._node is None else ctx._node(),
            *(current_edge(each) for each in grads if isinstance(each, Tensor)),
        ]

        def guarded(result: object) -> Any:
            return with_edge(result, _Refusal(edges, result._layout_)) if isinstance(result, Tensor) else result

        return tuple(map(guarded, returned)) if isinstance(returned, tuple) else guarded(returned)

    return unrecorded


claim("rushlight.autograd.function", Function, FunctionCtx, once_differentiable)
