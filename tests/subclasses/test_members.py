"""What a subclass redefines is for its users, and changes nothing that an operator calculates."""

import copy
import operator
import pickle
import sys
from types import FunctionType

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight._dispatch.call import map_tensors, split_keywords
from rushlight.nn import functional as F
from tests.support.operator_calls import one_call_each
from tests.support.subclasses import Wrapper


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_operator_calls_a_redefined_method():
    called = set()

    def spy(name):
        def method(*args, **kwargs):
            called.add(name)
            return getattr(rl.Tensor, name)(*args, **kwargs)

        return method

    names = [name for name in list(vars(rl.Tensor)) if isinstance(getattr(rl.Tensor, name), FunctionType)]
    chosen = [name for name in names if not name.startswith("_") and name != "as_subclass"]
    Spy = type("Spy", (rl.Tensor,), {name: spy(name) for name in [*chosen, "__add__", "__mul__", "__getitem__"]})
    for each, arguments in one_call_each().items():
        given = map_tensors(lambda tensor: rl.Tensor._make_subclass(Spy, tensor.clone()), arguments)
        args, kwargs = split_keywords(each, given)
        each(*args, **kwargs)
    assert not called
    Spy([1.0]).sin()
    assert called == {"sin"}


class Mixin:
    def sum(self, *args, **kwargs):
        return "sum"


class Opinionated(Mixin, rl.Tensor):
    def __mul__(self, other):
        return super().__mul__(other * 2)

    def __truediv__(self, other):
        return super().__truediv__(other * 2)

    def to(self, *args, **kwargs):
        return self.double()

    @property
    def shape(self):
        return "shape"


def test_users_get_the_redefined_members_and_functions_do_not():
    x = type("Derived", (Opinionated,), {})([1.0, 2.0])
    assert (x.sum(), x.shape, x.to("cpu").dtype, (x * 1).tolist()) == ("sum", "shape", rl.float64, [2, 4])
    assert (np.sum(x).item(), F.mse_loss(x, rl.zeros(2)).item(), rl.kron(x, x).tolist()) == (3, 2.5, [1, 2, 2, 4])
    assert (Opinionated.sum, type(vars(Mixin)["sum"])) == (Mixin.sum, FunctionType)


@pytest.mark.parametrize("apply", [operator.mul, operator.truediv])
def test_a_redefined_operator_counts_beside_an_array(apply):
    x = Opinionated([1.0, 2.0])
    assert apply(x, np.ones(2, np.float32)).tolist() == apply(x, rl.ones(2)).tolist()


def test_a_module_moves_a_parameter_by_its_own_to():
    moves = []

    class Moving(nn.Parameter):
        def to(self, *args, **kwargs):
            moves.append(args)
            return super().to(*args, **kwargs)

    layer = nn.Linear(1, 1)
    layer.weight = Moving(rl.ones(1, 1))
    F.mse_loss(layer.to(rl.float64).weight, rl.ones(1, 1, dtype=rl.float64))
    assert len(moves) == 1


class Record(rl.Tensor):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).get("fields", {}).get(name)

    def __setattr__(self, name, value):
        vars(self).setdefault("fields", {})[name] = value


def test_attribute_hooks_are_not_shown_the_tensors_own_state():
    x = rl.ones(2).as_subclass(Record).requires_grad_()
    x.label = "a"
    (x * 2)[0].backward()
    assert (x.grad.tolist(), x.fields) == ([2, 0], {"label": "a"})
    assert copy.deepcopy(x).label == pickle.loads(pickle.dumps(x)).label == "a"


def test_a_wrapper_that_asks_what_it_wraps_has_a_gradient_of_its_own():
    class Delegating(Wrapper):
        def __getattr__(self, name):
            return getattr(self.inner, name)

    inner = rl.ones(2)
    inner.grad = rl.full((2,), 100.0)
    x = Delegating(inner, requires_grad=True)
    (x * 2).sum().backward()
    assert inner.grad.tolist() == [100, 100]
    assert x.grad.tolist() == [2, 2]


def test_hooks_that_are_added_late_or_past_init_subclass():
    class Registering(rl.Tensor):
        def __init_subclass__(cls):
            pass

    class Late(Registering):
        pass

    Late.__torch_dispatch__ = classmethod(lambda *_: rl.tensor(7.0))
    assert rl.Tensor._make_wrapper_subclass(Late, ()).sin().item() == 7


def test_a_users_attribute_leaves_the_tensor_alone():
    x = rl.arange(6.0)[:3]
    x._offset = x._layout = x._storage = x._keys = x._edge = x._counter = 8
    assert (x * 2).tolist() == [0, 2, 4]


def test_a_class_that_is_assigned_is_examined_too():
    class Lazy(rl.Tensor):
        def to(self, *args, **kwargs):
            return self * 0

    x = rl.ones(2)
    x.__class__ = Lazy
    assert F.mse_loss(x, rl.zeros(2)).item() == 1


def test_a_backward_pass_shows_redefined_members_to_hooks_and_not_to_derivatives():
    class Scaling(Wrapper):
        def __mul__(self, other):
            return "redefined"

    seen = []

    class Noting(rl.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: seen.append(Scaling(rl.ones(1)) * 1) or grad)

    x = rl.ones(2, requires_grad=True)
    y = Noting.apply(x)
    y.register_hook(lambda grad: seen.append(Scaling(rl.ones(1)) * 1))
    rl.mul(y, 3).backward(Scaling(rl.ones(2)))
    assert (seen, x.grad.inner.tolist()) == (["redefined"] * 2, [3, 3])


def test_what_a_class_sees_does_not_depend_on_the_name_of_a_module():
    assert eval("x.sum()", {"__name__": "rushlight._operators.mine", "x": Opinionated([1.0])}) == "sum"


def test_a_result_is_no_view_though_a_debugger_holds_it():
    held = []
    x = rl.ones(2, requires_grad=True).as_subclass(type("Plain", (rl.Tensor,), {}))
    sys.setprofile(lambda frame, event, value: held.append(value))
    try:
        results = [F.relu(x), *x.sort(), rl.cat([x, x])]
    finally:
        sys.setprofile(None)
    assert [(type(each), each._base) for each in results] == [(type(x), None)] * 4
