"""The profiler's events, sums, schedules and files. No test here depends on how long anything takes."""

import gzip
import json
import threading
from collections import Counter

import pytest
import torch

import rushlight as rl
from rushlight.profiler import profile, record_function, schedule
from rushlight.utils import benchmark
from tests.support.processes import python


def training_step():
    rl.manual_seed(0)
    model = rl.nn.Sequential(rl.nn.Linear(16, 32), rl.nn.ReLU(), rl.nn.Linear(32, 4))
    optimizer, x = rl.optim.AdamW(model.parameters()), rl.randn(8, 16)

    def step():
        with record_function("forward"):
            loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    return step


def sums(profiler, **options):
    return {each.key: each for each in profiler.key_averages(**options)}


def test_a_step_has_its_operators_nodes_and_labels():
    step = training_step()
    with profile(record_shapes=True, with_flops=True) as profiler:
        loss = step()
    assert loss == training_step()()
    found = sums(profiler)
    counts = {"forward": 1, "aten::linear": 2, "ReluBackward0": 1, "Optimizer.step#AdamW.step": 1}
    assert {name: found[name].count for name in counts} == counts
    forward = profiler.events()[0]
    assert [each.name for each in forward.cpu_children] == [
        f"aten::{name}" for name in ("linear", "relu", "linear", "square", "mean")
    ]
    assert forward.cpu_children[0].input_shapes == [[8, 16], [32, 16], [32]]
    assert sum(each.flops for each in forward.cpu_children[0].cpu_children) == 2 * 8 * 16 * 32
    assert Counter(each.key for each in profiler.key_averages(group_by_input_shape=True))["aten::linear"] == 2
    outermost = sum(each.cpu_time_total for each in profiler.events() if each.cpu_parent is None)
    assert profiler.key_averages().self_cpu_time_total == pytest.approx(outermost)


def test_memory_is_counted_where_it_is_made_and_where_it_goes():
    x = rl.ones(1000)
    with profile(profile_memory=True) as profiler, record_function("block"):
        kept = (x.exp() + 1).view(10, 100).mul_(2)
    usage = {name: (each.cpu_memory_usage, each.self_cpu_memory_usage) for name, each in sums(profiler).items()}
    assert usage == {
        "block": (kept.nbytes, -4000),
        "aten::exp": (4000, 4000),
        "aten::add": (4000, 4000),
        "aten::view": (0, 0),
        "aten::mul_": (0, 0),
    }
    assert "3.91 KB" in profiler.key_averages().table()


@pytest.mark.skipif(not rl._native.kernels(), reason="every kernel is a reference")
def test_slow_ways_are_marked():
    x, ragged = rl.ones(3, 7, 11, 13), rl.nested.nested_tensor([rl.eye(2), rl.eye(3)])
    rl._core.caches.clear_tables()
    with profile(record_shapes=True, profile_memory=True, with_flops=True) as profiler:
        for _ in range(3):
            x.logcumsumexp(0), x.exp(), rl.linalg.det(ragged)
    found = sums(profiler)
    assert found["aten::exp"].marks == {"new plan": 1}
    assert found["aten::logcumsumexp"].marks == {"new plan": 1, "reference kernel": 3}
    assert "loops over the components of a ragged batch x3" in profiler.key_averages().table()


@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
@pytest.mark.parametrize(
    "options", [{}, {"repeat": 2, "skip_first": 3}, {"skip_first": 2, "skip_first_wait": 1}, {"wait": 0, "active": 1}]
)
def test_a_schedule_records_the_steps_that_pytorch_does(options):
    def cycles(t):
        seen, plan = [], t.profiler.schedule(**{"wait": 1, "warmup": 1, "active": 2} | options)

        def ready(done):
            seen.append(sorted(each.name for each in done.events() if each.name.startswith("step")))

        with t.profiler.profile(schedule=plan, on_trace_ready=ready) as profiler:
            for step in range(15):
                with t.profiler.record_function(f"step {step:2}"):
                    pass
                profiler.step()
        return [each for each in seen if each]

    assert cycles(rl) == cycles(torch)


