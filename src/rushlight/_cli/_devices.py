"""A device as a command line names it."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import os
import runpy
import sys
from collections.abc import Iterator
from typing import Any

from rushlight._core.device import BUILT_IN, device, plugin_for, plugins
from rushlight.devices import Backend, register, unregister

_NAME_OF_A_CLASS = "custom"


@contextlib.contextmanager
def plugged_in(text: str, parser: argparse.ArgumentParser) -> Iterator[device]:
    """The device "name" or "name:index", or one for the backend "module:Class" or "file.py:Class"."""
    source, _, attribute = text.rpartition(":")
    if not source or attribute.isdecimal():
        yield _named(text, parser)
        return
    kind = _loaded(source, parser).get(attribute)
    if not (isinstance(kind, type) and issubclass(kind, Backend)):
        parser.error(f"{source} has no subclass of rushlight.devices.Backend named {attribute!r}")
    # If the module has registered it, it may have added kernels under that name.
    if name := next((name for name, plugin in plugins.items() if type(plugin.backend) is kind), None):
        yield device(name)
        return
    try:
        register(_NAME_OF_A_CLASS, kind)
    except (TypeError, ValueError, RuntimeError) as error:
        parser.error(f"{text} cannot be registered: {error}")
    try:
        yield device(_NAME_OF_A_CLASS)
    finally:
        unregister(_NAME_OF_A_CLASS)


def _named(text: str, parser: argparse.ArgumentParser) -> device:
    try:
        place = device(text)
        if place.type in BUILT_IN:
            parser.error(f"expected a plugged-in device, but {place.type} is built in")
        plugin_for(place.type).backend_at(place.index or 0)
    except (RuntimeError, ImportError, IndexError, ValueError) as error:
        parser.error(str(error))
    return place


def _loaded(source: str, parser: argparse.ArgumentParser) -> dict[str, Any]:
    """The names in a file or module. As under `python`, it may import what lies beside it."""
    is_file = source.endswith(".py")
    if is_file and not os.path.isfile(source):
        parser.error(f"there is no file {source}")
    if (folder := os.path.dirname(os.path.abspath(source)) if is_file else os.getcwd()) not in sys.path:
        sys.path.insert(0, folder)
    try:
        return runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except ImportError as error:
        parser.error(f"cannot import {source}: {error}")
