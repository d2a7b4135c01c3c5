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
    worst = 0
    bar = distances[worst]
    for row in range(len(codes)):
        distance = offsets[row] - scales[row] * unit * np.float32(_dot(codes[row], probe))
        # Few rows get in once the list is full, so a plain search for the worst is enough.
        if distance < bar:
            rows[worst], distances[worst] = row, distance
            worst = int(distances.argmax())
            bar = distances[worst]
    return rows[rows >= 0]


@kernel
def _dot(code: Ints, probe: Ints) -> np.int32:
    total = np.int32(0)
    for i in range(len(code)):
        # numba widens to 64 bits unless told, and then there is no paired multiply-add.
        total = np.int32(total + np.int32(code[i]) * np.int32(probe[i]))
    return total