def test_a_trace_is_json_whose_events_nest(tmp_path):
    step, handler = training_step(), rl.profiler.tensorboard_trace_handler(tmp_path, use_gzip=True)
    with profile(schedule=schedule(wait=0, warmup=1, active=2, repeat=1), on_trace_ready=handler) as profiler:
        profiler.add_metadata("run", 'a "b"')
        for _ in range(4):
            with record_function('é"\n\\'):
                step()
            profiler.step()
    (path,) = tmp_path.iterdir()
    trace = json.loads(gzip.decompress(path.read_bytes()))
    events = trace["traceEvents"]
    assert trace["run"] == 'a "b"'
    assert [each["name"] for each in events[:3]] == ["ProfilerStep#1", 'é"\n\\', "forward"]
    assert sums(profiler)["ProfilerStep*"].count == 2
    ends = []
    for each in events:
        ends = [end for end in ends if end > each["ts"]] + [each["ts"] + each["dur"]]
        assert each["ph"] == "X"
        assert ends == sorted(ends, reverse=True)


def test_stacks_name_the_line(tmp_path):
    x = rl.ones(300, 300)
    with profile(with_stack=True) as profiler:
        x.exp()
        x.exp(), x.exp()
    assert [each.count for each in profiler.key_averages(group_by_stack_n=1)] == [1, 2]
    profiler.export_stacks(tmp_path / "stacks")
    assert "test_stacks_name_the_line;aten::exp " in (tmp_path / "stacks").read_text()


def test_errors_threads_and_labels_that_cross():
    first, second = record_function("first"), record_function("second")
    with profile() as profiler:
        with pytest.raises(RuntimeError):
            rl.ones(2) + rl.ones(3)
        (thread := threading.Thread(target=rl.zeros, args=(2,))).start()
        thread.join()
        first.__enter__(), second.__enter__(), first.__exit__()
        with profile() as inner:
            rl.eye(2)
        with pytest.raises(RuntimeError, match="still running"):
            profiler.events()
    second.__exit__()
    outermost = [each.name for each in profiler.events() if each.cpu_parent is None]
    assert outermost == ["aten::ones", "aten::ones", "aten::add", "first", "second"]
    assert inner.events()[0].name == "aten::eye"
    assert all(each.self_cpu_time_total >= 0 for each in profiler.events())
    assert not rl.autograd._profiler_enabled()


@pytest.mark.skipif(not rl._native.kernels(), reason="only the native kernels fuse")
def test_a_fused_pass_is_one_event():
    function, x = rl.compile(lambda x: (x * 2).exp()), rl.ones(2**21)
    with profile() as profiler:
        function(x)
    assert "deferred: mul, exp" in sums(profiler)


def test_run_prints_a_table_at_the_end(tmp_path):
    (script := tmp_path / "script.py").write_text("import sys, torch; print(torch.ones(2).exp().ndim, sys.argv[1:])")
    done = python("-m", "rushlight", "run", "--profile", str(script), "--profile")
    assert done.stdout == "1 ['--profile']\n"
    assert "aten::exp" in done.stderr
    assert "Self CPU time total" in done.stderr


def test_a_timer_counts_runs_on_its_threads():
    clock, threads, before = [0.0], set(), rl.get_num_threads()

    def work():
        clock[0] += 2**-10
        threads.add(rl.get_num_threads())

    timer = benchmark.Timer("work(); torch.ones(1)", timer=lambda: clock[0], globals={"work": work}, sub_label="row")
    results = [timer.timeit(5), timer.blocked_autorange(), timer.adaptive_autorange()]
    assert [(each.median, each.iqr) for each in results] == [(2**-10, 0)] * 3
    assert sum(results[1].raw_times) >= 0.2
    assert (threads, rl.get_num_threads()) == ({1}, before)
    assert "Median: 976.56 us" in str(results[1])
    assert str(benchmark.Compare(results)).splitlines()[-1].split() == ["row,", "1", "thread(s)", "976.6"]
