"""Saving, loading and copying keep nothing alive in memory, and a killed save's draft does not stay on disk."""

import copy
import gc
import io
import os
import pickle
import signal
import time
import weakref

import numpy as np
import pytest

import rushlight as rl
from rushlight.serialization import _drafts, _files
from tests.serialization.files import saved
from tests.support.processes import python


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


class Unpicklable:
    def __reduce__(self):
        raise pickle.PicklingError


def save_and_fail(module, path):
    with pytest.raises(pickle.PicklingError):
        rl.save([module, Unpicklable()], path)


USES = {
    "save": rl.save,
    "save to a buffer": lambda module, path: saved(rl, module.state_dict()),
    "save in the legacy container": lambda module, path: saved(rl, module, _use_new_zipfile_serialization=False),
    "a save that fails": save_and_fail,
    "safetensors": lambda module, path: rl.safetensors.save_file(module.state_dict(), path),
    "pickle": lambda module, path: pickle.dumps(module),
    "deepcopy": lambda module, path: copy.deepcopy(module),
    "load_state_dict": lambda module, path: rl.nn.PReLU(4).load_state_dict(module.state_dict()),
}


@pytest.mark.parametrize("use", USES)
def test_what_was_used_is_freed_at_once(use, tmp_path, no_collector):
    def watch_one_use():
        module, array = rl.nn.PReLU(4), np.ones(4, np.float32)
        module.weight.data = rl.from_numpy(array)
        USES[use](module, tmp_path / "a")
        return weakref.ref(module), weakref.ref(array)

    watch_one_use()  # an import may leave cycles of its own
    assert [each() for each in watch_one_use()] == [None, None]


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize("is_zip", [True, False])
def test_what_was_loaded_is_freed_at_once(weights_only, is_zip, no_collector):
    data, watched = saved(rl, {"w": rl.nn.Parameter(rl.ones(4))}, _use_new_zipfile_serialization=is_zip), []

    def into_an_array(storage, location):
        watched.append(weakref.ref(array := np.zeros(storage.nbytes(), np.uint8)))
        return rl.from_numpy(array).untyped_storage()

    for _ in range(2):
        watched[:] = [weakref.ref(file := io.BytesIO(data))]
        watched.append(weakref.ref(rl.load(file, into_an_array, weights_only=weights_only)["w"]))
        del file
    assert [each() for each in watched] == [None] * 3


def test_copies_are_freed_at_once(tmp_path, no_collector):
    module = rl.nn.LSTM(2, 2)
    rl.safetensors.save_file(module.state_dict(), path := tmp_path / "a.safetensors")
    for make in (
        lambda: copy.deepcopy(module).weight_ih_l0,
        lambda: pickle.loads(pickle.dumps(module)).weight_ih_l0,
        lambda: rl.load(path)["weight_ih_l0"],
    ):
        make()
        watched = weakref.ref(make())
        assert watched() is None


KILLED_SAVES = {
    "save": "rl.serialization._files.Writer.write = kill; rl.save(1, path)",
    "safetensors": "import safetensors; safetensors.serialize_file = kill; rl.safetensors.save_file({}, path)",
}


@pytest.mark.parametrize("save", KILLED_SAVES)
def test_the_next_save_removes_the_draft_of_a_killed_one(save, tmp_path):
    rl.save("old", path := tmp_path / "a.pt")
    setup = f"import os, rushlight as rl\npath, kill = {str(path)!r}, lambda *_: os.kill(os.getpid(), 9)\n"
    assert python("-c", setup + KILLED_SAVES[save], check=False).returncode == -signal.SIGKILL
    assert len(os.listdir(tmp_path)) == 2
    rl.save("other", tmp_path / "b.pt")
    assert (sorted(os.listdir(tmp_path)), rl.load(path)) == (["a.pt", "b.pt"], "old")


def test_the_draft_of_a_running_save_is_kept(tmp_path):
    with _files.opened_for_writing(tmp_path / "slow.pt") as file:
        rl.save("quick", tmp_path / "quick.pt")
        rl.save("slow", file)
    assert [rl.load(each) for each in sorted(tmp_path.iterdir())] == ["quick", "slow"]


def test_drafts_whose_lock_cannot_be_seen_are_kept_for_a_day(tmp_path):
    (elsewhere := tmp_path / f".rushlight-{'0' * 8}-{'0' * 16}.tmp").mkdir()
    files = [elsewhere / "lock", elsewhere / "draft", tmp_path / f".rushlight-{'0' * 16}.tmp"]
    files.append(tmp_path / ".rushlight-notes.tmp")
    for each in files:
        each.touch()
    for hours, count in ((23, 4), (25, 2)):
        for each in (elsewhere, *files):
            os.utime(each, (time.time() - hours * 3600,) * 2)
        rl.save(1, tmp_path / "a.pt")
        assert len(os.listdir(tmp_path)) == count
    assert files[-1].exists()


def test_a_crowded_folder_is_searched_once(tmp_path, monkeypatch):
    searches, listdir = [], os.listdir
    monkeypatch.setattr(_drafts, "_MOST_ENTRIES", 2)
    monkeypatch.setattr(os, "listdir", lambda folder: searches.append(folder) or listdir(folder))
    for number in range(8):
        rl.save(number, tmp_path / f"{number}.pt")
    assert len(searches) == 4
