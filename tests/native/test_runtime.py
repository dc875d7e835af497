import ctypes
import itertools
import math
import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import rushlight as rl
from rushlight import _native
from rushlight._native import threads
from tests.support.processes import python

needs_native = pytest.mark.skipif(_native.active_instruction_set() == "reference", reason="needs the native kernels")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory from /proc")

MEASURES = """
import resource, rushlight as rl
maps = lambda: len(open("/proc/self/maps").readlines())
faults = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_minflt
status = lambda name: int(open("/proc/self/status").read().split(name + ":")[1].split()[0]) / 1024
resident, peak, mapped = (lambda: status("VmRSS")), (lambda: status("VmHWM")), (lambda: status("VmSize"))
rl.ones(3), rl.empty(3), rl.cpu
"""


def measure(script):
    """The numbers that a new process prints. Its sizes are in MiB."""
    return [float(word) for word in python("-c", MEASURES + script, OMP_NUM_THREADS="1").stdout.split()]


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


@needs_native
def test_a_child_computes_whatever_other_threads_were_doing_at_the_fork():
    script = """
import os, signal, threading, rushlight as rl
rl.set_num_threads(3)
factors = [rl.ones(size, size) for size in (100, 300)]  # Their scratch comes from each of the two caches.

def compute():
    rl.cpu.empty_cache()
    return all((x @ x).sum().item() == len(x) ** 3 for x in factors)

def keep_computing():
    while not done.is_set():
        results.add(compute())

done, results = threading.Event(), {compute()}
others = [threading.Thread(target=keep_computing) for _ in range(3)]
for other in others: other.start()
for _ in range(40):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(not compute())
    results.add(os.waitpid(child, 0)[1] == 0)
    if False in results: break
done.set()
for other in others: other.join()
print(results)
"""
    assert python("-c", script).stdout == "{True}\n"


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
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("MKL_NUM_THREADS", "5")
    assert threads.default_thread_count() == 5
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
        ({"self": "4:cpu,cpuacct:/a/b", "cpu/a/cpu.cfs_quota_us": "50000", "cpu/a/cpu.cfs_period_us": "100000"}, 0.5),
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


@needs_native
@needs_linux
@pytest.mark.parametrize(("kibibytes", "count"), [(32, 12_000), (64, 12_000), (700, 12_000), (2048, 8_000)])
def test_filtering_many_tensors_leaves_few_memory_maps(kibibytes, count):
    script = f"""
import ctypes
ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)  # With PR_SET_THP_DISABLE, an untouched block costs one small page.
before = maps()
kept = [rl.empty({kibibytes} * 256) for _ in range({count})][::2]
print(maps() - before)
"""
    assert measure(script)[0] < count / 5


@needs_native
@needs_linux
@pytest.mark.parametrize("kibibytes", [16, 64, 700, 4096])
def test_empty_cache_lowers_the_resident_size_and_spares_live_tensors(kibibytes):
    script = f"""
start = resident()
tensors = [rl.full(({kibibytes} * 256,), float(index)) for index in range(64 * 1024 // {kibibytes})]
kept = tensors[::8]
del tensors
cached = resident()
rl.cpu.empty_cache()
print(cached - start, resident() - start, sum(int((x != 8 * index).sum()) for index, x in enumerate(kept)))
"""
    cached, emptied, changed_elements = measure(script)
    assert cached > 32
    assert emptied < 20  # The live tensors have 8 MiB.
    assert changed_elements == 0


@needs_native
@needs_linux
def test_empty_cache_gives_back_scratch_space_and_addresses():
    script = """
x = rl.arange(4_000_000.0).flip(0)
x[:9].sort(), rl.cpu.empty_cache()
start = resident(), mapped()
x.sort(), [rl.empty(2**16) for _ in range(2000)]
rl.cpu.empty_cache()
print(resident() - start[0], mapped() - start[1])
"""
    resident, mapped = measure(script)
    assert resident < 4
    assert mapped < 128  # The tensors had 500 MiB.


@needs_native
@needs_linux
def test_memory_that_one_size_freed_serves_another():
    script = """
start = resident()
for size in (2**14, 2**16, 2**18, 2**20, 2**15):
    tensors = [rl.ones(size) for _ in range(2**25 // size)]
    del tensors
print(peak() - start)
"""
    assert measure(script)[0] < 128 * 1.25 + 20


