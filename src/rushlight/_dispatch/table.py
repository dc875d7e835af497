"""The operator table: every operator, its kernels by dispatch key, and each key's fallback."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rushlight._core.lazy import cached_property
from rushlight.schema import Aliasing, Schema, parse

if TYPE_CHECKING:
    from rushlight._autograd.views import ViewRules
    from rushlight._dispatch.call import Stage

    Kernel = Stage | Callable[..., Any]

Function = Callable[..., Any]

# What autocast makes of an operator's floating-point tensors: its own dtype, float32, or the widest of theirs.
CastPolicy = Literal["lower", "float32", "widest"]


class Tag(enum.Enum):
    """Facts about an operator that general rules rely on. Whether it is a view, its schema says."""

    __module__ = "rushlight"

    pointwise = enum.auto()
    reduction = enum.auto()
    view_copy = enum.auto()
    inplace_view = enum.auto()
    nondeterministic_seeded = enum.auto()
    dynamic_output_shape = enum.auto()
    data_dependent_output = enum.auto()


class DispatchKey(enum.IntEnum):
    """The places where a kernel can be registered. The list of layers says when a call passes each."""

    ForwardAD = enum.auto()
    Autograd = enum.auto()
    InplaceOrView = enum.auto()
    Conjugate = enum.auto()  # This key also resolves lazy negation.
    Functionalize = enum.auto()
    Python = enum.auto()
    NestedTensor = enum.auto()  # This key stands in for the backend, on every device.
    CPU = enum.auto()
    Meta = enum.auto()

    # Alias keys. An explicit composite serves every backend, but assumes dense sizes. An implicit one also
    # stands in for the layers above, since the operators that it calls pass through them. The last is
    # an implicit one for nested tensors alone.
    CompositeExplicitAutograd = enum.auto()
    CompositeImplicitAutograd = enum.auto()
    CompositeImplicitAutogradNestedTensor = enum.auto()

    AutocastCPU = enum.auto()
    SparseCPU = enum.auto()  # This key stands in for the backend, for every sparse layout.
    Vmap = enum.auto()  # A kernel here takes the mapped tensors. `library.register_vmap` makes one from a rule.


class DeviceKey(NamedTuple):
    """The dispatch key of a plugged-in device, for all its indices."""

    name: str


Key = DispatchKey | DeviceKey


class Traits(NamedTuple):
    """What a declaration says of an operator besides its schema and its kernels. See `Options`, which sets them."""

    tags: tuple[Tag, ...] = ()
    rank: int = 0  # Of the overloads that fit a call, the one of the lowest rank takes it.
    declared_as: Operator | None = None  # The overload that this one was derived from.
    functional: Operator | None = None  # For a form that writes, the form that does not.
    view: ViewRules | None = None
    scalar_expression: str | Mapping[str, str] | None = None
    is_portable: bool = True  # Whether C has all the functions in that, so that any device can compile it.

    derivative: Mapping[str, Function | None] | None = None
    context: Function | None = None  # It chooses, call by call, what the derivative saves.
    is_holomorphic: bool = True
    is_linear: bool = False
    linear_in: tuple[str, ...] = ()
    single_step: bool | str = False
    differentiable_results: str | None = None
    node_name: str | None = None

    is_factory: bool = False
    dims: tuple[str, ...] = ()
    works_along_dims: bool = False
    padding: Function | None = None
    leading: tuple[str, ...] = ()
    samples: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    combines: str | None = None
    contracts: str | None = None
    flops: Function | None = None
    autocast: CastPolicy | Mapping[str, CastPolicy] | Callable[..., CastPolicy | None] | None = None
    wraps_numbers: bool = False
    only_moves: bool = False
    only_allocates: bool = False
    may_write_overlapping: bool = False


class Operator:
    """One overload of an operator, such as `ops.aten.add.Tensor`."""

    def __init__(
        self, namespace: str, name: str, overload: str, schema: str | Callable[[], Schema], doc: str, traits: Traits
    ) -> None:
        self.namespace, self._name, self._overload, self._traits = namespace, name, overload, traits
        self.__doc__ = doc
        self._make_schema = schema  # Parsing waits for the first use, which keeps the import quick.
        self._parsed: Schema | None = None
        self._built_in_kernels: dict[Key, Kernel] = {}
        self._users_kernels: dict[Key, Kernel] = {}
        self._kernels: dict[Key, Kernel] = {}  # Both kinds, with the users' on top.
        self._fused: dict[int, Function] = {}
        self._entry: Function | None = None

    @property
    def tags(self) -> tuple[Tag, ...]:
        return self._traits.tags

    @property
    def scalar_expression(self) -> str | Mapping[str, str] | None:
        return self._traits.scalar_expression if self._traits.is_portable else None

    @property
    def _declared_as(self) -> Operator:
        return self._traits.declared_as or self

    @property
    def _dim_arguments(self) -> list[str]:
        """The arguments that name dimensions. Overloads that share a declaration may each lack some."""
        return [each.name for each in self.schema.arguments if each.name in self._traits.dims]

    @property
    def schema(self) -> Schema:
        if self._parsed is None:
            schema = parse(self._make_schema) if isinstance(self._make_schema, str) else self._make_schema()
            self._parsed = schema._replace(namespace=self.namespace)
        return self._parsed

    _schema = schema

    @cached_property
    def _argument_names(self) -> list[str]:
        return [each.name for each in self.schema.arguments]

    @cached_property
    def _is_mutable(self) -> bool:
        return self.schema.is_mutable

    @cached_property
    def aliasing(self) -> Aliasing:
        return self.schema.aliasing

    @cached_property
    def is_view(self) -> bool:
        return self.aliasing is not Aliasing.NEVER

    @property
    def _replaces_memory(self) -> bool:
        """Whether what it writes is its argument's layout or storage, and not its values."""
        return Tag.inplace_view in self.tags

    @property
    def _only_draws(self) -> bool:
        """Whether it is a built-in fill with random numbers, which never reads what it writes."""
        return self.namespace == "aten" and Tag.nondeterministic_seeded in self.tags and bool(self._traits.functional)

    @property
    def overloadpacket(self) -> Packet:
        packet = find_packet(self.namespace, self._name)
        assert packet is not None
        return packet

    @property
    def __name__(self) -> str:
        return f"{self._name}.{self._overload or 'default'}"

    def name(self) -> str:
        return f"{self.namespace}::{self._name}" + (f".{self._overload}" if self._overload else "")

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if self._entry is None:
            self._entry = _make_entry(self, [self])
        return self._entry(*args, **kwargs)

    def __str__(self) -> str:
        return f"{self.namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return f"<OpOverload(op='{self.namespace}.{self._name}', overload='{self._overload or 'default'}')>"

    def __deepcopy__(self, memo: object) -> Operator:
        return self


