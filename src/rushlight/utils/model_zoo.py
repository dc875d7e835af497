"""The older name of `hub.load_state_dict_from_url`, which is not available. See Note [Truthful answers]."""

from rushlight._unavailable import NO_DOWNLOADS, refusals

__getattr__ = refusals(__name__, NO_DOWNLOADS, "load_url")
