"""A group of registrations that is undone as one."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from rushlight._core.device import plugins
from rushlight._dispatch import table
from rushlight._dispatch.call import Call, Fallthrough, Opaque, Rest, Stage, split_keywords
from rushlight._dispatch.table import DeviceKey, DispatchKey, Function, Key, Operator, Packet, Tag, Traits
from rushlight.schema import Aliasing, Schema, parse

if TYPE_CHECKING:
    from rushlight._dispatch.table import Kernel

KEYS_BY_NAME: dict[str, Key] = {
    **DispatchKey.__members__,
    "cpu": DispatchKey.CPU,
    "meta": DispatchKey.Meta,
    "PrivateUse1": DeviceKey("privateuseone"),
    "AutogradCPU": DispatchKey.Autograd,
    "SparseCsrCPU": DispatchKey.SparseCPU,
    "NestedTensorCPU": DispatchKey.NestedTensor,
    "ADInplaceOrView": DispatchKey.InplaceOrView,
    "CompositeExplicitAutogradNonFunctional": DispatchKey.CompositeExplicitAutograd,
}
_ACCELERATORS = ("CUDA", "MPS", "XPU")
_LAST_RANK = 1000  # An overload that a user adds to a built-in name is tried after the built-in ones.
_ALIAS_KEYS = [key for key in DispatchKey if key.name.startswith("Composite")]

# For each place in the table that a library has filled: what was there first, then each registration.
_stacks: dict[tuple[object, object], list[tuple[Any]]] = {}


def fallthrough_kernel() -> NoReturn:
    """Register this as a kernel to send calls on to the next dispatch key."""
    raise NotImplementedError("fallthrough_kernel() only marks a key as one to pass; it is never called")


class Library:
    """Defines operators and registers kernels in the namespace `ns`, until it is destroyed or collected.

    `kind` is "DEF" or "FRAGMENT" to define, and "IMPL" for kernels alone. `dispatch_key` is the default key.
    """

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "FRAGMENT", "IMPL") or not (ns.isascii() and ns.isidentifier()):
            raise ValueError(
                f"Library(): expected an identifier and 'DEF', 'FRAGMENT' or 'IMPL', but got {ns!r} and {kind!r}"
            )
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._undoings: list[Callable[[], object]] = []
        self._finalizer = weakref.finalize(self, _undo, self._undoings)
        self._finalizer.atexit = False

    def define(self, schema: str, alias_analysis: str = "", *, tags: Tag | Sequence[Tag] = ()) -> str:
        """Add an operator, and return its name."""
        parsed = parse(schema)
        if self.kind == "IMPL" or parsed.namespace not in ("", self.ns) or not self._finalizer.alive:
            raise RuntimeError(
                f"define(): {self!r} cannot define {schema}; that takes a live 'DEF' or 'FRAGMENT' library of its "
                "namespace"
            )
        tags = (tags,) if isinstance(tags, Tag) else tuple(tags)
        if not all(isinstance(each, Tag) for each in tags):
            raise TypeError(f"define(): expected tags to be members of rushlight.Tag, but got {tags!r}")
        operator = Operator(self.ns, parsed.name, parsed.overload, lambda: parsed, "", _traits_of(parsed, tags))
        table.find_packet(self.ns, parsed.name)  # so that a clash with a built-in one is seen
        table.define(operator)
        self._undoings.append(functools.partial(table.undefine, operator))
        return operator.name().partition("::")[2]

    def impl(
        self, op_name: str | Operator, fn: Function, dispatch_key: str = "", *, allow_override: bool = False
    ) -> None:
        """Register `fn` as the operator's kernel for a dispatch key, by default as an implicit composite."""
        if not callable(fn):
            raise TypeError(f"impl(): expected a callable, but got {type(fn).__name__}")
        operator = find_operator(op_name, self.ns)
        key = _key_named(dispatch_key or self.dispatch_key or "CompositeImplicitAutograd")
        if len(_stacks.get((operator, key), ())) > 1 and not allow_override:
            raise RuntimeError(
                f"impl(): a kernel for {operator} is already registered at {key.name}; pass allow_override=True"
            )
        refuse_unsound_derivative(operator, key)
        kernel = Fallthrough() if fn is fallthrough_kernel else _as_kernel(operator, fn)
        self._replace(
            (operator, key),
            operator._users_kernels.get(key),
            kernel,
            functools.partial(table.set_kernel, operator, key),
        )

    def fallback(self, fn: Function, dispatch_key: str = "") -> None:
        """Register `fn(op, *args, **kwargs)` for every operator that has no kernel of its own at a key.

        On a plugged-in device it comes before the CPU fallback, to which it leaves a call by returning NotImplemented.
        """
        key = _key_named(dispatch_key or self.dispatch_key)
        if self.ns != "_" or key in _ALIAS_KEYS:
            raise RuntimeError("fallback(): expected a library of the namespace '_', and a key that is not an alias")
        stage = Fallthrough() if fn is fallthrough_kernel else _Fallback(fn)
        self._replace((None, key), table.fallbacks.get(key), stage, functools.partial(table.set_fallback, key))

    def _replace(self, place: tuple[object, object], current: Any, new: Any, put: Callable[[Any], object]) -> None:
        """Put `new` in a place. Libraries may end in any order, and the newest registration left then holds."""
        stack, entry = _stacks.setdefault(place, [(current,)]), (new,)
        stack.append(entry)
        put(new)

        def undo() -> None:
            stack[:] = [each for each in stack if each is not entry]
            put(stack[-1][0])
            if len(stack) == 1:
                del _stacks[place]

        self._undoings.append(undo)

    def _destroy(self) -> None:
        """Undo every registration, now."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._destroy()

    def __repr__(self) -> str:
        return f"Library(kind={self.kind}, ns={self.ns}, dispatch_key={self.dispatch_key})"


def _traits_of(schema: Schema, tags: tuple[Tag, ...]) -> Traits:
    """`define` has no words for these traits, so a user's operator has those that PyTorch's names stand for."""
    integers = [each.name for each in schema.arguments if each.type.base in ("int", "SymInt")]
    dims = tuple(name for name in integers if name.startswith(("dim", "axis", "axes")) or name.endswith("_dim"))
    has_options = any(each.name == "pin_memory" for each in schema.arguments)
    return Traits(tags, rank=_LAST_RANK, dims=dims, is_factory=has_options and schema.aliasing is Aliasing.NEVER)


def _undo(undoings: list[Callable[[], object]]) -> None:
    while undoings:
        undoings.pop()()


def _key_named(name: str) -> Key:
    """Any name in lower case is a device's, since its kernels may be registered before it is, or never be needed."""
    if name in KEYS_BY_NAME:
        return KEYS_BY_NAME[name]
    if name in plugins or (name.isidentifier() and name.islower()):
        return DeviceKey(name)
    if name.endswith(_ACCELERATORS):  # Libraries register these unasked. No call ever reaches them.
        return DeviceKey(name)
    known = ", ".join((*DispatchKey.__members__, *plugins))
    raise RuntimeError(f"there is no dispatch key {name!r}; the keys are {known}, and the names of devices")