class Packet:
    """All the overloads of one name, such as `ops.aten.add`. Calling it picks among them."""

    def __init__(self, namespace: str, name: str) -> None:
        self._namespace, self.__name__ = namespace, name
        self._operators: list[Operator] = []
        self._entry: Function | None = None

    def overloads(self) -> list[str]:
        return [operator._overload or "default" for operator in self._operators]

    def __getattr__(self, overload: str) -> Operator:
        if overload.startswith("__") or overload not in self.overloads():
            raise AttributeError(f"{self} has no overload {overload!r}; it has {', '.join(self.overloads())}")
        vars(self)[overload] = operator = self._operators[self.overloads().index(overload)]
        return operator

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if self._entry is None:
            self._entry = _make_entry(self, self._operators)
        return self._entry(*args, **kwargs)

    def __str__(self) -> str:
        return f"{self._namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return f"<OpOverloadPacket(op='{self}')>"

    def __deepcopy__(self, memo: object) -> Packet:
        return self


def _make_entry(owner: Operator | Packet, overloads: list[Operator]) -> Function:
    from rushlight._dispatch.entry import make_entry  # That module imports this one.

    return make_entry(str(owner), overloads, public=owner)


packets: dict[tuple[str, str], Packet] = {}

# What users have registered for every operator that has no kernel of its own at a key.
fallbacks: dict[Key, Stage] = {}

# For a namespace whose operators are defined on demand: what defines those of one name, or with None all.
loaders: dict[str, Callable[[str | None], None]] = {}


def find_packet(namespace: str, name: str) -> Packet | None:
    if namespace in loaders:
        loaders[namespace](name)
    return packets.get((namespace, name))


def all_packets() -> list[Packet]:
    for load in loaders.values():
        load(None)
    return list(packets.values())


def define(operator: Operator) -> Operator:
    key = (operator.namespace, operator._name)
    packet = packets.get(key) or packets.setdefault(key, Packet(*key))
    for other in packet._operators:
        if other._overload == operator._overload:
            raise RuntimeError(f"{operator} is already defined, as {other.schema}")
    packet._operators.append(operator)
    packet._entry = None
    return operator


def undefine(operator: Operator) -> None:
    packet = operator.overloadpacket
    packet._operators.remove(operator)
    packet._entry = None
    vars(packet).pop(operator._overload or "default", None)
    if not packet._operators:
        vars(getattr(ops, operator.namespace)).pop(operator._name, None)
        del packets[operator.namespace, operator._name]


def all_operators() -> list[Operator]:
    return [operator for packet in all_packets() for operator in packet._operators]


def declare_kernel(operator: Operator, key: Key, kernel: Kernel) -> None:
    """Give an operator a built-in kernel. One that a user has registered stays on top of it."""
    operator._built_in_kernels[key] = kernel
    _merge_kernels(operator)


def set_kernel(operator: Operator, key: Key, kernel: Kernel | None) -> None:
    """Register a user's kernel, or with None remove it."""
    if kernel is None:
        operator._users_kernels.pop(key, None)
    else:
        operator._users_kernels[key] = kernel
    _merge_kernels(operator)


def _merge_kernels(operator: Operator) -> None:
    operator._kernels = operator._built_in_kernels | operator._users_kernels
    operator._fused.clear()


def set_fallback(key: Key, fallback: Stage | None) -> None:
    """Register a user's fallback, which takes the place of the layer's own rules, or with None remove it."""
    if fallback is None:
        fallbacks.pop(key, None)
    else:
        fallbacks[key] = fallback
    forget_fused_functions()


def forget_fused_functions() -> None:
    for packet in list(packets.values()):
        for operator in packet._operators:
            operator._fused.clear()


class Namespace:
    """`ops.aten` and its like. What is looked up here is remembered until it is undefined."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, name: str) -> Packet:
        packet = find_packet(self.__name, name)
        if packet is None:
            raise AttributeError(f"rushlight has no operator {self.__name}::{name}")
        vars(self)[name] = packet
        return packet

    def __dir__(self) -> list[str]:
        return [packet.__name__ for packet in all_packets() if packet._namespace == self.__name]


class Namespaces:
    """Every operator, as `ops.<namespace>.<name>.<overload>`."""

    def __getattr__(self, name: str) -> Namespace:
        if name.startswith("__"):
            raise AttributeError(name)
        vars(self)[name] = namespace = Namespace(name)
        return namespace

    def __dir__(self) -> list[str]:
        return sorted({*loaders, *(namespace for namespace, _ in packets)})


ops = Namespaces()
