"""The pickle machine behind `weights_only`.

It imports nothing, and calls only the format's vocabulary, with arguments that it has checked, and what the user
has allowed. It changes only plain containers, tensors and instances of allowed classes. `pickle.Unpickler` with a
strict `find_class` would not do: it sizes buffers by what the file claims, and lets a file set attributes on any class.
"""

from __future__ import annotations

import codecs
import pickle
import pickletools
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from rushlight._api.typed_tensors import TensorType
from rushlight._core.device import device
from rushlight._core.generator import Generator
from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor
from rushlight.autograd.variable import Variable
from rushlight.nn.parameter import Parameter
from rushlight.serialization import _device_tensors, _names
from rushlight.serialization._allowed import allowed_by_name
from rushlight.serialization._budget import Budget, Unlimited
from rushlight.serialization._errors import CorruptCheckpointError, PlacementError, UnreadableError, expect, quoted
from rushlight.serialization._names import is_top_level
from rushlight.serialization._nested import CompilerHint
from rushlight.serialization._rebuilding import has_positional_state, restore_state, subclass_v1, subclass_v2
from rushlight.torch_version import TorchVersion

# The opcodes whose argument is their value.
_LITERALS = frozenset(
    [
        "BININT",
        "BININT1",
        "BININT2",
        "INT",
        "LONG",
        "LONG1",
        "LONG4",
        "BINFLOAT",
        "FLOAT",
        "BINUNICODE",
        "SHORT_BINUNICODE",
        "BINUNICODE8",
        "UNICODE",
        "BINBYTES",
        "SHORT_BINBYTES",
        "BINBYTES8",
        "BYTEARRAY8",
    ]
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY: dict[str, type] = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}

# The types of the arguments with which pickles call classes. `bytearray(10**12)` is not among them.
_SIGNATURES: dict[Any, list[tuple[type, ...]]] = {
    bytearray: [(), (bytes,), (str, str)],
    bytes: [()],
    codecs.encode: [(str, str)],
    complex: [(float, float)],
    frozenset: [(), (list,)],
    set: [(), (list,)],
    CompilerHint: [()],
    Counter: [(), (dict,)],
    OrderedDict: [(), (list,)],
    Generator: [(), (device,)],
    Parameter: [(), (Tensor,), (Tensor, bool)],
    Size: [(tuple,), (list,)],
    Tensor: [()],
    TorchVersion: [(str,)],
    Variable: [()],
    device: [(str,), (str, int)],
    **{each: [()] for each in _names.VOCABULARY.values() if isinstance(each, TensorType)},
}
_LONGEST_VERSION = 100  # comparing two of them parses both
_REFUSALS = (TypeError, ValueError, RuntimeError, OverflowError, IndexError, AttributeError)


