"""`@kernel` for parsers, which pass their text to a helper for every byte."""

from typing import Any, cast

from facet3d.jit import Function, kernel


def kernel_no_alloc(function: Function) -> Function:
    """A kernel that creates no arrays, and so needs no reference counts and can be inlined.

    numba otherwise counts each array argument atomically, which took three quarters of the parsing time.
    """
    compiled = kernel(function)
    cast(Any, compiled).targetoptions.update(_nrt=False, forceinline=True)
    return compiled
