"""Labels for NVIDIA's profilers, which nothing reads here."""

from rushlight._unavailable import no_effect, no_scope

mark = range_push = range_pop = no_effect
range = no_scope
