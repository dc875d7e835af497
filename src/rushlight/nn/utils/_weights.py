"""The arithmetic of weight and spectral normalisation, which the hooks and the parametrizations share."""

from __future__ import annotations

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import no_grad
from rushlight.nn import functional as F
from rushlight.nn.modules.conv import _ConvTransposeNd
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import is_lazy


def weight_of(module: Module, name: str) -> Tensor:
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor) or is_lazy(weight):
        raise ValueError(f"{type(module).__name__} has no initialized tensor named {name!r}")
    return weight


def norm_of_slices(weight: Tensor, dim: int) -> Tensor:
    """The norm of each slice along `dim`, in a shape that broadcasts. -1 asks for the norm of the whole."""
    if dim == -1:
        return aten.linalg_vector_norm(weight)
    shape = [1] * weight.ndim
    shape[dim] = weight.size(dim)
    return aten.linalg_vector_norm(as_matrix(weight, dim), dim=1).view(shape)


def with_norms(direction: Tensor, norms: Tensor, dim: int) -> Tensor:
    return direction * (norms / norm_of_slices(direction, dim))


def output_dim(module: Module, dim: int | None) -> int:
    """`dim`, or by default the dimension of the module's weight that counts its outputs."""
    return int(isinstance(module, _ConvTransposeNd)) if dim is None else dim


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.size(dim), -1)


def random_singular_vectors(matrix: Tensor, eps: float) -> list[Tensor]:
    """A left and a right unit vector, for power iteration to start from."""
    return [F.normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps) for size in matrix.shape]


@no_grad()
def power_iterate(matrix: Tensor, left: Tensor, right: Tensor, steps: int, eps: float) -> None:
    """Move the two, in place and `left` first, towards the singular vectors of the largest singular value."""
    for _ in range(steps):
        left.copy_(F.normalize(matrix.mv(right), dim=0, eps=eps))
        right.copy_(F.normalize(matrix.mH.mv(left), dim=0, eps=eps))


def singular_value(matrix: Tensor, left: Tensor, right: Tensor) -> Tensor:
    # Copies are saved for backward, since a second forward pass, as a GAN's discriminator makes, writes the vectors.
    return aten.vdot(left.clone(), matrix.mv(right.clone()))


def check_iterations(count: int) -> None:
    if count <= 0:
        raise ValueError(f"spectral_norm(): expected n_power_iterations > 0, but got {count}")


def find_hook(module: Module, kind: type, name: str) -> int | None:
    """The key of the forward pre-hook of this `kind` that looks after the tensor `name`."""
    hooks = module._forward_pre_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, kind) and vars(hook)["name"] == name), None)
