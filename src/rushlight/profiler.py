"""There is no profiler of operators. Labels are accepted, and profiling raises. See Note [Truthful answers]."""

from rushlight._unavailable import NO_PROFILER, refusals
from rushlight.autograd.profiler import record_function as record_function

__getattr__ = refusals(
    __name__,
    NO_PROFILER,
    "ProfilerAction ProfilerActivity profile schedule supported_activities tensorboard_trace_handler",
)
