"""The ragged rule as an oracle: what a loop over batches of one gives."""

import numpy as np

import rushlight as rl

LENGTHS = (3, 5, 2)


def randn(*shape, seed=0):
    return rl.randn(shape, dtype=rl.float64, generator=rl.Generator().manual_seed(seed))


def components(*tail, lengths=LENGTHS, requires_grad=False, seed=0):
    return [randn(n, *tail, seed=seed + index).requires_grad_(requires_grad) for index, n in enumerate(lengths)]


def scrambled(batch):
    """The non-contiguous twin, with the batch's history."""
    return rl.testing.noncontiguous_like(batch.detach()).copy_(batch)


def pattern(tensor):
    """The shape, with None for each ragged size."""
    return tuple(size if isinstance(size, int) else None for size in tensor.shape)


def batches_of_one(batch):
    return [each.unsqueeze(0) for each in batch.unbind()]


def assert_close(actual, expected):
    """For dense tensors, or lists of them."""
    if not isinstance(expected, rl.Tensor):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    tolerance = 1e-7 if actual.dtype.to_real() is rl.float64 else 1e-4
    np.testing.assert_allclose(actual.numpy(force=True), expected.numpy(force=True), tolerance, tolerance)


def score(tensors):
    """A scalar whose gradient differs from element to element, and does not depend on how they are batched."""
    parts = [rl.view_as_real(each.resolve_conj()) if each.is_complex() else each for each in tensors]
    return sum((each + 0.5).sin().sum() for each in parts if each.is_floating_point())


def gradients(tensors, leaves, **options):
    total = score(tensors)
    if not getattr(total, "requires_grad", False):
        return [rl.zeros_like(each) for each in leaves]
    return rl.autograd.grad(total, leaves, materialize_grads=True, retain_graph=True, **options)


def assert_equals_loop(batch, parts, leaves=()):
    """That a batch has these batches of one as its components, and the same gradients."""
    assert_close(batches_of_one(batch), parts)
    if leaves:
        assert_close(gradients([batch], leaves), gradients(parts, leaves))


def follows_the_rule(function, nest, parts, *shared):
    """Check `function(batch)` against the loop, with the gradients of the parts and of the `shared` tensors."""
    result = function(nest(parts))
    leaves = [each for each in (*parts, *shared) if each.requires_grad]
    assert_equals_loop(result, [function(each.unsqueeze(0)) for each in parts], leaves)
    return result
