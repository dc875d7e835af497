"""The InplaceOrView layer: all that follows from alias annotations, whether or not gradients are on.

A written argument is checked before the kernel and has its version bumped after it. A result that
is a view is tied to its base.
"""

from __future__ import annotations

from rushlight._autograd.anomaly import note_write
from rushlight._autograd.views import Creation, Step, inherit
from rushlight._core import keys
from rushlight._core.keys import with_keys
from rushlight._core.storage import copy_on_write
from rushlight._core.tensor import Tensor, is_wrapper
from rushlight._dispatch.call import Call, Rest, Stage
from rushlight._dispatch.source import as_tuple
from rushlight._dispatch.table import Operator, Tag
from rushlight.schema import Aliasing, Argument


class InplaceOrView(Stage):
    def applies(self, operator: Operator, key_set: int) -> bool:
        return operator.is_view or operator.schema.is_mutable

    def emit(self, call: Call, rest: Rest) -> None:
        is_outermost = not call.keys & keys.IN_KERNEL
        for argument in call.written:
            with call.each_tensor(f"${argument.name}", argument.type) as tensor:
                _emit_checks(call, tensor, is_outermost)
            if not call.operator._replaces_memory and not argument.type.is_list and not argument.type.is_optional:
                _emit_source_copies(call, argument)
        if is_outermost and Tag.inplace_view in call.operator.tags and call.operator._traits.view:
            _emit_step_in_place(call)

        rest()

        if not is_outermost:
            return
        if call.written:
            call.add("# InplaceOrView")
        for argument in call.written:
            with call.each_tensor(f"${argument.name}", argument.type) as tensor:
                _emit_bump(call, tensor)
        if Tag.inplace_view in call.operator.tags and call.operator._traits.view:
            with call.when("$self._base is not None"):
                call.add("$self._steps_ = step")
        # A view that no gradient passes, such as `detach`, shares only the version, or gets one to be written by.
        if call.operator.is_view and call.operator._traits.derivative == {}:
            if call.keys & keys.INFERENCE and not call.keys & keys.INFERENCE_MODE:
                call.add("result._counter_ = [0]")
        elif call.operator.aliasing is Aliasing.ALWAYS:
            call.add("# InplaceOrView")
            for place, result in enumerate(call.schema.returns):
                if result.type.alias and not result.type.is_written:
                    _emit_tracking(call, place)


def _emit_checks(call: Call, tensor: str, is_outermost: bool) -> None:
    call.use(check_inference, copy_on_write, check_snapshot, check_distinct)
    lines = []
    if is_outermost and call.keys & keys.INFERENCE and not call.keys & keys.INFERENCE_MODE:
        lines.append(f"check_inference(operator, {tensor})")
    if call.keys & keys.SNAPSHOT and not call.operator._replaces_memory:
        lines.append(f"check_snapshot(operator, {tensor})")
    if not (call.operator._traits.may_write_overlapping or call.operator._replaces_memory):
        lines.append(f"if {tensor}._layout_.may_overlap: check_distinct(operator, {tensor})")
    if call.keys & keys.FOREIGN and not call.operator._replaces_memory:
        lines.append(f"copy_on_write({tensor}._storage_)")
    call.add(*lines or ["pass"])


def _emit_source_copies(call: Call, written: Argument) -> None:
    """A source that overlaps the destination is read first. Only borrowed storages can overlap another."""
    call.use(unaliased)
    is_pointwise = Tag.pointwise in call.operator.tags
    for source in call.tensors:
        if source.type.is_written:
            continue
        name, copied = f"${source.name}", f"unaliased({{}}, ${written.name}, {is_pointwise})"
        if source.type.is_list:
            call.add(f"{name} = {name} and tuple(None if item is None else {copied.format('item')} for item in {name})")
            continue
        conditions = [f"{name} is not None"] if source.type.is_optional else []
        if not call.keys & keys.FOREIGN:
            conditions.append(f"{name}._storage_ is ${written.name}._storage_")
        with call.when(" and ".join(conditions)):
            call.add(f"{name} = {copied.format(name)}")


def _emit_bump(call: Call, tensor: str) -> None:
    with call.when(f"{tensor}._counter_ is not None", only_if=call.keys & keys.INFERENCE):
        call.add(f"{tensor}._counter_[0] += 1")
    if call.keys & keys.ANOMALY:
        call.use(note_write)
        call.add(f"note_write({tensor})")


