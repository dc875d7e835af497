"""rushlight does not use MKL."""

from rushlight._unavailable import always

is_available = always(False)
