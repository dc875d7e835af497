"""What has no meaning here answers truthfully."""

import operator
import warnings

import pytest
import torch.nn.attention

import rushlight as rl

QUESTIONS = """
    cuda.is_available cuda.device_count cuda.is_initialized cuda.max_memory_allocated cuda.get_rng_state_all
    accelerator.is_available accelerator.current_accelerator accelerator.device_count xpu.is_available
    backends.cuda.is_built backends.cudnn.is_available backends.cudnn.version distributed.is_initialized
    jit.is_scripting jit.is_tracing compiler.is_compiling onnx.is_in_onnx_export is_autocast_enabled
    cuda.get_arch_list cuda.memory_stats cuda.memory.memory_allocated backends.mha.get_fastpath_enabled
"""
REFUSED = """
    cuda.set_device cuda.Event cuda.get_device_name cuda.FloatTensor jit.trace jit.load onnx.export
    sparse_bsr_tensor distributed.optim.ZeroRedundancyOptimizer
    Tensor.cuda Tensor.to_sparse_bsr hub.load fx.symbolic_trace distributed.rpc.init_rpc quantize_per_tensor
"""


@pytest.mark.parametrize("name", QUESTIONS.split())
def test_a_question_gets_the_answer_of_pytorch_on_a_cpu(name):
    find = operator.attrgetter(name)
    assert find(rl)() == find(torch)()


def test_nothing_else_is_available():
    assert not any(each.is_available() for each in (rl.mps, rl.backends.mps, rl.backends.mkldnn))


@pytest.mark.parametrize("name", REFUSED.split())
def test_use_is_refused_by_name(name):
    refused = operator.attrgetter(name)(rl)
    with pytest.raises(NotImplementedError, match=f"{name.rpartition('.')[2]} is not available: rushlight"):
        refused(rl.ones(1))


def test_what_is_refused_can_still_be_mentioned():
    from rushlight.jit import ScriptModule

    class Wrapper(ScriptModule):
        def record(self, event: rl.cuda.Event | None = None): ...

    assert not isinstance(rl.nn.Linear(1, 1), ScriptModule | rl.cuda.Event)
    with pytest.raises(NotImplementedError, match="ScriptModule"):
        Wrapper()


@pytest.mark.parametrize("name", ["cuda.nccl", "xpu.xccl"])
def test_other_gaps_say_why(name):
    with pytest.raises(AttributeError, match=f"{name.rpartition('.')[2]}': rushlight has no"):
        operator.attrgetter(name)(rl)


def test_hints_change_nothing():
    rl.manual_seed(1)
    expected = rl.rand(2)
    rl.manual_seed(1)
    rl.cuda.manual_seed_all(2)
    rl.mps.manual_seed(2)
    rl.cuda.synchronize()
    rl.backends.cuda.matmul.allow_tf32 = rl.backends.cudnn.benchmark = rl._dynamo.config.suppress_errors = False
    draw = rl.jit.ignore(rl.compiler.disable(recursive=False)(rl.profiler.record_function("draw")(rl.rand)))
    assert rl.jit.script(draw) is draw
    with rl.nn.attention.sdpa_kernel(rl.nn.attention.SDPBackend.MATH), rl.backends.cudnn.flags(enabled=False):
        assert draw(2).equal(expected)


def test_a_profiler_that_is_switched_off_is_accepted():
    with rl.autograd.profiler.profile(enabled=False) as results, rl.autograd.profiler.record_function("step"):
        assert results is None


@pytest.mark.parametrize("enabled", [False, True])
def test_mixed_precision_for_cuda_keeps_full_precision_and_says_so_if_enabled(enabled):
    weight = rl.ones(1, 1, requires_grad=True)
    optimizer = rl.optim.SGD([weight], lr=0.25)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        scaler = rl.cuda.amp.GradScaler(enabled=enabled)
        with rl.autocast("cuda", rl.bfloat16, enabled):
            loss = weight @ weight
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)
    scaler.update()
    assert (loss.dtype, weight.item(), scaler.get_scale(), scaler.state_dict()) == (rl.float32, 0.5, 1, {})
    assert [each.filename for each in said if "full precision" in str(each.message)] == [__file__] * 2 * enabled
