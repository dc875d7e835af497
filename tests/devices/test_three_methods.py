"""All that a device has with `allocate`, `read` and `write`, and with the CPU fallback turned off."""

import copy
import gc
import io
import itertools
import os
import pickle
import threading

import pytest

import rushlight as rl
from rushlight import nn
from rushlight._dispatch.table import all_operators
from rushlight.autograd import forward_ad
from tests.support.devices import Recording, registered

pytestmark = pytest.mark.usefixtures("strict")

TOY = rl.device("toy:0")


def table(device="toy", dtype=rl.float32, shape=(4, 6)):
    return rl.arange(rl.Size(shape).numel(), device=device).view(shape).to(dtype)


def assert_on(device, found, expected):
    assert found.device == rl.device(device)
    assert (found.dtype, found.shape, found.tolist()) == (expected.dtype, expected.shape, expected.tolist())


@pytest.mark.parametrize(
    "expression",
    [
        "rl.zeros(2, 3, device=at)",
        "rl.ones((), dtype=rl.bfloat16, device=at)",
        "rl.full((0, 2), 3, device=at)",
        "rl.eye(3, device=at)",
        "rl.arange(1, 9, 2, device=at)",
        "rl.linspace(0, 1, 5, device=at)",
        "rl.linspace(rl.tensor(0.0, device=at), 1, 5, device=at)",
        "rl.logspace(0, rl.tensor(2.0), 3, device=at)",
        "rl.tensor([[1j, 2]], device=at)",
        "rl.as_tensor([True], device=at)",
        "rl.full_like(table(at).t(), 2)",
        "table(at).new_ones(2)",
        "table(at).new_tensor([1, 2])",
        "rl.empty_strided((2, 2), (1, 4), device=at).fill_(3)",
        "rl.arange(3, out=rl.empty(0, device=at))",
        "rl.tril_indices(3, 3, device=at)",
        "rl.rand(5, device=at)",
        "rl.randn(3, 17, device=at)",
        "rl.randint(9, (4,), device=at)",
        "rl.randperm(7, device=at)",
        "rl.randn_like(table(at).t())",
        "rl.bernoulli(rl.full((9,), 0.5, device=at))",
        "rl.multinomial(table(at), 2)",
        "rl.zeros(30, 400, device=at)[:, 3].normal_()",
        "rl.zeros(9, 9, device=at)[::2, ::-3].uniform_()",
        "rl.rand(4, generator=rl.Generator(at).manual_seed(3), device=at)",
    ],
)
def test_factories_and_random_numbers_are_the_cpus(expression):
    def made(at):
        rl.manual_seed(0)
        return eval(expression, {"rl": rl, "table": table, "at": at}), rl.rand(1).item()

    (found, next_number), (expected, expected_next) = made("toy"), made("cpu")
    assert_on(TOY, found, expected)
    assert next_number == expected_next


VIEWS = """
    view(2,-1) reshape(-1) flatten() unflatten(1,(2,3)) t() T mT mH H transpose(0,1) permute(1,0) movedim(0,1)
    swapaxes(0,1) select(1,2) narrow(1,1,3) __getitem__((slice(None,None,-2),None,1)) diagonal(1) unfold(1,3,2)
    expand(2,4,6) broadcast_to((1,4,6)) unsqueeze(1) squeeze() as_strided((2,2),(3,1),1) split(3)[1] chunk(2,1)[1]
    split([1,3])[1] tensor_split(3)[2] hsplit(2)[0] unbind()[3] detach() data real imag conj() conj().imag
    view(rl.float64) contiguous() to("toy") ravel() transpose_(0,1) unsqueeze_(0) resize_(3,2)
"""


@pytest.mark.parametrize("view", VIEWS.split())
def test_a_view_moves_no_bytes(strict, view):
    ours, theirs = (table(each, rl.complex64) for each in ("toy", "cpu"))
    strict.calls.clear()
    found = eval(f"x.{view}", {"x": ours, "rl": rl})
    assert strict.calls == []
    assert found.untyped_storage().buffer is ours.untyped_storage().buffer
    expected = eval(f"x.{view}".replace("toy", "cpu"), {"x": theirs, "rl": rl})
    assert (found.stride(), found.storage_offset()) == (expected.stride(), expected.storage_offset())
    assert_on(TOY, found, expected)


