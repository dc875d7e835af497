"""Makes checkpoints, sound and unsound, and compares what comes out of them."""

import io
import zipfile

import numpy as np
import torch

import rushlight as rl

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
