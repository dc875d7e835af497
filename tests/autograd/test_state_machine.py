"""Random chains of views, writes, modes and derivatives, on rushlight and PyTorch together."""

import itertools
import random

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import rushlight as rl
from rushlight.autograd import forward_ad
from tests.support.depth import by_depth
from tests.support.devices import under_test
from tests.support.view_interpreter import Interpreter, gradients, reason_of, score, values
from tests.support.view_programs import STEPS, Program, program_from
from tests.support.vmap import looped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

picks = st.randoms(use_true_random=False)


class ViewsAndWrites(RuleBasedStateMachine):
    @initialize(pick=picks)
    def start(self, pick):
        self.program = Program(extends_autograd=True, passes_sparse=pick.random() < 0.3 and under_test() == "cpu")
        self.pick = random.Random(pick.randrange(1000))
        self.program.create(pick)

    @rule(step=st.sampled_from([step for step, weight in STEPS.items() for _ in range(weight)]), pick=picks)
    def advance(self, step, pick):
        getattr(self.program, step)(pick)

    def teardown(self):
        if hasattr(self, "program"):
            self.program.conclude(self.pick)
            self.program.finish()


TestViewsAndWrites = ViewsAndWrites.TestCase
TestViewsAndWrites.settings = settings(max_examples=by_depth(75, 500), stateful_step_count=15, phases=[Phase.generate])


def test_programs_from_plain_seeds():
    for seed in range(by_depth(200, 2000)):
        program_from(seed, extends_autograd=True).finish()


@pytest.mark.skipif(under_test() != "cpu", reason="sparse tensors are only on the CPU")
def test_programs_that_write_through_the_values_of_sparse_tensors():
    for seed in range(by_depth(100, 2000)):
        program_from(seed, extends_autograd=True, passes_sparse=True).finish()


def outcome(program, vary):
    """Every tensor and gradient of a program, where `vary(value, direction)` replaces each input."""
    interpreter = Interpreter(rl)
    interpreter.names["values"] = lambda shape, seed, kind: vary(
        values(rl, shape, seed, kind), values(rl, shape, -seed, kind)
    )
    for line, _, expected in program.lines:
        assert isinstance(interpreter.run(line, []), str) == isinstance(expected, str), (line, interpreter.error)
    return [interpreter.names[name] for name in program.tensors] + interpreter.names.get("found", [])


def test_forward_mode_of_random_programs_and_of_their_gradients_is_their_finite_difference():
    def with_tangent(value, direction):
        return forward_ad.make_dual(value, direction).clone()

    for seed in range(by_depth(150, 600)):
        program = program_from(seed, hides_history=False)
        ahead, behind = (outcome(program, lambda x, v, step=step: x + step * v) for step in (1e-6, -1e-6))
        with forward_ad.dual_level():
            duals = outcome(program, with_tangent)
            with rl.no_grad():
                tangents = [forward_ad.unpack_dual(each).tangent for each in duals]
        ahead, behind = ([each.detach() for each in side] for side in (ahead, behind))
        text = "\n".join(line for line, _, _ in program.lines)
        for tangent, first, second in zip(tangents, ahead, behind, strict=True):
            found = rl.zeros_like(first) if tangent is None else tangent
            rl.testing.assert_close(found, (first - second) / 2e-6, rtol=1e-5, atol=1e-5, msg=text)


def test_reverse_mode_of_random_programs_is_their_finite_difference():
    """This holds for the programs that PyTorch refuses too, and would catch a mistake that both libraries make."""

    def run(lines, step):
        interpreter = Interpreter(rl)
        leaves, directions = [], []
        for line in lines:
            interpreter.run(line, [])
            if line.endswith("requires_grad_(True)"):
                leaves.append(leaf := interpreter.names[line.split()[0]])
                directions.append(values(rl, tuple(leaf.shape), -len(leaves), leaf.is_complex()))
                leaf.data += step * directions[-1]
        return interpreter.names, leaves, directions

    def along(grads, directions):
        return sum((grad.conj() * each).sum().real.item() for grad, each in zip(grads, directions, strict=True))

    compared = 0
    for seed in range(by_depth(150, 600)):
        program = program_from(seed, hides_history=False, extends_autograd=True)
        ran = [line for line, _, seen in program.lines if not isinstance(seen, str)]
        lines = [line for line in ran if "gradients(" not in line and "add_hook(" not in line]
        name = program.tensors[-1 - seed % 2 * (len(program.tensors) // 2)]
        names, leaves, directions = run(lines, 0)
        if not leaves:
            continue
        try:
            found, _ = gradients(rl, [names[name]], leaves, seed, 2, "grad", False)
        except RuntimeError as error:
            if reason_of(error) is None:
                raise
            continue
        sides = []
        for step in (1e-6, -1e-6):
            names, moved, _ = run(lines, step)
            first, _ = gradients(rl, [names[name]], moved, seed, 1, "grad", False)
            sides.append([score(rl, [names[name] * names[name]], seed).item(), score(rl, first, seed + 1).item()])
        expected = [(ahead - behind) / 2e-6 for ahead, behind in zip(*sides, strict=True)]
        slopes = [along(found[: len(leaves)], directions), along(found[len(leaves) :], directions)]
        assert slopes == pytest.approx(expected, rel=1e-5, abs=1e-5), program.text()
        compared += 1
    assert compared > by_depth(75, 300)


def test_random_programs_under_vmap_equal_a_loop():
    """Some inputs are mapped, so the others are filled as the program writes to them."""
    for seed in range(by_depth(150, 1500)):
        program = program_from(seed, hides_history=False)

        def run(step, program=program, seed=seed):
            is_mapped = itertools.cycle([True, seed % 2 == 0])
            found = outcome(program, lambda value, direction: value + step * direction if next(is_mapped) else value)
            return [each.detach().clone() for each in found]

        if not any("gradients(" in line and "'grad'" not in line for line, _, _ in program.lines):
            steps, text = rl.tensor([0.0, 0.01], dtype=rl.float64), "\n".join(line for line, _, _ in program.lines)
            rl.testing.assert_close(rl.vmap(run)(steps), looped(run)(steps), msg=text)
