import json
import sys

import numpy as np
import pytest
import torch

import rushlight
from examples import embed_sentences as example
from tests.support.hub import folder_of
from tests.support.processes import python

LINES = {1: "Ünïcode — and more.", 3: "A form feed\fand a line separator\u2028end no line.", 5: "The last."}
TEXT = f"{LINES[1]}\n\n  {LINES[3]}\t\n \n{LINES[5]}\n"


@pytest.fixture(scope="module")
def folder():
    return folder_of(example.MODEL, example.REQUIRED + example.OPTIONAL)


@pytest.fixture
def run(monkeypatch, capsys):
    def main(*arguments):
        monkeypatch.setattr(sys, "argv", ["embed_sentences.py", *map(str, arguments)])
        example.main()
        return capsys.readouterr()

    return main


def test_the_embeddings_are_those_of_transformers(folder, tmp_path, run, monkeypatch):
    from transformers import BertModel, BertTokenizer

    sentences = [*example.SENTENCES[:3], "Zürich, 東京 🎨", "\u200b", "It goes on, and on. " * 60, "Alone in a batch."]
    (tmp_path / "lines.txt").write_text("\n\n".join(sentences), encoding="utf-8")
    monkeypatch.setattr(example, "BATCH", 3)
    printed = run(tmp_path / "lines.txt", "--model", folder, "--output", tmp_path / "out.npy")
    assert printed.err == "line 11 is cut to the 256 tokens that the model reads\n"

    tokenizer, model = BertTokenizer.from_pretrained(folder), BertModel.from_pretrained(folder).requires_grad_(False)
    each_alone = [tokenizer(each, truncation=True, max_length=256, return_tensors="pt") for each in sentences]
    means = torch.cat([model(**inputs).last_hidden_state.mean(1) for inputs in each_alone])
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), torch.nn.functional.normalize(means), rtol=0, atol=1e-4)


def test_int8_embeddings_point_the_same_way(folder):
    lines = dict(enumerate(example.SENTENCES))
    exact, quantized = (example.embed(*example.load(folder, in_int8), lines) for in_int8 in (False, True))
    assert 0.99 <= (exact * quantized).sum(1).min() < 1


def test_each_built_in_sentence_finds_its_partner(folder):
    lines = python(example.__file__).stdout.splitlines()
    found = {
        sentence: neighbour.split(maxsplit=1)[1] for sentence, neighbour in zip(lines[::2], lines[1::2], strict=True)
    }
    topics = [{0, 4}, {1, 6}, {2, 5}, {3, 7}]
    assert found == {example.SENTENCES[a]: example.SENTENCES[b] for pair in topics for a in pair for b in pair - {a}}


def test_neighbours_are_found_across_blocks_of_rows():
    vectors = np.random.default_rng(0).standard_normal((11, 3))
    products = vectors @ vectors.T - np.diag(np.full(11, np.inf))
    greatest, indices = zip(*example.neighbours(rushlight.tensor(vectors), rows=4), strict=True)
    assert list(indices) == products.argmax(1).tolist()
    np.testing.assert_allclose(greatest, products.max(1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "lines.txt").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert example.read_lines(path) == LINES


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot read"),
        (b"", "no sentences"),
        (b"\xef\xbb\xbf \r\n", "no sentences"),
        (b"Only one.\n", "no neighbour"),
        ("Déjà vu.\nAgain.".encode("cp1252"), "save it as UTF-8"),
        (b"PK\3\4\0\0", "NUL characters"),
    ],
)
def test_a_file_that_will_not_do_gets_a_clear_message(tmp_path, run, content, words):
    path = tmp_path / "lines.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SystemExit, match=words):
        run(path)


@pytest.mark.parametrize("output", ["lines.txt", "missing/out.npy"])
def test_a_wrong_output_is_refused_before_the_work(tmp_path, run, capsys, output):
    (path := tmp_path / "lines.txt").write_text("One.\nTwo.\n")
    with pytest.raises(SystemExit):
        run(path, "--output", tmp_path / output)
    assert "--output must name a .npy file" in capsys.readouterr().err
    assert path.read_text() == "One.\nTwo.\n"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("model.safetensors", None, "has no model.safetensors"),
        ("model.safetensors", "cut short", "cannot read .*model.safetensors"),
        ("tokenizer.json", "{", "cannot read .*tokenizer.json"),
        ("config.json", "", "cannot read .*config.json"),
        ("config.json", json.dumps({"model_type": "gpt2"}), "its model_type is gpt2"),
        ("1_Pooling/config.json", json.dumps({"pooling_mode_mean_tokens": False}), "not a BERT with mean pooling"),
    ],
)
def test_a_folder_that_will_not_do_gets_a_clear_message(folder, tmp_path, name, content, words):
    (tmp_path / "1_Pooling").mkdir()
    for other in {*example.REQUIRED, *example.OPTIONAL} - {name}:
        (tmp_path / other).symlink_to(folder / other)
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(SystemExit, match=words):
        example.load(tmp_path)
