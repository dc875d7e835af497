"""Hugging Face's libraries, unchanged, give under rushlight what they give under PyTorch."""

import pickle
from pathlib import Path

import pytest

from tests.libraries.tasks import TASKS
from tests.support.depth import by_depth
from tests.support.hub import folder_of
from tests.support.processes import python
from tests.support.results import difference

FOLDER = Path(__file__).parent
QUICK_TASKS = ["embeddings", "generation", "trainer", "other_adapters", "saving"]
QUIET = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TOKENIZERS_PARALLELISM": "false"}


def results_of(script, output, *arguments, under_rushlight):
    launcher = ["-m", "rushlight", "run"] if under_rushlight else []
    python(*launcher, FOLDER / script, output, *arguments, timeout=by_depth(300, 3000), **QUIET)
    return pickle.loads(output.read_bytes())


# Importing the libraries takes longer than most tasks do, so the quick ones share a process.
@pytest.mark.parametrize("names", by_depth([QUICK_TASKS], [[name] for name in TASKS]), ids="+".join)
def test_published_models_give_the_same_results(names, tmp_path):
    for model in (model for name in names for model in TASKS[name][1]):
        folder_of(model, ["config.json"])
    ours, theirs = (results_of("tasks.py", tmp_path / "out", *names, under_rushlight=each) for each in (True, False))
    pairs = [(name, *pair) for name in names for pair in zip(ours[name], theirs[name], strict=True)]
    assert [(name, fault) for name, *pair in pairs if (fault := difference(*pair))] == []


def test_tiny_models_of_many_architectures_agree(tmp_path):
    step, least = by_depth((40, 8), (1, 300))
    theirs = results_of("architectures.py", tmp_path / "theirs", step, under_rushlight=False)
    ours = results_of("architectures.py", tmp_path / "ours", step, tmp_path / "theirs", under_rushlight=True)
    faults = {}
    for kind, (_, _, expected) in theirs.items():
        if isinstance(ours[kind], str):
            faults[kind] = ours[kind].splitlines()[-1]
        elif found := {name: fault for name in expected if (fault := difference(ours[kind][name], expected[name]))}:
            faults[kind] = found
    print(f"{len(theirs) - len(faults)} of {len(theirs)} agree. The others: {faults}")
    assert len(theirs) >= least
    assert len(faults) <= 0.02 * len(theirs), faults


def test_they_import_and_run_without_mpi4py():
    """With it `distributed` is available, and they import much more of that."""
    program = """
import sys
sys.modules["mpi4py"] = None
import rushlight
rushlight.install_as_torch()
import peft, torch, transformers
from transformers import Trainer
config = transformers.GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=1)
model = peft.get_peft_model(transformers.GPT2LMHeadModel(config), peft.LoraConfig(task_type="CAUSAL_LM"))
print(torch.distributed.is_available(), model.generate(torch.ones(1, 2, dtype=torch.long), max_length=4).shape)
"""
    assert python("-c", program).stdout == "False torch.Size([1, 4])\n"
