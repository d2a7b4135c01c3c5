"""Points out of binary records."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats
from facet3d.scans.formats.file import cut_off


def strided(
    content: bytes, dtype: np.dtype[Any] | str, start: int, count: int, stride: int, width: int = 1
) -> NDArray[Any]:
    """A (count, width) view of the values at `start` and every `stride` bytes after it."""
    size = np.dtype(dtype).itemsize
    if count == 0:
        return np.empty((0, width), dtype)
    if start + (count - 1) * stride + width * size > len(content):
        raise cut_off("it holds less data than it announces")
    return np.ndarray((count, width), dtype, content, start, (stride, size))


def points_of_records(
    content: bytes, fields: Sequence[tuple[np.dtype[Any], int]], count: int, stride: int
) -> Floats:
    """Points from the type and first position of each of x, y and z."""
    dtype, start = fields[0]
    if stride == 3 * dtype.itemsize and list(fields) == [
        (dtype, start + axis * dtype.itemsize) for axis in range(3)
    ]:
        return strided(content, dtype, start, count, stride, width=3)
    return points_of_columns([strided(content, dtype, start, count, stride)[:, 0] for dtype, start in fields])


def points_of_columns(columns: Sequence[NDArray[Any]]) -> Floats:
    points = np.empty((len(columns[0]), 3), np.result_type(np.float32, *columns))
    with np.errstate(invalid="ignore"):  # Damaged files hold signalling NaNs.
        for axis, column in enumerate(columns):
            points[:, axis] = column
    return points
