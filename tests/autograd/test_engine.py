import gc
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse
from tests.support.processes import python


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_a_graph_a_million_deep_runs_and_is_freed(no_collector):
    x = rl.ones((), requires_grad=True)
    y = x * 1
    first = weakref.ref(y.grad_fn)
    for _ in range(1_000_000):
        y = y + 0
    y.backward()
    del y
    assert (x.grad.item(), first()) == (1, None)


def test_memory_stays_flat_over_training_with_no_collector(no_collector):
    model = rl.nn.Sequential(rl.nn.Linear(4, 8), rl.nn.ReLU(inplace=True), rl.nn.Linear(8, 3))
    optimizer, x, y = rl.optim.AdamW(model.parameters()), rl.randn(5, 4), rl.randint(3, (5,))

    def train(steps):
        for _ in range(steps):
            logits = model(x)
            logits[0].tanh_()
            optimizer.zero_grad()
            rl.nn.functional.cross_entropy(logits, y).backward()
            optimizer.step()

    gc.collect()
    train(1000)  # the entries get compiled, and Python refills the free lists that collecting emptied
    blocks = sys.getallocatedblocks()
    train(10_000)
    assert sys.getallocatedblocks() - blocks < 500
    assert gc.collect() == 0


def test_no_cycle_arises_when_a_saved_tensor_is_written_with_its_own_result(no_collector):
    def run():
        base = rl.ones(3, requires_grad=True) * 1
        view = base[:2]
        view.add_(view.log()).exp_()
        base.retain_grad()
        return weakref.ref(base), weakref.ref(base.grad_fn)

    assert [each() for each in run()] == [None, None]


def test_backward_frees_what_was_saved_unless_it_is_retained():
    x, factor = rl.ones(2, requires_grad=True), rl.full((2,), 3.0)
    y, memory = (x * factor).sum(), weakref.ref(factor._storage_)
    del factor
    y.backward(retain_graph=True)
    assert memory() is not None
    y.backward()
    assert (memory(), x.grad.tolist()) == (None, [6, 6])
    with pytest.raises(RuntimeError, match="second time.*retain_graph"):
        y.backward()


def test_threads_run_backward_at_once_into_one_leaf_and_keep_their_own_modes():
    x, barrier = rl.ones(50_000, requires_grad=True), threading.Barrier(4)

    def work(index):
        with rl.set_grad_enabled(index > 0):
            barrier.wait()
            for _ in range(50):
                y = (x * index).sum()
                if y.requires_grad:
                    y.backward()
            return y.requires_grad

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [False, True, True, True]
    assert (x.grad == 50 * 6).all()


def test_a_gradient_is_overwritten_only_when_nothing_else_holds_it():
    a, b = (rl.ones(3000, requires_grad=True) for _ in range(2))
    upstream, kept = rl.ones(3000), []
    y = a * 1
    y[:5].mul_(2)
    y.register_hook(lambda grad: kept.append(grad.numpy()))
    (y + b + b + b).backward(upstream)
    (a + b).backward(upstream)
    assert (upstream == 1).all()
    assert (kept[0] == 1).all()
    assert (a.grad[4:6].tolist(), b.grad[0].item()) == ([3, 2], 4)


def test_backward_and_grad_with_their_options():
    def program(t):
        a, b, unused = t.randn(3, 2).t().requires_grad_(), t.randn(3, requires_grad=True), t.ones(2, requires_grad=True)
        middle = a * b
        y = middle.exp().sum()
        y.backward(inputs=[a, middle], retain_graph=True)
        only = (a.grad.clone(), b.grad, middle.grad.clone(), a.grad.stride())
        t.autograd.backward([y, middle], [None, t.ones(2, 3)], retain_graph=True)
        found = t.autograd.grad(y, [middle, b, unused], create_graph=True, allow_unused=True)
        batched = t.autograd.grad(middle, b, t.randn(4, 2, 3), is_grads_batched=True, retain_graph=True)
        second = t.autograd.grad(found[1].sum(), [a, unused], materialize_grads=True)
        return only, a.grad, b.grad, found, batched, second, t.autograd.grad(b, b, t.ones(3))

    agree(program)
    both_refuse(lambda t: t.ones(2, requires_grad=True).backward())
    both_refuse(lambda t: t.ones(()).backward())
    both_refuse(lambda t: t.ones(2, requires_grad=True).backward(t.ones(3)))
    both_refuse(lambda t: t.autograd.grad(t.ones((), requires_grad=True) * 2, t.ones((), requires_grad=True)))
    both_refuse(lambda t: (t.ones((), requires_grad=True) * 2).requires_grad_(False))
    both_refuse(lambda t: setattr(t.ones(2, requires_grad=True), "grad", t.ones(3)))


