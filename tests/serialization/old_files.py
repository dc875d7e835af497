"""Writes the containers of PyTorch's early releases, which today's PyTorch reads but cannot write."""

import io
import pickle
import struct
import tarfile

import torch


class Call:
    """Pickled as a call, and then a state."""

    def __init__(self, function, *arguments, state=None):
        self.reduced = (function, arguments, state)

    def __reduce__(self):
        return self.reduced


class Persistent:
    """Pickled as a persistent id."""

    def __init__(self, persistent_id):
        self.id = persistent_id


def pickled(value):
    class Pickler(pickle.Pickler):
        def persistent_id(self, each):
            return each.id if isinstance(each, Persistent) else None

    Pickler(file := io.BytesIO(), 2).dump(value)
    return file.getvalue()


def floats(values):
    return struct.pack(f"<q{len(values)}f", len(values), *values)


def tar_members(value, storages, views=(), tensors=(), location="cpu"):
    """`storages` are lists by key, a view is (key, root, offset, count), and a tensor has its storage's key second."""
    records = [pickled((key, location, torch.FloatStorage)) + floats(values) for key, values in storages.items()]
    descriptions = [
        pickled((key, storage, torch.FloatTensor))
        + struct.pack(f"<i4s{2 * len(shape) + 1}q", len(shape), b"junk", *shape, *strides, offset)
        for key, storage, offset, shape, strides in tensors
    ]
    return {
        "sys_info": pickled({"protocol_version": 1000, "little_endian": True}),
        "pickle": value if isinstance(value, bytes) else pickled(value),
        "tensors": pickled(len(tensors)) + b"".join(descriptions),
        "storages": pickled(len(storages)) + b"".join(records) + pickled(list(views)),
    }


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(content), 1.5  # a fraction needs an extended header, as in the real files
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def legacy(value, storages):
    body = value if isinstance(value, bytes) else pickled(value)
    start = b"".join(map(pickled, (0x1950A86A20F9469CFC6C, 1001, {})))
    return start + body + pickled(list(storages)) + b"".join(map(floats, storages.values()))
