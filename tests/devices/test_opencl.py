"""The OpenCL device against the CPU. Compiling is most of the cost, so by default only some expressions are tried."""

import ast
import importlib.util
import math
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest

import rushlight as rl
from rushlight.devices.opencl import OpenCLBackend, _queue
from rushlight.schema import Kind
from tests.support.depth import IS_THOROUGH
from tests.support.processes import ROOT, python

F, aten = rl.nn.functional, rl.ops.aten
INTEGERS = [rl.uint8, rl.int8, rl.int16, rl.int32, rl.int64]
FLOATS = [rl.float16, rl.bfloat16, rl.float32, rl.float64]
REALS = [rl.bool, *INTEGERS, *FLOATS]
SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e-3, 25.0, -100.0]
TOLERANCES = {rl.float16: 2e-3, rl.bfloat16: 1.6e-2, rl.float32: 1e-5, rl.float64: 1e-12}


@pytest.fixture
def backend():
    """The device, with the fallback off."""
    try:
        backend = rl.ones(1, device="opencl").untyped_storage().backend
    except RuntimeError as error:
        if "older than this processor" not in str(error):
            raise
        pytest.skip(str(error))
    rl.manual_seed(0)
    rl.devices.set_fallback("opencl", "error")
    rl.devices.fallback_counts("opencl").clear()
    yield backend
    rl.devices.set_fallback("opencl", "warn")


def moved(value, device):
    """A copy that lies as the original does."""
    if not isinstance(value, rl.Tensor):
        return value
    memory = rl.empty(0, dtype=value.dtype).set_(value.untyped_storage()).to(device, copy=True)
    return memory.as_strided(value.shape, value.stride(), value.storage_offset())


