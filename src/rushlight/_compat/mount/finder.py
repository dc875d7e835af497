"""Answers the import system's questions about `torch`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rushlight.torch_version import __version__


def _our_name(name: str) -> str:
    return "rushlight" + name.removeprefix("torch")


class TorchFinder:
    """Finds and loads `torch.x` as the module `rushlight.x`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "torch":
            return None
        if ours := importlib.util.find_spec(_our_name(name)):
            # As a package, so that whatever is imported from below it comes here to be refused.
            return ModuleSpec(name, self, origin=ours.origin, is_package=True)  # type: ignore[arg-type]
        if _is_only_asking():
            return None
        raise ModuleNotFoundError(
            f"No module named {name!r}: rushlight stands in for PyTorch here, and does not have it", name=name
        )

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = importlib.import_module(_our_name(spec.name))
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: ModuleType) -> None:
        """The module has run already, and only needs its own spec back."""
        module.__spec__ = module.__spec__ and module.__spec__.loader_state

    def find_distributions(self, context: Any = None) -> list[Any]:
        """For `importlib.metadata.version("torch")`, by which libraries decide whether PyTorch is there."""
        if getattr(context, "name", None) != "torch":
            return []
        from importlib.metadata import Distribution

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                return f"Name: torch\nVersion: {__version__}\nSummary: rushlight\n" if filename == "METADATA" else None

            def locate_file(self, path: Any) -> Any:
                raise FileNotFoundError(f"rushlight stands in for PyTorch here, and has none of its files: {path}")

        return [StandIn()]


def _is_only_asking() -> bool:
    """Whether the finder's caller is `importlib.util.find_spec`, which must answer and not raise."""
    asker = sys._getframe(2).f_back
    return asker is not None and asker.f_code is importlib.util.find_spec.__code__
