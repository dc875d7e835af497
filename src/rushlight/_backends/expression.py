"""The C-like expression that gives one element of a pointwise operator, parsed once for every backend."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Container, Iterator
from typing import Literal, NamedTuple

_TOKEN = re.compile(r"\d+\.?\d*(?:e[-+]?\d+)?|\w+|[<>=!]=|<<|>>|\S")
_CALLED = re.compile(r"(\w+)\(")
_CONSTANTS = ("INFINITY", "NAN")
_UNARY = ("-", "~", "!")
# As in C, from the loosest to the tightest.
_BINARY = (("|",), ("^",), ("&",), ("==", "!="), ("<", "<=", ">", ">="), ("<<", ">>"), ("+", "-"), ("*", "/", "%"))
# These round, or are undefined for some integers.
_INEXACT = ("/", "%", "<<", ">>")
_ON_INTEGERS = ("fabs", "shift_left", "shift_right")

Spelling = Callable[[str], str]


def is_portable(text: str) -> bool:
    """Whether it calls only functions that C has. Python's `math` has their names."""
    return all(hasattr(math, name) or name == "rint" for name in _CALLED.findall(text))


class Expression(NamedTuple):
    """A node of the tree. The operator `?` has a condition and two branches as its operands."""

    kind: Literal["name", "literal", "function", "operator"]
    text: str
    operands: tuple[Expression, ...] = ()

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def parse(text: str) -> Expression:
        """Names, numbers, INFINITY and NAN, calls, and C's operators but for `&&` and `||`."""
        parser = _Parser(text)
        expression = parser.conditional()
        parser.expect("")
        return expression

    def nodes(self) -> Iterator[Expression]:
        """This node and all below it, from left to right."""
        yield self
        for operand in self.operands:
            yield from operand.nodes()

    def names(self) -> tuple[str, ...]:
        """The operands that it reads, each once."""
        return tuple(dict.fromkeys(node.text for node in self.nodes() if node.kind == "name"))

    def suits_integers(self) -> bool:
        """Whether it has only operations that are exact and total on integers."""
        return not any(
            (node.kind == "literal" and not node.text.isdigit())
            or (node.kind == "function" and node.text not in _ON_INTEGERS)
            or (node.kind == "operator" and node.text in _INEXACT)
            for node in self.nodes()
        )

    def is_linear_in(self, names: Container[str]) -> bool:
        """Whether it only adds and subtracts those operands, each perhaps times one that is not among them."""
        if self.kind != "operator":
            return self.kind == "name" and self.text in names
        if self.text == "*":
            factor, term = sorted(self.operands, key=lambda each: each.is_linear_in(names))
            return factor.kind == "name" and factor.text not in names and term.is_linear_in(names)
        return self.text in ("+", "-") and all(each.is_linear_in(names) for each in self.operands)

    def source(
        self, *, name: Spelling = str, literal: Spelling = str, function: Spelling = str, operator: Spelling = str
    ) -> str:
        """The text in a language like C, fully bracketed. Each keyword says how to spell the nodes of its kind."""
        spellings = {"name": name, "literal": literal, "function": function, "operator": operator}
        text, parts = spellings[self.kind](self.text), [each.source(**spellings) for each in self.operands]
        if self.kind != "operator":
            return f"{text}({', '.join(parts)})" if self.kind == "function" else text
        if len(parts) == 1:
            return f"({text}{parts[0]})"
        return f"({parts[0]} {text} {' : '.join(parts[1:])})"


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, ["", *reversed(_TOKEN.findall(text))]

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def _unexpected(self, wanted: str) -> ValueError:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "the end"
        return ValueError(f"expected {wanted} in the scalar expression {self._text!r}, but got {found}")

    def expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            raise self._unexpected(repr(token) if token else "the end")
        self._tokens.pop()

    def conditional(self) -> Expression:
        condition = self._binary(0)
        if not self._take("?"):
            return condition
        chosen = self.conditional()
        self.expect(":")
        return Expression("operator", "?", (condition, chosen, self.conditional()))

    def _binary(self, level: int) -> Expression:
        if level == len(_BINARY):
            return self._unary()
        left = self._binary(level + 1)
        while symbol := self._take(*_BINARY[level]):
            left = Expression("operator", symbol, (left, self._binary(level + 1)))
        return left

    def _unary(self) -> Expression:
        if symbol := self._take(*_UNARY):
            return Expression("operator", symbol, (self._unary(),))
        if self._take("("):
            inner = self.conditional()
            self.expect(")")
            return inner
        token = self._tokens[-1]
        if token in _CONSTANTS or token[:1].isdigit():
            return Expression("literal", self._tokens.pop())
        if not token.isidentifier():
            raise self._unexpected("an operand")
        self._tokens.pop()
        if not self._take("("):
            return Expression("name", token)
        arguments = [self.conditional()]
        while self._take(","):
            arguments.append(self.conditional())
        self.expect(")")
        return Expression("function", token, tuple(arguments))
