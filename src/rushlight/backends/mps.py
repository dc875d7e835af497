"""rushlight does not use Metal."""

from rushlight._unavailable import always

is_available = is_built = always(False)
