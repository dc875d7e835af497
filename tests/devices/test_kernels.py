"""Registering devices and their kernels, and what happens when those go wrong."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rushlight as rl
from rushlight._cli import main
from rushlight._core.keys import modes
from rushlight.devices import _registry, fallback_counts, register, set_fallback, unregister
from rushlight.library import Library, fallthrough_kernel
from tests.support.devices import BytesOnly, Recording, registered
from tests.support.processes import ROOT


@pytest.fixture
def library(toy):
    with Library("aten", "IMPL", "toy") as made:
        yield made


def array(tensor):
    """What a kernel has to work with."""
    size, memory = tensor.itemsize, tensor.untyped_storage().buffer.bytes
    return np.ndarray(tensor.shape, "f4", memory, tensor.storage_offset() * size, [size * n for n in tensor.stride()])


def exp(x):
    result = rl.empty_like(x)
    np.exp(array(x), out=array(result))
    return result


def test_a_kernel_sees_the_layout_and_autograd_needs_no_more(toy, library):
    library.impl("exp", exp)
    x = rl.arange(6.0, device="toy", requires_grad=True)
    view = x.view(2, 3).t()[::-1, 1]
    assert toy.moved_by(view.exp) == (0, 0)
    view.exp().sum().backward()
    rl.testing.assert_close(x.grad.cpu(), rl.tensor([0, 0, 0, *np.exp([3, 4, 5])], dtype=rl.float32))
    rl.exp(x.detach(), out=rl.empty(0, device="toy"))
    assert not any("exp" in name for name in fallback_counts("toy"))
    library._destroy()
    x.exp()
    assert fallback_counts("toy")["aten.exp.default"] == 1


def test_a_kernel_never_sees_lazy_bits_or_another_device(library):
    seen = []

    def note(*arguments):
        seen.extend((each.device.type, each.is_conj()) for each in arguments[:2])
        return NotImplemented

    library.impl("mul.Tensor", note)
    library.impl("copy_", note)
    x = rl.tensor([1j], device="toy")
    assert (x.conj() * rl.tensor(2)).tolist() == [-2j]
    assert seen == [("toy", False)] * 2


@pytest.mark.parametrize(
    "kernel", [fallthrough_kernel, lambda *args, **kwargs: NotImplemented], ids=["falls", "declines"]
)
def test_a_kernel_that_passes_is_as_none(library, kernel):
    for name in ("exp", "view", "square", "linear", "exp.out", "empty.memory_format", "clone"):
        library.impl(name, kernel)
    x = rl.empty(4, device="toy").zero_().clone()
    x.view(2, 2)[1].add_(2)
    assert rl.exp(x, out=x.new_empty(0))[0].item() == 1
    assert rl.nn.functional.linear(x, x.square()[None]).item() == 16
    assert fallback_counts("toy")["aten.exp.default"] == 1


def test_a_librarys_fallback_comes_before_the_cpus(library):
    seen = []

    def fallback(op, *args, **kwargs):
        seen.append(str(op))
        if rl.Tag.pointwise not in op.tags:
            return NotImplemented
        return op(*(each.cpu() if isinstance(each, rl.Tensor) else each for each in args), **kwargs).to("toy")

    library.impl("exp", exp)
    with Library("_", "IMPL") as everything:
        everything.fallback(fallback, "toy")
        assert rl.zeros(2, 2, device="toy").t().exp().neg().sum().item() == -4
        assert (seen, list(fallback_counts("toy"))) == (["aten.neg.default", "aten.sum.default"], ["aten.sum.default"])
        everything.fallback(fallthrough_kernel, "toy")
        assert rl.ones((), device="toy").neg().item() == -1
    assert len(seen) == 2


def test_a_loop_is_explained(library):
    x = rl.ones(4, device="toy")
    library.impl("view", lambda self, size: self.reshape(size))
    library.impl("sin", lambda self: (self - np.pi / 2).cos())
    library.impl("cos", lambda self: (self + np.pi / 2).sin())
    with pytest.raises(RuntimeError, match="aten.view.default redispatches to itself.*Views need no kernel"):
        x.view(2, -1)
    with pytest.raises(RuntimeError, match=r"\(aten.sin.default -> aten.cos.default -> aten.sin.default\)"):
        x.sin()
    assert modes.running_kernels == ()
    library.impl("exp", lambda self: exp(self) if self.is_contiguous() else self.contiguous().exp())
    assert rl.zeros(4, device="toy")[::2].exp().tolist() == [1, 1]


def test_a_missing_kernel_lists_the_keys_that_have_one(toy):
    with Library("lonely", "DEF") as lonely:
        lonely.define("op.one(Tensor x) -> Tensor")
        lonely.impl("op.one", rl.clone, "other")
        lonely.impl("op.one", rl.clone, "Meta")
        with pytest.raises(NotImplementedError) as raised:
            rl.ops.lonely.op(rl.ones(1, device="toy"))
    assert str(raised.value).endswith(
        'it has one for other, Meta. To add one: torch.library.impl("lonely::op.one", "toy", kernel)'
    )


def thread_state():
    return modes.keys, modes.running_kernels, modes.default_device


@pytest.mark.parametrize("method", ["allocate", "read", "write"])
def test_a_backend_that_raises_leaves_all_as_it_was(toy, method):
    x, leaf = rl.arange(4.0, device="toy"), rl.ones(4, device="toy", requires_grad=True)
    written, state = leaf.clone(), thread_state()
    loss, node = (leaf * x).sum(), written.grad_fn
    toy.failing = method
    for attempt in (
        lambda: x[::2].add_(rl.tensor(1.0)),
        lambda: written.mul_(rl.tensor(2.0)),
        lambda: rl.exp(x, out=x),
        lambda: x.resize_(100),
        lambda: loss.backward(retain_graph=True),
    ):
        with pytest.raises(OSError, match=f"{method} has failed"):
            attempt()
        assert thread_state() == state
    toy.failing = None
    assert (x.tolist(), x._version, x.untyped_storage().tolist()[-4:]) == ([0, 1, 2, 3], 0, [0, 0, 64, 64])
    assert (written.tolist(), written._version, written.grad_fn, leaf.grad) == ([1] * 4, 0, node, None)
    loss.backward()
    assert leaf.grad.tolist() == x.tolist()


def test_a_kernel_that_raises_forward_or_backward_leaves_all_as_it_was(library):
    def broken(*arguments):
        raise ZeroDivisionError

    x, state = rl.zeros(2, device="toy", requires_grad=True), thread_state()
    y, loss = x.clone(), x.sin().sum()
    for name in ("cos", "cos_"):
        library.impl(name, broken)
    for attempt in (x.cos, y.cos_, lambda: loss.backward(retain_graph=True)):
        with pytest.raises(ZeroDivisionError):
            attempt()
        assert thread_state() == state
    assert (y._version, y.grad_fn.name(), x.grad) == (0, "CloneBackward0", None)
    library._destroy()
    loss.backward()
    assert x.grad.tolist() == [1, 1]


def test_each_index_may_have_a_backend_of_its_own():
    class Several(BytesOnly):
        cards = (Recording(), Recording())

        def at_index(self, index):
            return self.cards[index]

    with registered("several", Several()):
        x = rl.ones(2, device="several:1").to("several")
        assert x.untyped_storage().backend is Several.cards[0]
        assert [[method for method, _ in card.calls] for card in Several.cards] == [
            ["allocate", "write"],
            ["allocate", "write", "read"],
        ]
        with pytest.raises(IndexError):
            rl.ones(2, device="several:2")


def test_privateuseone_is_a_name_like_any_other():
    with registered("privateuseone", BytesOnly), Library("aten", "IMPL") as library:
        library.impl("exp", exp, "PrivateUse1")
        x = rl.empty([1024], device="privateuseone:0").view([2, -1]).zero_()
        assert repr(x.exp()[1, :2]) == "tensor([1., 1.], device='privateuseone:0')"
        assert not fallback_counts("privateuseone")


def test_a_name_can_be_given_to_another_backend():
    class WithKernel(BytesOnly):
        def register_kernels(self, library):
            library.impl("exp", self.exp)

        def exp(self, x):
            assert x.untyped_storage().backend is self
            return exp(x)

    with registered("again", WithKernel):
        old = rl.zeros(2, device="again")
    assert old.cpu().tolist() == old[::-1].to("cpu", rl.int8).tolist() == [0, 0]
    with pytest.raises(RuntimeError, match="no device 'again'"):
        rl.zeros(2, device="again")
    with registered("again", WithKernel):
        assert (old.exp() + rl.zeros(2, device="again").exp()).tolist() == [2, 2]
        assert fallback_counts("again")["aten.exp.default"] == 1


def test_bad_registrations(toy):
    class Fails(BytesOnly):
        def register_kernels(self, library):
            library.impl("exp", exp)
            library.impl("no_such_operator", exp)

    for name, backend, error, words in [
        ("toy", BytesOnly, ValueError, "unregister it first"),
        ("cpu", BytesOnly, ValueError, "is taken"),
        ("Autograd", BytesOnly, ValueError, "is taken"),
        ("PrivateUse1", BytesOnly, ValueError, "is taken"),
        ("a:0", BytesOnly, ValueError, "identifier"),
        ("new", object(), TypeError, "expected a rushlight.devices.Backend"),
        ("new", rl.devices.Backend, TypeError, "abstract"),
        ("new", Fails, RuntimeError, "no operator"),
    ]:
        with pytest.raises(error, match=words):
            register(name, backend)
    with pytest.raises(ValueError, match="no device 'new'"):
        unregister("new")
    assert "new" not in [key.name for key in rl.ops.aten.exp.default._kernels]


def test_an_entry_point_registers_a_device_at_its_first_use(tmp_path, monkeypatch):
    (info := tmp_path / "gadget-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: gadget\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[rushlight.devices]\ngadget = tests.support.devices:BytesOnly\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    with pytest.raises(RuntimeError, match="the devices are cpu, meta, .*gadget"):
        rl.ones(1, device="gadgte")
    assert type(rl.ones(1, device="gadget:1").untyped_storage().backend) is BytesOnly
    unregister("gadget")


class SlowToStart(BytesOnly):
    def __init__(self):
        time.sleep(0.05)


def test_threads_that_first_name_a_device_at_once_share_one_backend(monkeypatch):
    monkeypatch.setitem(_registry._SHIPPED, "late", f"{__name__}:SlowToStart")
    with ThreadPoolExecutor(3) as threads:
        made = list(threads.map(lambda _: rl.ones(1, device="late"), range(3)))
    unregister("late")
    assert len({each.untyped_storage().backend for each in made}) == 1


def test_a_kernels_write_is_not_undone_by_a_copy_around_it_in_another_thread(toy, library, monkeypatch):
    library.impl("exp_", lambda x: np.exp(array(x), out=array(x)))
    table, read = rl.zeros(3, 2, device="toy"), toy.read
    other = threading.Thread(target=table[:, 1].exp_)

    def read_and_let_the_other_run(*arguments):
        read(*arguments)
        other.start()
        other.join(0.05)

    table[0, 1].clone().exp_()  # so that the other thread has nothing to generate
    with monkeypatch.context() as patch:
        patch.setattr(toy, "read", read_and_let_the_other_run)
        table[:, 0] = rl.full((3,), 7.0)
    other.join()
    assert table.tolist() == [[7, 1]] * 3


def test_the_fallback_is_set_by_a_name_or_a_device(toy):
    x = rl.ones(1, device="toy:1").exp()
    assert fallback_counts(x.device) == {"aten.exp.default": 1}
    set_fallback("toy:0", "error")
    with pytest.raises(NotImplementedError, match="fallback is off"):
        x.exp()
    with pytest.raises(ValueError, match="cpu is built in"):
        set_fallback("cpu", "error")


def test_explain_shows_the_kernels_of_devices_and_for_nested_tensors(library, capsys):
    def rows(*arguments):
        main(["explain", *arguments])
        table = capsys.readouterr().out.partition("dispatch table:\n")[2].partition("\n\n")[0]
        return dict(line.split(maxsplit=1) for line in table.splitlines())

    library.impl("exp", exp)
    assert rows("exp.default")["toy"] == "exp"
    assert "NestedTensor" in rows("exp.default")
    assert "CompositeImplicitAutogradNestedTensor" in rows("bmm.default")
    assert rows("sin.default")["toy"].startswith("the CPU fallback")
    assert rows("view.default", "--device", f"{ROOT}/examples/custom_device.py:Toy")["custom"].startswith("arithmetic")


def test_a_kernel_for_a_name_with_overloads_lists_them():
    with pytest.raises(RuntimeError, match=r"no operator aten::add; its overloads are .*Tensor"):
        rl.library.impl("aten::add", "toy", lambda *arguments: NotImplemented)


def test_a_tensor_takes_the_name_of_its_own_type(toy):
    x = rl.ones(2, dtype=rl.int32, device="toy")
    assert x.float().type(x.type()).type() == x.type() == "torch.toy.IntTensor"


def test_gradients_on_two_devices_are_clipped_together(toy):
    parameters = [rl.zeros(1, device=each, requires_grad=True) for each in ("toy", "cpu")]
    for parameter, grad in zip(parameters, (3, 4), strict=True):
        parameter.grad = rl.full_like(parameter, grad)
    assert rl.nn.utils.clip_grad_norm_(parameters, 1).item() == 5
    assert [each.grad.item() for each in parameters] == pytest.approx([0.6, 0.8])
