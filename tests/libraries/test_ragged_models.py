from pathlib import Path

from tests.support.processes import python


def test_bert_and_llama_take_ragged_input_ids():
    script = Path(__file__).with_name("ragged_models.py")
    assert python("-m", "rushlight", "run", script, timeout=300).stdout.endswith("agreed\n")
