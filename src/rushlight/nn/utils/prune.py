"""Masks that switch off some of a parameter's elements.

A pruned tensor `weight` becomes the parameter `weight_orig` times the buffer `weight_mask`, worked out before each
forward pass. An `amount` is a count if it is an int, and otherwise a fraction of what has not been pruned yet.
"""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from rushlight._core.shapes import wrap_dim
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn.modules.module import Module

_Module = TypeVar("_Module", bound=Module)


class BasePruningMethod(abc.ABC):
    """A forward pre-hook that applies a mask. A subclass gives `compute_mask`, and its `PRUNING_TYPE`.

    That is "unstructured" for single elements, "structured" for slices along `self.dim`, or "global".
    """

    PRUNING_TYPE: str
    _tensor_name: str

    def __call__(self, module: Module, inputs: object) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @abc.abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask`, with zeros also for what this method prunes by the scores `t`."""

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned tensor."""
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        mask: Tensor = getattr(module, f"{self._tensor_name}_mask")
        return mask.to(original.dtype) * original

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: Tensor | None = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prune the parameter further, by its `importance_scores` or else its values, with a method of this class."""
        method, key, tensor = cls(*args, **kwargs), _find_hook(module, name), getattr(module, name)
        method._tensor_name = name
        if key is None:
            mask = method.compute_mask(_scores(tensor, importance_scores), aten.ones_like(tensor))
            module.register_parameter(f"{name}_orig", tensor)
            del module._parameters[name]
        else:
            earlier: Any = module._forward_pre_hooks[key]
            method = PruningContainer(*(earlier if isinstance(earlier, PruningContainer) else [earlier]), method)
            mask = method.compute_mask(_scores(tensor, importance_scores), getattr(module, f"{name}_mask").detach())
            del module._forward_pre_hooks[key]
        module.register_buffer(f"{name}_mask", mask)
        method(module, None)
        module.register_forward_pre_hook(method)
        return method

    def prune(self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None) -> Tensor:
        """A pruned copy of a tensor that belongs to no module."""
        default_mask = aten.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), default_mask)

    def remove(self, module: Module) -> None:
        """Make the pruned values those of a plain parameter again."""
        name, pruned = self._tensor_name, self.apply_mask(module)
        original = getattr(module, f"{name}_orig")
        original.data = pruned.detach()
        for attribute in (name, f"{name}_orig", f"{name}_mask"):
            delattr(module, attribute)
        setattr(module, name, original)


def _scores(tensor: Tensor, importance_scores: Tensor | None) -> Tensor:
    if importance_scores is not None and importance_scores.shape != tensor.shape:
        raise AssertionError(f"expected scores of shape {list(tensor.shape)}, but got {list(importance_scores.shape)}")
    return (tensor if importance_scores is None else importance_scores).detach()


def _find_hook(module: Module, name: str) -> int | None:
    hooks = module._forward_pre_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, BasePruningMethod) and hook._tensor_name == name), None)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order. The last chooses among what the others left."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"expected a pruning method, but got {type(method).__name__}")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise ValueError(f"expected a method that prunes {self._tensor_name!r}, and not {method._tensor_name!r}")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        method: Any = self._pruning_methods[-1]
        mask = default_mask.to(t.dtype, copy=True)
        if method.PRUNING_TYPE == "unstructured":
            left: Any = mask == 1
        elif method.PRUNING_TYPE == "structured":
            dim = wrap_dim(method.dim, t.ndim)
            left = (*[slice(None)] * dim, _slices(mask, dim).any(1))
        elif method.PRUNING_TYPE == "global":
            left = ...
        else:
            raise ValueError(f"expected 'unstructured', 'structured' or 'global', but got {method.PRUNING_TYPE!r}")
        mask[left] = method.compute_mask(t[left], default_mask=mask[left]).to(mask.dtype)
        return mask


def _slices(tensor: Tensor, dim: int) -> Tensor:
    if tensor.ndim < 2:
        raise ValueError(f"structured pruning needs at least 2 dimensions, but got shape {list(tensor.shape)}")
    return tensor.movedim(dim, 0).flatten(1)


class _ByAmount(BasePruningMethod):
    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"expected amount to be an int or a float, but got {type(amount).__name__}")
        if amount < 0 or not (isinstance(amount, numbers.Integral) or amount <= 1):
            raise ValueError(f"expected amount to be a count, or a fraction from 0 to 1, but got {amount}")
        self.amount: Any = amount

    def _count(self, total: int) -> int:
        count = int(self.amount) if isinstance(self.amount, numbers.Integral) else round(self.amount * total)
        if count > total:
            raise ValueError(f"cannot prune {count} of {total}")
        return count


def _without_elements(mask: Tensor, places: Tensor) -> Tensor:
    return mask.flatten().index_fill(0, places, 0).view(mask.shape)


class Identity(BasePruningMethod):
    """Prunes nothing, but gives the module its mask."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class RandomUnstructured(_ByAmount):
    """Prunes elements at random."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        count = self._count(t.numel())
        return _without_elements(default_mask, aten.rand_like(t).flatten().topk(count)[1]) if count else default_mask


class L1Unstructured(_ByAmount):
    """Prunes the elements of least size."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _without_elements(default_mask, t.abs().flatten().topk(self._count(t.numel()), largest=False)[1])


class RandomStructured(_ByAmount):
    """Prunes slices along `dim` at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if not (count := self._count(total := len(_slices(t, self.dim)))):
            return default_mask
        return default_mask.index_fill(self.dim, aten.rand((total,), device=t.device).topk(count, largest=False)[1], 0)


class LnStructured(_ByAmount):
    """Prunes the slices along `dim` whose `n`-norms are least."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float | str, dim: int = -1) -> None:
        super().__init__(amount)
        self.n, self.dim = n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        order: Any = self.n
        slices = _slices(t, self.dim)
        norms = (t.movedim(self.dim, 0) if order == "nuc" else slices.unsqueeze(1)).norm(order, (1, 2))
        return default_mask.index_fill(self.dim, norms.topk(self._count(len(norms)), largest=False)[1], 0)


class CustomFromMask(BasePruningMethod):
    """Prunes where `mask` is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            raise AssertionError(
                f"expected a mask of shape {list(default_mask.shape)}, but got {list(self.mask.shape)}"
            )
        return default_mask * self.mask.to(default_mask.dtype)


def identity(module: _Module, name: str) -> _Module:
    """Give the parameter a mask of ones."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: _Module, name: str, amount: float) -> _Module:
    """Prune elements of the parameter at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: _Module, name: str, amount: float, importance_scores: Tensor | None = None) -> _Module:
    """Prune the elements of the parameter that are least in size, or in their `importance_scores`."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: _Module, name: str, amount: float, dim: int) -> _Module:
    """Prune slices of the parameter along `dim` at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: _Module, name: str, amount: float, n: float | str, dim: int, importance_scores: Tensor | None = None
) -> _Module:
    """Prune the slices along `dim` whose `n`-norms, or those of their `importance_scores`, are least."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: _Module, name: str, mask: Tensor) -> _Module:
    """Prune the parameter where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune the pairs (module, name) as if they were one vector, by a method that is made with `kwargs`."""
    method, pairs = pruning_method(**kwargs), list(parameters)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global_unstructured(): expected an unstructured method, but got a {method.PRUNING_TYPE} one")
    method._tensor_name = ""
    scores = [_scores(getattr(*pair), (importance_scores or {}).get(pair)) for pair in pairs]
    masks = [getattr(module, f"{name}_mask", aten.ones_like(getattr(module, name))) for module, name in pairs]
    joined = [aten.cat([each.flatten() for each in listed]) for listed in (scores, masks)]
    parts = PruningContainer(method).compute_mask(*joined).split([each.numel() for each in masks])
    for (module, name), part, old in zip(pairs, parts, masks, strict=True):
        custom_from_mask(module, name, part.view_as(old))


def remove(module: _Module, name: str) -> _Module:
    """Make the pruning of this parameter permanent, and drop its mask."""
    if (key := _find_hook(module, name)) is None:
        raise ValueError(f"the parameter {name!r} of {type(module).__name__} is not pruned")
    hook: Any = module._forward_pre_hooks.pop(key)
    hook.remove(module)
    return module


def is_pruned(module: Module) -> bool:
    """Whether any parameter of the module, or of one within it, is pruned."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
