"""`__torch_function__`, on subclasses, on other types and on modes, compared with PyTorch."""

import concurrent.futures
import pickle

import numpy as np
import pytest
import torch

import rushlight as rl
from rushlight.overrides import TorchFunctionMode
from tests.support.subclasses import A


def on_both(program):
    found = program(rl)
    assert found == program(torch)
    return found


def logging_class(library, log, name="Logged"):
    def hook(cls, func, types, args=(), kwargs=None):
        log.append((name, func, [each.__name__ for each in types], [type(each).__name__ for each in args]))
        return super(kind, cls).__torch_function__(func, types, args, kwargs)

    kind = type(name, (library.Tensor,), {"__torch_function__": classmethod(hook)})
    return kind


SHOWN = {
    "T.add": "a + a; 2 + a; p + a; a.add(p)",
    "T.add_": "a.__iadd__(p)",
    "T.mul": "2 * a",
    "T.div": "a / 2",
    "T.remainder": "a % 2",
    "T.matmul": "a @ a",
    "T.neg": "-a",
    "T.abs": "abs(a)",
    "T.lt": "a < 2; 2 > a",
    "T.ne": "a != a",
    "T.__eq__": "a == a",
    "T.__rsub__": "2 - a",
    "T.__rtruediv__": "2 / a",
    "T.__floordiv__": "a // 2",
    "T.__pow__": "a ** 2",
    "T.__rpow__": "2 ** a",
    "T.__and__": "i & i",
    "T.bitwise_and": "1 & i",
    "T.__ior__": "i.__ior__(i)",
    "T.__invert__": "~i",
    "T.T.__get__": "a.T",
    "T.data.__get__": "a.data",
    "T.__getitem__": "a[0]; p[i]; p[:, i]",
    "T.__setitem__": "p.__setitem__(..., a); p.__setitem__(i, 0)",
    "T.tolist": "a.tolist()",
    "torch.cat": "torch.cat([p, a])",
    "torch.numel": "torch.numel(a)",
    "torch.einsum": "torch.einsum('ij,ij', p, a)",
    "torch.linalg.det": "torch.linalg.det(a)",
    "torch.ops.aten.add.Tensor": "torch.ops.aten.add.Tensor(p, a)",
    "torch.nn.functional.linear": "torch.nn.Linear(2, 2)(a)",
    "torch.nn.functional.relu": "torch.nn.ReLU()(a)",
    "torch.nn.functional.layer_norm": "torch.nn.LayerNorm(2)(a)",
}


@pytest.mark.parametrize(
    ("expression", "shown"), [(each, shown) for shown, listed in SHOWN.items() for each in listed.split("; ")]
)
def test_a_hook_is_shown_the_function_that_pytorch_shows(expression, shown):
    def program(library):
        log = []
        kind, plain = logging_class(library, log), library.ones(2, 2)
        names = {"torch": library, "T": library.Tensor, "p": plain, "a": plain.clone().as_subclass(kind)}
        result = eval(expression, names | {"i": plain[0].long().as_subclass(kind)})
        ((_, func, types, _),) = log
        return func == eval(shown, names), types[0], type(result).__name__

    assert on_both(program)[0]


def test_a_subclass_is_asked_before_its_parent_and_then_from_left_to_right():
    def program(library):
        asked = []

        class Declining(library.Tensor):
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                asked.append(cls.__name__)
                return NotImplemented

        first, second = (type(name, (Declining,), {}) for name in ("First", "Second"))
        child = type("Child", (second,), {})
        with pytest.raises(TypeError, match="NotImplemented"):
            library.cat([library.ones(1).as_subclass(kind) for kind in (first, second, first, child)])
        return asked

    assert on_both(program) == ["First", "Child", "Second"]


def test_siblings_each_have_their_say_and_the_leftmost_wins():
    log = []
    left, right = (logging_class(rl, log, name)(rl.ones(1)) for name in ("Left", "Right"))
    assert type(left + right) is type(left)
    assert type(A(rl.ones(1)) + right) is A
    assert [name for name, *_ in log] == ["Left", "Right", "Right"]


def test_a_hook_that_unwraps_its_arguments_still_gives_its_class():
    def program(library):
        class Unwrapping(library.Tensor):
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                plain = [each.as_subclass(library.Tensor) if isinstance(each, cls) else each for each in args]
                return super().__torch_function__(func, types, plain, kwargs)

        return [type(each).__name__ for each in library.ones(2).as_subclass(Unwrapping).sort()]

    on_both(program)


class Duck:
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return NotImplemented if func.__name__ == "mul" else (func.__name__, len(args), sorted(kwargs or {}))

    def __rmul__(self, other):
        return "reflected"


@pytest.mark.parametrize(
    "expression",
    ["torch.sin(d)", "torch.add(t, d, alpha=2)", "t + d", "t * d", "torch.stack([t, d])", "t[d]", "t.sub(other=d)"],
)
def test_a_type_that_is_no_tensor(expression):
    def program(library):
        names = {"torch": library, "d": Duck(), "t": library.ones(1)}
        return [eval(expression, names) for _ in range(10)]

    on_both(program)
    assert eval(expression, {"torch": rl, "d": Duck(), "t": A(rl.ones(1))}) == program(rl)[0]


