"""The declarations of the built-in operators, a small family to a file. Importing this fills the table."""

import importlib
import os


def _import_families(package: str, folder: str) -> None:
    for entry in sorted(os.listdir(folder)):
        name, extension = os.path.splitext(entry)
        if name.startswith(("_", ".")):
            continue
        if extension == ".py":
            importlib.import_module(f"{package}.{name}")
        elif not extension:
            _import_families(f"{package}.{name}", os.path.join(folder, entry))


_import_families(__name__, os.path.dirname(__file__))
