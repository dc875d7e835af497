"""Fuses pointwise operators and reductions into single passes, with no compiler.

Note [Deferring]
While a compiled function runs, every layer does its work as usual, and only the launch at the bottom is put off. Its
result is a *promised* storage, whose `pending` is a Value: the operation, and the Values that it reads. A storage
that a pending Value has yet to read has `readers`. The runtime checks both before it lets anything at the bytes, on any
thread and by any route, and calls `settle`. So no result can depend on when the work is done.

Memory that an array or another process can reach may change with no such check. A call that touches it is computed
at once, unless the function is sealed.

    operations  what a plan computes, if it can fuse
    values      the graph of pending work
    deferral    a thread's stretch of deferring, and what it takes
    sealed      whether a function can reach the arrays that share its memory
    batches     a part of the graph as a key, and the cached steps that compute it
    grouping    which values are stored, and which of those share a pass
    terms       a group as expressions over the axes of one loop nest
    nests       the order of the loops, and what each holds
    chains      runs of plain arithmetic, which stay in registers
    assembly    a nest as a program for native/kernels/fused.cpp
"""
