"""Downloads checkpoints, and keeps them in the cache that PyTorch uses. See docs/checkpoints.md."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import time
import uuid
import zipfile
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlparse

from rushlight._core.errors import warn
from rushlight._core.lazy import lazy_exports

if TYPE_CHECKING:
    from rushlight.serialization._storages import MapLocation

__all__ = ["download_url_to_file", "get_dir", "load_state_dict_from_url", "set_dir"]

# The start of a file's SHA-256, in a name such as "resnet18-f37072fd.pth".
HASH_REGEX = re.compile(r"-([a-f0-9]+)\.")

_CHUNK_BYTES = 1 << 17
_folder: str | None = None


class tqdm:
    """A progress bar for bytes on standard error. It has that library's name, since torchvision imports it so."""

    _WIDTH, _SECONDS_BETWEEN_UPDATES = 30, 0.1

    def __init__(self, total: int | None = None, disable: bool = False, **options: object) -> None:
        self.total, self.disable, self.n, self._shown_at = total, disable, 0, 0.0

    def update(self, n: int) -> None:
        self.n += n
        if time.monotonic() - self._shown_at > self._SECONDS_BETWEEN_UPDATES:
            self._show("")

    def close(self) -> None:
        self._show("\n")
        self.disable = True

    def _show(self, end: str) -> None:
        self._shown_at, share = time.monotonic(), min(self.n / self.total, 1) if self.total else None
        bar = "" if share is None else f"{share:4.0%} |{'#' * int(share * self._WIDTH):{self._WIDTH}}| "
        if not self.disable:
            print(f"\r{bar}{self.n / 1e6:.1f} MB", end=end, file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _get_torch_home() -> str:
    default = os.path.join(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "torch")
    return os.path.expanduser(os.environ.get("TORCH_HOME", default))


def get_dir() -> str:
    """The cache's folder: what `set_dir` was given, or else `hub` in `$TORCH_HOME`, by default `~/.cache/torch`."""
    return os.path.join(_get_torch_home(), "hub") if _folder is None else _folder


def set_dir(d: str | os.PathLike[str]) -> None:
    """Keep downloads in this folder."""
    global _folder
    _folder = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Write what `url` gives to `dst`, which is left as it was unless all arrives and its SHA-256 has `hash_prefix`."""
    from urllib.request import Request, urlopen

    dst, digest = os.path.expanduser(dst), hashlib.sha256()
    with urlopen(Request(url, headers={"User-Agent": "rushlight.hub"})) as response:
        total, partial = int(response.headers.get("Content-Length", 0)), f"{dst}.{uuid.uuid4().hex}.partial"
        try:
            with open(partial, "xb") as file, tqdm(total, disable=not progress) as bar:
                while chunk := response.read(_CHUNK_BYTES):
                    digest.update(chunk)
                    bar.update(file.write(chunk))
            if bar.n < total:
                raise RuntimeError(f"the download of {url} ended after {bar.n} of {total} bytes")
            if not digest.hexdigest().startswith((hash_prefix or "").lower()):
                raise RuntimeError(
                    f"invalid hash value for {url}: expected {hash_prefix}, but got {digest.hexdigest()}"
                )
            os.replace(partial, dst)
        finally:
            if os.path.exists(partial):
                os.remove(partial)


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: MapLocation = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool | None = None,
) -> Any:
    """`load` the checkpoint at `url`, which is downloaded unless `model_dir` has a file of its name, or of `file_name`.

    With `check_hash`, a download must have the hash in that name, as in "resnet18-f37072fd.pth". Unless
    `weights_only` is False, no code from the file runs. A zip file that holds one checkpoint is read too.
    """
    from rushlight.serialization import load

    name = file_name or os.path.basename(urlparse(url).path)
    if name in ("", os.curdir, os.pardir):
        raise ValueError(f"load_state_dict_from_url(): {url} names no file; pass file_name")
    path = os.path.join(os.path.join(get_dir(), "checkpoints") if model_dir is None else model_dir, name)
    if not os.path.exists(path):
        named_hash = HASH_REGEX.search(name) if check_hash else None
        if check_hash and named_hash is None:
            warn(f"load_state_dict_from_url(): the name {name!r} has no hash, so the download is not checked")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if progress:
            print(f'Downloading: "{url}" to {path}', file=sys.stderr)
        download_url_to_file(url, path, named_hash[1] if named_hash else None, progress)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if len(members := archive.infolist()) == 1:  # A checkpoint's own archive has several.
                with archive.open(members[0]) as file:
                    return load(file, map_location, weights_only=weights_only)
    return load(path, map_location, weights_only=weights_only)


if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
