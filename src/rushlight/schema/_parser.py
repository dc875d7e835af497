"""A recursive-descent parser, with one method for each rule of this grammar.

schema    = [name "::"] name ["." name] "(" [parameter {"," parameter}] ")" "->" returns
parameter = "*" | type name ["=" value]
returns   = result | "(" [result {"," result}] ")"
result    = type [name]
type      = name [alias] ["?"] ["[" [integer] "]" ["?"]]
alias     = "(" sets ["!" | "?"] ["->" sets] ")"
sets      = "*" | name {"|" name}
value     = number | string | name | "[" [value {"," value}] "]"
"""

import re
from collections.abc import Callable
from typing import NoReturn, TypeVar

from rushlight.schema._model import Alias, Argument, Default, Return, Schema, Type

_Item = TypeVar("_Item")

_TOKEN = re.compile(
    r"""(?P<name>[A-Za-z_]\w*)
      | (?P<number>-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
      | (?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
      | (?P<mark>->|::|\S)""",
    re.VERBOSE | re.ASCII,
)
_ESCAPES = {"n": "\n", "t": "\t"}
_LITERALS = {"None": None, "True": True, "False": False}
_LONGEST_NUMBER = 40

# For each base type, the kinds of literal and the named constants that its default may be.
_BASE_TYPES: dict[str, tuple[object, ...]] = {
    "Tensor": (),
    "Scalar": (bool, int, float),
    "int": (int, "Mean"),
    "SymInt": (int,),
    "DeviceIndex": (int,),
    "float": (int, float),
    "bool": (bool,),
    "SymBool": (bool,),
    "str": (str,),
    "ScalarType": ("long", "float"),
    "Layout": ("strided",),
    "MemoryFormat": ("contiguous_format",),
    "Device": (),
    "Generator": (),
    "Storage": (),
    "Stream": (),
    "QScheme": (),
    "Any": (),
}


class SchemaError(RuntimeError, ValueError):
    """A malformed schema. The message marks `position`, an index into `text`."""

    def __init__(self, problem: str, text: str, position: int) -> None:
        super().__init__(problem, text, position)
        self.text, self.position = text, position

    def __str__(self) -> str:
        one_line = "".join(character if character.isprintable() else " " for character in self.text)
        return f"invalid schema, at column {self.position + 1}: {self.args[0]}\n  {one_line}\n  {' ' * self.position}^"


