import importlib.util
import re

import numpy as np
import pytest

from tests.support.processes import ROOT, python

EXAMPLE = ROOT / "examples/train_gpt.py"
TEXT = "Ünïcode — and more.\nA second line, long enough to train on for a step or two.\n" * 3


@pytest.fixture(scope="module")
def example():
    spec = importlib.util.spec_from_file_location("train_gpt", EXAMPLE)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_first_losses_are_pytorchs(tmp_path):
    on_pytorch = tmp_path / "train_gpt.py"
    on_pytorch.write_text(EXAMPLE.read_text().replace("import rushlight as torch", "import torch"))
    outputs = [python(path, "--steps=50", "--log-every=1", "--sample=40").stdout for path in (EXAMPLE, on_pytorch)]
    ours, theirs = (np.array(re.findall(r"loss (\d\.\d+)", output), float) for output in outputs)
    assert len(ours) == 50
    assert ours[-1] < ours[0] - 1
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(example, tmp_path, encoding, newline):
    (path := tmp_path / "text.txt").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert example.read_text(path) == TEXT


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot read"),
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n", "is empty"),
        (b"short", "too short"),
        (TEXT.encode("cp1252"), "save it as UTF-8"),
        (bytes(200), "not look like text"),
    ],
)
def test_a_file_that_will_not_do_gets_a_clear_message(example, tmp_path, content, words):
    path = tmp_path / "text.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SystemExit, match=words):
        example.read_text(path)
