import copy
import pickle

import torch

import rushlight as rl
from tests.support.processes import python


def test_results_are_of_the_named_classes_and_pickle():
    result = rl.tensor([[1.0, 2.0]]).max(1)
    for twin in (result, copy.deepcopy(result), pickle.loads(pickle.dumps(result))):
        assert (type(twin), twin.values.item(), twin.indices.item()) == (rl.return_types.max, 2, 1)
    assert isinstance(rl.linalg.qr(rl.eye(2)), rl.return_types.linalg_qr)
    assert isinstance(rl.max(rl.eye(2), 0, out=(rl.empty(0), rl.empty(0).long())), rl.return_types.max_out)
    assert not hasattr(rl.return_types, "add")


def test_a_fresh_process_can_unpickle():
    data = pickle.dumps(rl.ones(2).sort())
    assert python("-c", f"import pickle; print(pickle.loads({data!r}).indices.tolist())").stdout == "[0, 1]\n"


def test_the_names_are_pytorchs():
    names = [name for name in dir(rl.return_types) if not name.startswith("_")]
    assert "topk" in names
    for name in names:
        assert getattr(rl.return_types, name).__match_args__ == getattr(torch.return_types, name).__match_args__
