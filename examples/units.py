"""Tensors that know their physical unit, through operators, NumPy and autograd.

    python examples/units.py

`__tensor_wrap__` is all that it takes to give each result its unit. An update in place makes no new
tensor, so `__torch_function__` looks at those first.
"""

from dataclasses import astuple, dataclass

import numpy as np

import rushlight as torch
from rushlight.utils._pytree import tree_leaves


@dataclass(frozen=True)
class Unit:
    """The powers of the base units."""

    kg: float = 0
    m: float = 0
    s: float = 0

    def __mul__(self, other):
        return Unit(self.kg + other.kg, self.m + other.m, self.s + other.s)

    def __truediv__(self, other):
        return self * other**-1

    def __pow__(self, exponent):
        return Unit(*(power * exponent for power in astuple(self)))

    def __str__(self):
        powers = [name if power == 1 else f"{name}^{power:g}" for name, power in vars(self).items() if power]
        return " ".join(powers) or "1"


ONE, KILOGRAM, METRE, SECOND = Unit(), Unit(kg=1), Unit(m=1), Unit(s=1)


class UnitError(ValueError):
    pass


def unit_of(value):
    return value.unit if isinstance(value, Quantity) else ONE


def common_unit(name, operands):
    first, *others = units = list(dict.fromkeys(map(unit_of, operands)))
    if others:
        raise UnitError(f"{name} of {' and '.join(map(str, units))}")
    return first


def unit_of_result(func, args, kwargs):
    """Our functions, Python's operators and NumPy's ufuncs all come here, each under its own name."""
    name, operands = func.__name__.strip("_"), (*args, *kwargs.values())
    match name, operands:
        case "add" | "sub" | "rsub" | "subtract" | "copy" | "maximum" | "lt" | "gt" | "eq", (a, b, *_):
            return common_unit(name, (a, b))
        case "setitem", (target, _, value):
            return common_unit(name, (target, value))
        case "cat" | "stack", (parts, *_):
            return common_unit(name, parts)
        case "mul" | "multiply" | "matmul" | "dot", (a, b, *_):
            return unit_of(a) * unit_of(b)
        case "div" | "divide", (a, b, *_):
            return unit_of(a) / unit_of(b)
        case "grad", (torch.Tensor() as y, torch.Tensor() as x, *_):
            return unit_of(y) / unit_of(x)
        case "rtruediv", (a, b):
            return unit_of(b) / unit_of(a)
        case "pow" | "ipow" | "power", (base, int() | float() as exponent):
            return unit_of(base) ** exponent
        case "sqrt", (a, *_):
            return unit_of(a) ** 0.5
        case "abs" | "neg" | "sum" | "mean" | "getitem" | "reshape" | "clone" | "detach" | "requires_grad", (a, *_):
            return unit_of(a)
    return common_unit(name, (1, *tree_leaves(operands)))  # all else, such as a sine, is for pure numbers


class Quantity(torch.Tensor):
    def __new__(cls, values, unit):
        quantity = torch.as_tensor(values).as_subclass(cls)
        quantity.unit = unit
        return quantity

    def __tensor_wrap__(self, result, context=None):
        unit = unit_of_result(*context)
        return result if result.dtype is torch.bool else Quantity(result, unit)

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, kwargs or {}
        is_in_place = name in ("__setitem__", "__ipow__") or (name.endswith("_") and not name.endswith("__"))
        target = args[0] if is_in_place else kwargs.get("out")
        if target is not None and (unit := unit_of_result(func, args, kwargs)) != unit_of(target):
            raise UnitError(f"{name} would write {unit} to a tensor in {unit_of(target)}")
        return super().__torch_function__(func, types, args, kwargs)

    def __repr__(self):
        return f"{np.asarray(self.detach()).round(2)} {self.unit}"


def main():
    gravity, mass = Quantity(9.81, METRE / SECOND**2), Quantity(2.0, KILOGRAM)
    heights = Quantity([5.0, 20.0, 45.0], METRE)

    times = np.sqrt(2 * heights / gravity).requires_grad_()
    fallen = gravity * times**2 / 2
    (speeds,) = torch.autograd.grad(fallen.sum(), times)
    print("time to fall:", times)
    print("final speed: ", speeds)
    print("energy:      ", mass * speeds**2 / 2)

    try:
        heights + times
    except UnitError as error:
        print("refused:     ", error)


if __name__ == "__main__":
    main()
