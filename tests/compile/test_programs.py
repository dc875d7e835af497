"""Random programs give their plain results when they are compiled."""

import pytest

from tests.support import fusion_programs
from tests.support.depth import by_depth


@pytest.mark.parametrize("first", range(0, by_depth(200, 2000), 50))
def test_large_programs_in_both_ways(first):
    for seed in range(first, first + 50):
        fusion_programs.check(seed)


@pytest.mark.parametrize("first", range(0, by_depth(600, 6000), 100))
def test_small_programs_replayed(first):
    for seed in range(first, first + 100):
        fusion_programs.check(seed, is_small=True)


def test_a_returned_view_whose_history_is_lost_is_no_error():
    fusion_programs.check(5159, is_small=True)  # It returns a chunk of a tensor that it then writes.
