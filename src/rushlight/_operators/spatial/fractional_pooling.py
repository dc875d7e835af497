"""Max pooling by a ratio that is no whole number, in windows whose steps vary at random (Graham, 2014)."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._dispatch.precision import widened
from rushlight._operators import aten
from rushlight._operators.declare import Shape, Tensor
from rushlight._operators.spatial.geometry import by_rank, check_image


def _starts(phases: Tensor, size: int, kernel: int, count: int) -> Tensor:
    """For each phase in [0, 1), where the `count` windows along one dimension begin. The last ends with the input."""
    step, phases = (size - kernel) / max(count - 1, 1), widened(phases).unsqueeze(-1)
    starts = ((aten.arange(count - 1, device=phases.device) + phases) * step).long() - (phases * step).long()
    return aten.constant_pad_nd(starts, (0, 1), size - kernel)


@by_rank(
    "fractional_max_pool#d(Tensor self, int[#] kernel_size, int[#] output_size, Tensor random_samples) "
    "-> (Tensor, Tensor)",
    [2, 3],
    expose="",
    autocast="float32",
)
def fractional_max_pool(
    rank: int, self: Tensor, kernel_size: Shape, output_size: Shape, random_samples: Tensor
) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that `random_samples` [N, C, #] place in each channel."""
    name, planes, sizes = f"fractional_max_pool{rank}d", self.shape[:-rank], self.shape[-rank:]
    check_image(name, self._layout_.shape, rank, filled=rank + 1)
    if not len(kernel_size) == len(output_size) == rank or any(
        min(kernel, count) < 1 or count + kernel - 1 > size
        for size, kernel, count in zip(sizes, kernel_size, output_size, strict=True)
    ):
        raise RuntimeError(
            f"{name}(): {list(output_size)} windows of size {list(kernel_size)} do not fit {list(sizes)}"
        )
    if random_samples.shape != (*(1, *planes)[-2:], rank):
        raise RuntimeError(f"{name}(): expected random samples of shape {[*(1, *planes)[-2:], rank]}")
    phases = random_samples.detach().reshape(*planes, rank).unbind(-1)
    # The flat place of each element of each window. For images PyTorch takes the width's phase first.
    places = aten.zeros((*planes, 1, 1), dtype=dtypes.int64, device=self.device)
    for phase, size, kernel, count in zip(
        phases[::-1] if rank == 2 else phases, sizes, kernel_size, output_size, strict=True
    ):
        along = _starts(phase, size, kernel, count).unsqueeze(-1) + aten.arange(kernel, device=self.device)
        places = (places[..., :, None, :, None] * size + along[..., None, :, None, :]).flatten(-4, -3).flatten(-2)
    channels = self.flatten(-rank)
    taps = channels.detach().gather(-1, places.flatten(-2)).view(places.shape).argmax(-1, keepdim=True)
    indices = places.gather(-1, taps).squeeze(-1)
    return channels.gather(-1, indices).unflatten(-1, output_size), indices.unflatten(-1, output_size)
