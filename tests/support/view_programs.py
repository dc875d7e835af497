"""Random programs of views and writes, run line by line on PyTorch and rushlight together.

    python -m tests.support.view_programs COUNT [FIRST_SEED]

runs many of them from plain seeds, which is several times quicker than through Hypothesis.
RUSHLIGHT_TEST_DEVICE names a device to run them on.
"""

import contextlib
import functools
import random
import re
import sys
import warnings
from unittest import mock

import numpy as np
import torch

import rushlight as rl
from tests.support.devices import under_test
from tests.support.view_interpreter import STALE_VIEW, Interpreter, reason_of, values

__all__ = ["STEPS", "Interpreter", "Program", "program_from", "values"]

SHAPES = [(), (4,), (6,), (2, 3), (3, 3), (4, 2), (1, 4), (2, 3, 2), (2, 1, 2), (2, 2, 2, 2), (0, 2)]
MODES = ["torch.enable_grad()"] * 14 + ["torch.no_grad()"] * 2 + ["torch.inference_mode()"]

# Each of these sends a program down other paths of autograd, and must change nothing that it can see.
OTHER_PATHS = {
    "with small gradients added in place": lambda: mock.patch(
        "rushlight._autograd.engine._ELEMENTS_TO_ADD_IN_PLACE", 0
    ),
    "with saved-tensor hooks": lambda: rl.autograd.graph.saved_tensors_hooks(lambda each: each, lambda each: each),
    "with anomaly detection": lambda: rl.autograd.detect_anomaly(),
}


def is_same(ours, theirs):
    if isinstance(theirs, list):
        return isinstance(ours, list) and len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(theirs, np.ndarray):
        return ours.shape == theirs.shape and bool(
            (abs(ours - theirs) <= 1e-9 * (1 + abs(theirs).max(initial=0))).all()
        )
    if isinstance(ours, str) and isinstance(theirs, str) and (STALE_VIEW in ours) != (STALE_VIEW in theirs):
        return bool(reason_of(ours) and reason_of(theirs))  # the line has two faults, and either may be named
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


