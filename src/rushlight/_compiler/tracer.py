"""Turns the operators that a program calls into steps.

Note [Tracing without data]
The function is given stand-ins for its arguments, which have a layout and a device but no memory. An operator that
meets one runs on the meta device, and gives stand-ins. So a trace costs no arithmetic and holds no activations, and
nothing can depend on an argument's values unnoticed. What involves no argument is worked out for real, since programs
keep such things, like a table of sines, for later.

The tracer is a functionalizer: writes are held back in shadows, and the memory of what outlives the call is never
touched.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NoReturn

from rushlight._autograd.views import zeros_laid_out
from rushlight._compiler.refusal import refusal
from rushlight._compiler.runner import results_of
from rushlight._compiler.steps import Step, Value
from rushlight._core import keys
from rushlight._core.device import backend_key, canonical, cpu, device, meta
from rushlight._core.keys import below_layers, with_keys
from rushlight._core.layout import Layout
from rushlight._core.storage import WrapperStorage
from rushlight._core.tensor import Tensor, make_tensor, untracked_alias, without_data
from rushlight._dispatch.call import by_name, map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.inference import run_on_twins, twins_of
from rushlight._dispatch.table import Operator, Tag, ops
from rushlight._operators import aten
from rushlight._transforms.functionalize.functionalizer import Functionalizer, write_back
from rushlight._transforms.functionalize.shadow import Place, Shadow


class FakeStorage(WrapperStorage):
    """The storage of a stand-in."""

    __slots__ = ()

    @property
    def memory(self) -> Any:
        raise refusal("this tensor was made by a trace, and has no values", "Return it from the traced function.")


def stand_in(like: Tensor, place: device | None = None, layout: Layout | None = None) -> Tensor:
    """By default it lies as `like` does. With a `layout`, it starts a storage of its own."""
    place = place or like.device
    if layout is not None:
        return make_tensor(FakeStorage(layout.high, place), 0, layout, backend_key(place))
    tensor_keys = backend_key(place) | like._keys_ & keys.LAZY_BITS
    return make_tensor(FakeStorage(like._storage_.nbytes, place), like._offset_, like._layout_, tensor_keys)


def check_plain(name: str, tensor: Tensor) -> None:
    if tensor._keys_ & keys.HOOKED:
        raise refusal(f"{name} is a {type(tensor).__name__}, whose Python code a graph cannot run", "Pass a Tensor.")


class Tracer(Functionalizer):
    is_tracing = True

    def __init__(self) -> None:
        super().__init__(removes_views=False)
        self.steps: list[Step] = []
        self.literals: dict[Value, Tensor] = {}
        self.met: list[tuple[Tensor, Value]] = []  # tensors from outside that nobody had declared
        self.computes = True  # whether what needs no stand-in is worked out
        self.occasion: list[Value] = []  # the gradients of the node that is running
        self._values: weakref.WeakKeyDictionary[Any, dict[tuple[Place, int], Value]] = weakref.WeakKeyDictionary()

    # What comes from outside.

    def declare(self, tensor: Tensor, name: str = "") -> Value:
        """A value for a tensor that each run will be given. It stands for the memory, whatever the lazy bits."""
        value = Value(tensor, name)
        self._values.setdefault(tensor._storage_, {}).setdefault((_place(tensor)[0], 0), value)
        self._shadows.setdefault(tensor._storage_, Shadow(tensor._layout_, tensor._offset_, is_input=True))
        return value

    def _shadow(self, tensor: Tensor) -> Shadow:
        storage = tensor._storage_
        if storage not in self._shadows and storage in self._values:
            self._shadows[storage] = Shadow(tensor._layout_, tensor._offset_, is_input=False)
        elif storage not in self._shadows:
            if isinstance(storage, FakeStorage):
                raise refusal("this tensor was made by another trace, and has no values", "Pass it as an argument.")
            check_plain("a tensor that the function reads", tensor)
            self.met.append((tensor, self.declare(tensor)))
        return self._shadows[storage]

    def after_literal(self, tensor: Tensor) -> None:
        """Each run starts from a copy of it, since it may be written or returned."""
        source = Value(tensor, f"literal{len(self.literals)}")
        source.is_constant = True
        with below_layers():
            self.literals[source] = tensor.clone()
        self._record(ops.aten.clone.default, (source, None), [tensor])
        self._shadows[tensor._storage_] = Shadow(tensor._layout_, tensor._offset_, is_input=False)

    def is_written(self, tensor: Tensor) -> bool:
        return self._shadow(tensor).value is not None

    def was_widened(self, tensor: Tensor) -> bool:
        return self._shadow(tensor).root != _place(tensor)[0]

    def current(self, tensor: Tensor) -> Value:
        """The value that a tensor of the program has by now."""

        def resolved() -> Tensor:
            made = self._read(untracked_alias(tensor))
            made._keys_ &= ~keys.LAZY_BITS
            for bit, view in ((keys.CONJUGATE, ops.aten._conj), (keys.NEGATIVE, ops.aten._neg_view)):
                made = self._emit(view.default, (made,)) if tensor._keys_ & bit else made
            return made

        return self._value_of(self._on_values(resolved))

    def _on_values(self, function: Callable[[], Tensor]) -> Tensor:
        self._is_on_values = True
        try:
            with with_keys(on=keys.IN_KERNEL | keys.FUNCTIONALIZING):
                return function()
        finally:
            self._is_on_values = False

    # What a graph cannot repeat.

    def before_reading(self, storage: object) -> None:
        shadow, values = self._shadows.get(storage), self._values.get(storage)
        if shadow is not None and shadow.value is not None:
            values = None if shadow.is_input else self._values[shadow.value._storage_]
        if not values or not all(each.is_constant for each in values.values()):
            _refuse_reading("the values of a tensor are read into Python")
        super().before_reading(storage)

    def before_reseeding(self) -> None:
        raise refusal("a generator's state is set, which a graph cannot repeat", "Set it outside the function.")

    def _rearrange(self, operator: Operator, arguments: tuple[Any, ...]) -> Any:
        if operator._traits.view is not None:
            return super()._rearrange(operator, arguments)
        tensor = arguments[0]
        if tensor._storage_.nbytes or self._shadow(tensor).is_input:
            raise refusal("a tensor is resized or given other memory", "Make a new tensor instead.")
        with below_layers():  # An empty `out` has nothing to lose.
            dispatch(operator, *arguments)
        self._values.pop(tensor._storage_, None)
        self._shadows[tensor._storage_] = Shadow(tensor._layout_, tensor._offset_, is_input=False)
        self._record_allocation(tensor)
        return tensor

    def finish(self) -> None:
        for storage, shadow in list(self._shadows.items()):
            if shadow.value is not None and not shadow.is_input and not _are_absent(storage, shadow.value._storage_):
                with below_layers():
                    write_back(storage, shadow)

    def lacks_values(self, tensor: Tensor) -> bool:
        shadow = self._shadows.get(tensor._storage_)
        pending = None if shadow is None or shadow.is_input else shadow.value
        return _are_absent(tensor._storage_, None if pending is None else pending._storage_)

    # Steps.

    def _emit(self, operator: Operator, arguments: tuple[object, ...]) -> Any:
        recorded = map_tensors(lambda each: each if each._layout_.number_type else self._value_of(each), arguments)
        is_absent = _are_absent(*(each._storage_ for each in tensors_in(arguments)))
        if {Tag.data_dependent_output, Tag.dynamic_output_shape} & set(operator.tags):
            if is_absent or not all(each.is_constant for each in Step(operator, recorded, ()).inputs):
                _refuse_reading(f"what {operator} gives depends on a tensor's values")
        elif not operator._traits.view and (
            is_absent or not self.computes or Tag.nondeterministic_seeded in operator.tags
        ):
            result = _without_computing(operator, arguments)
            return self._noted(operator, arguments, recorded, result)
        with below_layers():
            result = dispatch(operator, *arguments)
        if operator._traits.view and _place(result) in self._values[result._storage_]:
            return result  # The functionalizer takes a view anew for each read.
        return self._noted(operator, arguments, recorded, result)

    def _noted(
        self, operator: Operator, arguments: tuple[object, ...], recorded: tuple[object, ...], result: object
    ) -> Any:
        results = results_of(operator, arguments, result)
        if results or not operator.schema.returns:
            self._record(operator, recorded, results)
        return result

    def _record(self, operator: Operator, arguments: tuple[Any, ...], results: list[Tensor]) -> None:
        owner = arguments[0].owner if operator._traits.view else None
        step = Step(operator, arguments, [Value(each, owner=owner) for each in results])
        for tensor, value in zip(results, step.results, strict=True):
            value.is_constant = not step.has_effect and all(each.is_constant for each in step.inputs)
            self._values.setdefault(tensor._storage_, {})[_place(tensor)] = value
        step.causes = step.inputs or self.occasion
        self.steps.append(step)

    def _record_allocation(self, tensor: Tensor) -> None:
        layout = tensor._layout_
        arguments = (layout.shape, tuple(map(abs, layout.strides)), layout.dtype, None, tensor.device, None)
        self._record(ops.aten.empty_strided.default, arguments, [tensor])

    def _value_of(self, tensor: Tensor) -> Value:
        if tensor._storage_ not in self._values and tensor._layout_.numel:
            self._shadow(tensor)
        known, place = self._values.get(tensor._storage_, {}), _place(tensor)
        if place not in known and not tensor._layout_.numel:
            sources = list(known.values())[:1]
            self._record_allocation(tensor)
            self.steps[-1].causes = sources or self.occasion  # An empty gradient still belongs to the backward graph.
        # The tensor was reached by no view operator, or by one that names a place in the storage.
        elif place not in known:
            anchor = next(value for value in known.values() if value.layout.dtype is tensor.dtype)
            self._record(ops.aten.as_strided.default, (anchor, *place[0].as_strided_arguments()), [tensor])
        return self._values[tensor._storage_][place]


def _place(tensor: Tensor) -> tuple[Place, int]:
    return Place.of(tensor._layout_, tensor._offset_), tensor._keys_ & keys.LAZY_BITS


def _are_absent(*storages: object) -> bool:
    return any(isinstance(each, FakeStorage) for each in storages)


def _refuse_reading(event: str) -> NoReturn:
    raise refusal(
        f"{event}, so the control flow or the shapes would depend on data",
        "Choose with where() or masked_fill(), or decide outside the function.",
    )


def _without_computing(operator: Operator, arguments: tuple[object, ...]) -> Any:
    """Stand-ins for the results. An operator with no meta kernel shows what they are like on zeros."""
    tensors = tensors_in(arguments)
    named = next((each for each in by_name(operator, arguments).values() if isinstance(each, device)), None)
    leaders = tensors[:1] if operator._traits.only_moves else tensors
    place = canonical(named) if named or not tensors else next((t.device for t in leaders if not t.is_cpu), cpu)

    # the originals of the twins that are written, which may be returned
    originals: dict[int, tuple[Tensor, Tensor]] = {}

    def run(twin_of: Callable[[Tensor], Tensor], on: device) -> Any:
        twins = twins_of(arguments, twin_of)
        pairs = zip(written_tensors(operator, arguments), written_tensors(operator, twins), strict=True)
        originals.update({id(twin): (tensor, twin) for tensor, twin in pairs})
        return run_on_twins(operator, twins, on)

    def zeros(tensor: Tensor) -> Tensor:
        with below_layers():
            like = aten.empty(0, device=tensor.device)
            return zeros_laid_out(like, tensor._layout_, tensor._offset_, tensor._keys_ & keys.LAZY_BITS)

    try:
        result = run(without_data, meta)
    except Exception:  # A user's kernel that wants data may fail in any way.
        if operator.namespace == "aten" or Tag.nondeterministic_seeded in operator.tags:
            raise
        result = run(zeros, place)
    for tensor in written_tensors(operator, arguments):
        tensor._storage_ = stand_in(tensor)._storage_
    return map_tensors(lambda each: originals[id(each)][0] if id(each) in originals else stand_in(each, place), result)
