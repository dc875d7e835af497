"""The decorators that declare operators, and the vocabulary of a declaration. See docs/extending.md.

    composite   written in other operators; needs no derivative
    pointwise   a NumPy kernel, and a scalar expression for the native loop
    reduction   a NumPy kernel over `axes`
    view        a function from layout to layout
    pieces      several views at once
    primitive   a rule for the results' layouts, a NumPy kernel, and perhaps a native one
    update      a primitive whose kernel writes its first argument
    fused       a composite with a native shortcut

A composite of several steps is wrapped in `in_float32`, so that half precision is rounded only once.
Each of the others leaves its function as it was, so a rule or a kernel can be called by another.
"""

from rushlight._backends.native import NativeCall
from rushlight._backends.pointwise import Promotion
from rushlight._backends.reference import Values
from rushlight._core.dtypes import dtype
from rushlight._core.layout import Layout
from rushlight._core.limits import Number
from rushlight._core.shapes import Shape
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import in_float32
from rushlight._dispatch.table import Tag
from rushlight._operators.declare.computing import composite, fused, pointwise, primitive, reduction, update
from rushlight._operators.declare.dtype_sets import (
    ALL,
    BITS,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    ORDERED,
    REALS,
    require,
)
from rushlight._operators.declare.forms import CONSTANT
from rushlight._operators.declare.viewing import pieces, view

__all__ = [
    "ALL",
    "BITS",
    "CONSTANT",
    "FLOATS",
    "INEXACT",
    "INTEGERS",
    "NUMBERS",
    "ORDERED",
    "REALS",
    "Array",
    "Layout",
    "NativeCall",
    "Number",
    "Promotion",
    "Shape",
    "Tag",
    "Tensor",
    "Values",
    "composite",
    "dtype",
    "fused",
    "in_float32",
    "pieces",
    "pointwise",
    "primitive",
    "reduction",
    "require",
    "update",
    "view",
]
