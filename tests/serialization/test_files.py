"""Where checkpoints are written, where their tensors are put, and what happens when that goes wrong."""

import errno
import gzip
import io
import os
import pickle
import stat
import struct
import tempfile
import threading
import tracemalloc
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import rushlight as rl
from rushlight.serialization import _files, _zip
from tests.serialization.files import described, loaded, records_of, saved, zipped
from tests.serialization.samples import dtypes, views


def data_positions(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert archive.testzip() is None
        starts = [record.header_offset for record in archive.infolist()]
    return [start + 30 + sum(struct.unpack_from("<HH", data, start + 26)) for start in starts]


def test_records_are_aligned():
    assert {position % 64 for position in data_positions(saved(rl, dtypes(rl)))} == {0}


def test_the_records_of_a_large_file(monkeypatch):
    """With the limits lowered, a small file has the 64-bit sizes and offsets of one past 4 GiB."""
    monkeypatch.setattr(_zip, "_LARGE_RECORD_BYTES", 10)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 20)
    data = saved(rl, dtypes(rl))
    assert b"PK\x06\x06" in data
    assert {position % 64 for position in data_positions(data)} == {0}
    assert described(loaded(rl, data)) == described(loaded(torch, data)) == described(dtypes(rl))


def test_data_is_not_copied_on_its_way(tmp_path):
    tensor = rl.from_numpy(np.ones(4 << 20, np.float32))
    rl.save(rl.ones(1), tmp_path / "a.pt")
    rl.load(tmp_path / "a.pt")
    tracemalloc.start()
    try:
        rl.save(tensor, tmp_path / "a.pt")
        _, while_saving = tracemalloc.get_traced_memory()
        back = rl.load(tmp_path / "a.pt")
        kept, while_loading = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert max(while_saving, while_loading - kept) < tensor.nbytes / 8
    assert rl.equal(back, tensor)


class Trickle(io.RawIOBase):
    """An unbuffered file that moves a few bytes at a time."""

    def __init__(self):
        self.inner = io.BytesIO()
        self.seek, self.tell, self.seekable = self.inner.seek, self.inner.tell, self.inner.seekable

    def write(self, data):
        return self.inner.write(data[:7])

    def read(self, count=-1):
        return self.inner.read(count)

    def readinto(self, target):
        return self.inner.readinto(target[:7])


def test_file_objects(tmp_path):
    expected, pieces = described(views(rl)), []
    rl.save(views(rl), SimpleNamespace(write=pieces.append))
    assert described(loaded(rl, b"".join(pieces))) == expected

    for file in (io.BytesIO(), Trickle()):
        file.write(b"header")
        rl.save(views(rl), file)
        file.seek(6)
        assert described(rl.load(file)) == expected
        assert file.read() == b""

    with gzip.open(tmp_path / "a.gz", "wb") as file:
        rl.save(views(rl), file)
    with gzip.open(tmp_path / "a.gz") as file:
        assert described(rl.load(file)) == expected


def test_checkpoints_in_a_row():
    file = io.BytesIO(b"".join(saved(rl, rl.tensor(n), _use_new_zipfile_serialization=False) for n in (1, 2)))
    assert [rl.load(file).item(), rl.load(file).item()] == [1, 2]
    with pytest.raises(RuntimeError, match="not that of the zip archive at its start"):  # rather than the last one
        loaded(rl, saved(rl, 1) + saved(rl, 2))


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_buffer_that_was_not_rewound(is_zip):
    rl.save(rl.ones(1), file := io.BytesIO(), _use_new_zipfile_serialization=is_zip)
    for position in (file.tell(), 5):
        file.seek(position)
        with pytest.raises(EOFError, match=r"cannot be read: it stands at .*seek\(0\)"):
            rl.load(file)
    file.seek(0)
    assert rl.load(file) == 1


def test_bad_arguments(tmp_path):
    data = saved(rl, rl.ones(1))
    for kind, words, call in [
        (AttributeError, "path or a file", lambda: rl.save(1, 3)),
        (AttributeError, "path or a file", lambda: rl.load(data)),
        (TypeError, "'rb'", lambda: rl.load(io.StringIO())),
        (io.UnsupportedOperation, "BytesIO", lambda: rl.load(io.RawIOBase())),
        (FileNotFoundError, "absent", lambda: rl.load(tmp_path / "absent")),
        (RuntimeError, "Parent directory", lambda: rl.save(1, tmp_path / "absent/a.pt")),
        (RuntimeError, "invalid file name", lambda: rl.save(1, f"{tmp_path}/absent/")),
        (RuntimeError, "invalid file name", lambda: rl.save(1, "")),
        (RuntimeError, "plain pickle", lambda: loaded(rl, pickle.dumps([1]))),
        (NotImplementedError, "no CUDA", lambda: loaded(rl, data, map_location=lambda storage, _: storage.cuda(0))),
        (IsADirectoryError, tmp_path.name, lambda: rl.save(1, tmp_path)),
        (ValueError, "protocol 0", lambda: saved(rl, 1, pickle_protocol=0)),
        (ValueError, "file path", lambda: loaded(rl, data, mmap=True)),
        (TypeError, "map_location", lambda: loaded(rl, data, map_location=3)),
        (TypeError, "storage or None", lambda: loaded(rl, data, map_location=lambda storage, location: "cpu")),
        (TypeError, "colour", lambda: loaded(rl, data, colour=1)),
        (RuntimeError, "pickle_module", lambda: loaded(rl, data, pickle_module=pickle, weights_only=True)),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_another_pickle_module():
    class Pickler(pickle._Pickler):
        def reducer_override(self, value):
            return (str, ("a function",)) if getattr(value, "__name__", "") == "<lambda>" else NotImplemented

    module = SimpleNamespace(Pickler=Pickler, Unpickler=pickle._Unpickler)
    text, tensor = loaded(rl, saved(rl, [lambda: 0, rl.ones(1)], pickle_module=module), pickle_module=module)
    assert (text, tensor.tolist()) == ("a function", [1])


@pytest.fixture
def old(tmp_path):
    rl.save("old", path := tmp_path / "a.pt")
    return path


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=repr)
def test_a_failed_save_leaves_the_old_file_whole(old, monkeypatch, error):
    def write_until_full(self, data, write=_files.Writer.write):
        if self.tell() > 1000:
            raise error
        return write(self, data)

    with pytest.raises((pickle.PicklingError, AttributeError)):
        rl.save([rl.ones(1), lambda: 0], old)
    monkeypatch.setattr(_files.Writer, "write", write_until_full)
    for path in (old, old.with_name("new.pt")):
        with pytest.raises(type(error)):
            rl.save([rl.ones(1000), rl.ones(1000)], path)
    assert (rl.load(old), list(old.parent.iterdir())) == ("old", [old])


