"""Tensor's members are made at their first use, which must never show."""

import pytest

import rushlight as rl
from tests.support.oracle import agree
from tests.support.processes import python


def test_an_assignment_means_the_same_before_and_after_the_first_read():
    program = """
import rushlight as rl
def assigned(name):
    z = rl.zeros(2, 2, dtype=rl.cfloat)
    try:
        setattr(z, name, rl.ones(2, 2))
    except (AttributeError, RuntimeError, TypeError) as error:
        return type(error)
    return name in vars(z), rl.Tensor.tolist(z)
names = [name for name in vars(rl.Tensor) if not name.startswith("_")]
before = [assigned(name) for name in names]
for name in names:
    try:
        getattr(rl.zeros(2, 2, dtype=rl.cfloat), name)
    except RuntimeError:
        pass
assert before == [assigned(name) for name in names]
print(before[names.index("imag")], before[names.index("T")].__name__)
"""
    assert python("-c", program).stdout.strip() == "(False, [[1j, 1j], [1j, 1j]]) AttributeError"


def test_a_method_that_a_program_has_replaced_stays_replaced():
    program = """
import rushlight as rl
original, rl.Tensor.erfinv = vars(rl.Tensor)["erfinv"], lambda self: "replaced"
assert original.__get__(rl.zeros(1))().tolist() == [0] and rl.zeros(1).erfinv() == "replaced"
"""
    python("-c", program)


def test_the_parts_of_a_complex_tensor_can_be_assigned():
    def program(torch):
        x = torch.tensor([1.0, 2.0], requires_grad=True)
        z = torch.zeros(2, dtype=torch.cfloat)
        z.real, z.imag = 3, x * 2
        z.imag += 1
        z.abs().sum().backward()
        return z, x.grad

    agree(program)
    with pytest.raises(RuntimeError, match="complex"):
        rl.zeros(2).imag = 1
