"""A tensor as text, in PyTorch's form."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from rushlight._api.conversion import values_of
from rushlight._core import dtypes, formats, keys
from rushlight._core.device import get_default_device
from rushlight._core.keys import below_layers
from rushlight._core.layout import strided
from rushlight._core.mapped import all_levels, whole_of
from rushlight._core.ragged import RangeStarts
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt, is_wrapper, relaid

_PREFIX = "tensor("
_INDEX_NAMES = {
    formats.sparse_coo: ["indices"],
    formats.sparse_csr: ["crow_indices", "col_indices"],
    formats.sparse_csc: ["ccol_indices", "row_indices"],
}


@dataclasses.dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {"default": _Options(), "short": _Options(precision=2, edgeitems=2), "full": _Options(threshold=math.inf)}
_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print.

    One with more than `threshold` elements shows only `edgeitems` at each end of each dimension. A
    `profile`, "default", "short" or "full", is applied before the others.
    """
    if profile not in (None, *_PROFILES):
        raise ValueError(f"set_printoptions(): expected a profile among {list(_PROFILES)}, but got {profile!r}")
    given: dict[str, Any] = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    vars(_options).update(vars(_PROFILES[profile]) if profile else {}, sci_mode=sci_mode, **changes)


@contextlib.contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    """`set_printoptions` for the length of a block."""
    previous = dataclasses.asdict(_options)
    set_printoptions(**options)
    try:
        yield
    finally:
        vars(_options).update(previous)


class _Column:
    """One format and width for all the real numbers shown."""

    def __init__(self, values: Array) -> None:
        self._spec, self._is_whole = "", False
        measured = values.ravel()
        if values.dtype.kind not in "biu":
            measured = measured.astype(np.float64)
            measured = measured[np.isfinite(measured) & (measured != 0)]
            self._choose_notation(measured)
        self.width = max((len(self.text(value)) for value in measured.tolist()), default=1)

    def _choose_notation(self, nonzero: Array) -> None:
        sizes = np.abs(nonzero).tolist() or [1.0]
        is_wide = max(sizes) / min(sizes) > 1000 or max(sizes) > 1e8 or min(sizes) < 1e-4
        if (is_wide if _options.sci_mode is None else _options.sci_mode) and nonzero.size:
            self._spec = f".{_options.precision}e"
        else:
            self._is_whole = bool((nonzero == np.ceil(nonzero)).all())
            self._spec = ".0f" if self._is_whole else f".{_options.precision}f"

    def text(self, value: float) -> str:
        return format(value, self._spec) + ("." if self._is_whole and math.isfinite(value) else "")


def _ends(tensor: Tensor, is_cut: list[bool], edge: int) -> Array:
    """The `edge` elements at each end of the dimensions that are cut. They are one view, so no others are read."""
    source = tensor.detach().clone() if tensor._keys_ & keys.SCATTERED else tensor
    steps: list[tuple[int, int]] = []
    for size, stride, cut in zip(source.shape, source.stride(), is_cut, strict=True):
        if cut:
            steps += [(2, (size - edge) * stride), (edge, stride)]
        elif size > 1:
            steps.append((size, stride))
    shape, strides = zip(*steps, strict=True)
    values = values_of(relaid(source, strided(shape, strides, source.dtype)))
    return values.reshape([2 * edge if cut else size for size, cut in zip(source.shape, is_cut, strict=True)])


