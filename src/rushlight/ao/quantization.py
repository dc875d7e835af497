"""Replaces a model's linear layers with ones whose weights are int8."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rushlight import nn
from rushlight._core import dtypes
from rushlight._core.errors import warn
from rushlight._core.lazy import lazy_exports
from rushlight._core.tensor import Tensor
from rushlight.ao.nn.quantized import dynamic
from rushlight.nn.modules.module import _HOOK_TABLES

__all__ = ["DeQuantStub", "QuantStub", "default_dynamic_qconfig", "per_channel_dynamic_qconfig", "quantize_dynamic"]

_Model = TypeVar("_Model", bound=nn.Module)

# A type of module, or a submodule's dotted name.
_Choice = type | str


class _QConfig(NamedTuple):
    dtype: dtypes.dtype


# Every weight gets a scale for each output, so these are one.
default_dynamic_qconfig = per_channel_dynamic_qconfig = _QConfig(dtypes.qint8)


def quantize_dynamic(
    model: _Model,
    qconfig_spec: Collection[_Choice] | Mapping[_Choice, _QConfig | None] | None = None,
    dtype: dtypes.dtype = dtypes.qint8,
    mapping: Mapping[type, Any] | None = None,
    inplace: bool = False,
) -> _Model:
    """A copy of `model` for inference, whose `nn.Linear` layers have int8 weights. With `inplace`, the model itself.

    `qconfig_spec` chooses among them: it is a set of types and of submodules' names, or a dict from those to
    `default_dynamic_qconfig`, or to None for a part to leave alone. The choice nearest to a layer holds.
    `mapping` gives, for each type to replace, the class whose `from_float` makes the replacement.
    """
    if dtype is not dtypes.qint8:
        raise NotImplementedError(
            f"quantize_dynamic(): expected the dtype qint8, but got {dtype}. For 16-bit weights, call model.to(dtype)."
        )
    mapping = {nn.Linear: dynamic.Linear} if mapping is None else mapping
    spec = mapping.keys() if qconfig_spec is None else qconfig_spec
    configs = dict(spec) if isinstance(spec, Mapping) else dict.fromkeys(spec, default_dynamic_qconfig)
    _check_configs(model, configs)

    replacements: dict[int, Any] = {}
    for module in _chosen(model, "", configs, is_chosen=False):
        if type(module) in mapping and isinstance(vars(module).get("weight"), Tensor):
            warn(
                "quantize_dynamic() leaves a layer in floating point, since a hook such as weight_norm makes its weight"
            )
        elif type(module) in mapping and id(module) not in replacements:
            replacements[id(module)] = _replacement(module, mapping[type(module)])
        elif type(module) not in mapping and type(module) in configs and any(True for _ in module.parameters(False)):
            warn(
                f"quantize_dynamic() leaves {type(module).__name__} in floating point; only nn.Linear has an int8 form"
            )
    if not inplace or id(model) in replacements:
        # With the replacements as the memo, the floating-point weights are never copied.
        return copy.deepcopy(model, replacements).eval()
    for parent in list(model.modules()):
        for name, child in list(parent._modules.items()):
            if id(child) in replacements:
                setattr(parent, name, replacements[id(child)])
    return model.eval()


def _check_configs(model: nn.Module, configs: Mapping[_Choice, object]) -> None:
    names = {name for name, _ in model.named_modules(remove_duplicate=False)}
    for choice, config in configs.items():
        if not isinstance(choice, type) and choice not in names:
            raise ValueError(f"quantize_dynamic(): expected a type or the name of a submodule, but got {choice!r}")
        if not isinstance(config, _QConfig | None):
            raise TypeError(f"quantize_dynamic(): expected default_dynamic_qconfig or None, but got {config!r}")


def _chosen(module: nn.Module, name: str, configs: Mapping[_Choice, object], is_chosen: bool) -> Iterator[nn.Module]:
    is_chosen = bool(configs.get(name, configs.get(type(module), is_chosen)))
    if is_chosen:
        yield module
    for key, child in module._modules.items():
        if child is not None:
            yield from _chosen(child, f"{name}.{key}" if name else key, configs, is_chosen)


def _replacement(module: nn.Module, kind: Any) -> Any:
    replacement = kind.from_float(module)
    for name in _HOOK_TABLES:
        if name.startswith("_forward"):
            getattr(replacement, name).update(getattr(module, name))
    return replacement


class QuantStub(nn.Identity):
    """Marks where static quantization would begin, which is not available. Until then it changes nothing."""


class DeQuantStub(nn.Identity):
    """Marks where static quantization would end. It changes nothing."""


if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