def test_an_operand_that_cannot_work_is_declined_unasked():
    log = []
    a = logging_class(rl, log)(rl.ones(1))
    assert (a == None, a != "text", log) == (False, True, [])  # noqa: E711
    with pytest.raises(TypeError, match="unsupported operand"):
        a + object()


def test_a_time_is_not_a_number():
    with pytest.raises(TypeError):
        rl.ones(2).add(np.timedelta64(3, "ns"))


def recording_mode(library, log, name=""):
    class Recording(library.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            log.append(name + library.overrides.resolve_name(func).replace("torch.functional.", "torch."))
            return func(*args, **(kwargs or {}))

    return Recording()


def test_a_mode_sees_each_of_the_users_calls_and_nothing_within():
    def program(library):
        log = []
        for _ in range(10):
            with recording_mode(library, log):
                x = library.tensor([[1.0, 2.0]], requires_grad=True) + library.zeros(1, 2)
                library.einsum("ij->", library.nn.functional.softmin(x.T[:1].double(), 0)).backward()
                library.linalg.norm(library.as_tensor([1.0]))
        return log

    assert len(on_both(program)) == 110


def test_modes_nest_and_come_before_subclasses():
    def program(library):
        log = []
        x = library.ones(1).as_subclass(logging_class(library, log))
        with recording_mode(library, log, "outer "), recording_mode(library, log, "inner "):
            library.sin(x)
            with library._C.DisableTorchFunctionSubclass():
                library.cos(x)
            with library._C.DisableTorchFunction():
                result = library.tan(x)
        return [each if isinstance(each, str) else each[0] for each in log], type(result).__name__

    assert on_both(program)[0][:3] == ["inner torch.sin", "outer torch.sin", "Logged"]


def test_a_mode_that_declines_leaves_the_call_to_the_subclass():
    class Declining(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return NotImplemented

    a, plain = A(rl.ones(1)), rl.ones(1)
    with Declining():
        assert type(a.sin()) is A
        with pytest.raises(TypeError, match="Declining"):
            plain.sin()


def test_an_exception_leaves_the_modes_as_they_were():
    class Failing(rl.Tensor):
        def __tensor_wrap__(self, result, context=None):
            raise KeyError

    log, a, failing, longer = [], A(rl.ones(2)), Failing(rl.ones(2)), rl.ones(3)
    for call in (lambda: a + longer, lambda: a.view(5), lambda: failing + 1, failing.unbind):
        with pytest.raises((RuntimeError, KeyError)):
            call()
        with recording_mode(rl, log):
            with pytest.raises((RuntimeError, KeyError)):
                call()
            assert type(a.cos()) is A
    assert log.count("torch.Tensor.cos") == 4


def test_another_thread_is_outside_a_mode_and_outside_a_hook():
    a, log = A(rl.ones(1)), []

    class Asking(rl.Tensor):
        def __tensor_wrap__(self, result, context=None):
            return type(a.sin()), pool.submit(lambda: type(a.sin())).result()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert Asking(rl.ones(1)).exp() == (rl.Tensor, A)
        with recording_mode(rl, log):
            pool.submit(a.sin).result()
    assert log == []


def test_functions_of_ones_own():
    def program(library):
        tools = library.overrides

        def by_hand(x, scale=1):
            if tools.has_torch_function((x,)):
                return tools.handle_torch_function(by_hand, (x,), x, scale=scale)
            return x.sin() * scale

        @tools.wrap_torch_function(lambda x: (x,))
        def decorated(x):
            return x.sin().cos()

        log = []
        x = library.ones(1).as_subclass(logging_class(library, log))
        results = [by_hand(x, 2), decorated(x), by_hand(library.ones(1))]
        values = (x, Duck(), library.ones(1), library.nn.Parameter(library.ones(1)), 1)
        return (
            [type(each).__name__ for each in results],
            [func.__name__ for _, func, *_ in log],
            by_hand(Duck()),
            [(tools.has_torch_function_unary(each), tools.is_tensor_like(each)) for each in values],
            tools.has_torch_function_variadic(1, x),
        )

    on_both(program)


def test_names_and_kinds_of_functions():
    def program(library):
        tools, tensor = library.overrides, library.Tensor
        functions = [
            library.add,
            tensor.add,
            tensor.T.__get__,
            tensor.__getitem__,
            library.fft.fft,
            library.nonzero,
            len,
        ]
        functions += [library.ops.aten.add, library.ops.aten.add.Tensor]
        described = [(tools.resolve_name(each), tools.is_tensor_method_or_property(each)) for each in functions]
        return described, tensor.grad.__get__ in tools.get_default_nowrap_functions()

    on_both(program)


def test_a_class_can_opt_out():
    def program(library):
        class Quiet(library.Tensor):
            __torch_function__ = library._C._disabled_torch_function_impl

        quiet = library.ones(1).as_subclass(Quiet)
        return type(quiet + 1).__name__, quiet.__torch_function__(library.neg, (), (quiet,), {}).tolist()

    on_both(program)


@pytest.mark.parametrize("function", [rl.einsum, rl.tensor, rl.nested.nested_tensor, rl.nn.functional.relu, rl.add])
def test_an_overridable_function_pickles_by_name(function):
    assert pickle.loads(pickle.dumps(function)) is function