def test_a_save_keeps_permissions_and_follows_links(old):
    (plain := old.with_name("plain")).touch()
    assert old.stat().st_mode == plain.stat().st_mode
    old.chmod(0o640)
    (link := old.with_name("latest.pt")).symlink_to(old.name)
    (dangling := old.with_name("next.pt")).symlink_to("b.pt")
    rl.save("new", link)
    rl.save("next", dangling)
    assert (link.is_symlink(), rl.load(old), stat.S_IMODE(old.stat().st_mode)) == (True, "new", 0o640)
    assert rl.load(old.with_name("b.pt")) == "next"


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    old.chmod(0o444)
    if os.access(old, os.W_OK):  # as root
        monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(PermissionError):
        rl.save("new", old)
    assert rl.load(old) == "old"


def test_a_file_that_is_a_mount_point_is_written_over(old, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(os, "replace", refuse)
    rl.save("new", old)
    assert (rl.load(old), list(old.parent.iterdir())) == ("new", [old])


def test_pipes_and_empty_files_are_written_in_place(tmp_path):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        rl.save("held open", file.name)
        assert rl.load(file) == "held open"
    os.mkfifo(pipe := tmp_path / "pipe")
    (writer := threading.Thread(target=rl.save, args=("piped", pipe))).start()
    assert loaded(rl, pipe.read_bytes()) == "piped"
    writer.join()


@pytest.mark.parametrize("writer", [rl, torch], ids=["ours", "pytorchs"])
def test_mmap(tmp_path, writer):
    writer.save([views(writer), writer.empty(0)], path := tmp_path / "a.pt")
    before, (mapped, _) = path.read_bytes(), rl.load(path, mmap=True)
    assert described(mapped) == described(views(rl)) == described(torch.load(path, mmap=True)[0])
    mapped[0][0, 0, 0] = 9
    assert path.read_bytes() == before
    rl.save(mapped, path)  # over the very file that is mapped
    assert rl.load(path)[0].flatten().tolist() == mapped[0].flatten().tolist() == [9, *range(1, 24)]


def test_mmap_reads_nothing_until_it_is_used(tmp_path):
    rl.save(rl.zeros(8, dtype=rl.uint8), path := tmp_path / "a.pt")
    mapped = rl.load(path, mmap=True)
    with path.open("r+b") as file:
        file.seek(data_positions(path.read_bytes())[-1])
        file.write(b"\7")
    assert mapped[0] == 7


def test_mmap_reads_what_it_cannot_map(tmp_path):
    (path := tmp_path / "a.pt").write_bytes(zipped(records_of(saved(rl, views(rl))), zipfile.ZIP_DEFLATED))
    assert described(rl.load(path, mmap=True)) == described(views(rl))


@pytest.fixture(scope="module")
def from_cuda():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:1")
        return saved(torch, views(torch))


@pytest.mark.parametrize(
    "map_location",
    [
        "cpu",
        rl.device("cpu"),
        {"cuda:1": "cpu"},
        lambda storage, _: storage,
        lambda storage, _: storage.cpu(),
        lambda storage, _: rl.serialization.default_restore_location(storage, "cpu"),
    ],
    ids=["name", "device", "dict", "function", "moving function", "restoring function"],
)
def test_map_location(from_cuda, map_location):
    assert described(loaded(rl, from_cuda, map_location=map_location)) == described(views(rl))


@pytest.mark.parametrize("map_location", [None, {"cuda:0": "cpu"}, lambda *_: None], ids=["none", "dict", "function"])
def test_a_checkpoint_from_cuda_says_what_to_do(from_cuda, map_location):
    with pytest.raises(RuntimeError, match=r"CUDA device, 'cuda:1'.*map_location=\"cpu\""):
        loaded(rl, from_cuda, map_location=map_location)


def test_map_location_sees_each_storage_once(from_cuda):
    seen = []
    loaded(rl, from_cuda, map_location=lambda storage, location: seen.append((storage.nbytes(), location)) or storage)
    assert seen == [(96, "cuda:1")] * 2


def test_mapping_to_meta_reads_no_data(from_cuda, monkeypatch):
    monkeypatch.delattr(_zip.ZipContainer, "read_storage")
    assert described(loaded(rl, from_cuda, map_location="meta")) == described(
        loaded(torch, from_cuda, map_location="meta")
    )
