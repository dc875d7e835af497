import pickle
import random

import pytest
import torch

import rushlight as rl
from tests.serialization.files import FIXTURES, load_or_refuse, loaded, records_of, reshuffled, saved, zipped
from tests.serialization.samples import nested


def facts(tensor):
    sizes = [size if isinstance(size, int) else "ragged" for size in tensor.shape]
    return [type(tensor), tensor.is_nested, sizes, tensor.dtype, tensor.layout, tensor.requires_grad, vars(tensor)]


def described(tensors):
    return [[*facts(each), [component.tolist() for component in each.unbind()]] for each in tensors]


@pytest.mark.parametrize("weights_only", [True, False])
def test_nested_tensors_come_back_the_same(weights_only):
    assert described(loaded(rl, saved(rl, nested(rl)), weights_only=weights_only)) == described(nested(rl))


@pytest.mark.parametrize("mmap", [False, True])
def test_a_file_from_an_earlier_release_opens(mmap):
    assert described(rl.load(FIXTURES / "rushlight-0.1-nested.pt", mmap=mmap)) == described(nested(rl))


def test_a_loaded_batch_shares_storage_and_takes_gradients():
    rows, scores = nested(rl)[0], nested(rl)[4]
    back, first, scores = loaded(rl, saved(rl, [rows, rows[0], scores]))
    first.fill_(9)
    assert (back + rows)[0].tolist() == [[9, 10, 11], [12, 13, 14]]
    (scores * scores).sum().backward()
    assert scores.grad[0].tolist() == [[2, 0], [0, 2]]


def test_sizes_survive_a_move_to_meta():
    on_meta = loaded(rl, saved(rl, nested(rl)), map_location="meta")
    for tensors in (on_meta, loaded(rl, saved(rl, on_meta))):
        assert all(each.is_meta for each in tensors)
        assert list(map(facts, tensors)) == list(map(facts, nested(rl)))
        assert [tuple(each.shape) for each in tensors[0].unbind()] == [(2, 3), (0, 3), (1, 3)]


def test_pytorch_says_what_it_cannot_read():
    with pytest.raises(pickle.UnpicklingError, match="rushlight._rebuild_nested_tensor"):
        loaded(torch, saved(rl, nested(rl)[0]))


def batch(library, layout):
    components = [library.arange(6.0).view(2, 3), library.ones(0, 3), library.ones(1, 3)]
    return library.nested.nested_tensor(components, layout=getattr(library, layout), requires_grad=layout == "jagged")


@pytest.mark.parametrize("layout", ["strided", "jagged"])
@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_pytorchs_nested_tensors(layout, weights_only):
    theirs = batch(torch, layout)
    assert described([loaded(rl, saved(torch, theirs), weights_only=weights_only)]) == described([batch(rl, layout)])
    with pytest.raises(NotImplementedError, match="contiguous"):
        loaded(rl, saved(torch, theirs.detach().transpose(1, 2)), weights_only=weights_only)


@pytest.mark.parametrize(
    ("writer", "layout"), [(rl, "jagged"), (torch, "strided"), (torch, "jagged")], ids=["ours", "strided", "jagged"]
)
@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_false_parts_give_clean_errors_or_a_sound_batch(writer, layout):
    chance, records = random.Random(3), records_of(saved(writer, batch(writer, layout)))
    for _ in range(150):
        changed = dict(records)
        if chance.random() < 0.5:
            changed["data.pkl"] = reshuffled(records["data.pkl"], chance)
        else:
            name, at = chance.choice(["data/0", "data/1"]), 8 * chance.randrange(4)
            number = chance.choice([-(2**63), -1, 0, 1, 5, 2**32, 2**62]).to_bytes(8, "little", signed=True)
            changed[name] = records[name][:at] + number + records[name][at + 8 :]
        for result in load_or_refuse(zipped(changed)) or ():
            if getattr(result, "is_nested", False):
                assert sum(component.clone().numel() for component in result.unbind()) <= 9


def test_one_table_of_sizes_cannot_be_made_into_many_batches():
    records = records_of(saved(rl, rl.nested.nested_tensor([rl.ones(1)] * 2000)))
    head, _, _ = records["data.pkl"].rpartition(b"R")  # the function and its arguments, not yet called
    again = head + b"q\xfe0q\xff" + b"h\xffh\xfeR" * 1000 + b"."
    with pytest.raises(RuntimeError, match="bomb"):
        loaded(rl, zipped({**records, "data.pkl": again}))
