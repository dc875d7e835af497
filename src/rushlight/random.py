"""The default generator's seed and state."""

import contextlib
from collections.abc import Iterator

from rushlight._api.functions import get_rng_state, initial_seed, manual_seed, seed, set_rng_state
from rushlight._core.generator import default_generator

__all__ = ["default_generator", "fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


@contextlib.contextmanager
def fork_rng(devices: object = None, enabled: bool = True, device_type: str | None = None) -> Iterator[None]:
    """Put the default generator back as it was when the block ends, unless `device_type` is "meta".

    That generator serves every device, so none need be named.
    """
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled and device_type != "meta":
            set_rng_state(state)
