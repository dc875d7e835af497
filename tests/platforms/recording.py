"""Records the operators that OpInfo's samples come down to, forward and backward, with what they give here.

The other tests compare those results with PyTorch's. `replay.py` then needs no PyTorch to check another platform.
"""

import contextlib
import pickle
from collections import Counter

import torch

import rushlight as rl
from rushlight._dispatch.call import tensors_in
from rushlight.utils._python_dispatch import TorchDispatchMode
from tests.support import opinfo

DTYPES = (torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.int16, torch.bool, torch.complex64)
MOST_CALLS, MOST_ELEMENTS = 6, 50_000  # for each operator and set of dtypes


class Recorder(TorchDispatchMode):
    def __init__(self):
        self.calls, self._counts = [], Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        tensors = tensors_in([args, list(kwargs.values())])
        kind = (func, *(each.dtype for each in tensors))
        is_plain = all(each.is_cpu and each.layout is rl.strided and each.numel() < MOST_ELEMENTS for each in tensors)
        reads_storage = func._traits.view is not None and func._traits.view.is_absolute  # A pickle holds only a view.
        is_wanted = is_plain and "empty" not in str(func) and not reads_storage and self._counts[kind] < MOST_CALLS
        given = None
        with contextlib.suppress(pickle.PicklingError, TypeError, RuntimeError):
            given = is_wanted and pickle.dumps((args, kwargs))
        rl.manual_seed(0)
        result = func(*args, **kwargs)
        if given:
            self._counts[kind] += 1
            self.calls.append((str(func), given, pickle.dumps(result)))
        return result


def record(path):
    with Recorder() as recorder:
        for entry in opinfo.ENTRIES.values():
            for dtype in filter(lambda dtype: entry.supports_dtype(dtype, "cpu"), DTYPES):
                has_gradient = entry.supports_autograd and dtype is torch.float32
                for sample in opinfo.samples(entry, dtype, requires_grad=has_gradient, most=4):
                    with contextlib.suppress(Exception):  # What is refused is the other tests' concern.
                        results = opinfo.run(opinfo.our_function(entry), opinfo.both_calls(sample)[0])
                        for each in (each for each in tensors_in(results) if each.requires_grad):
                            each.backward(rl.rand_like(each), retain_graph=True)
    path.write_bytes(pickle.dumps(recorder.calls))
