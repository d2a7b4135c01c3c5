"""Points out of binary records."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats
from facet3d.scans.formats.file import cut_off


def strided(content: bytes, dtype: np.dtype[Any], start: int, count: int, stride: int) -> NDArray[Any]:
    """A view of the values at `start` and every `stride` bytes after it."""
    if count == 0:
        return np.empty(0, dtype)
    if start + (count - 1) * stride + dtype.itemsize > len(content):
        raise cut_off("it holds less data than it announces")
    return np.ndarray(count, dtype, content, start, (stride,))


def copy_rows(
    content: bytes, dtype: np.dtype[Any], start: int, count: int, stride: int, width: int
) -> NDArray[Any]:
    """(count, width) values that lie side by side in each record."""
    # Rows of plain bytes copy several times faster than their unaligned numbers.
    rows = strided(content, np.dtype((np.void, width * dtype.itemsize)), start, count, stride)
    return rows.copy().view(dtype).reshape(count, width)


def points_of_records(
    content: bytes, fields: Sequence[tuple[np.dtype[Any], int]], count: int, stride: int
) -> Floats:
    """Points from the type and first position of each of x, y and z."""
    dtype, start = fields[0]
    if list(fields) == [(dtype, start + axis * dtype.itemsize) for axis in range(3)]:
        return copy_rows(content, dtype, start, count, stride, width=3)
    return points_of_columns([strided(content, dtype, start, count, stride) for dtype, start in fields])


def points_of_columns(columns: Sequence[NDArray[Any]]) -> Floats:
    points = np.empty((len(columns[0]), 3), np.result_type(np.float32, *columns))
    with np.errstate(invalid="ignore"):  # Damaged files hold signalling NaNs.
        for axis, column in enumerate(columns):
            points[:, axis] = column
    return points
