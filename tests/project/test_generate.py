import pytest
import torch

from tests.support.hub import folder_of
from tests.support.processes import ROOT, python

EXAMPLE = ROOT / "examples/generate.py"
MODEL, PROMPT = "distilbert/distilgpt2", "In a café in Zürich, two old friends"


@pytest.fixture(scope="module")
def folder():
    return folder_of(MODEL, ("config.json", "model.safetensors", "tokenizer.json"))


def test_the_greedy_text_is_that_of_transformers(folder):
    from transformers import GPT2LMHeadModel, PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    prompt = torch.tensor([tokenizer.encode(PROMPT)])
    tokens = GPT2LMHeadModel.from_pretrained(folder).generate(prompt, do_sample=False, max_new_tokens=24)[0]
    assert len(set(tokens[prompt.numel() :].tolist())) > 10
    expected = tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
    assert python(EXAMPLE, PROMPT, "--tokens=24", PYTHONUTF8="1").stdout == expected + "\n"


def test_a_folder_without_a_model_gets_a_clear_message(tmp_path):
    (tmp_path / "config.json").touch()
    done = python(EXAMPLE, "--model", tmp_path, check=False)
    assert (done.returncode, done.stderr) == (1, f"{tmp_path} has no model.safetensors and no tokenizer.json\n")
