import argparse
import re
import string
from itertools import pairwise

import numpy as np
import pytest

import rushlight as torch
from examples import train_gpt as example
from tests.support.depth import by_depth
from tests.support.processes import ROOT, python
from tests.support.ranks import launch

EXAMPLE = ROOT / "examples/train_gpt.py"
TEXT = "Ünïcode — and more.\nA second line, long enough to train on for a step or two.\n" * 3


def test_the_first_losses_are_pytorchs(tmp_path):
    on_pytorch = tmp_path / "train_gpt.py"
    on_pytorch.write_text(EXAMPLE.read_text().replace("import rushlight as torch", "import torch"))
    steps, least_gain = by_depth((8, 0.3), (50, 1))
    outputs = [
        python(path, f"--steps={steps}", "--log-every=1", "--sample=40").stdout for path in (EXAMPLE, on_pytorch)
    ]
    ours, theirs = (np.array(re.findall(r"loss (\d\.\d+)", output), float) for output in outputs)
    assert len(ours) == steps
    assert ours[-1] < ours[0] - least_gain
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)


@pytest.mark.parametrize("kind", [[], ["--ragged"]], ids=["dense", "ragged"])
def test_two_ranks_print_the_losses_of_one_process(kind):
    steps = by_depth(4, 20)
    arguments = [EXAMPLE, *kind, f"--steps={steps}", "--log-every=1", "--dropout=0", "--sample=1"]
    runs = (launch(2, *arguments), python(*arguments))
    together, alone = (np.array(re.findall(r"loss (\d\.\d+)", each.stdout), float) for each in runs)
    assert (runs[0].returncode, len(together)) == (0, steps), runs[0].stderr
    np.testing.assert_allclose(together, alone, rtol=0, atol=1e-4)


def encoded(text):
    return torch.tensor(list(text.encode("ascii")))


def test_the_ragged_loss_and_gradients_are_those_of_a_loop_over_paragraphs():
    torch.manual_seed(0)
    text = "".join(f"{'A few words. ' * count}\n\n" for count in (1, 9, 4, 50, 2))
    model = example.GPT(128, example.RAGGED_CONTEXT, dropout=0).double()
    inputs, targets = next(example.paragraphs(encoded(text), list(text)))
    assert len({len(each) for each in inputs.unbind()}) > 2

    ragged = example.mean_loss(model, inputs, targets)
    pairs = zip(inputs.unbind(), targets.unbind(), strict=True)
    looped = sum(example.F.cross_entropy(model(x[None])[0], y, reduction="sum") for x, y in pairs) / targets.numel()
    torch.testing.assert_close(ragged, looped)
    torch.testing.assert_close(*(torch.autograd.grad(loss, list(model.parameters())) for loss in (ragged, looped)))


def test_the_targets_are_whole_paragraphs_and_the_inputs_one_token_earlier():
    torch.manual_seed(0)
    text = "\nFirst.\n\nThe second\nhas two lines.\n\nLast."
    batches, seen = example.paragraphs(encoded(text), list(text)), set()
    for inputs, targets in (next(batches) for _ in range(3)):
        seen |= {(bytes(x), bytes(y)) for x, y in zip(inputs.tolist(), targets.tolist(), strict=True)}
    assert seen == {(b"\n" + each[:-1], each) for each in (b"First.\n\n", b"The second\nhas two lines.\n\n", b"Last.")}


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("a\n\nb\n\n", ["a\n\n", "b\n\n"]),
        ("\n\na\n \n\n  b", ["\n\n", "a\n \n\n", "  b"]),
        ("no blank\nline", ["no bla", "nk\nlin", "e"]),
    ],
)
def test_paragraphs_cover_the_text_and_fit_the_context(monkeypatch, text, pieces):
    monkeypatch.setattr(example, "RAGGED_CONTEXT", 6)
    assert [text[start:end] for start, end in pairwise(example.paragraph_offsets(list(text)))] == pieces


def test_paragraphs_are_counted_in_tokens():
    assert example.paragraph_offsets(example.tokenize("Two words.\n\nAnd three more\n \nEnd", 100)) == [0, 4, 10, 11]


def test_common_words_are_tokens_and_the_others_are_spelt():
    assert example.tokenize("a cat, a cat or", 2) == ["a", " cat", ",", " a", " cat", " ", "o", "r"]
    assert example.tokenize(TEXT, 0) == list(TEXT)
    assert "".join(example.tokenize(TEXT, 5)) == TEXT


def test_the_default_text_is_plain_sentences():
    text = example.documentation()
    assert len(text.split()) > 10_000
    assert set(text) <= set(string.ascii_letters + " \n.,;'-")
    assert all(each[0].isupper() and each.endswith(".") for each in text.strip().split("\n\n"))


class Reciter(torch.nn.Module):
    """A model that follows each token with the next in the vocabulary, and notes how much context it was given."""

    def __init__(self, size):
        super().__init__()
        self.size, self.context_lengths = size, []

    def forward(self, tokens):
        self.context_lengths.append(tokens.size(1))
        return 1000.0 * example.F.one_hot((tokens + 1) % self.size, self.size)


def test_a_sample_ends_with_a_sentence_and_each_paragraph_starts_afresh():
    vocabulary, first = ["\n\n", "It", " rains", "."], torch.tensor(0)
    assert example.generate(model := Reciter(4), vocabulary, first, 28, 1.0) == "\n\nIt rains.\n\nIt rains."
    assert model.context_lengths[:6] == [1, 2, 3, 4, 1, 2]
    assert example.generate(model, vocabulary, first, 7, 1.0) == "\n\nIt ra"


@pytest.mark.parametrize("kind", [[], ["--ragged"]], ids=["dense", "ragged"])
def test_a_file_with_fewer_tokens_than_the_context_trains(tmp_path, kind):
    (path := tmp_path / "text.txt").write_text("a" * (example.CONTEXT + 1))
    assert python(EXAMPLE, path, *kind, "--steps=2", "--sample=30").stdout.endswith("\n" + "a" * 30 + "\n")


def test_ragged_training_learns_a_short_file(tmp_path):
    (path := tmp_path / "text.txt").write_text(TEXT.replace("\nA", "\n\nA"), encoding="utf-8")
    output = python(EXAMPLE, path, "--ragged", "--device=cpu", "--steps=20", "--log-every=20", "--sample=5").stdout
    first, last = map(float, re.findall(r"loss (\d\.\d+)", output))
    assert last < first - 1


@pytest.mark.parametrize("name", ["abacus", "meta"])
def test_a_device_that_cannot_train_gets_a_clear_message(name):
    with pytest.raises(argparse.ArgumentTypeError, match=f"cannot compute on '{name}'"):
        example.usable_device(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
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
def test_a_file_that_will_not_do_gets_a_clear_message(tmp_path, content, words):
    path = tmp_path / "text.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SystemExit, match=words):
        example.read_text(path)
