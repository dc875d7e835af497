"""What every device has with no kernel: views, copies and the like. A device's own kernels for them take part."""

from __future__ import annotations

import copy
import functools
import pickle
from collections.abc import Callable, Iterator, Sequence

from rushlight._api.construction import tensor
from rushlight._core.device import cpu, device
from rushlight._core.dtypes import dtype, float32
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.devices._check.findings import Finding, attempt, require, require_same

# Of a tensor of shape [4, 6].
_VIEWS: dict[str, Callable[[Tensor], Tensor]] = {
    "view": lambda x: x.view(2, -1),
    "transpose": lambda x: x.t(),
    "select": lambda x: x[:, 2],
    "one element": lambda x: x[3, 5],
    "slice with a step": lambda x: x[1:, 1::2],
    "negative strides": lambda x: x[::-1, ::-2],
    "diagonal": lambda x: x.diagonal(1),
    "expand": lambda x: x[2].expand(3, 6),
    "unfold": lambda x: x.unfold(1, 3, 2),
    "as_strided": lambda x: x.as_strided((2, 3), (7, 2), 5),
    "empty": lambda x: x[4:],
}


def check(place: device, dtypes: Sequence[dtype]) -> Iterator[Finding]:
    for name, view in _VIEWS.items():
        yield attempt("views", name, functools.partial(_view, place, view))
    for each in dtypes:
        name = f"to, from and within the device, in {each._name}"
        yield attempt("copies", name, functools.partial(_copies, place, each), [each])
    checks = {"factories": _factories, "resize_": _resizing, "printing": _printing, "deepcopy and pickle": _duplicates}
    for name, function in checks.items():
        yield attempt("copies", name, functools.partial(function, place))


def _table(place: device, element_type: dtype = float32) -> Tensor:
    return aten.arange(24, device=cpu).view(4, 6).to(element_type).to(place)


def _view(place: device, view: Callable[[Tensor], Tensor]) -> None:
    ours, theirs = _table(place), _table(cpu)
    require(view(ours).untyped_storage() == ours.untyped_storage(), "the view has memory of its own")
    require_same("the view", view(ours), view(theirs), place)
    for base in (ours, theirs):
        view(base).fill_(-1)
    require_same("the base, after a write through the view,", ours, theirs, place)


def _copies(place: device, element_type: dtype) -> None:
    def run(source: device, target: device, name: str, other: dtype) -> tuple[Tensor, ...]:
        given, base = _VIEWS[name](_table(source, element_type)), _table(target, other)
        converted = given.to(target, other, copy=True)
        if name not in ("expand", "unfold"):
            _VIEWS[name](base).copy_(_VIEWS[name](_table(source, element_type)[::-1].contiguous()))
        base[1:3].copy_(_table(source, element_type)[3, ::-1])
        return converted, base

    for source, target in ((cpu, place), (place, cpu), (place, place)):
        for name in _VIEWS:
            for other in dict.fromkeys((element_type, float32)):
                what = f"a copy ({name}) from {element_type} on {source} to {other} on {target}"
                for found, expected in zip(run(source, target, name, other), run(cpu, cpu, name, other), strict=True):
                    require_same(what, found, expected, target)


def _factories(place: device) -> None:
    makers: dict[str, Callable[[device], Tensor]] = {
        "zeros": lambda at: aten.zeros((3, 5), device=at),
        "full": lambda at: aten.full((), 7, device=at),
        "arange": lambda at: aten.arange(2, 30, 3, device=at),
        "eye": lambda at: aten.eye(3, 4, device=at),
        "ones_like": lambda at: aten.ones_like(_table(at).t()),
        "tensor": lambda at: tensor([[True], [False]], device=at),
    }
    for name, make in makers.items():
        require_same(f"the result of {name}", make(place), make(cpu), place)


def _resizing(place: device) -> None:
    require_same("what was kept", _table(place).resize_(500, 6)[:4], _table(cpu), place)


def _printing(place: device) -> None:
    values = aten.arange(3000, device=cpu).view(5, 600)
    found, expected = repr(values.to(place)), repr(values)
    require(found.startswith(expected[:-1]), f"the tensor prints as {found}")
    require(values.to(place)[2, 7].item() == 1207, "item() gives a wrong value")


def _duplicates(place: device) -> None:
    original = _table(place).t()
    made = {"the deep copy": copy.deepcopy(original), "the unpickled tensor": pickle.loads(pickle.dumps(original))}
    original.zero_()
    for what, each in made.items():
        require_same(what, each, _table(cpu).t(), place)
