"""Checks that run in a process of their own, since PyTorch cannot give up a device once it is mounted.

`test_in_torch.py` runs this file, which prints each check's name and its traceback, if it failed, as JSON.
"""

import contextlib
import copy
import gc
import io
import json
import pickle
import threading
import traceback
import warnings
import weakref

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

from rushlight.devices import Backend, mount_in_torch


class Buffer(bytearray):
    pass


class Toy(Backend):
    """Holds PyTorch to the contract of a backend, and counts what moves."""

    def __init__(self):
        self.live, self.broken = weakref.WeakValueDictionary(), None
        self.moved = {"allocate": 0, "read": 0, "write": 0}

    def note(self, method, nbytes):
        if method == self.broken:
            raise OSError(f"cannot {method}")
        assert nbytes > 0
        self.moved[method] += nbytes

    def allocate(self, nbytes):
        self.note("allocate", nbytes)
        buffer = Buffer(b"\xa5" * nbytes)
        self.live[id(buffer)] = buffer
        return buffer

    def read(self, buffer, offset, into):
        self.note("read", len(into))
        assert (into.format, into.ndim, offset >= 0) == ("B", 1, True)
        into[:] = memoryview(buffer)[offset : offset + len(into)]

    def write(self, buffer, offset, data):
        self.note("write", len(data))
        assert (data.format, data.ndim, offset >= 0) == ("B", 1, True)
        memoryview(buffer)[offset : offset + len(data)] = data


toy = Toy()


@contextlib.contextmanager
def moving(**expected):
    toy.moved = dict.fromkeys(toy.moved, 0)
    yield
    assert {method: nbytes for method, nbytes in toy.moved.items() if nbytes} == expected


def as_on_cpu(function, **tolerances):
    """`function(device)` gives the same tensors on the device as on the CPU, from the same seed."""
    results = []
    for device in ("toy", "cpu"):
        torch.manual_seed(0)
        results.append(tree_leaves(function(device)))
    assert results[0]
    assert {each.device for each in results[0]} == {torch.device("toy:0")}
    assert_close([each.cpu() for each in results[0]], results[1], **tolerances)


def with_gradients(module, *shapes, **options):
    def run(device):
        model = module().to(device)
        inputs = [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]
        outputs = [each for each in tree_leaves(model(*inputs, **options)) if each is not None]
        torch.autograd.backward(outputs, [torch.randn(each.shape, device=device) for each in outputs])
        return outputs, [each.grad for each in (*inputs, *model.parameters())], list(model.buffers())

    as_on_cpu(run, rtol=1e-4, atol=1e-5)


def counting(*shape, device="toy"):
    return torch.arange(float(torch.Size(shape).numel()), device=device).view(shape)


def small_model():
    return nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Dropout(), nn.Linear(8, 3))


def check_a_view_prints_and_is_written_through():
    flat = torch.empty([1024], device="toy:0")
    rows = flat.view([2, -1])
    rows.zero_()[1, :2] = torch.tensor([1.0, 2.0])
    assert (type(rows), rows.shape, rows._base is flat) == (torch.Tensor, (2, 512), True)
    assert repr(flat[511:514]) == "tensor([0., 1., 2.], device='toy:0')"
    assert (flat[513].item(), flat[512:514].tolist(), f"{flat[512]:.1f}") == (2.0, [1.0, 2.0], "1.0")


def check_views_move_no_bytes():
    def views(x):
        pairs = torch.view_as_complex(x.view(12, 2))
        yield from (x.view(-1), x.t(), x[1:, ::2], x.reshape(2, 12), x.t().reshape(6, 2, 2), x.unfold(1, 3, 2))
        yield from (x.expand(2, 4, 6), x.diagonal(), x.as_strided((2, 2), (1, 5), 3), x.view(torch.int16), x.detach())
        yield from (*x.split(3), *x.unbind(1), pairs, pairs.conj(), pairs.conj().imag, torch.view_as_real(pairs))
        yield x[:].unsqueeze_(0).transpose_(0, 2)

    x = counting(4, 6)
    with moving():
        assert all(each.untyped_storage() is x.untyped_storage() for each in views(x))
    assert x[1].data_ptr() - x.data_ptr() == 24
    as_on_cpu(lambda device: list(views(counting(4, 6, device=device))), check_stride=False)
    with pytest.raises(RuntimeError, match="out of bounds"):
        x.as_strided((25,), (1,))