def test_hooks_run_in_pytorchs_order_and_can_replace_gradients():
    def program(t):
        log = []
        x, w = t.ones(2, requires_grad=True), t.full((2,), 3.0, requires_grad=True)
        y = x * 2
        y.register_hook(lambda grad: log.append(("before the write", grad)) or grad + 1)
        y.retain_grad()
        y.mul_(5)
        first, _ = y.unbind()
        z = (y * w).sum() + first
        removed = y.register_hook(lambda grad: log.append("removed"))
        removed.remove()
        for name, tensor in {"x": x, "w": w, "y": y, "first": first}.items():
            tensor.register_hook(lambda grad, name=name: log.append((name, grad)) or grad * 2)
        x.register_post_accumulate_grad_hook(lambda leaf: log.append(("accumulated", leaf.grad.clone())))
        y.grad_fn.register_prehook(lambda grads: log.append(("pre", grads)))
        first.grad_fn.register_hook(lambda inputs, outputs: log.append(("post", inputs, outputs)) or (inputs[0] * 10,))
        z.backward()
        return log, x.grad, y.grad, y.retains_grad, first.output_nr, z.grad_fn.next_functions[1][0].name()

    agree(program)


def test_a_second_derivative_reaches_one_of_several_saved_results():
    def program(t):
        x = t.randn(3, 3, dtype=t.float64, requires_grad=True)
        q, r = t.linalg.qr(x)
        (first,) = t.autograd.grad(q.sum() + r.sum(), x, create_graph=True)
        seen = []
        q.register_hook(lambda grad: seen.append(grad.shape))
        return t.autograd.grad(first.square().sum(), x), seen

    agree(program)


def test_saved_tensor_hooks():
    def program(t):
        packed = []
        x = t.randn(3, dtype=t.float64, requires_grad=True)
        with t.autograd.graph.saved_tensors_hooks(
            lambda each: packed.append(each.tolist()) or len(packed) - 1,
            lambda index: t.tensor(packed[index], dtype=t.float64),
        ):
            y = (x.exp() * x).sum()
        (first,) = t.autograd.grad(y, x, create_graph=True)
        return len(packed), first, t.autograd.grad(first.sum(), x)

    agree(program)


def test_a_write_to_what_a_pack_hook_kept_is_noticed():
    x, c = rl.ones(2, requires_grad=True), rl.ones(2)
    with rl.autograd.graph.saved_tensors_hooks(lambda each: each, lambda each: each):
        y = (x * c).sum()
    c.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


def test_modes_as_decorators_and_around_generators():
    def program(t):
        x = t.ones(1, requires_grad=True)

        @t.no_grad()
        def generate():
            yield (x * 2).requires_grad
            yield t.is_grad_enabled()

        seen = [(inside, t.is_grad_enabled()) for inside in generate()]
        decorators = [
            t.no_grad,
            t.no_grad(),
            t.inference_mode,
            t.inference_mode(False),
            t.set_grad_enabled(False),
            t.enable_grad(),
        ]
        results = [decorator(lambda: x * 2)() for decorator in decorators]
        return seen, [(each.requires_grad, each.is_inference()) for each in results], t.is_grad_enabled()

    agree(program)
    both_refuse(lambda t: t.inference_mode(lambda: t.ones(1))() * t.ones(1, requires_grad=True))
    both_refuse(lambda t: t.inference_mode(lambda: t.ones(1))().requires_grad_())


