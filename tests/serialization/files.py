"""Makes checkpoints, sound and unsound, and compares what comes out of them."""

import io
import pickle
import pickletools
import zipfile
from pathlib import Path

import numpy as np
import torch

import rushlight as rl

FIXTURES = Path(__file__).with_name("fixtures")
CORRUPT = "cut short or corrupt"
UNREADABLE = "cannot be read: "
# What else a changed file can truthfully be told: it has another format, or needs what is not allowed, or not here.
OTHER_FAULTS = (
    UNREADABLE,
    "Weights only load failed",
    "rushlight does not have",
    "rushlight lacks",
    "not available here",
)
EXCHANGES = {"ours": (rl, rl), "to_pytorch": (rl, torch), "from_pytorch": (torch, rl)}


def saved(library, value, **options):
    library.save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def loaded(library, data, **options):
    return library.load(io.BytesIO(data), **options)


def records_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def zipped(records, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in {"version": b"3\n", **records}.items():
            archive.writestr(zipfile.ZipInfo(f"archive/{name}"), content, compression)
    return file.getvalue()


def described(value, seen=None):
    """Plain values that are equal just when two objects, of either library, have the same data, layout and sharing."""
    seen = {} if seen is None else seen
    if isinstance(value, rl.Tensor | torch.Tensor):
        facts = [type(value).__name__, str(value.dtype), str(value.device), tuple(value.shape), value.stride()]
        facts += [value.requires_grad, value.is_conj(), value.is_neg(), described(vars(value), seen)]
        facts.append(seen.setdefault(("tensor", id(value)), len(seen)))
        if value.numel() and not value.is_meta:
            storage = value.untyped_storage()
            facts += [value.storage_offset(), storage.nbytes(), seen.setdefault(storage.data_ptr(), len(seen))]
            facts.append(value.detach().resolve_conj().resolve_neg().tolist())
        return facts
    if isinstance(value, dict):
        items = [(repr(key), described(item, seen)) for key, item in value.items()]
        return [type(value).__name__, items, repr(getattr(value, "_metadata", None))]
    if isinstance(value, list | tuple):
        return [type(value).__name__, [described(item, seen) for item in value]]
    return [str(value.dtype), value.tolist()] if isinstance(value, np.ndarray) else repr(value)


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 1, 2, 5])):
        at, other, length = chance.randrange(len(data)), chance.randrange(len(data)), chance.choice([1, 2, 4, 8, 40])
        data[at : at + chance.choice([length, length, 0])] = chance.choice(
            [bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 : at + length], chance.randbytes(length)]
            + [b"\xff" * (length - 1) + b"\x7f", bytes(length), data[other : other + length], b""] * (length > 1)
        )
    return bytes(data)


def reshuffled(pickled, chance):
    """Whole opcodes are swapped, so the pickle still parses, and its functions get the wrong arguments."""
    starts = [position for _, _, position in pickletools.genops(pickled)]
    opcodes = [pickled[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    values = [each for each in opcodes if each[:1] in b"KJGXhc\x88\x89N)\x8c"]
    values += [b"J\xff\xff\xff\xff", b"\x8a\x08" + b"\xff" * 7 + b"\x3f", b"\x8a\x09" + b"\x01" * 9, b"]", b"}"]
    for _ in range(chance.choice([1, 1, 2])):
        opcodes[chance.choice([at for at, each in enumerate(opcodes) if each in values])] = chance.choice(values)
    return b"".join(opcodes)


def load_or_refuse(data):
    """What the file holds, or None after a clean refusal."""
    try:
        return [loaded(rl, data)]
    except (RuntimeError, pickle.UnpicklingError) as error:
        message = str(error)
    assert message.startswith("load(): ")
    assert len(message) < 1000
    assert any(words in message for words in (CORRUPT, *OTHER_FAULTS))
    return None