def check_only_the_spans_that_are_touched_move():
    x, row = counting(100, 10), torch.ones(10)
    with moving(allocate=4000):
        torch.empty_like(x)
    with moving(allocate=40, write=40):
        torch.randn(10, device="toy")
    with moving(allocate=40, read=80, write=40):
        x[0] + x[99]
    with moving(allocate=40, read=40, write=40):
        x[5] * x[5]
    with moving(read=80, write=40):
        x[0].add_(x[99])
    with moving(write=120):
        x[1] = row
        x[2].fill_(3)
        x[3].zero_()
    with moving(read=4):
        x[7, 7].item()


def check_writes_leave_the_gaps_alone():
    def run(device):
        x = counting(4, 6, device=device)
        x[:, 0], x[::2, 1] = torch.tensor([9, 8, 7, 6]), -1
        x[:, 2].mul_(x[:, 3])
        x.t()[4].zero_()
        x.view(torch.uint8)[0, 1:3].add_(x.view(torch.int16)[1, :2].to(torch.uint8))
        return x, torch.aminmax(counting(4, 3, device=device), dim=1, out=x[:, 4:].unbind(1))

    as_on_cpu(run)


def check_a_write_is_not_undone_by_one_around_it_in_another_thread():
    table = torch.zeros(3, 2, device="toy")
    other = threading.Thread(target=table[:, 1].add_, args=(1,))

    def read_and_let_the_other_run(*arguments):
        del toy.read
        toy.read(*arguments)
        other.start()
        other.join(0.05)

    toy.read = read_and_let_the_other_run
    table[:, 0].add_(7)
    other.join()
    assert table.tolist() == [[7, 1]] * 3


def check_overlap_is_refused_as_on_the_cpu():
    x = counting(6)
    for write in (lambda: x[1:].add_(x[:-1]), lambda: x[1:].copy_(x[:-1]), lambda: x[:1].expand(3).add_(1)):
        with pytest.raises(RuntimeError, match="single memory location"):
            write()
    assert x.tolist() == [0, 1, 2, 3, 4, 5]


def check_a_write_counts_once_in_the_version():
    x, host = counting(3), torch.zeros(3)
    before = x._version
    assert x.add_(1) is x
    x[1:].copy_(host[1:])
    host.copy_(x)
    assert (x._version - before, host._version) == (2, 1)


def check_operators_of_users_keep_their_aliases_and_undeclared_writes():
    with torch.library._scoped_library("in_torch", "DEF") as library:
        library.define("sly(Tensor x, *, int step) -> (Tensor, Tensor, Tensor)")
        library.impl("sly", lambda x, step: (x.add_(step)[1:], *(x * 2).chunk(2)), "CPU")
        library.define("nowhere(Tensor x) -> Tensor")
        x = counting(6)
        tail, left, right = torch.ops.in_torch.sly(x[2:], step=10)
        assert (x.tolist(), right.tolist()) == ([0, 1, 12, 13, 14, 15], [28, 30])
        assert tail.is_set_to(x[3:])
        assert left.untyped_storage() is right.untyped_storage()
        with pytest.raises(NotImplementedError, match="no kernel for toy, and none for the CPU"):
            torch.ops.in_torch.nowhere(x)


def check_out_is_resized():
    def run(device):
        x, out = counting(2, 3, device=device), torch.empty(0, device=device)
        assert torch.add(x, 1, out=out) is out
        around, grown, shrunk = counting(10, device=device), counting(2, device=device), counting(9, device=device)
        torch.mul(x, 2, out=around[2:2])
        with warnings.catch_warnings(action="ignore"):
            torch.neg(x.t(), out=grown[1:])
            torch.sum(x, 0, out=shrunk[:])
        indices = out.new_empty(0, dtype=torch.int64)
        return (
            out,
            around,
            grown,
            shrunk,
            torch.nonzero(x, out=indices),
            torch.mode(x, out=(x.new_empty(0), indices.new_empty(0))),
        )

    as_on_cpu(run)


