"""How a view's history stays right when it, its base or a sibling is written in place.

Note [Views and history]
Only a base has a history of its own. A write through a view puts one `CopySlices` node on the
base, and bumps the version that the base and all its views share. A view whose `_synced_` differs
from that version is stale: the next time its edge is wanted, it is made again from the base. So a
write costs the same however many views are alive, and copies nothing.

A view is made again with `as_strided` where its layout says everything. Where it does not, because
the bytes are read differently, the view remembers the steps that made it, and they are replayed.

Note [Saved results of writes to views]
The node of a write to a view is not in the graph: only its `CopySlices` calls it. So if it saved its result, that
result is restored with the history of the view, which leads to the `CopySlices`. A second derivative then runs the
write's node once, and passes the hooks of the view and of the base.
"""

from __future__ import annotations

import enum
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rushlight._autograd.engine import conform
from rushlight._autograd.graph import DEAD_END, AccumulateGrad, Edges, Node, next_sequence, set_edge
from rushlight._autograd.saved import with_edge
from rushlight._core import keys
from rushlight._core.keys import with_keys
from rushlight._core.layout import Layout
from rushlight._core.ragged import RaggedError
from rushlight._core.tensor import Tensor, adopt, alias_with_history, elements_of, lies_in, relaid, untracked_alias
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import Operator

if TYPE_CHECKING:
    from rushlight._autograd.engine import Run

_WIDEST_ELEMENT = 16


class ViewRules:
    """What a view's declaration adds to its schema."""

    reinterprets = False  # The view changes how bytes are read, which strides cannot express.
    # The view has some of its input's elements, each once, so their gradients can be added where they lie.
    picks = False
    is_absolute = False  # The view's arguments name a place in the storage, not in its input.
    inverse: Callable[..., Tensor] | None = None  # (view, input's layout, arguments), if no element is lost
    scatter: Operator | None = None
    copy: Operator | None = None
    pieces: Callable[..., tuple[Operator, list[tuple[Any, ...]]]] | None = None  # several results, as single views


class Creation(enum.Enum):
    """Ways of making a view after which its history cannot be made again: the fault, and the cure."""

    MULTIPLE = (
        "is an output of a function that returns multiple views",
        "Take it with indexing, select or narrow, or use an out-of-place operator.",
    )
    NO_GRAD = (
        "was created in no_grad mode",
        "Make the view and the write both inside the no_grad block, or both outside it.",
    )
    INFERENCE = (
        "was created in inference mode",
        "Make the view and the write both inside the inference_mode block, or both outside it.",
    )
    CUSTOM_FUNCTION = (
        "was created inside a custom Function, or is an input that it returned as it was",
        "Its backward would be bypassed, so clone the Function's output.",
    )
    TRACED = (
        "is a result of a traced function that shares memory with an input or another result",
        "Clone it, or use an out-of-place operator.",
    )


def inherit(parent: Creation | None, own: Creation) -> Creation:
    return parent if parent is Creation.INFERENCE else own


class Step(NamedTuple):
    """One view operator in a chain, and the geometry that it was applied to."""

    previous: Step | None
    operator: Operator
    arguments: tuple[Any, ...]  # the arguments after the first
    piece: int | None  # which result, if there are several
    layout: Layout
    offset: int

    def single(self) -> Step:
        """The same step by an operator with one result, if the declaration says how."""
        rules = self.operator._traits.view
        if self.piece is None or rules is None or rules.pieces is None:
            return self
        try:
            operator, pieces = rules.pieces(self.layout, *self.arguments)
        except RaggedError:  # The declaration is for dense sizes.
            return self
        return self._replace(operator=operator, arguments=pieces[self.piece], piece=None)

    def apply(self, tensor: Tensor, result: tuple[Layout, int]) -> Tensor:
        """Take this view of another tensor. `result` is the layout and offset that it first gave."""
        if self.operator._traits.view is not None and self.operator._traits.view.is_absolute:
            return restride(tensor, result[0], result[1] - self.offset)
        step = self.single()
        made = dispatch(step.operator, tensor, *step.arguments)
        return made if step.piece is None else made[step.piece]  # type: ignore[no-any-return]


def _recording_only() -> with_keys:
    """For `with`: autograd records the operators, whatever its modes, and nothing else sees them."""
    return with_keys(on=keys.NO_SUBCLASSES, off=keys.NOT_RECORDING | keys.INTERCEPTORS | keys.FUNCTION_MODE)


