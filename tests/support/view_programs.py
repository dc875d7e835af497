"""Random programs of views and writes, run line by line on PyTorch and rushlight together.

    python -m tests.support.view_programs COUNT [FIRST_SEED]

runs many of them from plain seeds, which is several times quicker than through Hypothesis.
RUSHLIGHT_TEST_DEVICE names a device to run them on.
"""

import contextlib
import functools
import math
import random
import sys
import warnings

import numpy as np
import torch

import rushlight as rl
from tests.support.devices import under_test

SHAPES = [(), (4,), (6,), (2, 3), (3, 3), (4, 2), (1, 4), (2, 3, 2), (2, 1, 2), (2, 2, 2, 2), (0, 2)]
MODES = ["torch.enable_grad()"] * 14 + ["torch.no_grad()"] * 2 + ["torch.inference_mode()"]
REFUSALS = (RuntimeError, IndexError, ValueError)


def values(library, shape, seed, is_complex):
    numbers = np.sin(seed + 1.7 * np.arange(2 * math.prod(shape))) + 0.25
    numbers = (numbers.view(complex) if is_complex else numbers[::2]).reshape(shape)
    return library.tensor(numbers, device=under_test() if library is rl else "cpu")


def gradients(library, output, leaves, seed):
    """First and second derivatives of a weighted sum, with zeros for what is unused."""

    def score(tensor, seed):
        weighted = (tensor * values(library, tuple(tensor.shape), seed, tensor.is_complex())).sum()
        return weighted.real if weighted.is_complex() else weighted

    options = {"retain_graph": True, "allow_unused": True}
    first = library.autograd.grad(score(output * output, seed), leaves, create_graph=True, **options)
    live = [score(each, seed + 1) for each in first if each is not None and each.requires_grad]
    second = library.autograd.grad(sum(live), leaves, **options) if live else [None] * len(leaves)
    return [
        library.zeros_like(leaf) if each is None else each
        for each, leaf in zip((*first, *second), leaves * 2, strict=True)
    ]


class Interpreter:
    def __init__(self, library):
        helpers = {each.__name__: functools.partial(each, library) for each in (values, gradients)}
        self.names = {"torch": library, **helpers}
        self.error = None

    def run(self, line, watched):
        """What can be seen after the line: of the variables `watched`, or of its refusal."""
        try:
            exec(line, self.names)
        except REFUSALS as error:
            self.error = error
            return next(kind for kind in REFUSALS if isinstance(error, kind)).__name__
        return [self.describe(self.names[name]) for name in watched]

    def describe(self, value):
        if isinstance(value, list):
            return [each.numpy(force=True).copy() for each in value]
        if isinstance(value, bool):
            return value
        base = next((name for name, each in self.names.items() if each is value._base is not None), None)
        strides = [stride for size, stride in zip(value.shape, value.stride(), strict=True) if size > 1]
        geometry = (tuple(value.shape), str(value.dtype), (strides, value.storage_offset()) if value.numel() else None)
        flags = (value._is_view(), base, value.requires_grad, value.is_conj(), value.is_neg(), value.is_inference())
        return [repr((geometry, flags)), value.numpy(force=True).copy()]


def is_same(ours, theirs):
    if isinstance(theirs, list):
        return isinstance(ours, list) and len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(theirs, np.ndarray):
        return ours.shape == theirs.shape and bool(
            (abs(ours - theirs) <= 1e-9 * (1 + abs(theirs).max(initial=0))).all()
        )
    return ours == theirs


def places(tensor):
    """The byte at which each real number in a PyTorch tensor starts."""
    found = np.array(tensor.storage_offset())
    for size, stride in zip(tensor.shape, tensor.stride(), strict=True):
        found = np.add.outer(found, np.arange(size) * stride)
    return np.add.outer(found.ravel() * tensor.element_size(), np.arange(0, tensor.element_size(), 8)).ravel().tolist()


def repeats_elements(tensor):
    return not tensor.is_contiguous() and len(set(found := places(tensor))) < len(found)


def share_storage(first, second):
    return first.untyped_storage()._cdata == second.untyped_storage()._cdata


def is_needless_refusal(line, message):
    """Listed departures: backward after `detach_`, through an empty view, or of a complex fill with a real."""
    faults = ("detached in-place", "new_fn INTERNAL ASSERT", "last dimension with stride 1", "grad_is_complex")
    return ("gradients(" in line and any(each in message for each in faults)) or faults[1] in message


