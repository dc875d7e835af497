"""The tensor's side of autograd."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self

from rushlight._autograd.backward import backward
from rushlight._autograd.graph import AccumulateGrad, Node, RemovableHandle, add_hook, producer, set_edge
from rushlight._autograd.views import Recipe, current_edge, move
from rushlight._core import keys
from rushlight._core.levels import note_alias
from rushlight._core.mapped import levels_of
from rushlight._core.subclasses import copy_attributes
from rushlight._core.tensor import Tensor, is_wrapper, untracked_alias


class AutogradMethods(Tensor):
    __slots__ = ()

    @property
    def requires_grad(self) -> bool:
        """Whether operations on the tensor are recorded."""
        base = self._base
        return self._edge_ is not None or (base is not None and (base._edge_ is not None or hasattr(self, "_written_")))

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        if not isinstance(requires_grad, bool) or not self.is_leaf:
            raise RuntimeError("requires_grad must be a bool, and can only be changed on a leaf tensor; use detach()")
        self.requires_grad_(requires_grad)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Start or stop recording the operations on a leaf."""
        if not isinstance(requires_grad, bool):
            raise TypeError(f"requires_grad_(): expected a bool, but got {type(requires_grad).__name__}")
        if not self.is_leaf:
            if not requires_grad:
                raise RuntimeError(
                    "requires_grad_(): it can only be changed on a leaf tensor; use detach() for one with no history"
                )
        elif not requires_grad:
            set_edge(self, None)
        elif not self._layout_.is_differentiable:
            raise RuntimeError(
                f"only tensors of floating point and complex dtype can require gradients, but got {self.dtype}"
            )
        elif self._keys_ & keys.INFERENCE and not keys.modes.keys & keys.INFERENCE_MODE:
            raise RuntimeError(
                "an inference tensor cannot be made to require grad outside inference_mode; clone it first"
            )
        else:
            if self._keys_ & keys.MAY_DENSIFY:
                self.data = self.to_dense()
            if not hasattr(self, "_leaf_"):
                self._leaf_, self._grad = AccumulateGrad(self), self.grad
            set_edge(self, self._leaf_)
        return self

    @property
    def grad_fn(self) -> Node | None:
        """The node that made the tensor, or None for a leaf."""
        edge = current_edge(self)
        return None if type(edge) is AccumulateGrad else producer(edge)[0]

    @property
    def output_nr(self) -> int:
        """Which of its `grad_fn`'s results the tensor is."""
        return producer(current_edge(self))[1]

    @property
    def is_leaf(self) -> bool:
        """Whether the tensor has no recorded history."""
        return self.grad_fn is None

    @property
    def grad(self) -> Tensor | None:
        """What `backward` has accumulated for a leaf, or for a tensor that called `retain_grad`."""
        try:
            return self._grad
        except AttributeError:
            if self._edge_ is not None and type(self._edge_) is not AccumulateGrad:
                warnings.warn(
                    "the .grad attribute of a tensor that is not a leaf is not filled in by backward(); "
                    "call retain_grad() on it first, or read that of the leaf",
                    stacklevel=2,
                )
            return None

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None:
            if not isinstance(grad, Tensor):
                raise TypeError(f"expected a gradient to be a Tensor or None, but got {type(grad).__name__}")
            if grad is self or (grad.shape, grad.dtype, grad.device) != (self.shape, self.dtype, self.device):
                raise RuntimeError(
                    f"expected a gradient to be another tensor of dtype {self.dtype} and size {list(self.shape)} on "
                    f"{self.device}, but got {grad.dtype} and {list(grad.shape)} on {grad.device}"
                )
        self._grad = grad

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def data(self) -> Tensor:
        """The same elements with no history and a version of their own, so autograd never sees a write to it."""
        alias = untracked_alias(self.detach() if self._keys_ & keys.DISPATCHER else self)
        if keys.modes.keys & keys.INFERENCE_MODE:
            alias._keys_ |= keys.INFERENCE
        alias._counter_ = None if alias._keys_ & keys.INFERENCE else [0]  # type: ignore[assignment]
        return note_alias(alias)

    @data.setter
    def data(self, data: Tensor) -> None:
        if not isinstance(data, Tensor):
            raise TypeError(f"expected data to be a Tensor, but got {type(data).__name__}")
        if self.requires_grad and not data._layout_.is_differentiable:
            raise RuntimeError(
                f"the data of a tensor that requires grad must be floating point or complex, but got {data.dtype}"
            )
        if self.requires_grad and levels_of(self).keys() != levels_of(data).keys():
            raise RuntimeError(
                "under vmap, a tensor that requires grad cannot take the data of one that is mapped otherwise"
            )
        if (self._keys_ | data._keys_) & keys.DISPATCHER and (is_wrapper(self) or is_wrapper(data)):
            if type(data) is not type(self):
                raise RuntimeError(
                    f"a {type(data).__name__} is an incompatible tensor type for the data of a {type(self).__name__}"
                )
            copy_attributes(data.detach(), self, Tensor)  # A wrapper's elements are in its attributes.
        if self._base is not None:
            current_edge(self)
            self._base, self._keys_ = None, self._keys_ & ~keys.VIEW
        self._keys_ = self._keys_ & ~keys.OF_MEMORY | data._keys_ & keys.OF_MEMORY
        move(self, data._storage_, data._offset_, data._layout_)
        note_alias(self)

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Add this tensor's gradient to the `.grad` of the leaves that it depends on. See `autograd.backward`."""
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    def retain_grad(self) -> None:
        """Have `backward` fill in `.grad`, although the tensor is no leaf."""
        edge = _edge_for(self, "retain_grad")
        if type(edge) is not AccumulateGrad:
            edge.extend().retainer = weakref.ref(self)
            self._grad = getattr(self, "_grad", None)

    @property
    def retains_grad(self) -> bool:
        """Whether `retain_grad` was called on this tensor, which is no leaf."""
        extras = None if self._edge_ is None else self._edge_.extras
        return extras is not None and extras.retainer is not None and extras.retainer() is self

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook(grad)` whenever the gradient of the tensor's present value is found. It may return another."""
        return add_hook(_edge_for(self, "register_hook").extend().on_gradient, hook)

    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook(tensor)` on a leaf whenever its `.grad` has been updated."""
        edge = _edge_for(self, "register_post_accumulate_grad_hook")
        if type(edge) is not AccumulateGrad:
            raise RuntimeError("register_post_accumulate_grad_hook(): the tensor is not a leaf")
        return add_hook(edge.extend().after_accumulating, hook)

    def _view_func(self, new_base: Tensor) -> Any:
        """The view of `new_base` that this tensor is of its base. None if it is no view, or they lie differently."""
        base = self._base
        if base is None or not new_base._layout_.same_geometry(base._layout_) or new_base._offset_ != base._offset_:
            return None
        return self._view_func_unsafe(new_base)

    def _view_func_unsafe(self, new_base: Tensor) -> Any:
        """`_view_func`, with no check that `new_base` lies as the base does."""
        return None if self._base is None else Recipe(self, self._base).replay(new_base)

    def _rev_view_func_unsafe(self, new_view: Tensor) -> Any:
        """The inverse of `_view_func`: the base, as a view of `new_view`."""
        return None if self._base is None else Recipe(self, self._base).invert(new_view)


def _edge_for(tensor: Tensor, caller: str) -> Node:
    edge = current_edge(tensor)
    if edge is None:
        raise RuntimeError(f"{caller}(): the tensor doesn't require gradient")
    return edge if edge.layout is not None else Node((), None)  # No gradient ever reaches a dead end.
