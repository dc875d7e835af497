"""Flags for oneDNN, which nothing reads here."""

from rushlight._unavailable import always, no_scope

is_available = always(False)
flags = no_scope

enabled = True
deterministic = False
