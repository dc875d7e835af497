"""There is no profiler of operators. Labels are accepted, and profiling raises. See Note [Truthful answers]."""

from rushlight._unavailable import no_scope, refusals

record_function = no_scope

__getattr__ = refusals(
    __name__,
    "rushlight has no profiler of its own; Python's, such as cProfile, see its operators",
    "ProfilerAction ProfilerActivity profile schedule supported_activities tensorboard_trace_handler",
)
