"""Random chains of views, writes, modes and derivatives, on rushlight and PyTorch together."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from tests.support.view_programs import STEPS, Program, run_seed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

picks = st.randoms(use_true_random=False)


class ViewsAndWrites(RuleBasedStateMachine):
    @initialize(pick=picks)
    def start(self, pick):
        self.program = Program()
        self.program.create(pick)

    @rule(step=st.sampled_from([step for step, weight in STEPS.items() for _ in range(weight)]), pick=picks)
    def advance(self, step, pick):
        getattr(self.program, step)(pick)

    def teardown(self):
        if hasattr(self, "program"):
            self.program.finish()


TestViewsAndWrites = ViewsAndWrites.TestCase
TestViewsAndWrites.settings = settings(max_examples=150, stateful_step_count=15)


def test_programs_from_plain_seeds():
    for seed in range(600):
        run_seed(seed)
