"""Files of published models."""

from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError


def folder_of(model, names):
    """Download the files. The test is skipped only if they are not cached and the hub cannot be reached."""
    try:
        paths = [huggingface_hub.hf_hub_download(model, name) for name in names]
    except LocalEntryNotFoundError as error:
        pytest.skip(f"offline, and {model} is not cached: {error}")
    return Path(paths[0]).parent
