"""The named tuples that operators with several named results return."""

from __future__ import annotations

import functools
import operator as builtin_operator
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from rushlight._dispatch.table import Operator


class NamedResults(tuple[Any, ...]):
    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]

    @classmethod
    def _make(cls, results: Iterable[object]) -> Self:
        return cls(results)

    def __repr__(self) -> str:
        fields = ",\n".join(f"{name}={value!r}" for name, value in zip(self._fields, self, strict=True))
        return f"torch.return_types.{type(self).__name__}(\n{fields})"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{type(self).__name__} has no field {name!r}; it has {', '.join(self._fields)}")


def result_type(operator: Operator) -> type[NamedResults] | None:
    fields = tuple(each.name for each in operator.schema.returns)
    return _named_results(operator._name, fields) if len(fields) > 1 and all(fields) else None


@functools.cache
def _named_results(name: str, fields: tuple[str, ...]) -> type[NamedResults]:
    members = {field: property(builtin_operator.itemgetter(index)) for index, field in enumerate(fields)}
    facts = {"_fields": fields, "__match_args__": fields, "__slots__": (), "__module__": "rushlight.return_types"}
    return type(name, (NamedResults,), {**members, **facts})