def test_no_built_in_view_has_a_kernel_that_a_device_would_lack():
    views = [each for each in all_operators() if each.namespace == "aten" and each.is_view]
    assert len(views) > 50
    assert [str(each) for each in views if not any("Composite" in key.name for key in each._kernels)] == []


PARTS = [
    lambda x: x[:3, :4],
    lambda x: x[1:4, ::-1][:, :4],
    lambda x: x.t()[2:5, :4],
    lambda x: x[1::2, 299:3:-90],
    lambda x: x.view(-1)[5:17].view(3, 4),
]


@pytest.mark.parametrize(
    ("source", "target"),
    [("cpu", "toy:0"), ("toy:0", "cpu"), ("toy:0", "toy:0"), ("toy:0", "toy:1"), ("toy:1", "other:0")],
)
def test_copies_of_any_layout_and_dtype(source, target):
    def copied(source, target, read, written, dtypes):
        given, base = read(table(source, dtypes[0], (6, 300))), rl.ones(6, 300, dtype=dtypes[1], device=target)
        written(base).copy_(given)
        return base, given.to(target, dtypes[1])

    reads = [*PARTS, lambda x: x[2, 5:9], lambda x: x[:3, 7:8], lambda x: x[1, 1], lambda x: x[3, :4].expand(3, 4)]
    pairs = itertools.cycle(
        [(rl.float32, rl.float32), (rl.int16, rl.float64), (rl.float32, rl.bfloat16)] * 2 + [(rl.int64,) * 2]
    )
    with registered("other", Recording(), fallback="error"):
        for read, written in itertools.product(reads, PARTS):
            how = (read, written, next(pairs))
            for found, expected in zip(copied(source, target, *how), copied("cpu", "cpu", *how), strict=True):
                assert_on(target, found, expected)


def test_copies_heed_the_lazy_bits_and_overlap():
    def program(at):
        x = rl.tensor([1 + 2j, 3 - 1j, 2j], device=at)
        y = rl.zeros_like(x)
        y.conj().copy_(x.cpu())
        x[1:].copy_(x[:-1])
        return x, y, x.conj().clone(), x.conj().imag.clone(), x.conj().cpu().resolve_conj().to(at)

    for found, expected in zip(program("toy"), program("cpu"), strict=True):
        assert_on(TOY, found, expected)


def test_a_plain_copy_is_one_call_and_a_fill_reads_nothing(strict):
    x, host = table(), table("cpu")
    for function, calls in [
        (lambda: host.to("toy"), [("allocate", 96), ("write", 96)]),
        (x.t().cpu, [("read", 96)]),
        (lambda: x[1].zero_(), [("write", 24)]),
        (lambda: x[1].normal_(), [("write", 24)]),
        (lambda: x[1, 2].item(), [("read", 4)]),
        (lambda: rl.empty(5, device="toy"), [("allocate", 20)]),
    ]:
        strict.moved_by(function)
        assert strict.calls == calls


def test_printing(strict):
    assert repr(table(shape=(2,))) == "tensor([0., 1.], device='toy:0')"
    assert repr(rl.empty(0, 2, device="toy:3")) == "tensor([], device='toy:3', size=(0, 2))"
    assert f"{table()[1, 1]:.2f}" == "7.00"
    huge, expected = table(shape=(1000, 1000)), table("cpu", shape=(1000, 1000))
    assert repr(huge.t()[::-1]).startswith(repr(expected.t()[::-1])[:-1])
    assert strict.moved_by(lambda: repr(huge)) == (36 * 4, 0)
    assert strict.moved_by(lambda: repr(huge.view(-1))) == (6 * 4, 0)


def test_conversions_to_python():
    x = table(dtype=rl.int64)
    assert (int(x[1, 1]), float(x[2, 0]), bool(x[0, 0]), [5, 6][x[0, 1]]) == (7, 12.0, False, 6)
    assert x.numpy(force=True).tolist() == [row.tolist() for row in x] == table("cpu", rl.int64).tolist()
    assert (x.get_device(), x.is_cpu, x.type()) == (0, False, "torch.toy.LongTensor")
    with pytest.raises(TypeError, match="on toy:0; move it with cpu"):
        x.numpy()