def check_set_and_resize():
    x = counting(4)
    early = x[1:3]
    assert x.resize_(3, 4).view(-1)[:4].tolist() == [0, 1, 2, 3]
    x[0, 1] = 7
    assert (early.tolist(), early.untyped_storage().nbytes()) == ([7, 2], 48)
    y = torch.empty(0, device="toy")
    with moving():
        assert x.resize_(2).shape == (2,)
        assert y.set_(early).is_set_to(early)
        assert y.set_(x.untyped_storage()).shape == (12,)
        assert y.resize_(1, 2, 2, 3, memory_format=torch.channels_last).stride() == (12, 1, 6, 2)
    assert y.set_(x.untyped_storage(), 1, (2,), (2,)).tolist() == [7, 3]
    assert y.set_().untyped_storage().nbytes() == 0
    for bad in (
        lambda: y.set_(torch.ones(2)),
        lambda: y.resize_(-1),
        lambda: y.set_(x.untyped_storage(), -1, (2,), (1,)),
        lambda: y.set_(x.untyped_storage(), 0, (2, 2), (1,)),
        lambda: torch.empty(2**40, device="toy"),
    ):
        with pytest.raises(RuntimeError):
            bad()
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="outside its buffer|out of bounds"):
        x.sum()


def check_storages():
    storage = torch.UntypedStorage([1, 2, 3, 4], device="toy")
    storage[1:3].fill_(9)
    assert (storage.device.type, storage.tolist(), storage.clone().cpu().tolist()) == ("toy", *[[1, 9, 9, 4]] * 2)
    assert (storage.resize_(2).tolist(), torch.UntypedStorage(device="toy").nbytes()) == ([1, 9], 0)
    storage.byteswap(torch.int16)
    assert (storage.tolist(), storage.new().device, torch.UntypedStorage(size=2, device=0).nbytes()) == (
        [9, 1],
        storage.device,
        2,
    )
    assert torch.UntypedStorage(3).resize_(5).nbytes() == 5


def check_empty_tensors():
    def run(device):
        x = torch.empty(0, 3, device=device)
        beyond = counting(4, device=device)[4:]
        return (
            x + 1,
            x.sum(0),
            x.t() @ x,
            torch.cat([x, counting(1, 3, device=device)]),
            beyond.zero_(),
            copy.deepcopy(x),
        )

    as_on_cpu(run)
    assert repr(torch.tensor([], device="toy")) == "tensor([], device='toy:0')"


def check_conjugate_and_negative_views():
    def run(device):
        z = torch.randn(3, 3, dtype=torch.complex64, device=device)
        z[0].conj().mul_(2j)
        z[1].conj().imag.add_(1)
        z[2].conj().copy_(torch.tensor([1j, 2j, 3j]))
        z[0, :1].conj().fill_(1j)
        z[1].conj_physical_()
        solved = torch.linalg.lu_solve(
            *torch.linalg.lu_factor(z), z + 1, left=False, out=z.new_empty(0)
        )  # sets the bit
        return (
            solved,
            z,
            z.conj(),
            z.conj() + 1,
            z.mH @ z,
            z.conj().imag.exp(),
            z.cpu().conj().to(device),
            z.conj().clone(),
        )

    as_on_cpu(run)


def check_numbers_promote_as_on_the_cpu():
    def run(device):
        small, half = counting(4, device=device).to(torch.uint8), counting(4, device=device).half()
        return [
            (x + 2.5, x % 2.5, 7 % (x + 1), x.xlogy(2), 2**x, x < 300, x * torch.tensor(2.0)) for x in (small, half)
        ]

    as_on_cpu(run)


def check_indices_may_be_on_the_cpu():
    def run(device):
        x, rows, mask = counting(4, 3, device=device), torch.tensor([3, 0]), torch.tensor([True, False, True])
        x[rows, 1] = 5
        x[:, mask] += 1
        return x, x[rows], x[[1, 2], [0, 1]], x[x > 6], x[rows.to(device)]

    as_on_cpu(run)


def check_devices_do_not_mix():
    x = counting(3)
    assert torch.zeros(2).fill_(x[2]).tolist() == [2, 2]  # as a copy may
    for mixed in (lambda: x + torch.ones(3), lambda: torch.tensor(1.0).add_(x[0]), lambda: torch.ones(3)[x.long()]):
        with pytest.raises(RuntimeError, match=r"same device, toy:0, but `\w+` is on cpu"):
            mixed()
    for elsewhere in (lambda: x.to("toy:1"), lambda: torch.tril_indices(2, 2, device="toy:1")):
        with pytest.raises(RuntimeError, match="one device, toy:0, but got toy:1"):
            elsewhere()
    with pytest.raises(NotImplementedError, match="no sparse"):
        x.to_sparse()


