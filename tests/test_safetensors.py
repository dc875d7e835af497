import os
import stat
import sys

import pytest
import safetensors
import safetensors.torch
import torch

import rushlight as rl
from rushlight.safetensors import load_file, save_file
from tests.serialization.files import described
from tests.serialization.samples import DTYPES
from tests.support.processes import python

OURS, THEIRS = (rl, rl.safetensors), (torch, safetensors.torch)


def tensors(library):
    values = library.tensor([[0, 1, 2], [3, 100, 0]])
    by_dtype = {name: values.to(getattr(library, name), copy=True) for name in DTYPES if name != "complex128"}
    return {**by_dtype, "empty": library.ones(0, 2), "scalar": library.tensor(0.5)}


@pytest.mark.parametrize(
    ("writer", "reader"), [(OURS, OURS), (OURS, THEIRS), (THEIRS, OURS)], ids=["ours", "to", "from"]
)
def test_tensors_come_back_the_same(tmp_path, writer, reader):
    writer[1].save_file(tensors(writer[0]), path := tmp_path / "a.safetensors", {"format": "pt"})
    assert described(sorted(reader[1].load_file(path).items())) == described(sorted(tensors(reader[0]).items()))
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == {"format": "pt"}


def test_load_knows_the_suffix(tmp_path):
    save_file(tensors(rl), path := tmp_path / "a.safetensors")
    for map_location in (None, lambda storage, location: storage):
        assert described(rl.load(path, map_location)) == described(torch.load(path))
    assert rl.load(path, {"cpu": "meta"})["scalar"].is_meta


def test_views_are_saved_as_their_values(tmp_path):
    base = rl.tensor([[1 + 2j, 3], [4j, 5]], requires_grad=True)
    views = {"base": base, "t": base.t(), "conj": base.conj(), "neg": base.conj().imag, "reversed": base[::-1, 0]}
    save_file(views, path := tmp_path / "a.safetensors")
    back = load_file(path)
    back["base"].mul_(1)  # they can be written
    assert {name: each.tolist() for name, each in back.items()} == {name: each.tolist() for name, each in views.items()}
    assert load_file(path, "meta", backend="mmap")["t"].is_meta


def test_bad_input_leaves_the_old_file_whole(tmp_path):
    save_file({"old": rl.ones(1)}, path := tmp_path / "a.safetensors")
    for kind, words, arguments in [
        (ValueError, "dict", ([rl.ones(1)], path)),
        (ValueError, "'a'", ({"a": 1}, path)),
        (ValueError, "__metadata__", ({"__metadata__": rl.ones(1)}, path)),
        (NotImplementedError, "meta", ({"a": rl.ones(1, device="meta")}, path)),
        (safetensors.SafetensorError, "complex128", ({"a": rl.ones(1, dtype=rl.complex128)}, path)),
        (TypeError, "metadata", ({"a": rl.ones(1)}, path, {"step": 1})),
    ]:
        with pytest.raises(kind, match=words):
            save_file(*arguments)
    assert (list(load_file(path)), list(tmp_path.iterdir())) == (["old"], [path])


def test_a_save_keeps_permissions_and_follows_links(tmp_path):
    (plain := tmp_path / "plain").touch()
    save_file({}, path := tmp_path / "a.safetensors")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    os.symlink(path, link := tmp_path / "link")
    save_file({"new": rl.ones(1)}, link)
    assert (list(load_file(path)), stat.S_IMODE(path.stat().st_mode)) == (["new"], 0o640)


def test_files_that_will_not_do(tmp_path):
    safetensors.torch.save_file({"a": torch.zeros(8, dtype=torch.float8_e5m2)}, path := tmp_path / "a.safetensors")
    with pytest.raises(TypeError, match="'a' has the dtype F8_E5M2"):
        load_file(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(safetensors.SafetensorError, match="incomplete"):
        load_file(path)


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(ImportError, match="pip install 'safetensors"):
        load_file("a.safetensors")


def test_the_packages_own_torch_functions_work_under_rushlight_run(tmp_path):
    safetensors.torch.save_file(tensors(torch), path := tmp_path / "a.safetensors")
    (program := tmp_path / "program.py").write_text(
        "import sys, safetensors.torch\n"
        "for name, tensor in sorted(safetensors.torch.load_file(sys.argv[1]).items()):\n"
        "    print(name, tensor.dtype, tensor.tolist(), tensor.zero_().any().item())\n"
        "print(safetensors.safe_open(sys.argv[1], 'pt').get_slice('float32')[:, 1:].tolist())\n"
    )
    assert python("-m", "rushlight", "run", program, path).stdout == python(program, path).stdout
