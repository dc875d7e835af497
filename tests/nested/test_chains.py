"""Random chains of operations on a ragged batch, against a loop over its components."""

import contextlib
import os
import random

import pytest

import rushlight as rl
from rushlight.autograd import forward_ad
from tests.support.depth import by_depth
from tests.support.ragged import assert_close, assert_equals_loop, batches_of_one, gradients, pattern, randn
from tests.support.ragged_chains import draw_step, run_step

CHAINS = int(os.environ.get("RUSHLIGHT_RAGGED_CHAINS", by_depth(10, 2500)))  # Each runs in two layouts.
STEPS, MOST_DIMS, MOST_ELEMENTS, WIDEST = 6, 5, 2000, 24

STARTS = [(None,), (None, 4), (None, 2, 3), (2, None, 4), (3, None), (None, None), (2, None, None), (None, 2, None)]
# The lengths of the first and the second ragged dimension.
UNEQUAL = [(3, 4), (5, 2), (2, 3)]
OTHER_LENGTHS = {
    "equal": [(3, 3)] * 3,
    "ones": [(1, 1)] * 2,
    "one component": [(4, 2)],
    "empty components": [(0, 2), (3, 0), (1, 4), (0, 0), (2, 1)],
    "only empty components": [(0, 0)] * 2,
    "no component": [],
}
MODES = {
    "no_grad": rl.no_grad,
    "inference_mode": rl.inference_mode,
    "replayed views": lambda: rl.autograd._force_original_view_tracking(True),
}

# What a step may do to the batch itself, and to the list of its components.
ALONG_THE_BATCH = {
    "x[1:]": lambda parts: parts[1:],
    "x[::-1]": lambda parts: parts[::-1],
    "x[:5:2]": lambda parts: parts[:5:2],
    "x.flip(0)": lambda parts: parts[::-1],
    "x[rl.arange(len(x)).repeat(2)]": lambda parts: parts * 2,
    "rl.cat([x, x[:1]])": lambda parts: parts + parts[:1],
}


def on_each(step, parts, weights):
    return ALONG_THE_BATCH[step](parts) if step in ALONG_THE_BATCH else [run_step(step, x, weights) for x in parts]


class Chain:
    """Steps that run on components of unequal lengths, and the pattern of each one's result."""

    def __init__(self, seed, lay):
        draw, self.lay = random.Random(seed), lay
        self.start, self.layout = draw.choice(STARTS), draw.choice([rl.strided, rl.jagged])
        self.weights = randn(4 * WIDEST, seed=99).requires_grad_()
        self.steps, self.patterns = [], []
        parts = [each.unsqueeze(0) for each in self.components(UNEQUAL)]
        batch = self.nest(self.components(UNEQUAL))
        while len(self.steps) < STEPS and batch.ndim > 1:
            step = draw.choice(list(ALONG_THE_BATCH)) if draw.random() < 0.1 else draw_step(draw, pattern(batch))
            try:
                made = on_each(step, parts, self.weights)
            except (RuntimeError, IndexError):
                continue
            if made and all(map(is_modest, made)):
                self.steps.append(step)
                with self.noted("unequal"):
                    parts, batch = made, run_step(step, batch, self.weights)
                self.patterns.append(pattern(batch)[1:])

    @contextlib.contextmanager
    def noted(self, case):
        try:
            yield
        except BaseException as error:
            error.add_note(f"{case}, from {self.start}: " + "; ".join(f"x = {step}" for step in self.steps))
            raise

    def components(self, lengths):
        shapes = [[size or next(sizes) for size in self.start] for sizes in map(iter, lengths)]
        return [randn(*shape, seed=index).requires_grad_() for index, shape in enumerate(shapes)]

    def nest(self, parts):
        if not parts:
            return self.nest(self.components(UNEQUAL))[:0]
        dims = [dim for dim, size in enumerate(self.start, 1) if size is None]
        return self.lay(rl.nested.as_nested_tensor(parts, layout=self.layout, ragged_dims=dims))

    def run(self, leaves, weights):
        """The batch and the loop's results, as far as the loop gets."""
        batch, parts = self.nest(leaves), [each.unsqueeze(0) for each in leaves]
        for step, expected in zip(self.steps, self.patterns, strict=True):
            try:
                made = on_each(step, parts, weights)
            except (RuntimeError, IndexError):
                with contextlib.suppress(RuntimeError, IndexError):
                    self.assert_makes_nothing_up(step, parts, run_step(step, batch, weights))
                break
            if not all(each.isfinite().all() for each in made):  # such as the mean of nothing
                assert_close(batches_of_one(run_step(step, batch, weights)), made)
                break
            batch, parts = run_step(step, batch, weights), made
            assert pattern(batch)[1:] == expected, f"the type of {step} depends on the lengths"
            assert batch.layout is (self.layout if None in expected else rl.strided)
        return batch, parts

    def assert_makes_nothing_up(self, step, parts, result):
        """The loop may fail where no value is asked for, as for the maximum of each of no rows."""
        assert step not in ALONG_THE_BATCH
        for part, made in zip(parts, batches_of_one(result), strict=True):
            if made.numel():
                try:
                    assert_close(made, run_step(step, part, self.weights))
                except (RuntimeError, IndexError) as error:
                    raise AssertionError(f"{step} gave values for a component that has none") from error

    def check(self, lengths):
        leaves = self.components(lengths)
        batch, parts = self.run(leaves, self.weights)
        assert_equals_loop(batch, parts, [*leaves, self.weights] * rl.is_grad_enabled())

    def check_second_derivatives(self):
        leaves = [*self.components(UNEQUAL), self.weights]
        batch, parts = self.run(leaves[:-1], self.weights)
        assert_close(*(gradients(gradients(each, leaves, create_graph=True), leaves) for each in ([batch], parts)))

    def check_tangents(self):
        def tangent(dual):
            found = forward_ad.unpack_dual(dual).tangent
            return rl.zeros_like(dual) if found is None else found

        with forward_ad.dual_level():
            primals = [each.detach() for each in (*self.components(UNEQUAL), self.weights)]
            *leaves, weights = (forward_ad.make_dual(each, each.cos()) for each in primals)
            batch, parts = self.run(leaves, weights)
            assert_equals_loop(tangent(batch), list(map(tangent, parts)))


def is_modest(part):
    is_small = part.ndim <= MOST_DIMS and part.numel() <= MOST_ELEMENTS and max(part.shape) <= WIDEST
    return is_small and part.isfinite().all()


@pytest.mark.parametrize("seed", range(CHAINS))
def test_a_chain_equals_the_loop(seed, lay):
    chain = Chain(seed, lay)
    for case, lengths in {"unequal": UNEQUAL, **OTHER_LENGTHS}.items():
        with chain.noted(case):
            chain.check(lengths)
    for case, mode in MODES.items():
        with chain.noted(case), mode():
            chain.check(UNEQUAL)
    with chain.noted("second derivatives"):
        chain.check_second_derivatives()
    with chain.noted("forward mode"):
        chain.check_tangents()
