"""bfloat16, int8 and autocast, through `transformers`, stay close to float32."""

import json
from pathlib import Path

import pytest

from tests.libraries.narrow_models import MODEL
from tests.support.hub import folder_of
from tests.support.processes import python


def test_narrow_types_cost_little_accuracy():
    folder_of(MODEL, ["config.json"])
    output = python("-m", "rushlight", "run", Path(__file__).with_name("narrow_models.py"), timeout=600).stdout
    found = json.loads(output.splitlines()[-1])
    assert found["bfloat16"]["dtype"] == "torch.bfloat16"
    for precision in ("bfloat16", "int8"):
        assert found[precision]["perplexity"] == pytest.approx(found["float32"]["perplexity"], rel=0.03)
        assert "Paris" in found[precision]["answer"]
    assert (found["autocast"]["logits"], found["autocast"]["weights"]) == (["torch.bfloat16"], "torch.float32")
    assert found["autocast"]["loss"] == pytest.approx(found["plain"]["loss"], rel=0.01)