def parse(text: str) -> Schema:
    """Read a schema. `str()` of the result gives the text back, with canonical spacing."""
    if not isinstance(text, str):
        raise TypeError(f"parse(): expected a str, but got {type(text).__name__}")
    return _Parser(text).schema()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [(match.lastgroup, match.group(), match.start()) for match in _TOKEN.finditer(text)]
        self.tokens.append(("end", "", len(text)))
        self.index = 0
        self.arguments: list[Argument] = []
        self.is_past_star = False

    def schema(self) -> Schema:
        namespace, name = "", self.take("name", "the operator's name")
        if self.accept("::"):
            namespace, name = name, self.take("name", "the operator's name")
        overload = self.take("name", "the overload's name") if self.accept(".") else ""
        self.expect("(")
        self.sequence(self.parameter, ")")
        self.expect("->")
        in_parentheses = self.accept("(")
        returns = self.sequence(self.result, ")") if in_parentheses else (self.result(),)
        self.take("end", "the end of the schema")
        return Schema(name, overload, tuple(self.arguments), returns, namespace, in_parentheses and len(returns) == 1)

    def parameter(self) -> None:
        if not self.is_past_star and self.accept("*"):
            self.is_past_star = True
            self.expect(",")
        start = self.index
        type_ = self.type()
        if type_.alias and type_.alias.is_sometimes:
            self.fail("only a result may sometimes alias; mark the argument `(a)`", start)
        name = self.take("name", "the argument's name")
        if any(argument.name == name for argument in self.arguments):
            self.fail(f"two arguments are named {name!r}", self.index - 1)
        default = self.default(type_) if self.accept("=") else None
        self.arguments.append(Argument(name, type_, default, self.is_past_star))

    def result(self) -> Return:
        start = self.index
        type_ = self.type()
        if alias := type_.alias:
            sources = [
                each.type for each in self.arguments if each.type.alias and alias.sets[0] in each.type.alias.sets
            ]
            if not sources and alias.sets != ("*",):
                self.fail(f"no argument is in the alias set {alias.sets[0]!r}", start)
            if alias.is_write and not any(source.is_written for source in sources):
                self.fail("this result is marked as written, but its argument is not", start)
        return Return(type_, self.take("name", "") if self.tokens[self.index][0] == "name" else "")

    def type(self) -> Type:
        base = self.take("name", "a type")
        if base not in _BASE_TYPES:
            self.fail(f"unknown type {base!r}", self.index - 1)
        alias = self.alias() if base == "Tensor" and self.accept("(") else None
        is_optional = self.accept("?")
        if not self.accept("["):
            return Type(base, alias, is_optional)
        length = None if self.accept("]") else self.length()
        return Type(base, alias, self.accept("?"), True, length, is_optional)

    def length(self) -> int:
        length = self.value(in_list=True)
        if not isinstance(length, int) or isinstance(length, bool) or not 0 < length <= 64:
            self.fail("a list's length is an integer from 1 to 64", self.index - 1)
        self.expect("]")
        return length

    def alias(self) -> Alias:
        sets = self.sets()
        is_write = self.accept("!")
        is_sometimes = not is_write and self.accept("?")
        after = self.sets() if self.accept("->") else ()
        self.expect(")")
        return Alias(sets, is_write, is_sometimes, after)

    def sets(self) -> tuple[str, ...]:
        if self.accept("*"):
            return ("*",)
        names = [self.take("name", "an alias set")]
        while self.accept("|"):
            names.append(self.take("name", "an alias set"))
        return tuple(names)

    def default(self, type_: Type) -> Default:
        start = self.index
        value = self.value(in_list=False)
        allowed = _BASE_TYPES[type_.base]
        if value is None:
            fits = type_.is_optional
        elif self.tokens[start][0] == "name" and isinstance(value, str):
            fits = value in allowed
        elif isinstance(value, tuple):
            fits = type_.is_list and all(type(item) in allowed for item in value)
        else:
            fits = type(value) in allowed and (not type_.is_list or type_.length is not None)
        if not fits:
            self.fail(f"this default is not a value of type {type_}", start)
        _, last, last_position = self.tokens[self.index - 1]
        return Default(self.text[self.tokens[start][2] : last_position + len(last)], value)

    def value(self, in_list: bool) -> object:
        if not in_list and self.accept("["):
            return self.sequence(lambda: self.value(in_list=True), "]")
        kind, text, _ = self.tokens[self.index]
        if kind == "string":
            self.index += 1
            return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])
        if kind == "number" and len(text) <= _LONGEST_NUMBER:
            self.index += 1
            return int(text) if text.lstrip("-").isdigit() else float(text)
        return _LITERALS.get(self.take("name", "a value"), text)

    def sequence(self, item: Callable[[], _Item], closing: str) -> tuple[_Item, ...]:
        if self.accept(closing):
            return ()
        items = [item()]
        while self.accept(","):
            items.append(item())
        if not self.accept(closing):
            self.unexpected(f"',' or {closing!r}")
        return tuple(items)

    def accept(self, mark: str) -> bool:
        found = self.tokens[self.index][1] == mark
        self.index += found
        return found

    def expect(self, mark: str) -> None:
        if not self.accept(mark):
            self.unexpected(repr(mark))

    def take(self, kind: str, description: str) -> str:
        if self.tokens[self.index][0] != kind:
            self.unexpected(description)
        self.index += 1
        return self.tokens[self.index - 1][1]

    def unexpected(self, description: str) -> NoReturn:
        found = self.tokens[self.index][1]
        self.fail(f"expected {description}, but found {repr(found) if found else 'the end'}", self.index)

    def fail(self, problem: str, token_index: int) -> NoReturn:
        raise SchemaError(problem, self.text, self.tokens[token_index][2])