def check_random_numbers_are_those_of_the_cpu():
    def run(device):
        x = torch.rand(40, device=device)
        own = torch.randn(5, device=device, generator=torch.Generator().manual_seed(1))
        return x, own, torch.randperm(9, device=device), functional.dropout(x), x.bernoulli(), x.multinomial(3)

    as_on_cpu(run)
    with torch.random.fork_rng(device_type="toy"):
        first = torch.rand(3, device="toy")
    assert torch.equal(first, torch.rand(3, device="toy"))


def check_the_modes_of_the_caller_do_not_reach_the_kernels():
    with torch.device("toy"), torch.autocast("cpu"), torch.inference_mode():
        product = torch.ones(2, 2) @ torch.ones(2, 2)
        product[0] += 1
    assert (product.device.type, product.dtype, product.tolist()) == ("toy", torch.float32, [[3, 3], [2, 2]])


def check_convolution_and_batch_norm():
    with_gradients(small_model, (3, 1, 4, 4))
    with_gradients(lambda: nn.ConvTranspose1d(4, 2, 3, stride=2, groups=2), (2, 4, 5))
    with_gradients(lambda: nn.InstanceNorm1d(3, track_running_stats=True), (2, 3, 5))


def check_attention():
    with_gradients(lambda: nn.MultiheadAttention(4, 2), (3, 2, 4), (5, 2, 4), (5, 2, 4), need_weights=False)

    def padded(device):
        encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).to(device).eval()
        padding = torch.tensor([[False, False, True], [False] * 3], device=device)
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            return encoder(torch.randn(2, 3, 4, device=device), src_key_padding_mask=padding)[~padding]

    as_on_cpu(padded)


def check_recurrent_layers():
    for layer in (nn.LSTM, nn.GRU, nn.RNN):
        with_gradients(lambda layer=layer: layer(3, 4, num_layers=2, bidirectional=True), (3, 2, 3))
    with_gradients(lambda: nn.LSTMCell(3, 4, bias=False), (2, 3))

    def packed(device):
        with torch.inference_mode():
            batch = nn.utils.rnn.pack_padded_sequence(torch.randn(3, 2, 3, device=device), [2, 3], enforce_sorted=False)
            return nn.utils.rnn.pad_packed_sequence(nn.GRU(3, 2).to(device)(batch)[0])[0]

    as_on_cpu(packed)


def check_training():
    def train(device, optimizer, **options):
        model = small_model().to(device)
        step = optimizer(model.parameters(), lr=0.01, **options)
        images, labels = torch.randn(6, 1, 4, 4, device=device), torch.randint(3, (6,), device=device)
        for _ in range(3):
            step.zero_grad()
            functional.cross_entropy(model(images), labels).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            step.step()
        return model.state_dict(), [each.grad for each in model.parameters()]

    for optimizer in (torch.optim.SGD, torch.optim.AdamW):
        for options in ({"foreach": False}, {"foreach": True}, {"fused": True}):
            as_on_cpu(lambda device: train(device, optimizer, **options))  # noqa: B023


def check_moving_a_module_keeps_its_parameters():
    def run(device):
        model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.LazyLinear(1))
        weight = model[1].weight = model[0].weight
        model[:2](torch.ones(2)).sum().backward()
        model.to(device)(torch.ones(2, device=device)).backward()
        assert model[0].weight is model[1].weight is weight
        gradient = weight.grad.clone()
        model.cpu()(torch.ones(2)).backward()
        assert (model[1].weight is weight, weight.is_cpu, weight.grad.is_cpu) == (True, True, True)
        return gradient

    as_on_cpu(run)


def check_checkpointing_and_second_derivatives():
    from torch.utils.checkpoint import checkpoint

    def run(device, reentrant):
        x = torch.randn(8, device=device, requires_grad=True)
        checkpoint(lambda x: functional.dropout(x).sin(), x, use_reentrant=reentrant).sum().backward()
        return x.grad, torch.autograd.functional.hessian(lambda x: x[1:].pow(3).sum(), x)

    as_on_cpu(lambda device: (run(device, True), run(device, False)))


