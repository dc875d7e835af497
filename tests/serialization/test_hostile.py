"""A damaged or malicious file gives a clean error, runs no code, and costs no more than its size explains."""

import contextlib
import gzip
import io
import pickle
import pickletools
import random
import struct
import tracemalloc
import zipfile
from collections import OrderedDict, defaultdict, namedtuple

import numpy as np
import pytest
import torch

import rushlight as rl
from rushlight.serialization import (
    _budget,
    _resolving,
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
)
from tests.serialization.files import (
    CORRUPT,
    described,
    load_or_refuse,
    loaded,
    mutated,
    records_of,
    reshuffled,
    saved,
    zipped,
)
from tests.serialization.old_files import tarred
from tests.serialization.samples import constants, lazy_bits, leaves, on_meta, plain_values, views


def sample(library):
    return [each(library) for each in (views, lazy_bits, leaves, on_meta, constants, plain_values)]


@pytest.fixture(scope="module", params=["ours", "pytorchs", "protocol 4", "deflated", "legacy"])
def checkpoint(request):
    library = torch if request.param == "pytorchs" else rl
    options = {"protocol 4": {"pickle_protocol": 4}, "legacy": {"_use_new_zipfile_serialization": False}}
    data = saved(library, sample(library), **options.get(request.param, {}))
    loaded(rl, data)  # so that no test counts the memory of an import
    return zipped(records_of(data), zipfile.ZIP_DEFLATED) if request.param == "deflated" else data


@contextlib.contextmanager
def bounded(monkeypatch, most_bytes):
    """Python's own memory is traced. That of tensors is not, so each is checked as it is asked for."""

    def checked_empty(count, empty=_resolving.aten.empty, **options):
        assert count <= most_bytes
        return empty(count, **options)

    monkeypatch.setattr(_resolving.aten, "empty", checked_empty)
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


def test_a_cut_file_is_named_as_such(checkpoint):
    size = len(checkpoint)
    for length in [*range(40), *random.Random(0).sample(range(size), 60), *range(size - 30, size)]:
        with pytest.raises(RuntimeError, match=CORRUPT):
            loaded(rl, checkpoint[:length])


def test_a_mutated_file_is_refused_or_unharmed(checkpoint, monkeypatch):
    chance, expected, refusals = random.Random(1), described([sample(rl)]), 0
    with bounded(monkeypatch, 2 << 20):
        for _ in range(60):
            result = load_or_refuse(mutated(checkpoint, chance))
            refusals += result is None
            if result and checkpoint.startswith(b"PK"):  # the legacy container has no checksums
                assert described(result) == expected
    assert refusals > 20


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("change", [mutated, reshuffled])
@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_a_mutated_pickle_with_a_true_checksum_gives_only_clean_errors(protocol, change, monkeypatch):
    chance, records = random.Random(2), records_of(saved(rl, sample(rl), pickle_protocol=protocol))
    files = [zipped({**records, "data.pkl": change(records["data.pkl"], chance)}) for _ in range(250)]
    with bounded(monkeypatch, 2 << 20):
        results = [load_or_refuse(data) for data in files[:40]]
    results += [load_or_refuse(data) for data in files[40:]]
    assert 100 < results.count(None) < len(results)


def test_a_flipped_bit_in_the_data_fails_the_crc(tmp_path):
    data = saved(rl, rl.full((8,), 7, dtype=rl.uint8))
    (path := tmp_path / "model.pt").write_bytes(data.replace(b"\7" * 8, b"\7" * 7 + b"\6"))
    with pytest.raises(RuntimeError, match=f"model.pt is {CORRUPT}: record 'archive/data/0' fails its CRC"):
        rl.load(path)


def arrays():
    np.savez(file := io.BytesIO(), weight=np.ones(1))
    return file.getvalue()