def restride(tensor: Tensor, layout: Layout, shift: int) -> Tensor:
    """The view with this layout that starts `shift` bytes after `tensor` does."""
    return Tensor.as_strided(tensor, layout.shape, layout.strides, (tensor._offset_ + shift) // layout.dtype.itemsize)


class Recipe:
    """How a view derives from its base, as plain values that later changes to either do not reach."""

    __slots__ = ("base_bits", "base_layout", "base_offset", "layout", "offset", "steps")

    def __init__(self, view: Tensor, base: Tensor) -> None:
        self.layout, self.offset, self.steps = view._layout_, view._offset_, view._steps_
        self.base_layout, self.base_offset = base._layout_, base._offset_
        self.base_bits = base._keys_ & keys.LAZY_BITS

    def path(self) -> list[tuple[Step, tuple[Layout, int]]]:
        """The steps from the first, each with the layout and offset of its result."""
        path: list[tuple[Step, tuple[Layout, int]]] = []
        step, result = self.steps, (self.layout, self.offset)
        while step is not None:
            path.append((step, result))
            result, step = (step.layout, step.offset), step.previous
        return path[::-1]

    def replay(self, new_base: Tensor) -> Tensor:
        """The same view of a tensor that is laid out as the base is."""
        if self.steps is None:
            return restride(new_base, self.layout, self.offset - self.base_offset)
        path, tensor = self.path(), new_base
        first = path[0][0]
        if first.layout is not self.base_layout or first.offset != self.base_offset:
            tensor = restride(tensor, first.layout, first.offset - self.base_offset)
        for step, result in path:
            tensor = step.apply(tensor, result)
        return tensor

    def invert(self, new_view: Tensor) -> Tensor:
        """The base, as a view of a tensor that is laid out as the view is, within as large a storage."""
        tensor, place = new_view, (self.layout, self.offset)
        for step, (_, offset) in reversed(self.path()):
            rules = step.operator._traits.view
            if rules is not None and rules.inverse is not None:
                tensor = rules.inverse(tensor, step.layout, step.arguments)
            else:
                tensor = restride(tensor, step.layout, step.offset - offset)
            place = (step.layout, step.offset)
        if self.steps is not None and place == (self.base_layout, self.base_offset):
            return tensor
        return restride(tensor, self.base_layout, self.base_offset - place[1])


def zeros_laid_out(like: Tensor, layout: Layout, offset: int, bits: int) -> Tensor:
    """Zeros on which any view of a tensor with this layout, offset and lazy bits can be replayed."""
    if like._keys_ & keys.DISPATCHER and layout.is_dense and not bits:  # A subclass need not know `as_strided`.
        return like.new_empty_strided(layout.shape, layout.strides, dtype=layout.dtype).zero_()
    itemsize = layout.dtype.itemsize
    start = -layout.low + (offset + layout.low) % _WIDEST_ELEMENT  # Reinterpreting needs the same alignment.
    memory = like.new_zeros(((start + layout.high) // itemsize,), dtype=layout.dtype)
    tensor = untracked_alias(restride(memory, layout, start))
    tensor._keys_ |= bits
    return tensor


class CopySlices(Node):
    """A base's history after a write through a view: the write's derivative inside, the identity outside."""

    __slots__ = ("position", "recipe", "view_edge", "write")
    may_overwrite_gradient = True

    view_edge: weakref.ref[Node]  # This is set once the view that was written has a history again.

    def __init__(self, view: Tensor, base: Tensor, write: Node, position: int) -> None:
        edges = list(write.edges)
        edges[position] = base._edge_
        self.edges, self.layout, self.sequence, self.saved, self.extras = (
            edges,
            base._layout_,
            next_sequence(),
            None,
            None,
        )
        self.recipe, self.write, self.position = Recipe(view, base), write, position

    def backward(self, grad: Tensor, edges: Edges, run: Run) -> Sequence[Any]:
        recipe = self.recipe
        is_plain = recipe.steps is None and not recipe.base_bits and run.is_plain(grad)
        lies_alike = grad._layout_ is self.layout and recipe.steps is None
        if not (lies_alike and run.owns_gradient):
            if lies_alike and is_plain and self.layout.is_dense:
                grad = grad.clone()
            else:
                grad = zeros_laid_out(grad, self.layout, recipe.base_offset, recipe.base_bits).copy_(grad)
        if is_plain and self.write.keeps_no_gradient and not recipe.layout.may_overlap:
            return self._in_place(grad, edges, run)
        if run.creates_graph or self.write.is_user_defined:
            self.write.extend().enclosing = weakref.ref(self)
        window = recipe.replay(grad)
        # Only a fill may write a view that repeats elements. The repeats share each element's gradient.
        repeats = window._layout_.may_overlap and window._layout_.overlaps_itself()
        grads = list(self.write.backward(window / multiplicity(window) if repeats else window.clone(), edges, run))
        if edges[self.position] is not None:
            inner = grads[self.position]
            if inner is None or repeats:
                window.zero_()
            else:
                window.copy_(conform(inner, recipe.layout, self.write))
            grads[self.position] = grad.resolve_conj().resolve_neg() if recipe.base_bits else grad
        return grads

    def edge_of_view(self, like: Tensor) -> Node | None:
        """The history of the view just after the write. See Note [Saved results of writes to views]."""
        if hasattr(self, "view_edge") and (edge := self.view_edge()) is not None:
            return edge
        with _recording_only():
            base = zeros_laid_out(like, self.layout, self.recipe.base_offset, self.recipe.base_bits)
            set_edge(base, self)
            edge = self.recipe.replay(base)._edge_
        if edge is not None:
            self.view_edge = weakref.ref(edge)
        return edge

    def share_view_edge(self, view: Tensor, edge: Node) -> Node:
        """The edge for the view that was written: the one that a saved result already has, or else this new one."""
        recipe = self.recipe
        if view._layout_ is not recipe.layout or view._offset_ != recipe.offset or view._steps_ is not recipe.steps:
            return edge
        if self.write.extras is not None and hasattr(self, "view_edge"):
            edge = self.view_edge() or edge
        self.view_edge = weakref.ref(edge)
        return edge

    def _in_place(self, grad: Tensor, edges: Edges, run: Run) -> Sequence[Any]:
        """The usual case, in which the write's derivative reads the window itself, and not a copy of it."""
        recipe = self.recipe
        window = relaid(grad, recipe.layout, recipe.offset - recipe.base_offset)
        grads = list(self.write.backward(window, edges, run))
        inner = grads[self.position]
        grads[self.position] = None
        for each in grads:
            if each is not None and each._storage_ is grad._storage_:
                grads = [None if other is None else other.clone() for other in grads]
                break
        if edges[self.position] is not None:
            if inner is None:
                window.zero_()
            elif inner is not window:
                window.copy_(inner if inner._layout_ is recipe.layout else conform(inner, recipe.layout, self.write))
            grads[self.position] = grad
        return grads


def multiplicity(tensor: Tensor) -> Tensor:
    """For each element, how many of the tensor's elements share its memory."""
    places = tensor._layout_.places()
    _, inverse, counts = np.unique(places, return_inverse=True, return_counts=True)
    return adopt(counts[inverse].ravel()).to(tensor.device).view(tensor.shape)


def current_edge(tensor: Tensor) -> Node | None:
    """The tensor's edge, made again first if it is a stale view."""
    base = tensor._base
    if base is None:
        return tensor._edge_
    if tensor._synced_ != tensor._counter_[0]:
        _refresh(tensor, base)
    return DEAD_END if tensor._edge_ is None and base._edge_ is not None else tensor._edge_


def _refresh(view: Tensor, base: Tensor) -> None:
    history, version = getattr(view, "_written_", (None, None))
    if version == view._counter_[0] and history is not base._edge_:  # The base was detached after the view's own write.
        base = with_edge(base, history)
    has_no_history = history is None and (view._edge_ is None or type(view._edge_) is AccumulateGrad)
    if (has_no_history and base._edge_ is None) or not lies_in(view, base):
        return
    if view._creation_ is not None:
        raise _refusal(view._creation_, "its base or another view of its base has been modified inplace")
    with _recording_only():
        edge = Recipe(view, base).replay(base)._edge_ or Node((), view._layout_)  # The base may be detached.
    if type(history) is CopySlices and version == view._counter_[0]:
        edge = history.share_view_edge(view, edge)
    set_edge(view, edge)
    view._synced_ = view._counter_[0]


def follow_beyond(view: Tensor, parent: Tensor) -> None:
    """`as_strided` of a view can reach elements of the base that the view lacks. Their gradients must arrive too."""
    base, inner, outer = view._base, view._layout_, parent._layout_
    if base is None or base._edge_ is None or not lies_in(view, base) or not inner.numel:
        return
    shift = view._offset_ - parent._offset_
    is_within = outer.low <= shift + inner.low and shift + inner.high <= outer.high
    if is_within and (outer.is_dense or np.isin(inner.places() + shift // inner.dtype.itemsize, outer.places()).all()):
        return
    rules = [step.operator._traits.view for step, _ in Recipe(view, base).path()]
    if view._creation_ is Creation.CUSTOM_FUNCTION or any(each is None or each.reinterprets for each in rules):
        raise RuntimeError(
            "as_strided(): the result has elements that its input lacks, and their gradients cannot be traced back "
            "through this view. Call it on the view's base."
        )
    view._steps_ = None
    set_edge(view, Recipe(view, base).replay(base)._edge_)


def share_without_history(tensor: Tensor, base: Tensor, creation: Creation) -> None:
    """Make it a view whose history cannot be made again from its base's, so that recorded writes are refused."""
    if tensor._counter_ is not None:
        tensor._base = base if base._base is None else base._base
        tensor._creation_, tensor._steps_, tensor._synced_ = creation, None, tensor._counter_[0]
        tensor._keys_ |= keys.VIEW


def check_writable(tensor: Tensor) -> None:
    """Refuse a write that autograd is to record but could not."""
    base = tensor._base
    if base is not None:
        if tensor._creation_ is not None:
            raise _refusal(tensor._creation_, "is being modified inplace with grad mode enabled")
        if tensor._edge_ is not None if base._edge_ is None else base._edge_.is_leaf:
            raise RuntimeError(
                "a view of a leaf tensor that requires grad is being used in an in-place operation. "
                "Write under no_grad(), or take the view of a clone."
            )
        if not lies_in(tensor, base) or elements_of(base)._layout_.overlaps_itself():
            raise RuntimeError(
                "a view is being modified inplace, but its base has been given other memory, or has elements that "
                "share memory, so the write cannot be recorded. Write to a clone of the view."
            )
    if tensor._edge_ is not None and tensor._edge_.is_leaf:
        raise RuntimeError(
            "a leaf tensor that requires grad is being used in an in-place operation. "
            "Write under no_grad(), or to a clone."
        )


def rebase(tensor: Tensor, write: Node, position: int = 0) -> None:
    """Record a write. `position` is the place of the tensor's old edge among those of `write`."""
    base = tensor._base
    if base is None:
        set_edge(tensor, write)
    else:
        record = CopySlices if base._layout_.has_strides else _copy_slices_in_part
        set_edge(base, record(tensor, base, write, position))
        tensor._written_ = (base._edge_, tensor._counter_[0])
        if tensor._edge_ is not None and tensor._edge_.extras is not None:
            current_edge(tensor)  # `retain_grad` must move to the new history now


def _copy_slices_in_part(view: Tensor, base: Tensor, write: Node, position: int) -> Node | None:
    """For a base with a composite storage: the write is one to the part that the view's first step took from it."""
    (first, place), *later = Recipe(view, base).path()
    rules, within = first.operator._traits.view, untracked_alias(view)
    assert rules is not None and rules.inverse is not None  # noqa: PT018
    within._steps_ = None
    for step, _ in later:
        within._steps_ = step._replace(previous=within._steps_)
    with _recording_only():
        part = alias_with_history(first.apply(base, place))
        set_edge(part, CopySlices(within, part, write, position))
        return rules.inverse(part, first.layout, first.arguments)._edge_


def rebase_layout(tensor: Tensor, node: Node, stays_within: bool) -> None:
    """Record a change of layout, which leaves a view's base untouched.

    Unless it `stays_within` the view's elements, the view is left stale, and so is made again from its base.
    """
    if tensor._base is None:
        set_edge(tensor, node)
        return
    tensor._written_ = (tensor._base._edge_, tensor._counter_[0])
    if stays_within:
        set_edge(tensor, node)
        tensor._synced_ = tensor._counter_[0]


def move(tensor: Tensor, storage: Any, offset: int, layout: Layout) -> None:
    """Point a tensor at other elements, in place."""
    tensor._storage_, tensor._offset_, tensor._layout_ = storage, offset, layout
    tensor._keys_ = tensor._keys_ & ~keys.OF_LAYOUT | layout.keys
    if hasattr(tensor, "_leaf_"):
        tensor._leaf_.layout = layout


def _refusal(creation: Creation, event: str) -> RuntimeError:
    fault, cure = creation.value
    return RuntimeError(f"this view {fault}, and {event}, so its gradient cannot be tracked. {cure}")
