import pytest

import rushlight as rl
from tests.support.ragged import scrambled


@pytest.fixture(params=["packed", "scrambled"])
def lay(request):
    """Runs a test on a batch as it is, and again on its non-contiguous twin."""
    return scrambled if request.param == "scrambled" else lambda batch: batch


@pytest.fixture
def nest(lay):
    """Makes a batch, with history, from tensors or lists."""
    return lambda parts, **options: lay(rl.nested.as_nested_tensor(list(map(rl.as_tensor, parts)), **options))
