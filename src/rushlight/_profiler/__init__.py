"""Times operators as a thread runs them. The public faces are `profiler` and `autograd.profiler`."""
