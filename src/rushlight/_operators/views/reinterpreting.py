"""Views that read the same bytes differently."""

from __future__ import annotations

from rushlight._core import dtypes, formats, keys, strides
from rushlight._core.layout import strided
from rushlight._operators import aten
from rushlight._operators.declare import CONSTANT, Layout, Tensor, composite, dtype, view


def _refuse_lazy_bits(self: Tensor) -> None:
    raise RuntimeError(
        "view(): a lazily conjugated or negated tensor has no such bytes; call resolve_conj() or resolve_neg() first"
    )


def _refuse_conjugate(self: Tensor) -> None:
    if self.is_conj():
        raise RuntimeError(
            "view_as_real(): it doesn't work on unresolved conjugated tensors; call resolve_conj() first"
        )


def _bytes_back(view: Tensor, self_dtype: dtype) -> Tensor:
    is_simple = view.itemsize == self_dtype.itemsize or (
        view.is_contiguous() and view.stride(-1) == 1 and not view._offset_
    )
    return (view if is_simple else view.clone(memory_format=formats.contiguous_format)).view(self_dtype)


@view(
    "view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)",
    inverse=_bytes_back,
    derivative=CONSTANT,
    reinterprets=True,
    check_bits=_refuse_lazy_bits,
    expose="method",
    rank=-1,
)
def view_dtype(self: Layout, self_offset: int, dtype: dtype) -> Layout:
    """The same bytes as another dtype. If its size differs, the last dimension grows or shrinks."""
    old, new = self.dtype.itemsize, dtype.itemsize
    if old == new:
        return self.with_dtype(dtype)
    if not self.ndim or self.strides[-1] != 1:
        raise RuntimeError(
            f"expected a last dimension of stride 1 to view {self.dtype} as {dtype}, "
            f"but got strides {list(self.strides)}"
        )
    lengths = [self_offset, self.shape[-1] * old, *(stride * old for stride in self.strides[:-1])]
    if any(length % new for length in lengths):
        raise RuntimeError(
            f"expected the offset, last size and other strides to be divisible by {new // old} to view {self.dtype} as "
            f"{dtype}, but got {self_offset // old}, {self.shape[-1]} and {list(self.strides[:-1])}"
        )
    return strided((*self.shape[:-1], lengths[1] // new), (*(length // new for length in lengths[2:]), 1), dtype)


def _pairs_as_complex(view: Tensor) -> Tensor:
    """A gradient may come in any layout, and not each can be seen as complex."""
    layout = view._layout_
    fits = layout.strides[-1] == 1 and not any(each % 2 for each in (view.storage_offset(), *layout.strides[:-1]))
    return aten.view_as_complex(view if fits else view.clone(memory_format=formats.contiguous_format))


@view(
    "view_as_real(Tensor(a) self) -> Tensor(a)",
    inverse=_pairs_as_complex,
    reinterprets=True,
    check_bits=_refuse_conjugate,
    expose="function",
)
def view_as_real(self: Layout) -> Layout:
    """A complex tensor as a real one, with the two parts in a new last dimension."""
    if not self.dtype.is_complex:
        raise RuntimeError(f"expected a complex tensor, but got {self.dtype}")
    return strides.as_parts(self)


@view(
    "view_as_complex(Tensor(a) self) -> Tensor(a)",
    inverse=lambda view: aten.view_as_real(view.resolve_conj()),
    reinterprets=True,
    expose="function",
)
def view_as_complex(self: Layout, self_offset: int) -> Layout:
    """A real tensor whose last dimension holds two parts, as a complex one."""
    if self.dtype not in (dtypes.float32, dtypes.float64) or self.shape[-1:] != (2,):
        raise RuntimeError(
            f"expected float32 or float64 with a last size of 2, but got {self.dtype} of shape {list(self.shape)}"
        )
    outer = [stride for size, stride in zip(self.shape[:-1], self.strides, strict=False) if size != 1]
    if self.strides[-1] != 1 or any(each % 2 for each in (self_offset // self.dtype.itemsize, *outer)):
        raise RuntimeError(
            f"expected a last stride of 1, and the other strides and the offset divisible by 2, "
            f"but got {list(self.strides)} and {self_offset // self.dtype.itemsize}"
        )
    return strided(self.shape[:-1], tuple(stride // 2 for stride in self.strides[:-1]), self.dtype.to_complex())


@view(
    "_conj(Tensor(a) self) -> Tensor(a)",
    inverse=lambda view: view.conj(),
    toggles=keys.CONJUGATE,
    expose="function method",
)
def _conj(self: Layout) -> Layout:
    """A view that reads and writes the conjugates of the elements."""
    if not self.dtype.is_complex:
        raise RuntimeError(f"expected a complex tensor, but got {self.dtype}")
    return self


@view(
    "_neg_view(Tensor(a) self) -> Tensor(a)",
    inverse=lambda view: view._neg_view(),
    toggles=keys.NEGATIVE,
    expose="function method",
)
def _neg_view(self: Layout) -> Layout:
    """A view that reads and writes the negatives of the elements."""
    return self


@composite("conj(Tensor(a) self) -> Tensor(a)")
def conj(self: Tensor) -> Tensor:
    """The complex conjugate, as a lazy view. A real tensor is its own."""
    return self._conj() if self._layout_.dtype.is_complex else self


@composite("resolve_conj(Tensor(a) self) -> Tensor(a?)")
def resolve_conj(self: Tensor) -> Tensor:
    """The tensor itself, or if it is lazily conjugated, a copy that holds its values."""
    return self.clone() if self._keys_ & keys.CONJUGATE else self


@composite("resolve_neg(Tensor(a) self) -> Tensor(a?)")
def resolve_neg(self: Tensor) -> Tensor:
    """The tensor itself, or if it is lazily negated, a copy that holds its values."""
    return self.clone() if self._keys_ & keys.NEGATIVE else self


@composite("real(Tensor(a) self) -> Tensor(a)", expose="function property setter")
def real(self: Tensor) -> Tensor:
    """A view of the real part."""
    return aten.view_as_real(self._conj() if self.is_conj() else self).select(-1, 0) if self.is_complex() else self


@composite("imag(Tensor(a) self) -> Tensor(a)", expose="function property setter")
def imag(self: Tensor) -> Tensor:
    """A view of the imaginary part of a complex tensor."""
    if not self.is_complex():
        raise RuntimeError(f"imag(): expected a complex tensor, but got {self.dtype}")
    return aten.view_as_real(self._conj()._neg_view() if self.is_conj() else self).select(-1, 1)
