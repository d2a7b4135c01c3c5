"""Draw triangles into a depth buffer, which both samples a mesh and hides its inner surfaces."""

import math

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.jit import inline_kernel, kernel

_NARROW = 8  # so few columns are tried sooner than the edges are found


@kernel
def rasterise(vertices: Floats, triangles: Ints, rows: int, columns: int) -> tuple[Floats, Ints]:
    """Keep the nearest surface at each pixel.

    `vertices` are (column, row, nearness), where nearness is anything that is linear across the
    image and grows towards the viewer: z in a parallel view, 1 / distance in a perspective one.
    Returns the nearness (-inf where nothing is seen) and the triangle seen (-1 likewise).
    A triangle costs its height in rows and its area in pixels, however thin and slanted it is.
    """
    nearest = np.full((rows, columns), -np.inf, np.float32)
    seen = np.full((rows, columns), -1, np.int32)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        au, av, bu, bv = vertices[a, 0], vertices[a, 1], vertices[b, 0], vertices[b, 1]
        cu, cv = vertices[c, 0], vertices[c, 1]
        left, right = max(min(au, bu, cu), 0.0), min(max(au, bu, cu), columns - 1.0)
        top, bottom = max(min(av, bv, cv), 0.0), min(max(av, bv, cv), rows - 1.0)
        area = (bu - au) * (cv - av) - (cu - au) * (bv - av)
        if not (left <= right and top <= bottom and abs(area) > 1e-12):
            continue
        for row in range(math.ceil(top), math.floor(bottom) + 1):
            first, last = left, right
            if right - left > _NARROW:
                first, last = _inside_edge(au, av, bu, bv, area, row, first, last)
                first, last = _inside_edge(bu, bv, cu, cv, area, row, first, last)
                first, last = _inside_edge(cu, cv, au, av, area, row, first, last)
            for column in range(math.ceil(first), math.floor(last) + 1):
                of_b = ((column - au) * (cv - av) - (cu - au) * (row - av)) / area
                of_c = ((bu - au) * (row - av) - (column - au) * (bv - av)) / area
                of_a = 1 - of_b - of_c
                if min(of_a, of_b, of_c) >= -1e-5:
                    nearness = of_a * vertices[a, 2] + of_b * vertices[b, 2] + of_c * vertices[c, 2]
                    if nearness > nearest[row, column]:
                        nearest[row, column] = nearness
                        seen[row, column] = triangle
    return nearest, seen


@inline_kernel
def _inside_edge(
    au: float, av: float, bu: float, bv: float, area: float, row: int, first: float, last: float
) -> tuple[float, float]:
    """Those columns of a row that lie on the triangle's side of the edge from a to b, and one to spare."""
    if av == bv:
        return first, last
    crossing = au + (row - av) * (bu - au) / (bv - av)
    if (bv > av) == (area > 0):
        return first, max(min(last, crossing + 1), first - 1)
    return min(max(first, crossing - 1), last + 1), last
