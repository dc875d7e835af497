"""Makes the calls that `recording.py` saved, and some larger ones, with only rushlight installed.

python replay.py CALLS
"""

import functools
import math
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np

import rushlight as rl
from rushlight._dispatch.call import tensors_in

TOLERANCES = {rl.float64: 1e-8, rl.complex128: 1e-8, rl.bfloat16: 2e-2, rl.float16: 4e-3}


def assert_alike(found, expected, is_sign_free=False):
    for ours, theirs in zip(tensors_in(found), tensors_in(expected), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if not (ours.is_floating_point() or ours.is_complex()):
            assert rl.equal(ours, theirs)
            continue
        tolerance, wide = TOLERANCES.get(ours.dtype, 2e-4), rl.complex128 if ours.is_complex() else rl.float64
        ours, theirs = (each.detach().to_dense().to(wide).numpy(force=True) for each in (ours, theirs))
        ours, theirs = (np.abs(each) if is_sign_free else each for each in (ours, theirs))
        scale = 1 + np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, 0, tolerance * scale)


def replayed(name, given, expected):
    operator, (args, kwargs) = functools.reduce(getattr, name.split("."), rl.ops), pickle.loads(given)
    rl.manual_seed(0)
    with rl.no_grad():
        assert_alike(operator(*args, **kwargs), pickle.loads(expected), is_sign_free="linalg" in name)


def training(dtype, wrap=lambda function: function):
    """Large enough for threads, tiles and fused passes, which OpInfo's samples are not."""
    rl.manual_seed(0)
    layer = rl.nn.TransformerEncoderLayer(64, 4, 256, dropout=0, activation="gelu", batch_first=True).to(dtype)
    convolution, x = rl.nn.Conv2d(8, 8, 3, padding=1).to(dtype), rl.randn(3, 8, 45, 64).to(dtype)
    step = wrap(lambda x: (layer(convolution(x).flatten(0, 1)).tanh() * 2 + 1).square().mean(-1))
    for _ in range(3):
        result = step(x)
    return result, rl.autograd.grad(result.sum(), convolution.weight)[0]


def against_the_reference():
    edges = rl.tensor([math.inf, -math.inf, math.nan, 1e30, -1e30, -1.5, 300.7] * 5)

    def results():
        conversions = [edges.to(dtype) for dtype in (rl.int64, rl.int32, rl.uint8, rl.bfloat16, rl.float16)]
        return [conversions, training(rl.float32)]

    found = results()
    for options in ({}, {"fullgraph": True}):
        assert_alike(training(rl.float32, functools.partial(rl.compile, **options)), found[1])
    rl._native.activate("reference")
    rl._core.caches.clear_tables()
    assert_alike(found, results())


def main(path):
    warnings.simplefilter("ignore")
    calls, failures = pickle.loads(Path(path).read_bytes()), 0
    kernels = rl._native.active_instruction_set()
    for call in calls:
        try:
            replayed(*call)
        except Exception as error:
            failures += 1
            print(f"{call[0]}: {type(error).__name__} {' '.join(str(error).split())[:300]}")
    against_the_reference()
    print(f"{len(calls)} calls on {kernels}, {failures} differ")
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
