"""Shows where a program's time goes, operator by operator, and which calls took a slow way.

>>> import rushlight as torch
>>> x = torch.ones(4, 4)
>>> with torch.profiler.profile() as profile:
...     _ = x.exp() + 1
>>> [each.key for each in profile.key_averages()]
['aten::exp', 'aten::add']
"""

from rushlight._core.lazy import claim
from rushlight._profiler.events import DeviceType
from rushlight.autograd.profiler import record_function
from rushlight.profiler.profiler import (
    ProfilerAction,
    ProfilerActivity,
    kineto_available,
    profile,
    schedule,
    supported_activities,
    tensorboard_trace_handler,
)

__all__ = [
    "DeviceType",
    "ProfilerAction",
    "ProfilerActivity",
    "kineto_available",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]

claim(__name__, DeviceType)