class RestrictedUnpickler:
    """Reads pickles of about `length` bytes in all. `encoding` and `errors` are for the strings of Python 2."""

    def __init__(
        self,
        file: Any,
        length: int,
        persistent_load: Callable[[Any], Any],
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> None:
        self.budget = Budget(length)
        self._file, self._persistent_load, self._encoding, self._errors = file, persistent_load, encoding, errors
        self._allowed = {name: _names.as_called(each) for name, each in allowed_by_name().items()}
        self._trusted = {id(each) for each in self._allowed.values() if not _names.is_in_vocabulary(each)}
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def load(self) -> Any:
        """The value of the next pickle in the file."""
        self._stack, self._marks, self._memo = [], [], {}
        for opcode, argument in self._opcodes():
            if opcode in _LITERALS:
                self._stack.append(argument)
            else:
                self._run(opcode, argument)
        return self._take(1)[0]

    def _opcodes(self) -> Iterator[tuple[str, Any]]:
        try:
            for opcode, argument, _ in pickletools.genops(self._file):
                yield opcode.name, argument
        except (ValueError, DeprecationWarning) as error:  # the warning is for a bad escape, if warnings are errors
            raise CorruptCheckpointError(f"its pickle cannot be read: {quoted(str(error))}") from None

    def _run(self, opcode: str, argument: Any) -> None:
        push = self._stack.append
        match opcode:
            case "BINPUT" | "LONG_BINPUT":
                self._memo[argument] = self._top()
            case "BINGET" | "LONG_BINGET":
                if argument not in self._memo:
                    raise CorruptCheckpointError("its pickle refers to a value that it has not made")
                push(self._memo[argument])
            case "MEMOIZE":
                self._memo[len(self._memo)] = self._top()
            case "MARK":
                self._marks.append(len(self._stack))
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                items = tuple(self._take_marked() if opcode == "TUPLE" else self._take(int(opcode[-1])))
                self.budget.nest(items, items)
                push(items)
            case _ if opcode in _CONSTANTS:
                push(_CONSTANTS[opcode])
            case _ if opcode in _EMPTY:
                push(_EMPTY[opcode]())
            case "REDUCE":
                push(self._call(*self._take(2)))
            case "BINPERSID":
                self.budget.walk(self._top())
                push(self._persistent_load(*self._take(1)))
            case "APPEND" | "APPENDS":
                self._append(self._take(1) if opcode == "APPEND" else self._take_marked())
            case "SETITEM" | "SETITEMS":
                self._set_items(self._take(2) if opcode == "SETITEM" else self._take_marked())
            case "ADDITEMS":
                self._add(self._take_marked())
            case "FROZENSET":
                push(self._call(frozenset, (self._take_marked(),)))
            case "GLOBAL":
                push(self._find(*argument.split(" ", 1)))
            case "STACK_GLOBAL":
                parts = tuple(expect(part, str, "a name") for part in self._take(2))
                self.budget.walk(parts)
                push(self._find(*parts))
            case "NEWOBJ" | "NEWOBJ_EX":
                push(self._new(*self._take(2 if opcode == "NEWOBJ" else 3)))
            case "OBJ":  # an instance of one of Python 2's classic classes
                push(self._old_instance(self._take_marked()))
            case "BUILD":
                self._build(*self._take(1))
            case "BINSTRING" | "SHORT_BINSTRING":
                push(self._old_string(argument.encode("latin-1")))
            case "POP":
                self._take(1)
            case "POP_MARK":
                self._take_marked()
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "EXT1" | "EXT2" | "EXT4":
                push(self._extension())
            case _:
                raise CorruptCheckpointError(f"its pickle has the opcode {opcode}, which no checkpoint needs")

    def _take(self, count: int) -> list[Any]:
        start = len(self._stack) - count
        if start < (self._marks[-1] if self._marks else 0):
            raise CorruptCheckpointError("its pickle uses more values than it has made")
        taken = self._stack[start:]
        del self._stack[start:]
        return taken

    def _take_marked(self) -> list[Any]:
        if not self._marks:
            raise CorruptCheckpointError("its pickle ends a sequence that it has not begun")
        return self._take(len(self._stack) - self._marks.pop())

    def _top(self) -> Any:
        if not self._stack:
            raise CorruptCheckpointError("its pickle uses more values than it has made")
        return self._stack[-1]

    def _old_string(self, raw: bytes) -> str | bytes:
        try:
            return raw if self._encoding == "bytes" else raw.decode(self._encoding, self._errors)
        except UnicodeDecodeError:
            raise UnreadableError(
                f"a string is not {self._encoding}; if Python 2 wrote the file, pass encoding='latin1'"
            ) from None

    def _old_instance(self, items: list[Any]) -> Any:
        if not items:
            raise CorruptCheckpointError("its pickle makes an instance of no class")
        kind, *arguments = items
        return self._call(kind, tuple(arguments)) if arguments else self._new(kind, ())

    def _extension(self) -> Any:
        raise CorruptCheckpointError("its pickle has one of copyreg's extension codes, which need weights_only=False")

    def _find(self, module: str, qualified: str) -> Any:
        spellings = _names.spellings(module, qualified)
        for name in spellings:
            if name in _names.VOCABULARY:
                return _names.VOCABULARY[name]
            if str(name) in self._allowed:
                return self._allowed[str(name)]
        return self._unknown(spellings[0])

    def _unknown(self, name: _names.Name) -> Any:
        if name.module == "torch._utils" or (name.module == "torch" and not is_top_level(name.qualified)):
            raise _names.lacking(name)
        raise _not_allowed(str(name))

    def _call(self, function: Any, arguments: Any) -> Any:
        expect(arguments, tuple, "a call's arguments")
        made = function(*arguments) if id(function) in self._trusted else self._call_checked(function, arguments)
        self.budget.nest(made, arguments)
        if isinstance(made, Tensor) and made.is_nested:  # it has a copy of its sizes, which others may be made from too
            self.budget.spend(len(made) * (made.ndim - 1))
        return made

    def _call_checked(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        if not _names.is_in_vocabulary(function):
            raise CorruptCheckpointError(f"its pickle calls a {type(function).__name__}")
        self.budget.walk(arguments)
        try:
            self.budget.spend(_device_tensors.most_bytes_copied(*_innermost_call(function, arguments)) // 8)
            if not isinstance(function, FunctionType):  # the functions are ours, and check for themselves
                self._check_arguments(function, arguments)
            return function(*arguments)
        except (CorruptCheckpointError, PlacementError, NotImplementedError):
            raise
        except _REFUSALS as error:
            if function is Generator:  # its arguments have been checked, so only its device can be at fault
                raise PlacementError(
                    f"load(): a generator's device is not available here: {quoted(str(error))}"
                ) from error
            raise CorruptCheckpointError(f"a value cannot be rebuilt: {quoted(str(error))}") from error

    def _check_arguments(self, function: Any, arguments: tuple[Any, ...]) -> None:
        types = tuple(Tensor if isinstance(each, Tensor) else type(each) for each in arguments)
        if (
            types not in _SIGNATURES.get(function, ())
            or (types == (str, str) and arguments[1] not in ("latin1", "latin-1"))
            or (function is TorchVersion and len(arguments[0]) > _LONGEST_VERSION)
        ):
            name = getattr(function, "__name__", "a constant")
            raise CorruptCheckpointError(f"its pickle calls {name} with arguments that no checkpoint needs")
        if arguments and function is OrderedDict:
            pairs = (pair if type(pair) is tuple else expect(pair, list, "an item") for pair in arguments[0])
            self.budget.admit_keys(key for key, _ in pairs)
        elif arguments and function in (set, frozenset, Counter):
            self.budget.admit_keys(arguments[0])
        elif function is Size:
            for size in arguments[0]:
                expect(size, int, "a size")

    def _new(self, kind: Any, arguments: Any, keywords: Any = None) -> Any:
        if id(kind) not in self._trusted:
            return self._call(kind, arguments)
        keywords = {} if keywords is None else expect(keywords, dict, "a call's keywords")
        made = kind.__new__(kind, *expect(arguments, tuple, "a call's arguments"), **keywords)
        self.budget.nest(made, arguments)
        return made

    def _target(self, items: list[Any], *plain: type) -> Any:
        """The value on top of the stack, if the file may put these items in it."""
        target = self._top()
        kind = type(target)
        if kind not in plain and id(kind) not in self._trusted:
            if kind.__module__.partition(".")[0] in ("builtins", "rushlight") or _names.is_in_vocabulary(kind):
                raise CorruptCheckpointError(f"its pickle changes a {kind.__name__} in a way that no checkpoint needs")
            raise _not_allowed(f"{kind.__module__}.{kind.__qualname__}")
        self.budget.nest(target, items)
        return target

    def _append(self, items: list[Any]) -> None:
        target = self._target(items, list)
        for item in items:
            target.append(item)

    def _set_items(self, items: list[Any]) -> None:
        if len(items) % 2:
            raise CorruptCheckpointError("its pickle has a key without a value")
        target = self._target(items, dict, OrderedDict, Counter)
        self.budget.admit_keys(items[::2])
        for key, value in zip(items[::2], items[1::2], strict=True):
            target[key] = value

    def _add(self, items: list[Any]) -> None:
        self.budget.admit_keys(items)
        self._target(items, set).update(items)

    def _build(self, state: Any) -> None:
        tensors = (Tensor, Parameter) if has_positional_state(self._top(), state) else ()
        target = self._target([state], OrderedDict, Generator, CompilerHint, *tensors)
        self.budget.walk(state)
        try:
            restore_state(target, state)
        except _REFUSALS as error:
            if id(type(target)) in self._trusted or isinstance(error, CorruptCheckpointError):
                raise
            raise CorruptCheckpointError(f"a state cannot be restored: {quoted(str(error))}") from error


class Survey(RestrictedUnpickler):
    """Goes through a pickle, making only its plain values, to learn which names and storages it needs."""

    def __init__(self, file: Any, length: int, is_trusted: bool = False) -> None:
        self.unknown: dict[str, None] = {}
        self.persistent_ids: list[Any] = []
        super().__init__(file, length, self.persistent_ids.append, encoding="latin-1")
        if is_trusted:
            self.budget = Unlimited(length)

    def _unknown(self, name: _names.Name) -> _names.Name:
        self.unknown[str(name)] = None
        return name

    def _extension(self) -> None:
        pass

    def _call(self, function: Any, arguments: Any) -> None:
        pass

    def _new(self, kind: Any, arguments: Any, keywords: Any = None) -> None:
        pass

    def _target(self, items: list[Any], *plain: type) -> Any:
        return self._top() if type(self._top()) is plain[0] else plain[0]()

    def _build(self, state: Any) -> None:
        pass


def _innermost_call(function: object, arguments: tuple[Any, ...]) -> tuple[object, tuple[Any, ...]]:
    """The call that makes a tensor's elements, which for a subclass is described by the arguments of another."""
    match arguments:
        case (inner, _, tuple(inner_arguments), _) if function in (subclass_v1, subclass_v2):
            return inner, inner_arguments
    return function, arguments


def _not_allowed(name: str) -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        f"load(): Weights only load failed. Unsupported global: the checkpoint needs {quoted(name)}, and calling that "
        "could run any code. If you trust it, allow it with serialization.add_safe_globals([...]) or "
        "safe_globals([...]). If you trust the whole file, pass weights_only=False."
    )