def test_a_storage_comes_to_the_cpu():
    storage = rl.tensor([1, 2, 3], dtype=rl.uint8, device="toy")[1:].untyped_storage()
    assert (storage.device, storage.cpu().device) == (TOY, rl.device("cpu"))
    assert storage.tolist() == storage.cpu().tolist() == [1, 2, 3]
    on_cpu = storage.cpu()
    assert on_cpu.cpu() is on_cpu
    with pytest.raises(AttributeError, match="only one on a plugged-in device"):
        _ = on_cpu.buffer


def test_gradients_arrive_on_their_tensors_device():
    leaves = [table(each).requires_grad_() for each in ("cpu", "toy", "toy:1")]
    weights = table(rl.device("toy:2"), rl.float64, (6, 2))
    for leaf in leaves:
        leaf.to("toy:2", rl.float64)[1:3].t().backward(weights)
        expected = rl.zeros(4, 6)
        expected[1:3] = weights.t()
        assert_on(leaf.device, leaf.grad, expected)


def test_a_gradient_on_the_wrong_device_is_refused():
    class Strays(rl.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: grad.cpu())
        jvp = staticmethod(lambda ctx, tangent: tangent.cpu())

    x, here, there = table().requires_grad_(), table(), table("cpu")
    hooked = x.clone()
    hooked.register_hook(rl.Tensor.cpu)
    for attempt in (
        lambda: x.clone().backward(there),
        lambda: Strays.apply(x).backward(here),
        lambda: hooked.backward(here),
    ):
        with pytest.raises(RuntimeError, match="invalid gradient: expected device toy:0, but got cpu"):
            attempt()
    with pytest.raises(RuntimeError, match="on cpu"):
        x.grad = there
    with forward_ad.dual_level():
        with pytest.raises(RuntimeError, match="expected a tangent on toy:0"):
            forward_ad.make_dual(here, there)
        with pytest.raises(RuntimeError, match="on cpu for an output"):
            Strays.apply(forward_ad.make_dual(here, table()))
    assert x.grad is None
    x[0, 0].backward(rl.tensor(2.0))  # but a 0-d one is moved
    assert (x.grad.device, x.grad[0, 0].item()) == (TOY, 2.0)


def test_tangents_follow_a_copy():
    _, tangent = rl.func.jvp(lambda x: x.to("toy", rl.float64).t(), (table("cpu"),), (rl.ones(4, 6),))
    assert_on(TOY, tangent, rl.ones(6, 4, dtype=rl.float64))


def test_nested_tensors():
    parts = [table("cpu", shape=(2, 3)), table("cpu", shape=(1, 3))]
    expected = rl.nested.nested_tensor(parts)
    made = [expected.to("toy"), expected.to(table()), rl.nested.nested_tensor(parts, device="toy")]
    made += [rl.nested.as_nested_tensor([each.to("toy") for each in parts])]
    made += [copy.deepcopy(made[0]), pickle.loads(pickle.dumps(made[0])), reloaded(made[0]), made[0].clone()]
    for batch in made:
        assert batch.device == batch[1].device == TOY
        assert batch.tolist() == batch.cpu().tolist() == expected.tolist()
    assert made[0].transpose(1, 2)[:, 1].double().tolist() == [[1, 4], [1]]
    assert repr(made[0]).count("device='toy:0'") == 2


def reloaded(value, **options):
    rl.save(value, file := io.BytesIO())
    return rl.load(io.BytesIO(file.getvalue()), **options)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), reloaded])
def test_a_duplicate_stays_on_its_device(duplicate):
    base = table("toy:1", rl.complex64)
    originals = [base, base.t()[1::2], base[::-1], base.conj(), base[:0], nn.Parameter(base.real.clone())]
    expected, made = [each.cpu() for each in originals], duplicate(originals)
    base.zero_()
    for found, each in zip(made, expected, strict=True):
        assert_on("toy:1", found, each)
    assert (type(made[-1]), made[-1].requires_grad) == (nn.Parameter, True)


