"""Runs a function's launches again without its Python.

Note [Replaying]
The first call really runs, with every launch noted, fused or not. So a function that turns out not to be replayable has
lost nothing, and no side effect happens twice. The notes become one straight line of calls to the launches, in which
each buffer is dropped after its last use.

A replay is right only if the launches follow from the inputs' layouts and from Python state that is as it was. While
the first call runs, a profile hook adds each function that is entered to the guards, and refuses any built-in that may
have an effect. The runtime reports every other access to a storage, which would be a branch on data.

    recording  the tape of launches, and the function that repeats it
    results    makes again the tensors that a call returned
    signatures a call's arguments, as tensors and a key
    watching   the guards, and the profile hook
    replayed   the compiled function: which recording fits a call, and when to make another
    gradients  calls that need a backward pass, which are traced graphs
"""
