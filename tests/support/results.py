"""Compares the arrays that one program has given under each library."""

import numpy as np


def difference(ours, theirs):
    """What is wrong with our array, if anything is. Numbers are held to the largest of theirs."""
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return f"{ours.dtype} {ours.shape} for {theirs.dtype} {theirs.shape}"
    if theirs.dtype.kind != "f":
        return None if np.array_equal(ours, theirs) else f"{ours.tolist()} for {theirs.tolist()}"
    error, scale = np.abs(ours - theirs).max(initial=0), np.abs(theirs).max(initial=0)
    return None if error <= 1e-3 * scale else f"an error of {error} in values up to {scale}"
