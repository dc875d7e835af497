"""A first use may be interrupted, raced or forked, and nothing is left broken."""

import ast
from pathlib import Path

import pytest

import rushlight as rl
from tests.support.processes import python

SOURCE = Path(rl.__file__).parent

INTERRUPTED = """
import sys, rushlight as rl
def interrupt(frame, event, argument):
    global calls
    calls -= event == "call" and "rushlight" in frame.f_code.co_filename and frame.f_code.co_name != "__exit__"
    if calls < 0:
        raise KeyboardInterrupt
x = rl.ones(3)
for attempt, calls in enumerate(range(5, 10**6, 61)):
    try:
        sys.setprofile(interrupt)
        {use}
        sys.setprofile(None)
        break
    except KeyboardInterrupt:
        pass
assert attempt > 0
print({use})
"""


@pytest.mark.parametrize(
    ("use", "printed"),
    [
        ("x.cumsum(0).tolist()", "[1.0, 2.0, 3.0]"),
        ("rl.nn.LogSoftmax(0)(x).exp().sum().round().item()", "1.0"),
        ("rl.nested.nested_tensor([x, x[:1]]).sum(1).tolist()", "[3.0, 1.0]"),
        ("len(rl.utils.data.dataset.TensorDataset(x))", "3"),
    ],
)
def test_a_first_use_survives_ctrl_c(use, printed):
    assert python("-c", INTERRUPTED.format(use=use)).stdout.strip() == printed


def test_every_module_that_loads_late_can_run_a_second_time():
    program = """
import importlib, pkgutil, sys, rushlight as rl
from rushlight._dispatch import table
at_start = set(sys.modules)
class Twice:
    def find_spec(self, name, path, target=None):
        spec = name.startswith("rushlight.") and importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.origin.endswith(".py"):
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), run(module))
        return spec or None
sys.meta_path.insert(0, Twice())
for each in pkgutil.walk_packages(rl.__path__, "rushlight."):
    if not any(part in each.name for part in ("__main__", "mount.path", "device_mount", "opencl", "libkernels")):
        importlib.import_module(each.name)
print(len(table.all_operators()), rl.ones(3).cumsum(0).tolist())
"""
    once = python("-c", "from rushlight._dispatch import table; print(len(table.all_operators()))").stdout.strip()
    assert python("-c", program).stdout.strip() == f"{once} [1.0, 2.0, 3.0]"


def test_no_family_declares_an_operator_twice():
    program = """
from rushlight._dispatch import table
declared, define = [], table.define
from rushlight._operators.declare import forms
before = len([each for packet in table.packets.values() for each in packet._operators])
forms.define = lambda operator: (declared.append(operator), define(operator))[1]
assert len(table.all_operators()) == before + len(declared)
"""
    python("-c", program)


def test_threads_may_make_their_first_uses_together():
    program = """
import importlib, sys, threading, rushlight as rl
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
uses = [
    lambda: rl.nn.Linear(2, 2)(rl.ones(2)),
    lambda: rl.utils.data.DataLoader([1]),
    lambda: rl.utils.checkpoint,
    lambda: rl.optim.lr_scheduler.StepLR,
    lambda: rl.serialization.load,
    lambda: rl.nn.functional.interpolate(rl.ones(1, 1, 2), 4),
    lambda: rl.nested.nested_tensor([[1.0], [2.0, 3.0]]).softmax(1),
    lambda: rl.distributions.Normal(0.0, 1.0).sample(),
    lambda: importlib.import_module("rushlight.nn.functional._loss"),
]
barrier = threading.Barrier(len(uses))
with ThreadPoolExecutor(len(uses)) as pool:
    print(len(list(pool.map(lambda use: (barrier.wait(), use()), uses))))
"""
    assert python("-c", program).stdout.strip() == "9"


FORKED = """
import os, signal, sys, threading, rushlight as rl
def use():
    return {use}
reached, forked = threading.Event(), threading.Event()
def pause(frame, event, argument):
    if event == "call" and frame.f_code.co_name == {function!r}:
        reached.set()
        forked.wait()
threading.Thread(target=lambda: (sys.setprofile(pause), use())).start()
assert reached.wait(60)
if not (child := os.fork()):
    signal.alarm(60)
    print(use(), flush=True)
    os._exit(0)
forked.set()
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize(
    ("use", "function", "printed"),
    [
        ("rl.ones(3).cumsum(0).tolist()", "derive_inplace", "[1.0, 2.0, 3.0]"),
        ("rl.ones(1, requires_grad=True).exp().sum().backward()", "_generate", "None"),
        ("(leaf := rl.ones(2, requires_grad=True)).sum().backward()", "_copy_for", "None"),
        ("rl.rand(3).shape", "_current_state", "torch.Size([3])"),
        ("rl.nested.nested_tensor([[1.0], [2.0, 3.0]]).numel()", "_total", "3"),
        ("rl.zeros(1, dtype=rl.bfloat16).tolist()", "to_numpy", "[0.0]"),
        ("__import__('hmac').__name__", "<module>", "hmac"),  # `multiprocessing` imports it on a thread
    ],
)
def test_a_child_forked_while_another_thread_is_at_work_can_do_the_same(use, function, printed):
    assert python("-c", FORKED.format(use=use, function=function)).stdout.strip() == printed


def test_no_lock_is_made_that_a_fork_could_leave_held():
    modules = {"threading", "_thread", "functools"}
    unsafe = {"Lock", "RLock", "allocate_lock", "Condition", "Semaphore", "cached_property"}
    found = [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path in SOURCE.rglob("*.py")
        if path.name != "locks.py"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if (isinstance(node, ast.Attribute) and node.attr in unsafe and ast.unparse(node.value) in modules)
        or (isinstance(node, ast.ImportFrom) and node.module in modules and unsafe & {each.name for each in node.names})
    ]
    assert found == []