OTHER_FILES = {
    "git-lfs": b"version https://git-lfs.github.com/spec/v1",
    "safetensors.load_file": struct.pack("<Q", 64) + b'{"weight":',
    "plain pickle": pickle.dumps([1]),
    "gzip.open": gzip.compress(b""),
    "numpy.load": arrays(),
    "tar archive of other files": tarred({"model.pt": b""}),
    "no record 'data.pkl'": zipped({"notes.txt": b""}),
    "TorchScript": zipped({"data.pkl": b"N.", "constants.pkl": b""}),
    "torch.export": zipped({"archive_format": b"pt2"}),
    "torch.package": zipped({".data/extern_modules": b""}),
    "newer rushlight": zipped({"data.pkl": b"N.", "version": b"11"}),
    "unknown method": zipped({"data.pkl": b"N."}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("words", OTHER_FILES)
def test_another_kind_of_file_is_named_and_not_called_corrupt(words):
    with pytest.raises(RuntimeError, match=words) as refusal:
        loaded(rl, OTHER_FILES[words])
    assert CORRUPT not in str(refusal.value)


@pytest.mark.parametrize("kind", [RuntimeError, EOFError, pickle.UnpicklingError])
def test_damage_is_caught_as_any_of_pytorchs_errors(kind):
    with pytest.raises(kind, match="empty"):
        loaded(rl, b"")


def name(dotted):
    return "c{}\n{}\n".format(*dotted.rsplit(".", 1)).encode()


def value(plain):
    return pickletools.optimize(pickle.dumps(plain, 3))[2:-1]


def call(function, *arguments):
    return name(function) + b"(" + b"".join(arguments) + b"tR"


def storage(count=4, key="0"):
    return b"(" + value("storage") + name("torch.FloatStorage") + value(key) + value("cpu") + value(count) + b"tQ"


def tensor(offset=0, shape=(4,), strides=(1,), source=None):
    return call("torch._utils._rebuild_tensor_v2", source or storage(), *map(value, (offset, shape, strides, False, 0)))


def with_state(state):
    plain = b"(" + storage() + b"".join(map(value, (0, (4,), (1,), False, 0))) + b"t"
    rebuild = name("torch._utils._rebuild_tensor_v2")
    return call("torch._tensor._rebuild_from_type_v2", rebuild, name("torch.Tensor"), plain, state)


def archive(program):
    return zipped({"data.pkl": b"\x80\2" + program + b".", "data/0": bytes(16)})


DOUBLED = b")" + b"q\0h\0\x86" * 100  # a tuple of 2**100 empty ones
VAST = tensor(shape=(10**12,), strides=(0,))
BOMBS = {
    "long text": b"X\xff\xff\xff\xff",
    "long bytes": b"\x8e" + struct.pack("<Q", 2**40),
    "long bytearray": b"\x96" + struct.pack("<Q", 2**62),
    "long number": b"\x8b\xff\xff\xff\x7f",
    "absent memo": b"j\xff\xff\xff\x7f",
    "deep tuple as a key": b"})" + b"\x85" * 200_000 + b"Ns",
    "deep list": b"]" * 5000 + b"a" * 4999,
    "deep dict": b"}N" * 5000 + b"N" + b"s" * 5000,
    "doubled key": b"}" + DOUBLED + b"Ns",
    "doubled member": call("builtins.set", b"]" + DOUBLED + b"a"),
    "doubled item": call("collections.OrderedDict", b"]](" + DOUBLED + b"Nea"),
    "doubled callable": DOUBLED + b")R",
    "doubled reference": DOUBLED + b"Q",
    "doubled shape": call("torch.Size", DOUBLED),
    "colliding keys": b"}(" + b"".join(value(n * (2**61 - 1)) + b"N" for n in range(3000)) + b"u",
    "one tuple copied often": name("torch.Size") + b"q\1" + value((1,) * 9000) + b"\x85q\2" + b"h\1h\2R0" * 99,
    "large bytearray": call("builtins.bytearray", value(10**12)),
    "large bytes": call("builtins.bytes", value(10**12)),
    "other codec": call("_codecs.encode", value("a"), value("utf-32")),
    "large tensor": call("torch.Tensor", value(10**12)),
    "large typed tensor": call("torch.FloatTensor", value(10**12)),
    "large new tensor": name("torch.Tensor") + value((10**12,)) + b"\x81",
    "large storage": call("torch.storage.UntypedStorage", value(10**12)),
    "tensor as a set": call("builtins.set", VAST),
    "tensor as a shape": call("torch.Size", VAST),
    "tensor written to": VAST + b"NK\0s",
    "storage longer than its record": storage(10**12),
    "storage shorter than its record": storage(3),
    "negative storage": storage(-4),
    "absent storage": storage(key="../version"),
    "offset past the end": tensor(offset=1),
    "negative offset": tensor(offset=-1),
    "shape past the end": tensor(shape=(10**12,)),
    "negative stride": tensor(offset=3, strides=(-1,)),
    "strides that wrap around": tensor(shape=(5,), strides=(2**62,)),
    "too many dimensions": tensor(shape=(1,) * 65, strides=(1,) * 65),
    "a slot of the tensor": with_state(value((None, {"_offset_": 2**40}))),
    "a property of the tensor": with_state(value((None, {"data": 1}))),
    "state on a tensor": tensor() + value((None, {"_offset_": 2**40})) + b"b",
    "state on a class": name("torch.Tensor") + value((None, {"add": 1})) + b"b",
    "state on a dtype": name("torch.float32") + value((None, {"itemsize": 1})) + b"b",
    "state on a function": name("torch._utils._rebuild_tensor_v2") + value({"__defaults__": ()}) + b"b",
    "an old way to call": b"(ibuiltins\nprint\n",
    "an extension code": b"\x82\1",
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_is_refused(bomb, monkeypatch):
    data = archive(BOMBS[bomb])
    assert loaded(rl, archive(tensor())).tolist() == [0] * 4
    monkeypatch.setattr(_budget, "_FREE_STEPS", 1000)  # which only makes the test short
    with bounded(monkeypatch, 4 << 20), pytest.raises(RuntimeError, match=CORRUPT):
        loaded(rl, data)


def test_what_is_large_only_in_name_costs_nothing(monkeypatch):
    with bounded(monkeypatch, 1 << 20):
        assert loaded(rl, archive(b"Nr\xff\xff\xff\x7f")) is None
        assert loaded(rl, archive(b"\x95" + struct.pack("<Q", 2**60) + VAST)).shape == (10**12,)
        assert loaded(rl, archive(with_state(value({"_offset_": 2**40})))).storage_offset() == 0


def test_large_honest_values_are_within_the_budget():
    key, cycle = tuple(range(12)), []
    cycle.append(cycle)
    values = [[{key: 0} for _ in range(5000)], {(n, -n): n / 2 for n in range(5000)}, bytearray(1 << 20), b""]
    *back, cycle = loaded(rl, saved(rl, [*values, cycle]))
    assert back == values
    assert cycle[0] is cycle


def with_directory_field(data, record, offset, number):
    data = bytearray(data)
    struct.pack_into("<I", data, data.rindex(f"archive/{record}".encode()) - 46 + offset, number)
    return bytes(data)


def test_a_zip_bomb_is_refused(monkeypatch):
    records = {"data.pkl": b"\x80\2" + storage(2 << 20) + b".", "data/0": bytes(8 << 20)}
    packed, plain = zipped(records, zipfile.ZIP_DEFLATED), archive(storage(2**29))
    understated = zipped({**records, "data.pkl": storage() + b"."}, zipfile.ZIP_DEFLATED)
    for data, words in [
        (packed, "zip bomb"),
        (with_directory_field(understated, "data/0", 24, 16), "CRC"),
        (with_directory_field(plain, "data/0", 24, 2**31), "claims more bytes"),
        (with_directory_field(with_directory_field(plain, "data/0", 24, 2**31), "data/0", 20, 2**31), "claims more"),
        (with_directory_field(plain, "data/0", 42, 0), "same place"),
        (with_directory_field(plain, "data/0", 42, 8), "claims more bytes"),
    ]:
        with bounded(monkeypatch, 2 << 20), pytest.raises(RuntimeError, match=words):
            loaded(rl, data)


class Touch:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "x")


@pytest.mark.parametrize("options", [{}, {"pickle_protocol": 4}, {"_use_new_zipfile_serialization": False}], ids=str)
def test_no_code_runs_unless_the_file_is_trusted(tmp_path, options):
    data = saved(rl, [rl.ones(1), Touch(mark := tmp_path / "mark")], **options)
    with pytest.raises(pickle.UnpicklingError, match=r"io\.open.*weights_only=False"):
        loaded(rl, data)
    assert rl.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(data))[0].endswith("io.open")
    assert not mark.exists()
    loaded(rl, data, weights_only=False)[1].close()
    assert mark.exists()


@pytest.mark.parametrize("dotted", ["planted.name", "torch.load", "rushlight.load", "torch.__main__.main"])
def test_no_name_is_imported(tmp_path, monkeypatch, dotted):
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(pickle.UnpicklingError, match="Weights only load failed"):
        loaded(rl, archive(name(dotted)))


def test_the_environment_can_choose_weights_only(monkeypatch):
    data = saved(rl, range(3))
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    assert loaded(rl, data) == range(3)
    with pytest.raises(pickle.UnpicklingError):
        loaded(rl, data, weights_only=True)
    monkeypatch.setenv("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "1")
    with pytest.raises(pickle.UnpicklingError):
        loaded(rl, data, weights_only=False)


Point = namedtuple("Point", "x y")


def test_safe_globals():
    values = [Point(1, 2), defaultdict(list, a=[1])]
    data = saved(rl, values)
    try:
        add_safe_globals([Point])
        with safe_globals([Point, defaultdict, list]):
            assert loaded(rl, data) == values
        assert get_safe_globals() == [Point]
        with pytest.raises(pickle.UnpicklingError, match="collections.defaultdict"):
            loaded(rl, data)
        with safe_globals([(OrderedDict, "moved.Table")]):
            assert loaded(rl, archive(call("moved.Table"))) == OrderedDict()
        with safe_globals([bytearray, rl.Tensor]), pytest.raises(RuntimeError, match=CORRUPT):
            loaded(rl, archive(BOMBS["large tensor"]))
        with pytest.raises(TypeError, match="a class, a function"):
            add_safe_globals(["numpy.dtype"])
    finally:
        clear_safe_globals()
    assert get_safe_globals() == []
