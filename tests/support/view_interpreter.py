"""Runs the lines of a random program of views and writes on one library, and says what can be seen after each."""

import functools
import math

import numpy as np

import rushlight as rl
from tests.support.devices import under_test

REFUSALS = (RuntimeError, IndexError, ValueError)

# Two refusals agree only if they give the same reason. The first phrase that a message has is its reason.
REASONS = ("modified by an inplace operation", "second time", "multiple views", "custom function", "inference")
REASONS += ("no_grad mode", "leaf", "more than one element", "does not require grad")
STALE_VIEW = ", on reading a stale view"


def reason_of(error):
    return next((reason for reason in REASONS if reason in str(error).lower()), None)


def values(library, shape, seed, is_complex):
    numbers = np.sin(seed + 1.7 * np.arange(2 * math.prod(shape))) + 0.25
    numbers = (numbers.view(complex) if is_complex else numbers[::2]).reshape(shape)
    return library.tensor(numbers, device=under_test() if library is rl else "cpu")


def score(library, tensors, seed):
    """A weighted sum, in which a misplaced element shows."""
    total = 0
    for index, tensor in enumerate(tensors):
        weighted = (tensor * values(library, tuple(tensor.shape), seed + index, tensor.is_complex())).sum()
        total = total + (weighted.real if weighted.is_complex() else weighted)
    return total


def gradients(library, outputs, inputs, seed, order, way, keeps_graph):
    """The derivatives up to `order` of a score of the squared outputs, with zeros for what is unused.

    It also says which of the first derivatives were None, since an optimizer passes those over.
    The last pass is not recorded, since the engine then works in place. It is run in the given `way`.
    """
    found, scored = [], [each * each for each in outputs]
    for remaining in reversed(range(order)):
        total = score(library, scored, seed + order - remaining - 1)
        # Whether the zeros that pass an empty view are a constant depends on how the view's history was made.
        is_constant = found and not any(each.requires_grad for each in scored)
        if is_constant and (remaining or way == "grad"):
            grads = [None] * len(inputs)
        elif remaining:
            grads = library.autograd.grad(total, inputs, create_graph=True, allow_unused=True)
        elif way == "grad":
            grads = library.autograd.grad(total, inputs, retain_graph=keeps_graph, allow_unused=True)
        else:
            if not is_constant:
                total.backward(retain_graph=keeps_graph, inputs=None if way == "backward" else inputs)
            for each in inputs if is_constant and way != "backward" else ():
                each.retain_grad()
            grads = [each.grad if each.retains_grad or each.is_leaf else None for each in inputs]
            grads = [None if each is None else each.clone() for each in grads]
        scored = [
            library.zeros_like(input) if each is None else each for each, input in zip(grads, inputs, strict=True)
        ]
        if not found:
            is_unused = tuple(each is None for each in grads)
        found += scored
    return found, is_unused


def sparse_values(library, tensor, layout, copies):
    """`values()` of a sparse tensor that is made of this one, or of its clone. To PyTorch that is a plain view."""
    if library is not rl:
        is_cut_off = tensor.requires_grad and not library.is_grad_enabled()  # as a sparse tensor that is made now is
        return (tensor.clone() if copies else tensor.detach() if is_cut_off else tensor)[...]
    count = len(tensor)
    if layout == "coo":
        sparse = rl.sparse_coo_tensor(rl.arange(count)[None], tensor, is_coalesced=True)
    else:
        sparse = rl.sparse_csr_tensor([0, count], rl.arange(count), tensor)
    sparse = sparse.clone() if copies else sparse
    return (sparse.transpose(0, 1) if layout == "csc" else sparse).values()


@functools.cache
def custom_functions(library):
    class Squash(library.autograd.Function):
        """It writes its input, and saves the result."""

        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x.tanh_())
            ctx.save_for_backward(x)
            return x

        @staticmethod
        def backward(ctx, grad):
            return grad * (1 - ctx.saved_tensors[0].square())

    class PassOn(library.autograd.Function):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, grad: grad)

    class TwoResults(library.autograd.Function):
        forward = staticmethod(lambda ctx, x: (y := x * 0.5, y))
        backward = staticmethod(lambda ctx, first, second: (first + second) * 0.5)

    return {"squash_": Squash.apply, "passed_on": PassOn.apply, "two_results": TwoResults.apply}


class Interpreter:
    def __init__(self, library):
        helpers = {each.__name__: functools.partial(each, library) for each in (values, gradients, sparse_values)}
        self.names = {"torch": library, "add_hook": self._add_hook, "hook_totals": []}
        self.names |= helpers | custom_functions(library)
        self.error = None
        self._first_versions = {}  # making a tensor may count as a write, so only later ones are compared

    def _add_hook(self, tensor):
        """The hook adds up what it is given, and changes it, so a gradient that misses it or meets it twice shows."""
        totals, index = self.names["hook_totals"], len(self.names["hook_totals"])
        totals.append(self.names["torch"].zeros_like(tensor))

        def hook(grad):
            if grad is None:
                return None
            totals[index] = totals[index] + grad.detach()
            return grad * 1.25

        tensor.register_hook(hook)

    def run(self, line, watched):
        """What can be seen after the line: of the variables `watched`, or of its refusal."""
        try:
            exec(line, self.names)
        except REFUSALS as error:
            self.error = error
            kind = next(kind for kind in REFUSALS if isinstance(error, kind)).__name__
            if (reason := reason_of(error)) is None:
                return kind
            return f"{kind}: {reason}" + STALE_VIEW * ("base has been modified" in str(error))
        return [self.describe(self.names[name]) for name in watched]

    def describe(self, value):
        if isinstance(value, list):
            return [each.numpy(force=True).copy() for each in value]
        if isinstance(value, bool | tuple):
            return value
        base = next((name for name, each in self.names.items() if each is value._base is not None), None)
        strides = [stride for size, stride in zip(value.shape, value.stride(), strict=True) if size > 1]
        geometry = (tuple(value.shape), str(value.dtype), (strides, value.storage_offset()) if value.numel() else None)
        flags = (value._is_view(), base, value.requires_grad, value.is_conj(), value.is_neg(), value.is_inference())
        version = 0 if value.is_inference() else value._version
        version -= self._first_versions.setdefault(id(value), version)
        seen = [repr((geometry, flags, version, value.retains_grad)), value.numpy(force=True).copy()]
        if value.retains_grad:
            seen.append(np.zeros_like(seen[1]) if value.grad is None else value.grad.numpy(force=True).copy())
        return seen
