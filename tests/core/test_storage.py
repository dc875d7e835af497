import copy

import pytest

import rushlight as rl
from tests.support.oracle import agree


def test_a_slice_shares_memory_and_a_copy_does_not():
    def program(t):
        x = t.arange(8, dtype=t.uint8)
        storage = x.untyped_storage()
        part, copies = storage[2:5], [storage.clone(), copy.copy(storage), copy.deepcopy(storage)]
        t.asarray(part, dtype=t.uint8).add_(10)
        return x, storage[-1], part.tolist(), [each.tolist() for each in copies]

    agree(program)


@pytest.mark.parametrize("shared", [False, True])
def test_writes_reach_only_a_shared_file(tmp_path, shared):
    (path := tmp_path / "bytes").write_bytes(bytes([1, 2, 3]))
    assert rl.asarray(rl.UntypedStorage.from_file(path, shared, 2)).mul_(5).tolist() == [5, 10]
    assert list(path.read_bytes()) == ([5, 10, 3] if shared else [1, 2, 3])
    with pytest.raises(RuntimeError, match="has 3 bytes"):
        rl.UntypedStorage.from_file(path, shared, 4)
