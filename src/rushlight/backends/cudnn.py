"""Flags for cuDNN, which nothing reads here."""

from types import SimpleNamespace

from rushlight._unavailable import always, no_scope

is_available = always(False)
version = always(None)
flags = no_scope

enabled = allow_tf32 = True
benchmark = deterministic = False
fp32_precision = "none"
conv, rnn = SimpleNamespace(fp32_precision="tf32"), SimpleNamespace(fp32_precision="tf32")
