"""Builds the text of one Python function, and compiles it so that tracebacks and debuggers show it.

Note [Names from schemas]
Text from a schema enters generated code in one way only: as a placeholder, `$name`, or
`$name$role` for a variable that belongs to it. The parser has made sure that the name is an
identifier, and `render` gives it a spelling that is no keyword and that nothing else in the function
uses. Every other value, defaults included, is bound as an object and never written out.
"""

from __future__ import annotations

import itertools
import keyword
import linecache
import re
import weakref
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

# Strings, comments and attributes are matched only so as to be passed over.
_WORD = re.compile(r'"[^"]*"|#.*|\.\w+|(\$[\w$]+)|([A-Za-z_]\w*)')
_PLACEHOLDER = re.compile(r"\$[\w$]+")
_RESERVED = frozenset([*keyword.kwlist, "__debug__", "__builtins__"])

_serial_numbers = itertools.count()


class Source:
    def __init__(self, name: str, parameters: Iterable[str], title: str) -> None:
        self._name, self._title = f"${name}$", title
        self._lines = [f"def {self._name}({', '.join(parameters)}):"]
        self._indent = "    "
        self._objects: dict[str, object] = {}

    def add(self, *lines: str) -> None:
        self._lines += [self._indent + line for line in lines]

    def block(self, header: str, only_if: object = True) -> Block:
        """For `with`: indents what is added under `header`. If the block is not needed, the lines stand without it."""
        return Block(self, header if only_if else "")

    def when(self, condition: str, only_if: object = True) -> Block:
        return self.block(f"if {condition}:", only_if and condition)

    def use(self, *functions: Any, **objects: object) -> None:
        """Let the code refer to functions and classes by their own names, and to objects by the given ones."""
        self._objects.update({function.__name__: function for function in functions}, **objects)

    def constant(self, placeholder: str, value: object) -> str:
        if value is None or type(value) in (bool, int):
            return repr(value)
        self._objects[placeholder] = value
        return placeholder

    def render(self) -> tuple[str, dict[str, str]]:
        text = "\n".join(self._lines) + "\n"
        words = _WORD.findall(text)
        taken = {plain for _, plain in words} | _RESERVED
        spellings: dict[str, str] = {}
        for placeholder, _ in [*words[2:], *words[:2]]:  # The function's own name chooses last.
            if placeholder and placeholder not in spellings:
                spelling = placeholder.strip("$").replace("$", "_")
                while spelling in taken:
                    spelling += "_"
                taken.add(spelling)
                spellings[placeholder] = spelling
        return _PLACEHOLDER.sub(lambda match: spellings[match[0]], text), spellings

    def compile(self) -> Callable[..., Any]:
        text, spellings = self.render()
        filename = f"<rushlight {self._title} #{next(_serial_numbers)}>"
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
        namespace: dict[str, Any] = {spellings.get(name, name): value for name, value in self._objects.items()}
        exec(compile(text, filename, "exec"), namespace)
        function: Callable[..., Any] = namespace.pop(spellings[self._name])
        weakref.finalize(function.__code__, linecache.cache.pop, filename, None).atexit = False
        return function


class Block:
    def __init__(self, source: Source, header: str) -> None:
        self._source, self._header = source, header

    def __enter__(self) -> None:
        self._outer = self._source._indent
        if self._header:
            self._source.add(self._header)
            self._source._indent += "    "

    def __exit__(self, *exception: object) -> None:
        self._source._indent = self._outer


def as_tuple(items: Iterable[str]) -> str:
    listed = list(items)
    return f"({listed[0]},)" if len(listed) == 1 else f"({', '.join(listed)})"


def text_of(function: Callable[..., Any]) -> str:
    """The source of a function that `Source.compile` made, and nothing for any other."""
    filename = function.__code__.co_filename if isinstance(function, FunctionType) else ""
    return "".join(linecache.getlines(filename)) if filename.startswith("<rushlight ") else ""