def test_a_pickle_from_before_there_were_devices_loads():
    from rushlight._api.construction import _rebuild

    assert _rebuild(rl.Tensor, b"\x01\x02", rl.uint8, ((2,), (1,), 0), 0, False).tolist() == [1, 2]


def test_map_location():
    base = table()
    for location, device in [
        ("cpu", "cpu"),
        ("toy:2", "toy:2"),
        ({"toy:0": "toy:1"}, "toy:1"),
        (lambda storage, location: storage, "cpu"),
        (lambda storage, location: None, "toy:0"),
    ]:
        whole, row = reloaded([base, base[1]], map_location=location)
        assert_on(device, whole, base)
        assert whole.untyped_storage() == row.untyped_storage()
    assert_on(TOY, reloaded(base.cpu(), map_location="toy"), base)
    rl.save(base, file := io.BytesIO())
    rl.devices.unregister("toy")
    with pytest.raises(RuntimeError, match="map_location"):
        rl.load(io.BytesIO(file.getvalue()))


def test_a_module_moves_with_its_buffers_ties_and_gradients():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.Linear(2, 2))
    weight = model[2].weight = model[0].weight
    model(rl.randn(3, 2)).sum().backward()
    before, pending = copy.deepcopy(model.state_dict()), model[0].bias.clone()
    assert model.to("toy")[2].weight is weight
    assert {each.device for each in (*model.state_dict().values(), weight.grad)} == {TOY}
    model[0].bias.grad = None
    pending.backward(rl.ones(2))  # from a graph that was made on the CPU
    assert_on(TOY, model[0].bias.grad, rl.ones(2))
    model.load_state_dict(before)
    for name, value in model.cpu().state_dict().items():
        assert_on("cpu", value, before[name])


def test_the_default_device():
    rl.manual_seed(0)
    expected = nn.Linear(2, 3).weight
    rl.manual_seed(0)
    with rl.device("toy"):
        assert_on(TOY, nn.Linear(2, 3).weight, expected)
        assert repr(rl.tensor([1])) == "tensor([1])"
    rl.set_default_device("toy:1")
    try:
        assert (rl.zeros(1).device, rl.zeros(1, device="cpu").is_cpu) == (rl.device("toy:1"), True)
    finally:
        rl.set_default_device(None)


def test_a_generator_keeps_its_device_and_takes_pytorchs_state():
    generator = rl.Generator(device="toy").manual_seed(5)
    twins = [
        generator.clone_state(),
        copy.deepcopy(generator),
        reloaded(generator),
        pickle.loads(pickle.dumps(generator)),
    ]
    assert {each.device for each in twins} == {TOY}
    for state in ((5, None, generator.get_state()), generator.get_state().to("toy")):
        twins.append(rl.Generator())
        twins[-1].__setstate__(state)
    assert len({rl.rand(1, generator=each).item() for each in (generator, *twins)}) == 1
    for name in ("meta", "absent"):
        with pytest.raises(RuntimeError, match=name):
            rl.Generator(name)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_draw_while_a_thread_of_its_parent_was():
    generator, is_held, may_end = rl.Generator(), threading.Event(), threading.Event()

    def hold():
        with generator._lock:
            is_held.set()
            may_end.wait()

    (thread := threading.Thread(target=hold)).start()
    is_held.wait()
    if not (child := os.fork()):
        os._exit(0 if generator._lock.acquire(blocking=False) else 1)
    may_end.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_a_buffer_is_released_with_its_last_view(strict):
    rl.devices.set_fallback("toy", "silent")
    gc.disable()
    try:
        view = table()[1:].t()
        assert len(strict.live) == 1
        del view
        assert not strict.live
        x = table().requires_grad_()
        loss = (x * 2).exp_()[1].add(rl.tensor(1.0)).sum()
        loss.backward()
        repr(x), pickle.dumps(x), copy.deepcopy(x)
        assert len(strict.live) == 3  # x, its gradient and the loss
        del x, loss
        assert not strict.live
    finally:
        gc.enable()