def assert_same(ours, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(ours, expected, strict=True):
            assert_same(*pair)
        return
    assert (ours.device.type, ours.dtype, ours.shape) == ("opencl", expected.dtype, expected.shape)
    tolerance = TOLERANCES.get(expected.dtype, 0)
    rl.testing.assert_close(ours.cpu(), expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def agrees(function, *arguments):
    """The device gives the CPU's results or its error, and leaves the arguments as the CPU does."""
    on_cpu, on_device = ([moved(each, device) for each in arguments] for device in ("cpu", "opencl"))
    try:
        expected = function(*on_cpu)
    except (RuntimeError, IndexError, OverflowError) as error:
        refusal = error
    else:
        refusal = None
        assert_same(function(*on_device), expected)
    if refusal:
        with pytest.raises(type(refusal), match=re.escape(str(refusal))):
            function(*on_device)
    assert_same(*([each for each in side if isinstance(each, rl.Tensor)] for side in (on_device, on_cpu)))
    return refusal


def runs(function, *arguments):
    assert agrees(function, *arguments) is None


def awkward(dtype):
    if dtype.is_floating_point:
        return rl.tensor(SPECIAL, dtype=dtype)
    return rl.tensor([0, 1, -1, 2, -3, 7, 100, 127, -128, 255, 2**31 - 1, -(2**31), 2**53 + 1]).to(dtype)


def layouts(*shape, dtype=rl.float32):
    """Tensors of one shape: contiguous, transposed, with gaps and an offset, reversed, and expanded."""

    def values(*sizes):
        return (4 * rl.randn(sizes)).to(dtype)

    return [
        values(*shape),
        values(*shape[::-1]).permute(*reversed(range(len(shape)))),
        values(*shape[:-1], 2 * shape[-1] + 1)[..., 1::2],
        values(*shape)[::-1][..., ::-1],
        values(*shape[1:]).expand(shape),
    ]


# Pointwise operators


def overloads_with_expressions():
    for name in sorted(dir(aten)):
        for overload in getattr(aten, name).overloads():
            operator = getattr(getattr(aten, name), overload)
            if operator.scalar_expression and operator.schema.kind is not Kind.OUT and "lgamma" not in name:
                yield operator


@pytest.mark.parametrize("operator", list(overloads_with_expressions())[:: 1 if IS_THOROUGH else 9], ids=str)
def test_an_expression_agrees_on_every_pair_of_awkward_values(backend, operator):
    names = [each.name for each in operator.schema.arguments if each.type.base != "str"]
    for dtype in REALS if IS_THOROUGH else [rl.float32, rl.float16, rl.bfloat16]:
        values, arguments = awkward(dtype), []
        operands = [values[:, None].repeat(1, len(values)), values, values.flip(0)[:, None]] * 2
        for each in operator.schema.arguments:
            if each.name in ("mask", "condition"):
                arguments.append(rl.rand(len(values), len(values)) < 0.5)
            elif each.type.is_tensor:
                arguments.append(values[5] if each.name == "value" else operands.pop(0))
            elif each.type.base != "str":
                arguments.append(0.25 if dtype.is_floating_point or each.type.base == "float" else 3)
        rl.devices.set_fallback("opencl", "error" if dtype.is_floating_point else "silent")
        agrees(lambda *given: operator(**dict(zip(names, given, strict=True))), *arguments)


def test_any_layouts_combine_and_the_result_lies_as_on_the_cpu(backend):
    for left in layouts(3, 4, 5):
        for right in layouts(4, 5):
            runs(lambda a, b: a * b, left, right)
            assert (moved(left, "opencl") * moved(right, "opencl")).stride() == (left * right).stride()
        agrees(lambda a: a.mul_(a[0]), left)
    runs(lambda a: a * a, rl.empty(0, 3))
    runs(lambda a: a * a, rl.tensor(3.0))


@pytest.mark.parametrize("first", REALS, ids=str)
def test_dtypes_promote_as_on_the_cpu(backend, first):
    for second in REALS:
        for other in (awkward(second), awkward(second)[6], awkward(second)[10]):
            for function in (rl.mul, rl.lt, rl.Tensor.mul_):
                agrees(function, awkward(first)[:, None].repeat(1, 13), other)


def test_numbers_are_rounded_wrapped_and_refused_as_on_the_cpu(backend):
    rl.devices.set_fallback("opencl", "silent")
    for dtype in (rl.bool, rl.uint8, rl.int64, rl.float16, rl.float32):
        for number in (True, -1, 300, 0.001, -1e9, 1e300, math.nan, 2**63, 2**70, 1j):
            agrees(rl.mul, awkward(dtype), number)
            agrees(rl.eq, awkward(dtype), number)
            agrees(lambda a, number: a.masked_fill(a != a, number), awkward(dtype), number)
            agrees(rl.Tensor.fill_, awkward(dtype), number)


def test_a_number_that_arrives_as_a_tensor_does_not_widen_the_result(backend):
    for base in (rl.tensor(2.0), rl.tensor([2.0, 3.0], dtype=rl.float16), rl.tensor(3)):
        runs(lambda a: a**2.5, base)
        runs(lambda a: rl.mul(3, a), base)


def test_masks_are_logical_whatever_their_bytes(backend):
    mask = rl.tensor([0, 1, 2, 255], dtype=rl.uint8).view(rl.bool)
    assert (~moved(mask, "opencl")).tolist() == [True, False, False, False]
    assert moved(mask, "opencl").sum().item() == 3


def test_what_the_kernels_decline_is_counted_and_right(backend):
    with pytest.raises(NotImplementedError, match="fallback is off"):
        rl.ones(2, dtype=rl.complex64, device="opencl").exp()
    rl.devices.set_fallback("opencl", "silent")
    runs(rl.exp, rl.randn(3, dtype=rl.complex64))
    runs(rl.remainder, rl.tensor([-7, 7, 2**60 + 1]), rl.tensor([2, -2, 2]))
    assert "ZeroDivisionError" in str(agrees(rl.remainder, rl.tensor([1]), rl.tensor([0])))
    runs(lambda a: a.permute(*range(9, -1, -1)) * a, rl.randn([2] * 10))
    counts = {"aten.exp.default": 1, "aten.remainder.Tensor": 2, "aten.mul.Tensor": 1}
    assert rl.devices.fallback_counts("opencl") == counts


# Copies


def test_every_conversion(backend):
    for source in REALS:
        for target in REALS:
            values = awkward(source)[3:] if source.is_floating_point and target in INTEGERS else awkward(source)
            runs(rl.Tensor.to, values, target)
    ties = 1 + rl.arange(4096) / 4096
    for narrow in (rl.float16, rl.bfloat16):
        assert rl.equal(ties.to("opencl").to(narrow).cpu(), ties.to(narrow))


def test_copies_joins_and_ranges(backend):
    for source in layouts(4, 6):
        runs(lambda a, b: a[1:, ::2].copy_(b[:3, 3:]), rl.zeros(4, 6, dtype=rl.int32), source)
        runs(lambda a, b: rl.cat([a, a.new_empty(0), b, a[:, :0]], -1), source, rl.ones(4, 1, dtype=rl.float64))
        runs(lambda a: (a.triu(1), a.tril(-1), a[1:, 2].fill_(7)), source)
    runs(lambda a: a[1:].copy_(a[:-1]), rl.arange(500))
    for bounds in [(5,), (10, -3, -4), (0.0, 1, 0.1), (3, 3)]:
        assert_same(rl.arange(*bounds, device="opencl"), rl.arange(*bounds))


# Reductions and products


@pytest.mark.parametrize("dim", [None, 0, -1, (0, 2)], ids=str)
def test_reductions_over_any_layout(backend, dim):
    def reduced(a):
        results = [
            a.sum(dim),
            a.mean(dim, True),
            a.amax(dim or ()),
            a.norm(2, dim),
            (a > 9).any(dim),
            (a > -9).all(dim),
        ]
        return results if isinstance(dim, tuple) else [*results, a.argmin(dim), a.count_nonzero(dim)]

    for values in [*layouts(3, 2, 150), rl.randn(3, 2, 150).half()]:
        runs(reduced, values)
    for empty in (rl.empty(0, 2, 3), rl.empty(2, 0, 3)):
        agrees(lambda a: (a.sum(dim), a.mean(dim), a.bool().all(dim)), empty)
        agrees(lambda a: a.amax(dim or ()), empty)


def test_sums_do_not_drift_and_keep_infinities(backend):
    tenths = rl.full((3_000_000,), 0.1, device="opencl")
    assert tenths.sum().item() == pytest.approx(3_000_000 * float(np.float32(0.1)), rel=2e-7)
    assert rl.ones(70_000, dtype=rl.bfloat16, device="opencl").mean().item() == 1
    runs(lambda a: a.sum(1), rl.tensor([[1, math.inf, 1], [math.inf, -math.inf, 1], [1, math.nan, 1]]))
    runs(lambda a: (a.sum(), a.sum(dtype=rl.int8), a.sum(dtype=rl.bool)), rl.tensor([2**53, 1, 100]))


def test_extremes_find_the_first_of_ties_and_of_nans(backend):
    values = rl.zeros(3, 20_000)
    values[0, [157, 158, 19_000]], values[1, [300, 301, 16_000]], values[1, 5], values[2] = 1, math.nan, 9, -math.inf
    runs(lambda a: (*a.max(1), *a.min(1), a.max(), a.argmax()), values)


def test_products_of_any_layouts(backend):
    for left, right in zip(layouts(2, 33, 70), layouts(2, 70, 35)[::-1], strict=True):
        left, right = left.round(), right.round()[:, ::-1]
        runs(lambda a, b: (a @ b, a[0] @ b[0], a[0] @ b[0, :, 0], a[0, 0] @ b[0, :, 0]), left, right)
        runs(lambda a, b: F.linear(a[:, ::2], b[0].t(), b[1, 0]), left, right)
        runs(lambda a, b: rl.baddbmm(b[0, 0], a, b, beta=2, alpha=-0.5), left, right)
    runs(lambda a: rl.addmm(a * math.nan, a, a, beta=0), rl.randn(3, 3))
    runs(lambda a: (a @ a.t(), a.t() @ a), rl.empty(3, 0))
    runs(lambda a: a @ a.t(), rl.randn(3, 40).half())
    runs(lambda a: a @ a.t(), rl.randint(2**29, (3, 4)))
    assert "cannot be multiplied" in str(agrees(rl.mm, rl.ones(2, 3), rl.ones(2, 3)))


def test_softmax(backend):
    rows = rl.tensor([[1e4, 0, -1e4], [-math.inf, 0, 1], [-math.inf] * 3, [math.nan, 0, 1], [math.inf, 0, 1]])
    for values in [rows, rows.bfloat16(), rl.tensor(2.0), rl.empty(2, 0), *layouts(3, 200)]:
        runs(lambda a: (a.softmax(-1), a.log_softmax(-1), a.softmax(0)), values)


# Indexing

BY_INDEX = {
    "index": lambda a, i: a[:, i],
    "index apart": lambda a, i: a[i.clamp(0, 2), :, i[:, None]],
    "index_put_": lambda a, i: a.index_put_((i.clamp(0, 2), i), rl.arange(5.0, device=a.device)),
    "accumulate": lambda a, i: a[0].index_put_((i,), a[1, :1], accumulate=True),
    "index_select": lambda a, i: a.index_select(1, i),
    "index_add_": lambda a, i: a.index_add_(1, i, a.clone(), alpha=2),
    "gather": lambda a, i: a.gather(1, i[:, None].expand(2, 4, 3)),
    "scatter_": lambda a, i: a.scatter_(1, i[:, None].expand(2, 4, 3), a * 2),
    "scatter_ of a number": lambda a, i: a.scatter_(1, i[None, :, None], 9),
    "scatter_add_": lambda a, i: a.scatter_add_(1, i[:, None].expand(2, 4, 3), a * 2),
    "embedding": lambda a, i: F.embedding(i.view(2, 2), a[0]),
    "embedding's gradient": lambda a, i: aten._embedding_backward(a[0], i, 4, 3),
    "cross_entropy": lambda a, i: F.cross_entropy(a[0, :, :4], i.long()),
}


@pytest.mark.parametrize("name", BY_INDEX)
def test_indexing_agrees_and_an_index_out_of_range_raises_before_any_write(backend, name):
    for table in layouts(3, 4, 5)[:4]:
        runs(BY_INDEX[name], table, rl.tensor([2, 0, 2, 3]))
    agrees(BY_INDEX[name], table, rl.tensor([2, -1, -4, 3], dtype=rl.int32))
    for stray in (5, -6, 2**40, -(2**63)):
        assert agrees(BY_INDEX[name], table, rl.tensor([2, 0, stray, 3]))


# The example


def test_the_gpt_example_trains_on_the_device_with_the_cpus_losses(backend, monkeypatch):
    spec = importlib.util.spec_from_file_location("train_gpt", ROOT / "examples/train_gpt.py")
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    vars(example).update(CONTEXT=16, WIDTH=32, LAYERS=2, BATCH=4, WARMUP_STEPS=2, PEAK_RATE=1e-2)

    def training(device, dropout):
        rl.manual_seed(0)
        model, data = example.GPT(20, example.CONTEXT, dropout), rl.arange(500) ** 2 % 20
        return example.train(model.to(device), example.windows(data.to(device)), 15)

    expected = list(training("cpu", 0.1))
    assert expected[-1] < expected[0] - 1
    np.testing.assert_allclose(list(training("opencl", 0.1)), expected, rtol=0, atol=1e-3)

    next(steps := training("opencl", 0))
    reads, writes, read, write = [], [], backend.queue.read, backend.queue.write
    monkeypatch.setattr(backend.queue, "read", lambda *call: (reads.append(call[2].nbytes), read(*call)))
    monkeypatch.setattr(backend.queue, "write", lambda *call: (writes.append(call[2].nbytes), write(*call)))
    compiled = len(backend.queue._kernels)
    next(steps)
    assert writes == [4 * 17 * 8]  # the batch's indices
    assert sorted(reads) == [4] + [8] * 8  # the loss, and for each use of indices whether they were in range
    assert len(backend.queue._kernels) == compiled


# The device


def test_the_backend_uses_public_names_alone():
    public = r"rushlight(\.(devices|library|schema|_core\.locks))?|rushlight\.devices\.opencl(\.\w+)?"
    for path in (ROOT / "src/rushlight/devices/opencl").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                names = [each.name for each in node.names]
                for module in [node.module] if isinstance(node, ast.ImportFrom) else names:
                    assert not module.startswith("rushlight") or re.fullmatch(public, module), (path.name, module)
                assert not any(name.startswith("_") for name in names) or path.name == "_backend.py", path.name
            elif isinstance(node, ast.Attribute) and node.attr.startswith("_") and node.attr != "_replace":
                is_own = ast.unparse(node.value) == "self" and path.name in ("_queue.py", "_kernels.py")
                assert is_own or ast.unparse(node.value) == "aten", (path.name, ast.unparse(node))


def test_memory_is_reused_and_little_is_kept(backend, monkeypatch):
    pool = backend.queue._pool
    before = pool.active_bytes
    monkeypatch.setattr(backend.queue, "_most_idle_bytes", 1 << 20)
    for size in range(1000, 100_000, 1000):
        rl.ones(size, device="opencl")
    assert pool.active_bytes <= before
    assert pool.managed_bytes - pool.active_bytes < 2 << 20


def test_a_failed_allocation_says_so_and_the_device_goes_on(backend):
    with pytest.raises(rl.OutOfMemoryError, match="can't allocate 4,503,599,627,370,496 bytes on the OpenCL device"):
        rl.empty(2**50, device="opencl")
    assert rl.ones(3, device="opencl").sum().item() == 3


def test_threads_may_share_the_device(backend):
    start = threading.Barrier(4)

    def work(number):
        start.wait()
        return [(rl.full((50,), number, device="opencl") * number).sum().item() for _ in range(30)]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(4))) == [[50 * number**2] * 30 for number in range(4)]


