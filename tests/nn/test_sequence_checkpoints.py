"""Whole sequence modules pass between the two libraries, so their attributes must agree."""

import io

import pytest
import torch

import rushlight as rl
from tests.support.oracle import assert_same

pytestmark = pytest.mark.filterwarnings("ignore:enable_nested_tensor", "ignore:LSTM with projections")

MODULES = {
    "RNN(4, 3, nonlinearity='relu', bias=False)": 1,
    "LSTM(4, 3, 2, dropout=0.5, bidirectional=True, proj_size=2)": 1,
    "GRU(4, 3, batch_first=True)": 1,
    "LSTMCell(4, 3)": 1,
    "MultiheadAttention(4, 2, 0.5, add_bias_kv=True)": 3,
    "TransformerEncoderLayer(4, 2, 6, activation='gelu', batch_first=True)": 1,
    "Transformer(4, 2, 1, 1, 6)": 2,
}


@pytest.mark.parametrize("source", MODULES)
@pytest.mark.parametrize(("writer", "reader"), [(torch, rl), (rl, torch)], ids=["from PyTorch", "to PyTorch"])
def test_a_saved_module_runs_in_the_other_library(source, writer, reader):
    writer.manual_seed(0)
    modules, file = {writer: eval(f"nn.{source}", {"nn": writer.nn})}, io.BytesIO()
    writer.save(modules[writer], file)
    modules[reader] = reader.load(io.BytesIO(file.getvalue()), weights_only=False)

    def run(t):
        t.manual_seed(1)
        assert isinstance(modules[t], t.nn.Module)
        return repr(modules[t]), modules[t].double()(*[t.randn(3, 4, dtype=t.float64)] * MODULES[source])

    assert_same(run(rl), run(torch))