def test_anomaly_mode_stops_at_nan_and_shows_the_forward_line():
    x = rl.zeros(1, requires_grad=True)
    with rl.autograd.detect_anomaly():
        y = (x.sqrt() * 0).sum()  # the culprit
        with pytest.warns(UserWarning, match="the culprit"), pytest.raises(RuntimeError, match="SqrtBackward0.*nan"):
            y.backward()


def test_grad_of_a_dict_is_a_dict():
    def program(t):
        inputs = {"a": t.randn(2, requires_grad=True), "b": t.randn(2, requires_grad=True)}
        return list(t.autograd.grad((inputs["a"] * inputs["b"]).sum(), inputs).items())

    agree(program)


def test_a_write_counts_however_a_pack_hook_wraps_the_tensor():
    x = rl.tensor([1.0, 2.0], requires_grad=True)
    y = x.clone()
    with rl.autograd.graph.save_on_cpu():
        loss = (y * y).sum()
    assert rl.autograd.grad(loss, x, retain_graph=True)[0].tolist() == [2, 4]
    y.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    "make",
    [
        lambda t: t.profiler.record_function("step"),
        lambda t: t.autograd.profiler.record_function("step", "arguments"),
        lambda t: t.autograd.profiler.emit_nvtx(False),
        lambda t: t.autograd.profiler.emit_itt(False),
        lambda t: t.autograd.profiler.profile(False),
        lambda t: t.autograd.forward_ad.dual_level(),
        lambda t: t.autograd.detect_anomaly(),
        lambda t: t.autograd.graph.save_on_cpu(),
        lambda t: t.no_grad(),
        lambda t: t.set_grad_enabled(False),
        lambda t: t.inference_mode(),
    ],
)
@pytest.mark.filterwarnings("ignore:Anomaly Detection")
def test_a_context_manager_can_be_used_again(make):
    def program(t):
        context, seen = make(t), []
        for _ in range(2):
            with context as given:
                seen.append((given is context or given, t.is_grad_enabled(), t.is_anomaly_enabled()))
            seen.append((t.is_grad_enabled(), t.is_anomaly_enabled()))
        return seen

    agree(program)


@pytest.mark.parametrize("make", [rl.autograd.detect_anomaly, lambda: rl.autograd.set_detect_anomaly(True)])
def test_anomaly_detection_can_be_entered_within_itself(make):
    context = make()
    for _ in range(2):
        with context:
            with context:
                assert rl.is_anomaly_enabled()
            assert rl.is_anomaly_enabled()
        assert not rl.is_anomaly_enabled()


@pytest.mark.filterwarnings("ignore:.*(grad_variables|volatile)")
def test_obsolete_arguments_are_not_silently_ignored():
    both_refuse(lambda t: t.autograd.backward(t.ones(2, requires_grad=True), t.ones(2), grad_variables=t.ones(2)))
    both_refuse(lambda t: t.autograd.Variable(t.ones(2), requires_grad=True, volatile=True))
    x = rl.ones((), requires_grad=True)
    with pytest.warns(FutureWarning, match="only_inputs"):
        rl.autograd.grad(x * 2, x, only_inputs=False)
    with pytest.warns(UserWarning, match="volatile"):
        rl.autograd.Variable(x, volatile=True)


FORK_DURING_BACKWARD = """
import os, signal, threading
import rushlight as rl
from rushlight.utils._python_dispatch import TorchDispatchMode

is_accumulating, has_forked = threading.Event(), threading.Event()

class Pause(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args, kwargs):
        if func is rl.ops.aten.add_.Tensor:
            is_accumulating.set()
            has_forked.wait()
        return func(*args, **kwargs)

def train():
    with Pause():
        (x * 2).backward()

x = rl.ones((), requires_grad=True)
x.grad = rl.zeros(())
thread = threading.Thread(target=train)
thread.start()
is_accumulating.wait()
if not (child := os.fork()):
    signal.alarm(60)
    (x * 5).backward()
    os._exit(int(x.grad))
has_forked.set()
thread.join()
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), int(x.grad))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the platform cannot fork")
def test_a_child_forked_while_another_thread_accumulates_can_run_backward():
    assert python("-c", FORK_DURING_BACKWARD).stdout.split() == ["5", "2"]