def test_a_device_without_double_precision_says_so_and_leaves_it_to_the_cpu(backend, monkeypatch):
    extensions = backend.queue._device.extensions.replace("cl_khr_fp64", "")
    monkeypatch.setattr(cl.Device, "extensions", extensions)
    rl.devices.register("single", OpenCLBackend)
    try:
        values = rl.tensor([0.1, 4], dtype=rl.float64, device="single")
        assert values.clone().tolist() == [0.1, 4]
        assert (rl.tensor([4.0], device="single") ** 2.5).item() == pytest.approx(32)
        assert not rl.devices.fallback_counts("single")
        rl.devices.set_fallback("single", "silent")
        with pytest.warns(rl.devices.FallbackWarning, match=r"has no double precision \(cl_khr_fp64\)"):
            assert (values * 3).tolist() == [0.1 * 3, 12]
        assert sum(rl.devices.fallback_counts("single").values()) == 1
    finally:
        rl.devices.unregister("single")


def test_devices_are_numbered_and_can_be_chosen(backend, monkeypatch):
    with pytest.raises(RuntimeError, match=r"no device opencl:99; the OpenCL devices are opencl:0 \("):
        rl.ones(1, device="opencl:99")
    monkeypatch.setenv("PYOPENCL_CTX", "0:0")
    assert _queue.find_devices() == cl.get_platforms()[0].get_devices()[:1]
    monkeypatch.setenv("PYOPENCL_CTX", "no such platform")
    with pytest.raises(RuntimeError, match="PYOPENCL_CTX=no such platform matches no OpenCL device"):
        OpenCLBackend()
    found = _queue.cl.get_platforms()[0].get_devices()[:1]
    monkeypatch.setattr("rushlight.devices.opencl._backend.find_devices", lambda: found * 2)
    second = backend.at_index(1)
    assert (second.index, backend.at_index(0)) == (1, backend)
    assert second.queue is not backend.queue


def test_no_platform_and_no_pyopencl_are_explained(monkeypatch):
    def no_driver():
        raise cl.LogicError("clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR")

    monkeypatch.setattr(cl, "get_platforms", no_driver)
    with pytest.raises(RuntimeError, match=r"no OpenCL platform .* pip install"):
        OpenCLBackend()
    script = "import sys, rushlight; sys.modules['pyopencl'] = None; rushlight.ones(1, device='opencl')"
    assert 'the device "opencl" needs pyopencl: pip install pyopencl' in python("-c", script, check=False).stderr


def test_a_forked_worker_is_told_to_keep_to_the_cpu(backend):
    def loader(data):
        return rl.utils.data.DataLoader(rl.utils.data.TensorDataset(data), 2, num_workers=1, timeout=60)

    assert [batch.to("opencl").sum().item() for (batch,) in loader(rl.arange(4))] == [1, 5]
    with pytest.raises(RuntimeError, match="forked after it started"):
        list(loader(rl.arange(4, device="opencl")))
