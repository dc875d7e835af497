"""rushlight does not use OpenMP."""

from rushlight._unavailable import always

is_available = always(False)
