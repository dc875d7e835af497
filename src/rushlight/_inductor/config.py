"""A place for the settings of a code generator, which nothing reads here."""

from types import SimpleNamespace

cpp, triton = SimpleNamespace(), SimpleNamespace()
