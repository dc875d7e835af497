"""There is no TorchScript. Its annotations are accepted, and compiling raises. See Note [Truthful answers]."""

from typing import Final as Final
from typing import TypeVar

from rushlight._unavailable import NO_COMPILER, always, refusals, unchanged

_T = TypeVar("_T")

is_scripting = is_tracing = always(False)
export = ignore = unused = interface = script_if_tracing = unchanged


def annotate(the_type: object, the_value: _T) -> _T:
    """`the_value`."""
    return the_value


__getattr__ = refusals(
    __name__,
    NO_COMPILER,
    "ScriptFunction ScriptModule freeze load optimize_for_inference save script script_method trace trace_module",
)