@needs_native
@needs_linux
def test_a_steady_training_loop_takes_no_fresh_pages():
    script = """
model = rl.nn.Sequential(rl.nn.Linear(16, 128), rl.nn.GELU(), rl.nn.Linear(128, 2048), rl.nn.LayerNorm(2048))
optimizer, x = rl.optim.AdamW(model.parameters()), rl.randn(300, 16)
for step in range(40):
    if step == 20: before = faults()
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()
print(faults() - before)
"""
    assert measure(script)[0] < 100  # Each step fills thousands of pages.


def test_blocks_of_mixed_sizes_never_overlap():
    choices, live = random.Random(0), {}
    for step in range(2000):
        live[choices.randrange(100)] = step, rl.full((int(2 ** choices.uniform(8, 19.5)),), step, dtype=rl.int32)
        if step % 50 == 0:
            rl.cpu.empty_cache()
            assert all(x.min() == x.max() == value for value, x in live.values())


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
rl.cpu.empty_cache()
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


class Installation:
    """A copy of the package whose compiled files a test may damage."""

    def __init__(self, folder):
        self.folder, self.native = folder, folder / "rushlight" / "_native"
        self.native.mkdir(parents=True)
        for path in Path(rl.__file__).parent.iterdir():
            if path.name != "_native":
                (self.native.parent / path.name).symlink_to(path)
        for path in [*Path(_native.__file__).parent.glob("*.py"), *Path(_native.runtime.__file__).parent.glob("*.so")]:
            shutil.copy(path, self.native)
        self.runtime = self.native / Path(_native.runtime.__file__).name

    def library(self, instruction_set):
        return self.native / f"libkernels_{instruction_set}.so"

    def run(self, *arguments, kernels=""):
        path = os.pathsep.join([str(self.folder), str(Path(np.__file__).parents[1])])  # -S hides an editable install.
        return python("-S", *arguments, check=False, PYTHONPATH=path, RUSHLIGHT_KERNELS=kernels)

    def add(self, kernels=""):
        return self.run("-c", "import rushlight as rl; print((rl.ones(2) + 1).sum().item())", kernels=kernels)

    def info(self, kernels=""):
        return self.run("-m", "rushlight", "info", kernels=kernels).stdout


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path)


def damage(path):
    """Spoil a shared library, and return what the system's loader says of it."""
    path.write_bytes(b"not a library" * 100)
    with pytest.raises(OSError) as refusal:
        ctypes.CDLL(str(path))
    return str(refusal.value)


@needs_native
def test_a_runtime_that_does_not_load_gives_the_loaders_reason(installation):
    reason = damage(installation.runtime)
    done, info = installation.add(), installation.info()
    assert (done.stdout, done.stderr.count(reason)) == ("4.0\n", 1)
    assert f"not loaded runtime: {reason}" in info
    assert "not built" not in info
    assert "installed without" not in done.stderr
    assert reason in installation.add(kernels=_native.active_instruction_set()).stderr
    assert installation.add(kernels="reference").stderr == ""


@needs_native
def test_a_runtime_for_another_python_differs_from_none(installation):
    other = installation.runtime.rename(installation.native / "_runtime.cpython-27.so")
    assert f"{other} was built for another Python" in installation.add().stderr
    other.unlink()
    assert "the native ones were not built" in installation.info()


@needs_native
def test_kernels_that_do_not_load_give_their_reason_and_the_next_best_run(installation):
    choices = _native.instruction_sets()
    for broken, next_best in itertools.pairwise(choices):
        reason = damage(installation.library(broken))
        done, info = installation.add(), installation.info()
        assert (done.stdout, done.stderr.count(reason)) == ("4.0\n", 1)
        assert f"slower {next_best} kernels" in done.stderr
        assert f"kernels    {next_best}" in info
        assert f"available  {next_best}" in info
        assert f"not loaded {broken}: {reason}" in info

    refused = installation.add(kernels=broken)
    assert (refused.returncode, reason in refused.stderr) == (1, True)
    assert reason in installation.info(kernels=broken)


@needs_native
def test_a_build_of_only_the_best_kernels_is_quiet(installation):
    choices = _native.instruction_sets()[:-1]
    best = [name for name in choices if choices[0].startswith(name)]  # with the libraries that it extends
    for name in set(choices) - set(best):
        installation.library(name).unlink()
    done, info = installation.add(), installation.info()
    assert (done.stdout, done.stderr) == ("4.0\n", "")
    assert f"available  {', '.join(best)}, reference\n" in info
    assert "not loaded" not in info