def _step(call: Call, source: str, previous: str, index: str = "None", operator: str = "operator") -> str:
    call.use(Step)
    arguments = as_tuple(f"${argument.name}" for argument in call.schema.arguments[1:])
    return f"Step({previous}, {operator}, {arguments}, {index}, {source}._layout_, {source}._offset_)"


def _emit_step_in_place(call: Call) -> None:
    """A view that remembers its steps must remember this one too."""
    call.use(functional=call.operator._traits.functional)
    step = _step(call, "$self", "$self._steps_", operator="functional")
    call.add(f"step = None if $self._base is None or $self._steps_ is None else {step}")


def _emit_tracking(call: Call, place: int) -> None:
    expression, result = call.results()[place]
    argument = call.schema.aliased_argument(result)
    assert argument is not None
    source, rules = f"${argument.name}", call.operator._traits.view
    if call.keys & keys.INFERENCE_MODE:
        creation: Creation | None = Creation.INFERENCE
    elif call.keys & keys.NO_GRAD:
        creation = Creation.NO_GRAD
    else:
        creation = Creation.MULTIPLE if result.type.is_list or len(call.schema.returns) > 1 else None
    own = call.constant("$creation$", creation)
    index = "index" if result.type.is_list else str(place if len(call.schema.returns) > 1 else None)
    # Only a built-in view of its first argument is known to be no more than arithmetic on a layout.
    replays = (
        rules is None or rules.reinterprets or call.keys & (keys.REPLAY_VIEWS | keys.DISPATCHER)
    ) and argument is call.schema.arguments[0]

    def emit_fields(view: str, base: str, made: str, steps: str) -> None:
        call.add(f"{view}._base = {base}", f"{view}._creation_ = {made}", f"{view}._steps_ = {steps}")

    call.use(inherit)
    with (
        call.when(f"not {source}.is_inference()", only_if=call.keys & keys.INFERENCE),
        call.each_tensor(expression, result.type) as view,
    ):
        call.add(f"{view}._keys_ |= {call.key_set(keys.VIEW)}", f"{view}._synced_ = {source}._counter_[0]")
        may_be_view = bool(call.keys & keys.VIEW)
        if not may_be_view or len(call.tensors) > 1:
            with call.when(f"{source}._base is None", only_if=may_be_view):
                emit_fields(view, source, own, _step(call, source, "None", index) if replays else "None")
        if may_be_view:
            step = _step(call, source, f"{source}._steps_", index)
            made = f"inherit({source}._creation_, {own})" if creation else f"{source}._creation_"
            with call.block("else:", only_if=len(call.tensors) > 1):
                emit_fields(view, f"{source}._base", made, step if replays else f"{source}._steps_ and {step}")


def check_inference(operator: Operator, tensor: Tensor) -> None:
    if tensor._counter_ is None:
        raise RuntimeError(
            f"{operator._name}(): an inference tensor cannot be updated inplace outside inference_mode. "
            "Write to a clone, which is a normal tensor."
        )


def check_snapshot(operator: Operator, tensor: Tensor) -> None:
    if tensor._keys_ & keys.SNAPSHOT:
        raise RuntimeError(
            f"{operator._name}(): this tensor is a copy of part of a ragged batch, or of a sparse or distributed "
            "tensor. There could be no view of it, so the write would not reach the whole. Write to that, or a clone."
        )


def check_distinct(operator: Operator, tensor: Tensor) -> None:
    if tensor._layout_.overlaps_itself():
        raise RuntimeError(
            f"{operator._name}(): more than one element of the written-to tensor refers to a single memory location "
            f"(shape {list(tensor.shape)}, strides {list(tensor.stride())}). Write to a clone."
        )


def may_share(first: Tensor, second: Tensor) -> bool:
    """Whether the spans of memory in which they lie overlap."""
    distance = first._storage_.address + first._offset_ - second._storage_.address - second._offset_
    return (
        second._layout_.low - first._layout_.high < distance < second._layout_.high - first._layout_.low
        and not first.is_meta
    )


def unaliased(source: Tensor, destination: Tensor, is_pointwise: bool) -> Tensor:
    """`source`, or a copy of it if writing `destination` could change what is yet to be read."""
    # A wrapper's layout may tell nothing, and the tensors that it wraps are checked.
    if is_wrapper(source) or is_wrapper(destination):
        return source
    if not may_share(source, destination):
        return source
    if (
        is_pointwise
        and source._storage_.address + source._offset_ == destination._storage_.address + destination._offset_
        and source._layout_.same_geometry(destination._layout_)
    ):
        return source
    with with_keys(on=keys.IN_KERNEL):
        return source.clone()
