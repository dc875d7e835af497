"""`make test` tries a sample of the cases, and `make test-all` sets the flag that tries them all."""

import os

IS_THOROUGH = bool(os.environ.get("RUSHLIGHT_ALL_SAMPLES"))


def by_depth(quick, thorough):
    return thorough if IS_THOROUGH else quick