class _Grid:
    """The nested rows of a tensor, with the middle of each long dimension left out if it is large."""

    def __init__(self, tensor: Tensor, indent: int = len(_PREFIX), is_summary: bool = False) -> None:
        self._indent = indent
        edge, is_large = _options.edgeitems, is_summary or tensor.numel() > _options.threshold
        self._is_cut = [is_large and size > 2 * edge for size in tensor.shape]
        self.values = values = _ends(tensor, self._is_cut, edge) if any(self._is_cut) else values_of(tensor)
        self._real = _Column(values.real if values.dtype.kind == "c" else values)
        self._imaginary = _Column(values.imag) if values.dtype.kind == "c" else None

    def element(self, value: Any) -> str:
        if self._imaginary is None:
            return self._real.text(value).rjust(self._real.width)
        imaginary = self._imaginary.text(value.imag)
        sign = "" if imaginary.startswith("-") else "+"
        return f"{self._real.text(value.real).rjust(self._real.width)}{sign}{imaginary}j"

    def text(self, rows: Any, dim: int = 0) -> str:
        if dim == self.values.ndim:
            return self.element(rows)
        indent, is_last = self._indent + dim, dim == self.values.ndim - 1
        items = [self.text(row, dim + 1) for row in rows]
        if self._is_cut[dim]:
            items.insert(_options.edgeitems, " ..." if is_last and items else "...")
        if is_last:
            width = self._real.width + 2 + (self._imaginary.width + 1 if self._imaginary else 0)
            count = max(1, (_options.linewidth - indent) // width)
            items = [", ".join(items[start : start + count]) for start in range(0, len(items), count)]
        gap = "\n" * max(1, self.values.ndim - dim - 1) + " " * (indent + 1)
        return f"[{f',{gap}'.join(items)}]"


def _describe_nested(tensor: Tensor) -> str:
    from rushlight._operators.nested.views import with_shape

    count, edge, batch = len(tensor), _options.edgeitems, tensor.detach()
    batch = with_shape(batch, batch._layout_.shape) if isinstance(batch._layout_.strides[0], RangeStarts) else batch
    is_large = max(tensor.numel(), count) > _options.threshold
    is_cut = is_large and count > 2 * edge
    shown = [*range(edge), None, *range(count - edge, count)] if is_cut else range(count)
    lines = ",\n".join("..." if index is None else describe(batch[index], is_large) for index in shown)
    notes = [] if count else [f"size={tuple(tensor.shape)}"]
    if tensor.layout is not formats.strided:
        notes.append(f"layout={tensor.layout}")
    body = f"[\n{textwrap.indent(lines, '  ')}\n]" if count else "[]"
    text = f"nested_tensor({', '.join([body, *notes, *_history(tensor)])})"
    return text if _has_plain_name(tensor) else f"{type(tensor).__name__}({text})"


def _sparse_parts(tensor: Tensor) -> str:
    """The indices are shown as they are, since they may be what is wrong."""
    from rushlight._operators.sparse.storage import storage_of

    storage, lines = storage_of(tensor), []
    parts = [*map(adopt, storage.indices.arrays()), storage.values]
    for name, part in zip([*_INDEX_NAMES[tensor.layout], "values"], parts, strict=True):
        body = f"[], size={tuple(part.shape)}"
        if part.numel():
            grid = _Grid(part, 2 * len(_PREFIX) + len(name) + 1)
            body = grid.text(grid.values.tolist())
        lines.append(f"{name}={_PREFIX}{body})")
    return f",\n{' ' * len(_PREFIX)}".join(lines)


def _has_plain_name(tensor: Tensor) -> bool:
    return type(tensor).__name__ in ("Tensor", "Parameter")


def describe(tensor: Tensor, is_summary: bool = False, contents: str | None = None) -> str:
    if tensor._keys_ & keys.MAPPED:
        with below_layers():
            return f"mapped(\n{textwrap.indent(describe(whole_of(tensor, all_levels([tensor])[0])), '  ')}\n)"
    if tensor.is_nested and contents is None:
        return _describe_nested(tensor)
    notes = [] if tensor.device.type == get_default_device().type else [f"device='{tensor.device}'"]
    default = dtypes.get_default_dtype()
    implied = {default}
    has_no_data = tensor.is_meta or is_wrapper(tensor)
    if contents is not None:
        body = contents
        implied |= {default.to_complex(), dtypes.int64, dtypes.bool_}
    elif not tensor._layout_.has_strides:
        body = _sparse_parts(tensor)
        notes += [f"size={tuple(tensor.shape)}", f"nnz={tensor._nnz()}"]
        implied |= {default.to_complex(), dtypes.int64, dtypes.bool_}
    elif has_no_data or not tensor.numel():
        body = "..." if has_no_data else "[]"
        if has_no_data or tensor.ndim != 1:
            notes.append(f"size={tuple(tensor.shape)}")
    else:
        grid = _Grid(tensor, is_summary=is_summary)
        body = grid.text(grid.values.tolist())
        implied |= {default.to_complex(), dtypes.int64, dtypes.bool_}
    if tensor.dtype not in implied:
        notes.append(f"dtype={tensor.dtype}")
    notes += _history(tensor) if tensor._layout_.has_strides else [f"layout={tensor.layout}", *_history(tensor)]

    text = (_PREFIX if _has_plain_name(tensor) else f"{type(tensor).__name__}(") + body
    text = with_notes(text, notes, len(_PREFIX), force_newline=tensor.layout is formats.sparse_coo)
    return f"Parameter({text})" if vars(tensor).get("_is_param") else text


def with_notes(text: str, notes: list[str], indent: int, force_newline: bool) -> str:
    """The text, then the notes on as many lines as they need, and the closing bracket."""
    line_length = len(text) - text.rfind("\n") + 1 + (_options.linewidth if force_newline else 0)
    for note in notes:
        wraps = line_length + len(note) + 2 > _options.linewidth
        text += f",\n{' ' * indent}{note}" if wraps else f", {note}"
        line_length = indent + len(note) if wraps else line_length + len(note) + 2
    return f"{text})"


def elements(tensor: Tensor, indent: int) -> str:
    """The nested rows alone, for text that starts `indent` columns in."""
    grid = _Grid(tensor, indent) if tensor.numel() else None
    return "[]" if grid is None else grid.text(grid.values.tolist())


def described_with(tensor: Tensor, *, tensor_contents: str | None = None) -> str:
    return describe(tensor, contents=tensor_contents)


def _history(tensor: Tensor) -> list[str]:
    try:
        node = tensor.grad_fn
    except RuntimeError:  # A view whose history cannot be made again should still print.
        return ["grad_fn=<Invalid>"]
    if node:
        return [f"grad_fn=<{node.name()}>"]
    return ["requires_grad=True"] if tensor.requires_grad else []
