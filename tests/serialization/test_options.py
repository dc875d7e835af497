"""Checksums that are turned off, and files that are updated through a shared map."""

import io
import mmap
import zipfile

import pytest
import torch

import rushlight as rl
from rushlight.serialization import (
    _zip,
    get_crc32_options,
    get_default_mmap_options,
    set_crc32_options,
    set_default_mmap_options,
)
from tests.serialization.files import described, loaded, saved
from tests.serialization.samples import dtypes


@pytest.fixture(autouse=True)
def checks_again():
    yield
    set_crc32_options(True)


def double_in_place(library, path):
    with library.serialization.set_default_mmap_options(mmap.MAP_SHARED):
        library.load(path, mmap=True).mul_(2)


@pytest.mark.parametrize("updater", [rl, torch], ids=["ours", "pytorchs"])
def test_a_file_that_was_updated_through_a_shared_map(tmp_path, updater):
    rl.save(rl.ones(2), path := tmp_path / "a.pt")
    double_in_place(updater, path)
    with pytest.raises(RuntimeError, match=r"CRC check.*serialization\.set_crc32_options\(False\)"):
        rl.load(path)
    set_crc32_options(False)
    assert (get_crc32_options(), rl.load(path).tolist()) == (False, [2, 2])


def test_a_file_without_checksums_may_be_updated_freely(tmp_path):
    set_crc32_options(False)
    rl.save(rl.ones(2), path := tmp_path / "a.pt")
    set_crc32_options(True)
    double_in_place(rl, path)
    assert rl.load(path).tolist() == torch.load(path).tolist() == [2, 2]


@pytest.mark.parametrize("is_large", [False, True])
def test_the_records_of_a_file_without_checksums(tmp_path, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(_zip, "_LARGE_RECORD_BYTES", 10)
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 20)
    set_crc32_options(False)
    data = saved(rl, dtypes(rl))
    assert {record.CRC for record in zipfile.ZipFile(io.BytesIO(data)).infolist()} == {0}
    (path := tmp_path / "a.pt").write_bytes(data)
    with set_default_mmap_options(mmap.MAP_SHARED):  # which insists on aligned records
        assert described(rl.load(path, mmap=True)) == described(loaded(torch, data)) == described(dtypes(rl))


def test_mmap_options():
    with set_default_mmap_options(mmap.MAP_SHARED):
        assert get_default_mmap_options() == mmap.MAP_SHARED
    assert get_default_mmap_options() == mmap.MAP_PRIVATE
    with pytest.raises(ValueError, match="MAP_PRIVATE"):
        set_default_mmap_options(64)


def test_writes_are_never_lost_to_a_file_that_cannot_be_shared(tmp_path):
    rl.save(rl.ones(1), tmp_path / "a.pt", _use_new_zipfile_serialization=False)
    rl.safetensors.save_file({"a": rl.ones(1)}, tmp_path / "a.safetensors")
    for path in tmp_path.iterdir():
        with pytest.raises(RuntimeError, match="MAP_SHARED"):
            double_in_place(rl, path)