class Program:
    """Each method adds a line, chosen with `pick`, and checks that both libraries make the same of it."""

    def __init__(self, hides_history=True):
        self.modes, self.hides_history = MODES if hides_history else MODES[:1], hides_history
        self.oracle, self.subject = Interpreter(torch), Interpreter(rl)
        self.lines, self.tensors, self.leaves, self.reinterpreted = [], [], [], []
        self.is_over = False

    def _add(self, line, watched, *, mode=MODES[0], oracle_line=None, expected=None):
        if self.is_over or ("detach" in line and not self.hides_history):
            return False
        line, oracle_line = (
            each and f"with {mode}: {each}" if mode != MODES[0] else each for each in (line, oracle_line)
        )
        expected = expected or self.oracle.run(oracle_line or line, watched)
        if expected == "RuntimeError" and str(self.oracle.error).startswith("a leaf") and watched:
            # A listed departure: PyTorch takes a view for a leaf until its grad_fn has been looked at.
            self.oracle.run(f"{watched[0]}.grad_fn", [])
            expected = self.oracle.run(oracle_line or line, watched)
        if expected == "RuntimeError" and is_needless_refusal(line, str(self.oracle.error)):
            self.is_over = True
            return False
        self.lines.append((line, watched, expected))
        self._check(self.subject, len(self.lines) - 1, "eagerly")
        return not isinstance(expected, str)

    def _check(self, interpreter, index, how):
        line, watched, expected = self.lines[index]
        seen = interpreter.run(line, watched)
        if not is_same(seen, expected):
            errors = [
                repr(each.error)
                for each, what in ((interpreter, seen), (self.oracle, expected))
                if isinstance(what, str)
            ]
            text = "\n".join(line for line, _, _ in self.lines[: index + 1])
            raise AssertionError(f"{text}\n{how}, rushlight gives {seen}\nand PyTorch {expected}\n{errors}")

    def _define(self, expression, mode=MODES[0]):
        name = f"t{len(self.lines)}"
        if self._add(f"{name} = {expression}", [name], mode=mode):
            self.tensors.append(name)
            return name
        return None

    def _choose(self, pick):
        name = pick.choice(self.tensors[-3:] if pick.random() < 0.6 else self.tensors)
        return name, self.oracle.names[name]

    def _leaf(self, pick, shape, is_complex, requires_grad):
        name = self._define(f"values({shape}, {pick.randrange(99)}, {is_complex}).requires_grad_({requires_grad})")
        if name and requires_grad:
            self.leaves.append(name)
        return name

    def create(self, pick):
        name = self._leaf(pick, pick.choice(SHAPES), pick.random() < 0.25, pick.random() < 0.75)
        if pick.random() < 0.85:
            self._define(f"{name}.clone()")
            self.tensors = [each for each in self.tensors if each != name or pick.random() < 0.15]

    def view(self, pick):
        name, tensor = self._choose(pick)
        expression = pick.choice(view_expressions(pick, tensor)).replace("#", name)
        mode = pick.choice(self.modes)
        if (made := self._define(expression, mode)) and (
            tensor.is_complex() or "complex" in expression or "_neg" in expression
        ):
            self.reinterpreted.append(self.oracle.names[made])

    def compute(self, pick):
        name, tensor = self._choose(pick)
        other = self._operand(pick, tensor)
        choices = [
            "#.clone()",
            "# * 1.5",
            "#.tanh()" * (not tensor.is_complex()) or "-#",
            f"# * {other}",
            f"# + {other}",
        ]
        self._define(pick.choice(choices).replace("#", name), pick.choice(self.modes))

    def _operand(self, pick, tensor):
        """A tensor that broadcasts to `tensor`, and is complex only if it is."""
        fitting = [
            name
            for name in self.tensors
            if (each := self.oracle.names[name]).shape == tensor.shape[tensor.ndim - each.ndim :]
            and each.is_complex() <= tensor.is_complex()
        ]
        if pick.random() < 0.5:
            return pick.choice(fitting)
        return self._leaf(pick, tuple(tensor.shape)[pick.randrange(2) :], tensor.is_complex(), pick.random() < 0.6)

    def write(self, pick):
        name, tensor = self._choose(pick)
        if self.is_over:
            return
        other = self._operand(pick, tensor)
        source = self.oracle.names[other]
        overlaps = share_storage(tensor, source) and not set(places(tensor)).isdisjoint(places(source))
        calls = ["add_(@)", "copy_(@)", "sub_(@, alpha=0.5)", "mul_(0.7)", "neg_()", "zero_()", "fill_(0.3)"]
        calls += ["mul_(@)"] * 3 * (not overlaps) + ["tanh_()"] * (not tensor.is_complex())
        calls += ["fill_(@)"] * (not source.ndim)
        call, mode = pick.choice(calls), pick.choice(self.modes)
        line = f"{name}.{call.replace('@', other)}"
        if repeats_elements(tensor):
            if not call.startswith(("zero_", "fill_")):  # departure 2
                self._add(line, [], mode=mode, expected="RuntimeError")
                return
            if tensor.requires_grad or source.requires_grad or tensor.is_conj() or tensor.is_neg():
                return  # PyTorch cannot differentiate these, and test_views.py checks ours
        elif tensor._base is not None and repeats_elements(tensor._base):
            return
        # Departures 1 and 2. PyTorch's `fill_` takes a view that repeats elements only with a number.
        read_first = f"{other}.item()" if repeats_elements(tensor) else f"{other}.clone()" if overlaps else other
        oracle_line = f"{name}.{call.replace('@', read_first)}"
        if not self._add(line, [name], mode=mode, oracle_line=oracle_line):
            self.is_over |= tensor.is_inference()  # PyTorch refuses this only after it has written

    def rearrange(self, pick):
        name, tensor = self._choose(pick)
        # PyTorch's replay forgets these changes, in the view or in its base: see test_views.py.
        if any(share_storage(tensor, each) for each in self.reinterpreted) or tensor.is_inference():
            return
        first, second = (pick.randrange(max(tensor.ndim, 1)) for _ in range(2))
        call = pick.choice([f"transpose_({first}, {second})", f"unsqueeze_({first})", "squeeze_()", "detach_()"])
        if call != "detach_()" or name not in self.leaves:
            self._add(f"{name}.{call}", [name])

    def inspect(self, pick):
        name, _ = self._choose(pick)
        self._add(f"is_leaf = {name}.grad_fn is None", ["is_leaf", name])

    def differentiate(self, pick):
        name, _ = self._choose(pick)
        leaves = [each for each in self.leaves if self.oracle.names[each].requires_grad]
        if leaves:
            self._add(f"found = gradients({name}, [{', '.join(leaves)}], {pick.randrange(99)})", ["found"])

    def finish(self):
        """Look at every tensor, and then run the whole program again in the other ways."""
        self._add("pass", list(self.tensors))

        def run_again(how, context=contextlib.nullcontext, transform=lambda function: function):
            interpreter = Interpreter(rl)
            with context():
                transform(lambda: [self._check(interpreter, index, how) for index in range(len(self.lines))])()
            for name in self.tensors:
                assert is_same(*(each.describe(each.names[name]) for each in (interpreter, self.subject))), (how, name)

        run_again("with view replay", context=lambda: rl.autograd._force_original_view_tracking(True))
        remove = ("mutations", "mutations_and_views")[len(self.lines) % 2]
        run_again(f"with no {remove}", transform=functools.partial(rl.func.functionalize, remove=remove))