class Program:
    """Each method adds a line, chosen with `pick`, and checks that both libraries make the same of it."""

    def __init__(self, hides_history=True, extends_autograd=False, passes_sparse=False):
        """With `hides_history` off the program is smooth, and all that it does is recorded.

        With `extends_autograd` it also has hooks and custom Functions, which need the names of an `Interpreter`.
        With `passes_sparse` some of its views are the values of sparse tensors.
        """
        self.modes, self.hides_history = MODES if hides_history else MODES[:1], hides_history
        self.extends_autograd, self.passes_sparse = extends_autograd, passes_sparse
        self.oracle, self.subject = Interpreter(torch), Interpreter(rl)
        self.lines, self.tensors, self.leaves, self.reinterpreted, self.hooked = [], [], [], [], []
        # PyTorch gives the saved result of a Function that wrote to a view a history that passes neither the view nor
        # its base. So a program has either such a write, or hooks and gradients of tensors that are no leaves.
        self.has_function_on_view = False
        self.is_over = False
        self.oracle_lines = {}
        self.rearranged_with_hooks = []

    def _add(self, line, watched, *, mode=MODES[0], oracle_line=None):
        if self.is_over or ("detach" in line and not self.hides_history):
            return False
        line, oracle_line = (
            each and f"with {mode}: {each}" if mode != MODES[0] else each for each in (line, oracle_line)
        )
        expected = self.oracle.run(oracle_line or line, watched)
        if isinstance(expected, str) and str(self.oracle.error).startswith("a leaf") and watched:
            # A listed departure: PyTorch takes a view for a leaf until its grad_fn has been looked at.
            self.oracle.run(f"{watched[0]}.grad_fn", [])
            expected = self.oracle.run(oracle_line or line, watched)
        if isinstance(expected, str) and self._is_needless_refusal(line, str(self.oracle.error)):
            self._add_without_oracle(line, watched)
            return False
        self.oracle_lines[len(self.lines)] = oracle_line or line
        self.lines.append((line, watched, expected))
        self._check(self.subject, len(self.lines) - 1, "eagerly")
        return not isinstance(expected, str)

    def _is_needless_refusal(self, line, message):
        """Listed departures: backward after `detach_`, through an empty view, or of a complex fill with a real.

        PyTorch also runs the node of an input that is no leaf, and so checks what that saved.
        """
        faults = ["detached in-place", "last dimension with stride 1", "grad_is_complex"]
        if "with inputs" in line and not set(re.findall(r"t\d+", line.split("], [")[1])) <= set(self.leaves):
            faults.append("modified by an inplace operation")
        return "new_fn INTERNAL ASSERT" in message or ("gradients(" in line and any(each in message for each in faults))

    def _add_without_oracle(self, line, watched):
        """The line must run, or be refused for a documented reason. The other ways to run it must then agree."""
        seen = self.subject.run(line, watched)
        self.lines.append((line, watched, seen))
        assert not isinstance(seen, str) or reason_of(seen), f"{self.text()}\nrushlight raises {self.subject.error!r}"
        self.is_over = True

    def _add_refused(self, line):
        seen = self.subject.run(line, [])
        self.lines.append((line, [], seen))
        assert reason_of(seen), f"{self.text()}\nrushlight gives {seen}, and must refuse"

    def text(self):
        return "\n".join(line for line, _, _ in self.lines)

    def _seen_by_pytorch_with_view_replay(self, index):
        """Replay keeps an empty view's gradient in the graph, which `as_strided` does not, in both libraries."""
        oracle = Interpreter(torch)
        with torch.autograd._force_original_view_tracking(True):
            return [oracle.run(self.oracle_lines.get(at, "pass"), self.lines[at][1]) for at in range(index + 1)][-1]

    def _check(self, interpreter, index, how):
        line, watched, expected = self.lines[index]
        seen = interpreter.run(line, watched)
        if how == "with view replay" and not is_same(seen, expected):
            expected = self._seen_by_pytorch_with_view_replay(index)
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
        is_plain = tensor.ndim and not (tensor.is_conj() or tensor.is_neg() or repeats_elements(tensor))
        if self.passes_sparse and is_plain and pick.random() < 0.4:
            expression = f"sparse_values({name}, {pick.choice(['coo', 'csr', 'csc'])!r}, {pick.random() < 0.5})"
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
        choices += ["passed_on(#)", f"two_results(#)[{pick.randrange(2)}]"] * self.extends_autograd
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
        whole = tensor if tensor._base is None else tensor._base
        if self.is_over or (whole.retains_grad and whole.output_nr):  # PyTorch fails an assertion at such a write
            return
        other = self._operand(pick, tensor)
        source = self.oracle.names[other]
        overlaps = share_storage(tensor, source) and not set(places(tensor)).isdisjoint(places(source))
        calls = ["add_(@)", "copy_(@)", "sub_(@, alpha=0.5)", "mul_(0.7)", "neg_()", "zero_()", "fill_(0.3)"]
        calls += ["mul_(@)"] * 3 * (not overlaps) + ["tanh_()"] * (not tensor.is_complex())
        calls += ["fill_(@)"] * (not source.ndim) + self._writes_that_save(pick, tensor, overlaps)
        call, mode = pick.choice(calls), pick.choice(self.modes)
        self.has_function_on_view |= call == "squash_(#)" and tensor._is_view()
        template = call.replace("#", name) if "#" in call else f"{name}.{call}"
        line = template.replace("@", other)
        if repeats_elements(tensor):
            if not call.startswith(("zero_", "fill_")):  # departure 2
                self._add_refused(f"{name}.mul_({other})")
                return
            if tensor.requires_grad or source.requires_grad or tensor.is_conj() or tensor.is_neg():
                return  # PyTorch cannot differentiate these, and test_views.py checks ours
        elif tensor._base is not None and repeats_elements(tensor._base):
            return
        # Departures 1 and 2. PyTorch's `fill_` takes a view that repeats elements only with a number.
        read_first = f"{other}.item()" if repeats_elements(tensor) else f"{other}.clone()" if overlaps else other
        oracle_line = template.replace("@", read_first)
        if oracle_line.endswith("].exp_()"):  # PyTorch gives the saved result its view's history only while that lives
            oracle_line = f"(kept{len(self.lines)} := {oracle_line.removesuffix('.exp_()')}).exp_()"
        if not self._add(line, [name], mode=mode, oracle_line=oracle_line):
            # PyTorch refuses an inference tensor only after it has written, and so does any Function.
            self.is_over |= tensor.is_inference() or call == "squash_(#)"

    def _writes_that_save(self, pick, tensor, overlaps):
        """Writes whose derivatives need the result, the old values or an index."""
        calls = ["sigmoid_()"] * (not tensor.is_complex()) + ["addcmul_(@, @, value=0.5)"] * (not overlaps)
        calls += ["relu_()"] * (self.hides_history and not tensor.is_complex())
        is_observed = tensor.retains_grad or (self.hooked and tensor._is_view())  # PyTorch would also clear `.grad`
        if self.extends_autograd and not tensor.is_complex() and not is_observed:
            calls += ["squash_(#)"] * 2
        if (abs(tensor.numpy(force=True)) < 1.5).all():  # larger numbers would soon overflow
            calls += ["exp_()", "exp_()", "sin_()", "pow_(2)"]
        if tensor.ndim and tensor.numel():
            row = pick.randrange(len(tensor))
            calls += [f"cumsum_({pick.randrange(tensor.ndim)})", f"#[[{row}]] = 0.3", f"#[[{row}]] *= 0.7"]
            calls += [f"#[{row}] = 0.3", f"#[{row}:].exp_()" if "exp_()" in calls else f"#[{row}:].neg_()"]
        return calls

    def rearrange(self, pick):
        name, tensor = self._choose(pick)
        # PyTorch's replay forgets these changes, in the view or in its base: see test_views.py.
        if any(share_storage(tensor, each) for each in self.reinterpreted) or tensor.is_inference():
            return
        if tensor.retains_grad:  # PyTorch leaves it with the old layout, and fails an assertion at the next write
            return
        first, second = (pick.randrange(max(tensor.ndim, 1)) for _ in range(2))
        call = pick.choice([f"transpose_({first}, {second})", f"unsqueeze_({first})", "squeeze_()", "detach_()"])
        if call != "detach_()" or name not in self.leaves:
            self._add(f"{name}.{call}", [name])
            if any(tensor is each for each in self.hooked):
                self.rearranged_with_hooks.append(tensor)

    def inspect(self, pick):
        name, _ = self._choose(pick)
        self._add(f"is_leaf = {name}.grad_fn is None", ["is_leaf", name])

    def observe(self, pick):
        name, tensor = self._choose(pick)
        if not self.extends_autograd or self.has_function_on_view:
            return
        if any(tensor is each for each in self.rearranged_with_hooks):
            return  # A listed departure: PyTorch would give a new hook the gradient of the old layout.
        if not self._add(f"is_leaf = {name}.grad_fn is None", ["is_leaf"]):
            return
        if (
            tensor.grad_fn is not None or name in self.leaves
        ):  # PyTorch crashes on a view with nowhere to send a gradient
            self.hooked.append(tensor)
            self._add(pick.choice([f"{name}.retain_grad()", f"add_hook({name})"]), [name])

    def differentiate(self, pick, keeps_graph=True):
        """PyTorch always keeps its graph, so it vouches for the values whichever nodes rushlight frees."""
        names = self.oracle.names
        outputs = [self._choose(pick)[0] for _ in range(pick.choice([1, 1, 2]))]
        inputs = [each for each in self.leaves if names[each].requires_grad]
        if inputs and pick.random() < 0.3 and not self.has_function_on_view:
            name, tensor = self._choose(pick)
            # A listed departure: whether PyTorch's `grad` gives what a hook returned depends on the other inputs.
            if tensor.requires_grad and not any(tensor is each for each in self.hooked):
                inputs = [*pick.sample(inputs, pick.randrange(len(inputs) + 1)), name]
        if not inputs:
            return
        order, way = pick.choice([1, 1, 2, 2, 2, 3]), pick.choice(["grad", "grad", "backward", "backward with inputs"])
        if way == "backward with inputs":
            self.hooked += [
                names[each] for each in inputs if each not in self.leaves
            ]  # they now retain their gradients
        tensors = f"[{', '.join(outputs)}], [{', '.join(inputs)}]"
        call = f"found, is_unused = gradients({tensors}, {pick.randrange(99)}, {order}, {way!r}"
        watched = ["found", "is_unused", "hook_totals", *inputs]
        if not self._add(f"{call}, {keeps_graph})", watched, oracle_line=f"{call}, True)") and way != "grad":
            self.is_over = True  # a pass that fails leaves some gradients behind, and which is not specified
        self.is_over |= not keeps_graph

    def finish(self):
        """Look at every tensor, and then run the whole program again in the other ways."""
        self._add("pass", list(self.tensors))

        def run_again(how, context=contextlib.nullcontext, transform=lambda function: function):
            interpreter = Interpreter(rl)
            with context():
                transform(lambda: [self._check(interpreter, index, how) for index in range(len(self.lines))])()
            for name in self.tensors:
                ours, first = (each.describe(each.names[name])[:2] for each in (interpreter, self.subject))
                assert is_same(ours, first), f"{self.text()}\n{how}, {name} ends as {ours} and not as {first}"

        run_again("with view replay", context=lambda: rl.autograd._force_original_view_tracking(True))
        run_again(*list(OTHER_PATHS.items())[len(self.lines) % len(OTHER_PATHS)])
        remove = ("mutations", "mutations_and_views")[len(self.lines) % 2]
        if self.passes_sparse:
            return  # `functionalize` refuses sparse tensors.
        run_again(f"with no {remove}", transform=functools.partial(rl.func.functionalize, remove=remove))

    def conclude(self, pick):
        """Look at every tensor, and take a last derivative, which frees the graph."""
        self._add("pass", list(self.tensors))
        self.differentiate(pick, keeps_graph=False)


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


STEPS = {
    "create": 1,
    "view": 8,
    "compute": 2,
    "write": 7,
    "rearrange": 1,
    "inspect": 1,
    "observe": 2,
    "differentiate": 2,
}


def program_from(seed, **options):
    pick, program = random.Random(seed), Program(**options)
    program.create(pick)
    for step in pick.choices(list(STEPS), list(STEPS.values()), k=pick.randrange(3, 12)):
        getattr(program, step)(pick)
    program.conclude(pick)
    return program


def main(count, first=0):
    warnings.simplefilter("ignore")
    failures = 0
    for seed in range(first, first + count):
        try:
            program_from(seed, extends_autograd=True, passes_sparse=seed % 4 == 3 and under_test() == "cpu").finish()
        except Exception as error:
            failures += 1
            print(f"# seed {seed}\n{type(error).__name__}: {error}\n", flush=True)
    print(f"{count} programs, {failures} differences")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