def check_saving_copying_and_pickling():
    def saved(value, zipped=True, **options):
        torch.save(value, file := io.BytesIO(), _use_new_zipfile_serialization=zipped)
        return torch.load(io.BytesIO(file.getvalue()), **options)

    x, model = counting(2, 3), small_model().to("toy")
    for duplicate in (saved, lambda value: saved(value, zipped=False), copy.deepcopy):
        whole, row, other = duplicate((x, x[1], x.long()))
        row.zero_()
        assert (whole.tolist(), other.device, x.sum().item()) == ([[0, 1, 2], [0, 0, 0]], x.device, 15)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_close(twin.state_dict(), model.state_dict())
    fresh = small_model().toy()
    fresh.load_state_dict(saved(model.state_dict()))
    assert_close(fresh.state_dict(), model.state_dict())
    assert_close(saved(x, map_location="cpu"), x.cpu())
    assert_close(saved(x.cpu(), map_location="toy"), x)


def check_code_for_any_accelerator():
    torch.accelerator.synchronize()
    torch.accelerator.empty_cache()
    assert torch.accelerator.current_accelerator() == torch.device("toy")
    (batch,) = torch.utils.data.DataLoader(torch.arange(3), batch_size=3, pin_memory=True)
    assert batch.to("toy", non_blocking=True).to("cpu", non_blocking=True).tolist() == [0, 1, 2]


def check_a_buffer_is_released_with_its_last_view():
    gc.collect()
    gc.disable()
    try:
        before = len(toy.live)
        x = counting(4).requires_grad_()
        (x * x).sum().backward()
        view = x.detach()[2:]
        del x
        assert (view.tolist(), len(toy.live)) == ([2, 3], before + 1)
        del view
        assert len(toy.live) == before
    finally:
        gc.enable()


def check_exceptions_from_the_backend():
    x = counting(3).clone().requires_grad_()
    for method in toy.moved:
        loss, y = (x * x).sum(), counting(3)
        for attempt in (x.exp, loss.backward, lambda y=y: y.resize_(100)):
            toy.broken = method
            with pytest.raises(OSError, match=f"cannot {method}"):
                attempt()
            toy.broken = None
        assert y.tolist() == [0, 1, 2]
    (x * x).sum().backward()
    assert x.grad.tolist() == [0, 2, 4]


def check_exceptions_from_backward_hooks():
    def fail(*_):
        raise KeyError("from a hook")

    class Failing(torch.autograd.Function):
        forward, backward = staticmethod(lambda ctx, x: x.clone()), staticmethod(fail)

    for attach in (
        lambda x, y: y.register_hook(fail),
        lambda x, y: x.register_hook(fail),
        lambda x, y: x.register_post_accumulate_grad_hook(fail),
        lambda x, y: y.grad_fn.register_hook(fail),
        lambda x, y: y.grad_fn.register_prehook(fail),
        lambda x, y: y.grad_fn._raw_saved_self.register_hooks(torch.clone, fail),
        lambda x, y: y.add_(Failing.apply(x)),
        lambda x, y: y.register_hook(lambda _: torch.autograd.Variable._execution_engine.queue_callback(fail)),
    ):
        for device in ("toy", "cpu"):
            x = torch.ones(2, device=device, requires_grad=True)
            y = x.sin()
            attach(x, y)
            with pytest.raises(KeyError, match="from a hook"):
                y.sum().backward()
    assert torch.autograd.is_multithreading_enabled()


def check_backward_runs_on_the_thread_that_calls_it():
    x, threads = torch.ones(2, device="toy", requires_grad=True), []
    x.register_hook(lambda _: threads.append(threading.current_thread()))
    caller = threading.Thread(target=(x * 2).sum().backward)
    caller.start()
    caller.join()
    assert (threads, x.grad.tolist()) == ([caller], [2, 2])


def check_a_second_mount_is_refused():
    for name in ("toy", "other"):
        with pytest.raises(RuntimeError, match="'toy' is mounted already"):
            mount_in_torch(Toy, name)


if __name__ == "__main__":
    warnings.simplefilter("error")
    torch.ones(1, requires_grad=True).sum().backward()  # the engine counts the devices on its first run
    mount_in_torch(toy, "toy")
    outcomes = {}
    for name, check in [(name, value) for name, value in globals().items() if name.startswith("check_")]:
        try:
            outcomes[name] = check()
        except (Exception, pytest.fail.Exception):
            outcomes[name], toy.broken = traceback.format_exc(), None
    print(json.dumps(outcomes))
    survivor = (counting(3).requires_grad_() * 2).sum()  # a tensor and a graph that outlive the interpreter
