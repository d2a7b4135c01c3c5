"""The exhaustive scan over 8-bit search vectors."""

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.jit import kernel


@kernel
def nearest_rows(
    codes: Ints, scales: Floats, offsets: Floats, probe: Ints, unit: np.float32, count: int
) -> Ints:
    """The `count` rows with the least finite `offset - scale * unit * (code . probe)`, unordered."""
    rows = np.full(count, -1)
    distances = np.full(count, np.inf, np.float32)
    for row in range(len(codes)):
        distance = offsets[row] - scales[row] * unit * np.float32(_dot(codes[row], probe))
        if distance < distances[0]:
            _replace_worst(rows, distances, row, distance)
    return rows[rows >= 0]


@kernel
def _replace_worst(rows: Ints, distances: Floats, row: int, distance: float) -> None:
    """The two arrays are a heap with the greatest distance first."""
    place = 0
    while 2 * place + 1 < len(rows):
        child = 2 * place + 1
        if child + 1 < len(rows) and distances[child + 1] > distances[child]:
            child += 1
        if distances[child] <= distance:
            break
        rows[place], distances[place] = rows[child], distances[child]
        place = child
    rows[place], distances[place] = row, distance


@kernel
def _dot(code: Ints, probe: Ints) -> np.int32:
    total = np.int32(0)
    for i in range(len(code)):
        # numba widens to 64 bits unless told, and then there is no paired multiply-add.
        total = np.int32(total + np.int32(code[i]) * np.int32(probe[i]))
    return total
