"""The parts of a schema, as immutable values that print as they were written."""

import enum
from typing import NamedTuple

_AUGMENTED_ASSIGNMENTS = "add sub mul matmul div truediv floordiv mod pow lshift rshift and or xor"


class Kind(enum.Enum):
    """Where an operator writes: nowhere, to its first argument, to `out=` arguments, or to others."""

    FUNCTIONAL = enum.auto()
    INPLACE = enum.auto()
    OUT = enum.auto()
    MUTABLE = enum.auto()


class Aliasing(enum.Enum):
    """Whether a result is a view of an argument."""

    NEVER = enum.auto()
    ALWAYS = enum.auto()
    SOMETIMES = enum.auto()


class Alias(NamedTuple):
    """An alias annotation: `(a)`, `(a!)`, `(a?)`, `(a|b)` or `(a -> *)`."""

    sets: tuple[str, ...]
    is_write: bool = False
    is_sometimes: bool = False
    after: tuple[str, ...] = ()

    def __str__(self) -> str:
        mark = "!" if self.is_write else "?" if self.is_sometimes else ""
        after = f" -> {'|'.join(self.after)}" if self.after else ""
        return f"({'|'.join(self.sets)}{mark}{after})"


class Type(NamedTuple):
    """A type such as `Tensor(a!)`, `int[2]?` or `Tensor?[]`."""

    base: str
    alias: Alias | None = None
    is_optional: bool = False
    is_list: bool = False
    length: int | None = None
    has_optional_items: bool = False

    @property
    def is_tensor(self) -> bool:
        """Whether a value of this type holds tensors, alone or in a list."""
        return self.base == "Tensor"

    @property
    def is_written(self) -> bool:
        return self.alias is not None and self.alias.is_write

    def __str__(self) -> str:
        brackets = f"{'?' if self.has_optional_items else ''}[{self.length or ''}]" if self.is_list else ""
        return f"{self.base}{self.alias or ''}{brackets}{'?' if self.is_optional else ''}"


class Default(NamedTuple):
    """A default, as written and as a value. The value of a named constant such as `Mean` is its name."""

    text: str
    value: object


class Argument(NamedTuple):
    name: str
    type: Type
    default: Default | None = None
    is_keyword_only: bool = False

    @property
    def is_out(self) -> bool:
        return self.is_keyword_only and self.type.is_written

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + (f"={self.default.text}" if self.default else "")


class Return(NamedTuple):
    type: Type
    name: str = ""

    def __str__(self) -> str:
        return f"{self.type} {self.name}".rstrip()


class Schema(NamedTuple):
    """An operator's name, arguments and results, and what among them aliases or is written."""

    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: tuple[Return, ...]
    namespace: str = ""
    returns_in_parentheses: bool = False

    @property
    def kind(self) -> Kind:
        written = [argument for argument in self.arguments if argument.type.is_written]
        if any(argument.is_out for argument in written):
            return Kind.OUT
        if self.name.endswith("__"):
            is_named_inplace = self.name.startswith("__i") and self.name[3:-2] in _AUGMENTED_ASSIGNMENTS.split()
        else:
            is_named_inplace = self.name.endswith("_")
        if is_named_inplace and written and written[0] is self.arguments[0]:
            return Kind.INPLACE
        # As in torchgen, a write to `self` alone makes no operator MUTABLE. `is_mutable` counts every write.
        return Kind.MUTABLE if any(argument.name != "self" for argument in written) else Kind.FUNCTIONAL

    @property
    def is_mutable(self) -> bool:
        """Whether it writes to any argument."""
        return any(argument.type.is_written for argument in self.arguments)

    @property
    def aliasing(self) -> Aliasing:
        aliases = [each.type.alias for each in self.returns if each.type.alias and not each.type.is_written]
        if not aliases:
            return Aliasing.NEVER
        return Aliasing.SOMETIMES if any(alias.is_sometimes for alias in aliases) else Aliasing.ALWAYS

    def aliased_argument(self, result: Return) -> Argument | None:
        """The argument that `result` is, or is a view of."""
        sets = set(result.type.alias.sets if result.type.alias else ())
        return next((each for each in self.arguments if each.type.alias and sets & set(each.type.alias.sets)), None)

    def __str__(self) -> str:
        positional = [str(argument) for argument in self.arguments if not argument.is_keyword_only]
        keywords = [str(argument) for argument in self.arguments if argument.is_keyword_only]
        arguments = ", ".join([*positional, "*", *keywords] if keywords else positional)
        returns = ", ".join(map(str, self.returns))
        if len(self.returns) != 1 or self.returns_in_parentheses:
            returns = f"({returns})"
        namespace = f"{self.namespace}::" if self.namespace else ""
        overload = f".{self.overload}" if self.overload else ""
        return f"{namespace}{self.name}{overload}({arguments}) -> {returns}"
