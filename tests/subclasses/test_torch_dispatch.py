"""`__torch_dispatch__`: modes, subclasses with memory of their own, and wrappers."""

import copy
import importlib
import io
import pickle

import numpy as np
import pytest
import torch
from rushlight.utils._mode_utils import no_dispatch

import rushlight as rl
from rushlight import nn
from rushlight.utils._python_dispatch import TorchDispatchMode
from tests.support import subclasses
from tests.support.subclasses import A, Wrapper, bare, stateful, tagged, wrapper_class
from tests.support.view_programs import Interpreter, program_from, values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_mode_is_shown_arguments_as_pytorch_shows_them():
    def program(library):
        log, x = [], library.ones(2, 2)

        class Showing(importlib.import_module(f"{library.__name__}.utils._python_dispatch").TorchDispatchMode):
            def __torch_dispatch__(self, func, types, args=(), kwargs=None):
                log.append((str(func), [type(each).__name__ for each in args], kwargs))
                return func(*args, **kwargs)

        with Showing():
            library.add(x, x, alpha=2).add(x).view(4).clone()
            library.cat([x, x]).sum(0, keepdim=True).sum(0)
        return log

    assert program(rl) == program(torch)


def test_modes_come_before_subclasses_and_survive_an_exception():
    log = []

    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            log.append((func.__name__, types))
            return func(*args, **kwargs)

    wrapper, a, longer = Wrapper(rl.ones(2)), A(rl.ones(2)), rl.ones(3)
    with Noting():
        with pytest.raises(RuntimeError):
            wrapper + longer
        assert (type(wrapper.sin()), type(a.cos())) == (Wrapper, A)
        with no_dispatch():
            longer.tan()
    assert log == [("add.Tensor", (Wrapper,)), ("sin.default", (Wrapper,)), ("cos.default", ())]


def test_a_subclass_with_its_own_memory_sees_forward_and_backward():
    log = []

    class Spy(rl.Tensor):
        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            log.append(func.__name__)
            with no_dispatch():
                result = func(*args, **kwargs)
            return rl.Tensor._make_subclass(cls, result)

    x = rl.Tensor._make_subclass(Spy, rl.zeros(2), True)
    x.sin().sum().backward()
    assert {"sin.default", "cos.default"} <= set(log)
    assert (type(x.grad), x.grad.tolist()) == (Spy, [1, 1])


def test_declining_raises():
    class Declining(rl.Tensor):
        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            return NotImplemented

    with pytest.raises(TypeError, match=r"aten\.sin\.default.*Declining"):
        rl.Tensor._make_wrapper_subclass(Declining, (2,)).sin()


class Readable(Wrapper):
    def numpy(self, *, force=False):
        return self.inner.numpy(force=force)


CONVERSIONS = {"wrapper": Readable, "bare": bare, "stateful": stateful}


def check_program(seed):
    """A random program of views, writes and gradients must show on a subclass all that it does in PyTorch."""
    program = program_from(seed)
    text = "\n".join(line for line, _, _ in program.lines)
    reinterprets = any(each in text for each in (", True).requires_grad_", "_neg_view", "view_as_complex"))
    for name, convert in CONVERSIONS.items():
        if name == "wrapper" and reinterprets:  # it does not pass on the bits that conjugate and negate
            continue
        interpreter = Interpreter(rl)
        interpreter.names["values"] = lambda *description, convert=convert: convert(values(rl, *description))
        for index in range(len(program.lines)):
            program._check(interpreter, index, f"on a {name} subclass")


def test_programs_of_views_and_writes():
    for seed in range(60):
        check_program(seed)


def test_a_wrapper_that_gives_only_its_shape_still_has_right_gradients_through_views():
    class Vague(Wrapper):
        @staticmethod
        def __new__(cls, inner, requires_grad=False):
            return cls._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype, requires_grad=requires_grad)

    def program(convert):
        leaf = convert(rl.arange(6.0).view(2, 3)).requires_grad_()
        base = leaf * 1
        column, row = base.t()[2], base[1]
        column.mul_(base[:, 1].clone())
        base[0, 1:].add_(base[0, :2])
        (row * row + base[0]).sum().backward()
        return [vars(each).get("inner", each).tolist() for each in (base, leaf.grad)]

    assert program(Vague) == program(rl.clone)