def view_expressions(pick, tensor):
    """Views of the tensor `#`, nearly all of them valid."""
    shape, ndim = tuple(tensor.shape), tensor.ndim
    dim, other = pick.randrange(max(ndim, 1)), pick.randrange(max(ndim, 1))
    size = shape[dim] if ndim else 1
    start, step = pick.randrange(size + 1), pick.choice([1, 1, 2])
    found = ["#[...]", "#.detach()", f"#.unsqueeze({dim})", "#.squeeze()", "#.view(-1)", "#.reshape(-1)", "#.flatten()"]
    found += ["#.contiguous()", f"#.expand(2, *{shape})", f"#.transpose({dim}, {other})", "torch._neg_view(#)"]
    if ndim:
        index, before = pick.randrange(max(size, 1)), ":, " * dim
        found += [f"#[{before}{start}::{step}]", f"#[{before}:{start}]", f"#.select({dim}, {index})"] * 2
        found += [f"#.permute({pick.sample(range(ndim), ndim)})", f"#.unfold({dim}, {min(size, 2)}, {step})"]
        found += [
            f"#.chunk(2, {dim})[-1]",
            f"#.tensor_split(2, {dim})[0]",
            f"#.movedim({dim}, {other})",
            "#.reshape(-1, 2)",
        ]
        found += [f"#.unbind({dim})[{index}]", f"#.narrow({dim}, {index}, 1)"] * bool(size)
    if ndim > 1 and dim != other:
        found += [f"#.diagonal({pick.randrange(-1, 2)}, {dim}, {other})", "#.mT", "#.mH"] * 2
    if tensor.is_contiguous() and tensor.numel() > 3:  # these stay within the tensor, where PyTorch is right
        found += [f"#.as_strided((2, 2), ({step}, 1))", f"#.as_strided((2,), (2,), {tensor.storage_offset() + 1})"]
    if tensor.is_complex():
        found += ["#.conj()", "#.real", "#.imag", "torch.view_as_real(#)", "#.resolve_conj()"] * 2
    elif shape[-1:] == (2,):
        found += ["torch.view_as_complex(#)"] * 3
    return found


STEPS = {"create": 1, "view": 8, "compute": 2, "write": 6, "rearrange": 1, "inspect": 1, "differentiate": 2}


def program_from(seed, **options):
    pick, program = random.Random(seed), Program(**options)
    program.create(pick)
    for step in pick.choices(list(STEPS), list(STEPS.values()), k=pick.randrange(3, 12)):
        getattr(program, step)(pick)
    program.differentiate(pick)
    return program


def main(count, first=0):
    warnings.simplefilter("ignore")
    failures = 0
    for seed in range(first, first + count):
        try:
            program_from(seed).finish()
        except Exception as error:
            failures += 1
            print(f"# seed {seed}\n{type(error).__name__}: {error}\n", flush=True)
    print(f"{count} programs, {failures} differences")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
