"""Downloads from a server on loopback."""

import hashlib
import http.server
import io
import pickle
import threading
import urllib.error
import zipfile
from argparse import Namespace

import pytest
import torch

import rushlight as rl


def saved(value):
    torch.save(value, file := io.BytesIO())
    return file.getvalue()


CHECKPOINT = saved({"weight": torch.arange(100_000.0)})
NAME = f"model-{hashlib.sha256(CHECKPOINT).hexdigest()[:8]}.pth"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(path := self.path.partition("?")[0].lstrip("/"))
        if path not in self.server.files:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(self.server.files[path]))
        self.end_headers()
        return self.wfile.write(self.server.files[path][: 1000 if path.startswith("cut") else None])

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {NAME: CHECKPOINT}, []
        server.url, server.cache = f"http://127.0.0.1:{server.server_port}/", tmp_path / "hub/checkpoints"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_checkpoint_is_downloaded_once_into_pytorchs_cache(server, capsys):
    for library in (rl, rl, torch):
        state = library.hub.load_state_dict_from_url(f"{server.url}{NAME}?download=1", check_hash=True)
        assert state["weight"][-1] == 99_999
    assert (server.requests, [each.name for each in server.cache.iterdir()]) == ([NAME], [NAME])
    assert "100% |###" in capsys.readouterr().err


def test_the_folder_the_name_the_device_and_silence_can_be_chosen(server, tmp_path, capsys):
    state = rl.utils.model_zoo.load_url(server.url + NAME, tmp_path / "other", "meta", False, file_name="mine.pt")
    assert state["weight"].is_meta
    assert (tmp_path / "other/mine.pt").read_bytes() == CHECKPOINT
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("model-00000000.pth", RuntimeError, "invalid hash value"),
        (f"cut{NAME}", RuntimeError, "ended after 1000 of"),
        (f"absent{NAME}", urllib.error.HTTPError, "404"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(server, name, error, message):
    server.files |= {"model-00000000.pth": CHECKPOINT, f"cut{NAME}": CHECKPOINT}
    with pytest.raises(error, match=message):
        rl.hub.load_state_dict_from_url(server.url + name, check_hash=True)
    assert list(server.cache.iterdir()) == []


def test_a_name_with_no_hash_is_said_to_be_unchecked(server):
    server.files["model.pth"] = CHECKPOINT
    with pytest.warns(UserWarning, match="no hash"):
        rl.hub.load_state_dict_from_url(f"{server.url}model.pth", check_hash=True)
    with pytest.raises(ValueError, match="names no file"):
        rl.hub.load_state_dict_from_url(f"{server.url}models/..")


def test_no_downloaded_code_runs_unless_that_is_asked_for(server):
    server.files["full.pth"] = saved({"options": Namespace(depth=3)})
    with pytest.raises(pickle.UnpicklingError, match="weights_only"):
        rl.hub.load_state_dict_from_url(f"{server.url}full.pth")
    assert rl.hub.load_state_dict_from_url(f"{server.url}full.pth", weights_only=False)["options"].depth == 3


def test_a_zipped_checkpoint_is_read(server):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../model.pth", CHECKPOINT)
    server.files["model.zip"] = file.getvalue()
    assert rl.hub.load_state_dict_from_url(f"{server.url}model.zip")["weight"].shape == (100_000,)
    assert [each.name for each in server.cache.parent.rglob("*.*")] == ["model.zip"]
