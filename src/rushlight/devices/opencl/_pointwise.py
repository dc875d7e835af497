"""A kernel for every operator that has a scalar expression."""

from __future__ import annotations

import functools
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.devices import PointwisePlan, plan_pointwise
from rushlight.devices.opencl._elementwise import evaluate, evaluate_in_order, loadable_as
from rushlight.devices.opencl._kernels import Kernels, Operator, aten
from rushlight.devices.opencl._operands import Declined, Number, Operand, fitted, real_type
from rushlight.schema import Kind

kernels = Kernels()


def _tensor_input(operand: Operand, plan: PointwisePlan) -> Operand:
    """An operand is loaded in the type of the calculation, and so keeps its precision, unless it is compared."""
    common = plan.dtype
    if not (plan.is_predicate and common.is_floating_point and common.itemsize == 2) or operand.dtype is common:
        return loadable_as(operand, common) if common is rushlight.bool else operand
    compared, rounded = operand.new(operand.shape, rushlight.float32), loadable_as(operand, common)
    unless_lost = "(rounded == 0) | (fabs(rounded) == INFINITY) ? exact : rounded"
    evaluate(rushlight.float32, (compared, unless_lost), rounded=rounded, exact=operand)
    return compared


def _number_input(value: Number, plan: PointwisePlan) -> Number:
    number = fitted(value, plan.dtype)
    if not (plan.is_predicate and plan.dtype.is_floating_point):
        return number
    nearest: float = rushlight.tensor(number, dtype=plan.dtype, device="cpu").item()
    if number and not nearest:
        raise Declined
    return nearest


def _run(operator: Operator, arguments: dict[str, Any]) -> Tensor:
    plan = plan_pointwise(operator, arguments)
    if plan is None or not (plan.dtype.is_floating_point or plan.expression.suits_integers()):
        raise Declined
    real = real_type(plan.dtype)
    tensors = {
        name: _tensor_input(Operand.of(tensor).strided(plan.shape, strides), plan)
        for name, (tensor, strides) in plan.tensors.items()
    }
    numbers = {name: _number_input(value, plan) for name, value in plan.numbers.items()}
    target = Operand.of(plan.result).strided(plan.shape, plan.result_strides)
    evaluate_in_order(real, [target], (plan.expression,), tensors, numbers, on_masks=plan.dtype is rushlight.bool)
    return plan.result


for _packet in (getattr(aten, name) for name in dir(aten)):
    for _operator in (getattr(_packet, overload) for overload in _packet.overloads()):
        _text = str(_operator.scalar_expression or "")  # OpenCL allows `lgamma` any error.
        if _text and _operator.schema.kind in (Kind.FUNCTIONAL, Kind.INPLACE) and "lgamma" not in _text:
            kernels.add(_operator, functools.partial(_run, _operator))
