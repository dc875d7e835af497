"""The operator table: every operator, its kernels by dispatch key, and each key's fallback."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from rushlight._core import keys
from rushlight.schema import Aliasing, Schema, parse

if TYPE_CHECKING:
    from rushlight._autograd.views import ViewRules
    from rushlight._dispatch.call import Stage

    Kernel = Stage | Callable[..., Any]

Function = Callable[..., Any]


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
    """The places where a kernel can be registered. A call passes the layers in this order, and then one backend."""

    ForwardAD = enum.auto()
    Autograd = enum.auto()
    InplaceOrView = enum.auto()
    Conjugate = enum.auto()  # and Negative
    Functionalize = enum.auto()
    Python = enum.auto()
    NestedTensor = enum.auto()  # stands in for the backend, on every device
    CPU = enum.auto()
    Meta = enum.auto()

    # Alias keys. An explicit composite serves every backend, but assumes dense sizes. An implicit one also
    # stands in for the layers above, since the operators that it calls pass through them. The last is
    # an implicit one for nested tensors alone.
    CompositeExplicitAutograd = enum.auto()
    CompositeImplicitAutograd = enum.auto()
    CompositeImplicitAutogradNestedTensor = enum.auto()


class DeviceKey(NamedTuple):
    """The dispatch key of a plugged-in device, for all its indices."""

    name: str


Key = DispatchKey | DeviceKey


class Operator:
    """One overload of an operator, such as `ops.aten.add.Tensor`."""

    # What a declaration may add.
    tags: tuple[Tag, ...] = ()
    scalar_expression: str | Mapping[str, str] | None = None
    _derivative: Mapping[str, Function | None] | None = None
    _family = "~"  # the module that declares it; an overload that a user adds sorts last
    _context: Function | None = None  # chooses, call by call, what the derivative saves
    _is_holomorphic = True
    _is_linear = False
    _has_single_step_rules = False
    _differentiable_results: str | None = None
    _node_name: str | None = None
    _view: ViewRules | None = None
    _functional: Operator | None = None  # for a form that writes, the form that does not
    _declared_as: Operator  # the overload that this one was derived from, or itself
    _may_write_overlapping = False  # writing an element twice does no harm
    _only_moves = False  # it copies or fills, and never reads what it writes
    _only_allocates = False
    _combines: str | None = None  # for a reduction, what makes the whole's result of the results of its parts
    _contracts: str | None = None  # for a product, its tensors' indices as for `einsum`; "+" marks a term that is added
    _wraps_numbers = False  # a Python number may stand for any tensor that it reads

    def __init__(self, namespace: str, name: str, overload: str, schema: str | Callable[[], Schema], doc: str) -> None:
        self.namespace, self._name, self._overload = namespace, name, overload
        self.__doc__ = doc
        self._make_schema = schema  # parsing waits for the first use, which keeps the import quick
        self._parsed: Schema | None = None
        self._kernels: dict[Key, Kernel] = {}
        self._fused: dict[int, Function] = {}
        self._entry: Function | None = None

    @property
    def schema(self) -> Schema:
        if self._parsed is None:
            schema = parse(self._make_schema) if isinstance(self._make_schema, str) else self._make_schema()
            self._parsed = schema._replace(namespace=self.namespace)
        return self._parsed

    _schema = schema

    @property
    def aliasing(self) -> Aliasing:
        return self.schema.aliasing

    @property
    def is_view(self) -> bool:
        return self.aliasing is not Aliasing.NEVER

    @property
    def _replaces_memory(self) -> bool:
        """Whether what it writes is its argument's layout or storage, and not its values."""
        return Tag.inplace_view in self.tags

    @property
    def _only_draws(self) -> bool:
        """Whether it is a built-in fill with random numbers, which never reads what it writes."""
        return self.namespace == "aten" and Tag.nondeterministic_seeded in self.tags and self._functional is not None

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

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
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

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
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
    from rushlight._dispatch.entry import make_entry  # which needs this module

    return make_entry(str(owner), overloads, public=owner)


packets: dict[tuple[str, str], Packet] = {}
fallbacks: dict[Key, Stage] = {}

# For tensors with any of these bits: what makes the function for an operator and a key set, or declines.
# They are asked in this order, whenever their modules happen to fill them in.
routers: dict[int, Callable[[Operator, int], Function | None]] = dict.fromkeys(
    (keys.DEVICES, keys.DISPATCHER, keys.RAGGED), lambda operator, key_set: None
)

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


def set_kernel(operator: Operator, key: Key, kernel: Kernel | None) -> None:
    """Register a kernel, or with None remove one. What was generated before is dropped."""
    if kernel is None:
        operator._kernels.pop(key, None)
    else:
        operator._kernels[key] = kernel
    operator._fused.clear()


def set_fallback(key: Key, fallback: Stage | None) -> None:
    """Register what serves `key` for every operator that has no kernel of its own there."""
    if fallback is None:
        fallbacks.pop(key, None)
    else:
        fallbacks[key] = fallback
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