def find_operator(op: Any, namespace: str = "") -> Operator:
    """The overload that a name such as "mylib::sin.out", a packet or a custom op stands for."""
    op = getattr(op, "_opoverload", op) if not isinstance(op, Packet) else op
    if isinstance(op, str):
        space, _, rest = op.rpartition("::")
        name, _, overload = rest.partition(".")
        packet = table.find_packet(space or namespace, name)
        if packet is None or (overload or "default") not in packet.overloads():
            advice = f"its overloads are {', '.join(packet.overloads())}" if packet else "define it first"
            raise RuntimeError(f"there is no operator {space or namespace}::{rest}; {advice}")
        op = getattr(packet, overload or "default")
    elif isinstance(op, Packet):
        if len(op._operators) > 1:
            raise RuntimeError(f"{op} has several overloads; name one of {', '.join(op.overloads())}")
        op = op._operators[0]
    if not isinstance(op, Operator):
        raise TypeError(f"expected an operator or its name, but got {type(op).__name__}")
    return op


def refuse_unsound_derivative(operator: Operator, key: Key) -> None:
    """A derivative and a composite may not meet on an operator that aliases. `key` is what is about to be added."""
    has_derivative = (
        key is DispatchKey.Autograd or DispatchKey.Autograd in operator._kernels or operator._traits.derivative
    )
    is_composite = DispatchKey.CompositeImplicitAutograd in (key, *operator._kernels)
    is_sometimes = operator.aliasing is Aliasing.SOMETIMES
    if has_derivative and (is_sometimes or (operator.is_view and is_composite)):
        reason = "its schema says `(a?)`" if is_sometimes else "it aliases its input and has a composite kernel"
        raise RuntimeError(
            f"{operator} cannot have a derivative of its own: {reason}, so it may be a view only sometimes, and "
            "autograd would be silently wrong either for the view or for the copy. Write it as a "
            "CompositeImplicitAutograd kernel that chooses between a true view and a copy, and differentiate those."
        )
    if is_sometimes and not key.name.startswith("CompositeImplicit"):
        raise RuntimeError(
            f"{operator} is only sometimes a view, so autograd must see which it was each time. "
            "Register its kernel as CompositeImplicitAutograd."
        )


def as_users_see(operator: Operator, arguments: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Stages pass every argument by position and lists as tuples, but a user's function is written as the schema is."""
    return split_keywords(operator, [list(each) if isinstance(each, tuple) else each for each in arguments])


def _as_kernel(operator: Operator, function: Function) -> Kernel:
    if not any(argument.is_keyword_only or argument.type.is_list for argument in operator.schema.arguments):
        return function

    @functools.wraps(function)
    def kernel(*arguments: Any) -> Any:
        args, kwargs = as_users_see(operator, arguments)
        return function(*args, **kwargs)

    return kernel


class _Fallback(Stage):
    is_last = True

    def __init__(self, function: Function) -> None:
        self._function = function

    def __call__(self, operator: Operator, *arguments: Any) -> Any:
        args, kwargs = as_users_see(operator, arguments)
        return self._function(operator, *args, **kwargs)

    def emit(self, call: Call, rest: Rest) -> None:
        Opaque(functools.partial(self, call.operator)).emit(call, rest)

    def __str__(self) -> str:
        return getattr(self._function, "__qualname__", repr(self._function))
