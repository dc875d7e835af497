"""The libraries that are built on PyTorch, unchanged, give under rushlight what they give under it."""

import pickle
import sys
from pathlib import Path

import pytest

from tests.libraries.ecosystem import TASKS
from tests.support.depth import by_depth
from tests.support.hub import folder_of
from tests.support.processes import python
from tests.support.results import difference

# The Makefile keeps them in an environment of their own.
INTERPRETER = Path(sys.prefix, "libraries/bin/python")

pytestmark = pytest.mark.skipif(not INTERPRETER.exists(), reason="`make test` installs the libraries")


def results_of(output, names, launcher):
    python(*launcher, Path(__file__).with_name("ecosystem.py"), output, *names, interpreter=INTERPRETER)
    return pickle.loads(output.read_bytes())


# Importing a library takes longer than its task does, so `make test` has those that need no model share a process.
@pytest.mark.parametrize(
    "names",
    by_depth([[name for name in TASKS if not TASKS[name][1]]], [[name] for name in TASKS]),
    ids=lambda names: names[0],
)
def test_a_first_task_gives_the_same_results(names, tmp_path):
    for model in (model for name in names for model in TASKS[name][1]):
        folder_of(model, ["config.json"])
    ours, theirs = (results_of(tmp_path / "out", names, launcher) for launcher in (["-m", "rushlight", "run"], []))
    pairs = [(name, *pair) for name in names for pair in zip(ours[name], theirs[name], strict=True)]
    assert [(name, fault) for name, *pair in pairs if (fault := difference(*pair))] == []


def test_torchvisions_compiled_parts_raise_by_name():
    program = """
import rushlight
rushlight.install_as_torch()
import pytest, torch, torchvision

images, boxes = torch.ones(1, 1, 4, 4), torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6]])
with pytest.raises(NotImplementedError, match="torchvision::roi_align is not available"):
    torchvision.ops.roi_align(images.requires_grad_(), [boxes], 2)
with pytest.raises(NotImplementedError, match="torchvision::deform_conv2d is not available"):
    torchvision.ops.deform_conv2d(images, torch.ones(1, 2, 4, 4), torch.ones(1, 1, 1, 1))
with pytest.raises(NotImplementedError, match="decode_png is not available.*Pillow"):
    torchvision.io.decode_png(torch.ones(4, dtype=torch.uint8))
with torch.autocast("cpu"):
    assert torchvision.ops.nms(boxes.bfloat16(), torch.tensor([0.5, 0.9, 0.1]), 0.5).tolist() == [1, 2]
assert torchvision.ops.nms(boxes[:0], torch.ones(0), 0.5).shape == (0,)
try:
    import torchvision._C
except ImportError as error:
    print(error)
"""
    done = python("-c", program, interpreter=INTERPRETER)
    assert done.stdout == "torchvision._C was not loaded: it is compiled against PyTorch, and cannot run on rushlight\n"
