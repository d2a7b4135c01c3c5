"""What several kernels do with points."""

import numpy as np

from facet3d.arrays import Floats, Real
from facet3d.jit import inline_kernel, kernel

Point = tuple[Real, Real, Real] | Floats


@inline_kernel
def point_at(flat: Floats, i: int) -> Point:
    """Of flattened points. A loop vectorises only if the compiler knows the step between them."""
    return flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]


@kernel
def within(points: Floats, centre: Floats, reach: float) -> Floats:
    flat, near = points.ravel(), np.empty(len(points), np.bool_)
    for i in range(len(points)):
        near[i] = squared_distance(point_at(flat, i), centre) < reach**2
    return points[near]


@inline_kernel
def squared_distance(a: Point, b: Point) -> float:
    return float((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)
