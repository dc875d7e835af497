import math
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import rushlight as rl
from rushlight import _native
from rushlight._native import threads
from tests.support.processes import python

needs_native = pytest.mark.skipif(_native.active_instruction_set() == "reference", reason="needs the native kernels")


def work():
    generator = rl.Generator().manual_seed(1)
    x = rl.randn(300, 500, generator=generator, requires_grad=True)
    loss = rl.nn.functional.layer_norm(x @ x.t(), (300,), x[0, :300]).softmax(-1).square().sum(0).sum()
    return loss.item(), rl.autograd.grad(loss, x)[0].numpy().tobytes()


@needs_native
def test_results_do_not_depend_on_the_threads():
    before, results = rl.get_num_threads(), set()
    try:
        for count in (1, 2, 3, 7, 2):
            rl.set_num_threads(count)
            results.add(work())
        with ThreadPoolExecutor(4) as pool:
            results.update(pool.map(lambda _: work(), range(12)))
    finally:
        rl.set_num_threads(before)
    assert len(results) == 1


@needs_native
def test_kernels_release_the_gil():
    script = """
import sys, threading, rushlight as rl
x = rl.ones(1500, 1500)
x @ x
sys.setswitchinterval(1000)  # now a thread runs only when the other lets go
go, ran = threading.Event(), []
threading.Thread(target=lambda: go.wait() and ran.append(True)).start()
go.set()
for _ in range(50):
    if ran: break
    x @ x
print(ran)
"""
    assert python("-c", script).stdout == "[True]\n"


@needs_native
@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through /proc")
def test_the_pool_survives_fork():
    script = """
import os, rushlight as rl
rl.set_num_threads(3)
x = rl.ones(400, 400)
total = lambda: (x @ x).sum().item()
assert total() == 400**3
if not (child := os.fork()):
    os._exit(not (total() == 400**3 and len(os.listdir("/proc/self/task")) == 3))
print(os.waitpid(child, 0)[1], total() == 400**3)
"""
    assert python("-c", script).stdout == "0 True\n"


def test_the_thread_count_follows_the_environment(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    for variable, quota, expected in [
        ("3", math.inf, 3),
        ("4,2", 1, 4),
        ("junk", math.inf, 6),
        ("0", 2.5, 3),
        ("", 0.2, 1),
    ]:
        monkeypatch.setenv("OMP_NUM_THREADS", variable)
        monkeypatch.setattr(threads, "container_quota", lambda quota=quota: quota)
        assert threads.default_thread_count() == expected
    with pytest.raises(RuntimeError):
        rl.set_num_threads(0)


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, math.inf),
        ({"cpu.max": "max 100000"}, math.inf),
        ({"cpu.max": "150000 100000"}, 1.5),
        ({"self": "0::/a/b", "a/cpu.max": "200000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_container_limits(tmp_path, files, quota):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads.container_quota(str(tmp_path), str(tmp_path / "self")) == quota


@needs_native
def test_large_buffers_are_reused_and_the_cache_is_bounded():
    address = rl.empty(1_000_003).data_ptr()
    assert rl.empty(1_000_001).data_ptr() == address
    held = [rl.empty(2**26) for _ in range(4)]
    del held
    assert _native.runtime.cached_bytes() <= 512 << 20


def test_an_array_outlives_the_growth_of_its_storage():
    tensor = rl.arange(4.0)
    array = tensor.numpy()
    tensor.resize_(100_000)[4:] = 7
    assert array.tolist() == tensor[:4].tolist() == [0, 1, 2, 3]


def test_without_the_extension_it_runs_on_numpy_and_says_so_once():
    script = """
import sys
sys.modules["rushlight._native._runtime"] = None
import rushlight as rl
rl.manual_seed(0)
layer = rl.nn.Linear(3, 2)
optimizer = rl.optim.AdamW(layer.parameters())
x = rl.randn(4, 3).resize_(5, 3)[:4]
rl.nn.functional.cross_entropy(layer(x[::-1]), rl.tensor([0, 1, 1, 0])).backward()
optimizer.step()
print(layer.weight)
"""
    without = python("-c", script, RUSHLIGHT_KERNELS="")
    assert without.stderr.count("without its native kernels") == 1
    assert without.stdout == python("-c", script.replace("sys.modules[", "{}[")).stdout
