import importlib
import struct
import sys

import pytest
from tensorboardX.proto.event_pb2 import Event

import rushlight as rl


def events_in(path):
    data = path.read_bytes()
    while data:
        (length,) = struct.unpack_from("<Q", data)
        yield Event.FromString(data[12 : 12 + length])
        data = data[16 + length :]


def test_tensors_are_logged(tmp_path):
    from rushlight.utils.tensorboard import SummaryWriter

    weight = rl.nn.Parameter(rl.arange(4.0))
    with SummaryWriter(log_dir=tmp_path) as writer:
        writer.add_scalar("loss", weight.sum(), rl.tensor(7))
        writer.add_histogram("weight", values=weight.bfloat16(), global_step=8)
        writer.add_hparams({"rate": 0.1}, {"best": weight.max()}, run_name="trial")
        with pytest.raises(NotImplementedError, match="add_graph"):
            writer.add_graph(rl.nn.Linear(1, 1))
    loss, histogram = [event for event in events_in(next(tmp_path.glob("events*"))) if event.summary.value]
    assert (loss.step, loss.summary.value[0].simple_value, histogram.summary.value[0].histo.sum) == (7, 6, 6)
    assert list(events_in(next(tmp_path.glob("trial/events*"))))[-1].summary.value[0].simple_value == 3
    assert writer.log_dir == str(tmp_path)


def test_the_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    monkeypatch.delitem(sys.modules, "rushlight.utils.tensorboard", raising=False)
    with pytest.raises(ModuleNotFoundError, match="pip install tensorboardX"):
        importlib.import_module("rushlight.utils.tensorboard")
