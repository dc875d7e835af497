"""PyTorch's schema language, in which every operator is declared.

>>> schema = parse("add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)")
>>> schema.kind, [argument.name for argument in schema.arguments]
(<Kind.INPLACE: 2>, ['self', 'other', 'alpha'])
"""

from rushlight.schema._model import Alias, Aliasing, Argument, Default, Kind, Return, Schema, Type
from rushlight.schema._parser import SchemaError, parse

__all__ = ["Alias", "Aliasing", "Argument", "Default", "Kind", "Return", "Schema", "SchemaError", "Type", "parse"]
