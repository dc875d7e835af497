"""There is no profiler of operators. Labels are accepted, and profiling raises. See Note [Truthful answers]."""

from rushlight._unavailable import NO_PROFILER, no_scope, refusals

record_function = no_scope

__getattr__ = refusals(
    __name__,
    NO_PROFILER,
    "ProfilerAction ProfilerActivity profile schedule supported_activities tensorboard_trace_handler",
)
