"""Batches of sequences of unequal length: as lists, padded to one length, or packed for recurrent layers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from rushlight._api.construction import from_numpy
from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn.utils import _packing
from rushlight.nn.utils._packing import Indices, Packing, index_for, on_host

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Fields):
    """Sequences without padding. `data` has the rows of step 0, then those of step 1, and so on.

    Step t has `batch_sizes[t]` rows, from the longest sequence to the shortest. `sorted_indices` says
    which sequences those are, unless they came in that order, and `unsorted_indices` is its inverse.
    """

    def __new__(
        cls,
        data: Any,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            if not isinstance(data, list | tuple) or len(data) != 2:
                raise AssertionError("PackedSequence(): expected data and batch_sizes, or the two as a pair")
            data, batch_sizes = data
        elif isinstance(batch_sizes, Tensor) and batch_sizes.device.type != "cpu":
            raise ValueError(f"PackedSequence(): batch_sizes must stay on the CPU, but is on {batch_sizes.device}")
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return tuple.__new__(cls, (data, batch_sizes, sorted_indices, unsorted_indices))

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Convert `data` as `Tensor.to` does. The indices follow it to its device, and `batch_sizes` stays."""
        data = self.data.to(*args, **kwargs)
        if data is self.data:
            return self
        indices = (self.sorted_indices, self.unsorted_indices)
        return type(self)(data, self.batch_sizes, *(None if each is None else each.to(data.device) for each in indices))

    def cpu(self, *args: Any, **kwargs: Any) -> Self:
        return self.to("cpu", *args, **kwargs)

    def cuda(self, *args: Any, **kwargs: Any) -> Self:
        return self.to("cuda", *args, **kwargs)

    def double(self) -> Self:
        return self.to(dtypes.float64)

    def float(self) -> Self:
        return self.to(dtypes.float32)

    def half(self) -> Self:
        return self.to(dtypes.float16)

    def long(self) -> Self:
        return self.to(dtypes.int64)

    def int(self) -> Self:
        return self.to(dtypes.int32)

    def short(self) -> Self:
        return self.to(dtypes.int16)

    def char(self) -> Self:
        return self.to(dtypes.int8)

    def byte(self) -> Self:
        return self.to(dtypes.uint8)

    def pin_memory(self) -> Self:
        """No device here gains by pinned memory, so this is the sequence itself."""
        return self

    def is_pinned(self) -> bool:
        return False

    @property
    def is_cuda(self) -> bool:
        return self.data.device.type == "cuda"


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The permutation that undoes this one."""
    if permutation is None:
        return None
    places = aten.arange(permutation.numel(), dtype=permutation.dtype, device=permutation.device)
    return aten.zeros_like(permutation).scatter_(0, permutation, places)


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Sequences [L, *] as one tensor [T, B, *], or [B, T, *], where T is the greatest length."""
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"pad_sequence(): expected padding_side 'left' or 'right', but got {padding_side!r}")
    rows, lengths = _end_to_end("pad_sequence", sequences)
    longest = int(lengths.max())
    sequence, step = _packing.runs(lengths)
    if padding_side == "left":
        step += longest - lengths[sequence]
    return _padded(rows, sequence, step, len(lengths), longest, batch_first, padding_value)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False
) -> list[Tensor]:
    """Copies of the sequences in a tensor that was padded on the right."""
    counts = _lengths_in("unpad_sequence", padded_sequences, lengths, batch_first).tolist()
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    return [sequence[:count].clone() for sequence, count in zip(sequences, counts, strict=True)]


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Pack the first `lengths` steps of `input`, [T, B, *] or [B, T, *]. With `enforce_sorted` they may not rise."""
    counts = _lengths_in("pack_padded_sequence", input, lengths, batch_first)
    packing, order = _plan("pack_padded_sequence", input, counts, enforce_sorted)
    outer, inner = (packing.sequence, packing.step) if batch_first else (packing.step, packing.sequence)
    return _packed(input.flatten(0, 1), outer * input.size(1) + inner, packing, order)


def pack_sequence(sequences: Tensor | Iterable[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack sequences [L, *]. With `enforce_sorted` their lengths may not rise."""
    rows, lengths = _end_to_end("pack_sequence", sequences)
    packing, order = _plan("pack_sequence", rows, lengths, enforce_sorted)
    return _packed(rows, packing.rows_end_to_end(lengths), packing, order)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    """The sequences padded to [T, B, *] or [B, T, *], and their lengths. T is `total_length`, or the greatest."""
    packing, lengths = _recovered(sequence)
    steps = len(packing.batch_sizes) if total_length is None else total_length
    if steps < len(packing.batch_sizes):
        raise ValueError(
            f"pad_packed_sequence(): expected a total_length of at least {len(packing.batch_sizes)}, "
            f"that of the longest sequence, but got {total_length}"
        )
    # As in PyTorch, sequences that were never reordered stay time-major in memory, which dropout can tell.
    is_transposed = batch_first and sequence.unsorted_indices is None
    padded = _padded(
        sequence.data,
        packing.sequence,
        packing.step,
        len(lengths),
        steps,
        batch_first and not is_transposed,
        padding_value,
    )
    return padded.transpose(0, 1) if is_transposed else padded, from_numpy(lengths)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The sequences, in the order in which they came."""
    packing, lengths = _recovered(packed_sequences)
    data = packed_sequences.data
    rows = data.index_select(0, index_for(data, _packing.inverse(packing.rows_end_to_end(lengths))))
    return [sequence.clone() for sequence in rows.split_with_sizes(lengths.tolist())]


def _end_to_end(name: str, sequences: Tensor | Iterable[Tensor]) -> tuple[Tensor, Indices]:
    """The rows of all the sequences, in the dtype of the first, and how many each has."""
    if not isinstance(sequences, Iterable):
        raise RuntimeError(f"{name}(): expected an iterable of sequences, but got {type(sequences).__name__}")
    parts = sequences.unbind(0) if isinstance(sequences, Tensor) else tuple(sequences)
    if not parts:
        raise RuntimeError(f"{name}(): received an empty list of sequences")
    for index, part in enumerate(parts):
        if not isinstance(part, Tensor):
            raise TypeError(f"{name}(): expected Tensors, but sequence {index} is a {type(part).__name__}")
        if not part.ndim:
            raise RuntimeError(f"{name}(): sequence {index} is a 0-d tensor, which has no length")
    row, dtype = parts[0].shape[1:], parts[0].dtype
    alike = [part if part.shape[1:] == row else part.expand(part.size(0), *row) for part in parts]
    return aten.cat([part.to(dtype) for part in alike]), on_host([part.size(0) for part in parts])


def _lengths_in(name: str, padded: Tensor, lengths: Tensor | Sequence[int], batch_first: bool) -> Indices:
    """The lengths of the sequences in a padded tensor, checked against it."""
    steps, batch = padded.size(1 if batch_first else 0), padded.size(0 if batch_first else 1)
    counts = on_host(lengths)
    if counts.shape != (batch,):
        raise RuntimeError(f"{name}(): expected a length for each of {batch} sequences, but got {list(counts.shape)}")
    if (wrong := counts[(counts < 0) | (counts > steps)]).size:
        raise RuntimeError(f"{name}(): a length of {wrong[0]} does not fit a tensor of {steps} steps")
    return counts


def _plan(name: str, source: Tensor, lengths: Indices, enforce_sorted: bool) -> tuple[Packing, Indices | None]:
    """How to pack sequences, and their order if they have to be sorted."""
    if not source.numel() or not lengths.all():
        raise RuntimeError(f"{name}(): cannot pack empty tensors: the length of all samples has to be greater than 0")
    if enforce_sorted and (lengths[1:] > lengths[:-1]).any():
        raise RuntimeError(f"{name}(): the lengths must be sorted in decreasing order, or pass enforce_sorted=False")
    order = None if enforce_sorted else _packing.longest_first(lengths)
    return Packing.of(_packing.transposed(lengths), order), order


def _packed(rows: Tensor, places: Indices, packing: Packing, order: Indices | None) -> PackedSequence:
    data = rows.index_select(0, index_for(rows, places))
    return PackedSequence(data, from_numpy(packing.batch_sizes), None if order is None else index_for(rows, order))


def _recovered(packed: PackedSequence) -> tuple[Packing, Indices]:
    """How a sequence was packed, and the lengths in their first order."""
    batch_sizes = _packing.checked_batch_sizes(packed.batch_sizes, packed.data.size(0))
    lengths = _packing.transposed(batch_sizes)
    if packed.unsorted_indices is None:
        return Packing.of(batch_sizes, None), lengths
    ranks = on_host(packed.unsorted_indices)
    if not np.array_equal(np.sort(ranks), np.arange(len(lengths))):
        raise RuntimeError(f"expected a PackedSequence whose indices are a permutation of its {len(lengths)} sequences")
    return Packing.of(batch_sizes, _packing.inverse(ranks)), lengths[ranks]


def _padded(
    rows: Tensor, sequence: Indices, step: Indices, batch: int, steps: int, batch_first: bool, value: float
) -> Tensor:
    """A contiguous tensor that has each row at its sequence and step, and `value` elsewhere."""
    shape, places = (
        ((batch, steps), sequence * steps + step) if batch_first else ((steps, batch), step * batch + sequence)
    )
    padded = rows.new_full((batch * steps, *rows.shape[1:]), value).index_copy_(0, index_for(rows, places), rows)
    return aten._unsafe_view(padded, (*shape, *rows.shape[1:]))