def test_views_of_a_wrapper_share_its_version_and_saved_values_are_guarded():
    base = Wrapper(rl.ones(2, 2), requires_grad=True).exp()
    view = base[0]
    assert view.add_(1) is view
    assert (view._base is base, base._version, base.detach()._version, base.data._version) == (True, 1, 1, 0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        base.sum().backward()


def test_a_wrappers_layout_follows_what_it_wraps():
    wrapper = Wrapper(rl.ones(2, 3))
    data = wrapper.data
    for change in (
        rl.Tensor.t_,
        lambda x: x.unsqueeze_(0),
        lambda x: x.resize_(7),
        lambda x: x.set_(Wrapper(rl.ones(2, 4).t())),
        lambda x: x.as_strided_((2,), (2,), 1),
    ):
        assert change(wrapper) is wrapper
        assert (wrapper.shape, wrapper.stride(), wrapper.storage_offset()) == (
            wrapper.inner.shape,
            wrapper.inner.stride(),
            wrapper.inner.storage_offset(),
        )
    assert data.shape == data.inner.shape == (2, 3)
    with pytest.raises(RuntimeError, match="no storage"):
        wrapper.set_(rl.ones(2).untyped_storage())
    with pytest.raises(RuntimeError, match="requires grad"):
        wrapper.requires_grad_().resize_(9)


def test_a_wrapper_as_out():
    out = Wrapper(rl.empty(0))
    assert rl.add(Wrapper(rl.ones(2)), rl.ones(2), out=out) is out
    assert (out.shape, out.inner.tolist(), out._version) == ((2,), [2, 2], 1)
    out = Wrapper(rl.empty(0, dtype=rl.int64))
    assert rl.nonzero(Wrapper(rl.tensor([0, 1, 1])), out=out).shape == out.inner.shape == (2, 1)


def test_a_wrapper_has_no_memory_to_give():
    wrapper = Wrapper(rl.full((1,), 2.0))
    assert (wrapper.item(), float(wrapper), repr(wrapper)) == (2, 2, "Wrapper(..., size=(1,))")
    assert wrapper.tolist() == [2]
    for read in (wrapper.numpy, lambda: np.asarray(wrapper), lambda: np.from_dlpack(wrapper)):
        with pytest.raises((RuntimeError, BufferError), match="wrapper"):
            read()
    with pytest.raises(RuntimeError, match="wrapper"), no_dispatch():
        wrapper + wrapper
    with pytest.raises(TypeError, match="no elements"):
        wrapper.as_subclass(rl.Tensor)
    for target, data in ((rl.ones(1), wrapper), (wrapper, rl.ones(1))):
        with pytest.raises(RuntimeError, match="incompatible"):
            target.data = data
    with pytest.raises(TypeError, match="__torch_dispatch__"):
        rl.Tensor._make_wrapper_subclass(A, (2,))


def test_a_wrapper_beside_or_around_another_subclass():
    assert type(A(rl.ones(1)) + Wrapper(rl.ones(1))) is type(rl.zeros_like(Wrapper(rl.ones(1)))) is Wrapper
    assert type(Wrapper(tagged(rl.ones(1))).sin().inner) is subclasses.Tagged
    assert Wrapper(Wrapper(rl.ones(1))).neg().item() == -1


def through_a_file(value, writer=rl, reader=rl):
    writer.save(value, file := io.BytesIO())
    return reader.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value)), through_a_file],
    ids=["deepcopy", "pickle", "save"],
)
def test_a_copy_of_a_wrapper(duplicate):
    original = Wrapper(rl.arange(6.0).view(2, 3).t(), requires_grad=True)
    made = duplicate(original)
    original.inner.zero_()
    assert (type(made), made.shape, made.stride(), made.requires_grad) == (Wrapper, (3, 2), (1, 3), True)
    assert made.sum().item() == 15


def test_a_saved_wrapper_passes_to_and_from_pytorch(monkeypatch):
    for writer, reader in ((rl, torch), (torch, rl)):
        monkeypatch.setattr(subclasses, "Wrapper", written := wrapper_class(writer))
        writer.save(written(writer.arange(3.0)), file := io.BytesIO())
        monkeypatch.setattr(subclasses, "Wrapper", read := wrapper_class(reader))
        with reader.serialization.safe_globals([read]):
            loaded = reader.load(io.BytesIO(file.getvalue()))
        assert (type(loaded), loaded.shape, (loaded + 1).inner.tolist()) == (read, (3,), [1, 2, 3])


@pytest.mark.parametrize("optimizer", [rl.optim.SGD, rl.optim.AdamW])
def test_a_model_with_wrappers_for_parameters_trains(optimizer):
    rl.manual_seed(0)
    plain = nn.Sequential(nn.Linear(3, 4), nn.LayerNorm(4), nn.GELU(), nn.Linear(4, 2))
    wrapped, inputs = copy.deepcopy(plain), rl.randn(5, 3).double()
    wrapped[0].weight = weight = nn.Parameter(Wrapper(wrapped[0].weight.detach()))
    for model in (plain, wrapped):
        stepper = optimizer(model.double().parameters(), lr=0.1)
        for _ in range(2):
            stepper.zero_grad()
            nn.functional.cross_entropy(model(inputs), rl.tensor([0, 1, 1, 0, 1])).backward()
            stepper.step()
    assert (wrapped[0].weight is weight, isinstance(weight, nn.Parameter)) == (True, True)
    rl.testing.assert_close(weight.inner, plain[0].weight.detach())
    plain.load_state_dict(wrapped.state_dict())
