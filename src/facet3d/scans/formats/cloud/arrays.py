"""NumPy arrays of points or of depths, in a .npy file or in memory."""

import io
import math
import tokenize
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.camera import CameraSource
from facet3d.scans.formats.depth.frames import frame_of_depth
from facet3d.scans.formats.file import ScanFile, cut_off, malformed, not_depth
from facet3d.scans.formats.records import points_of_columns
from facet3d.scans.frame import Frame
from facet3d.scans.scan import Scan

_MOST_COLUMNS = 12  # x, y, z, then normals, colours and the like. Anything wider is an image.


def read(file: ScanFile) -> Scan | Frame:
    return read_array(array_of_npy(file.content), file.camera)


def array_of_npy(content: bytes) -> NDArray[Any]:
    stream = io.BytesIO(content)
    try:
        version = np.lib.format.read_magic(stream)
        header = (
            np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        )
        shape, by_columns, dtype = header(stream)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError, RecursionError) as error:
        raise malformed(".npy", "its header cannot be read") from error
    if dtype.hasobject or dtype.itemsize == 0 or dtype.shape or min(shape, default=0) < 0 or len(shape) > 4:
        raise ScanError("unreadable", "the file holds something other than numbers. Save an N x 3 array.")
    limits.check_points(max(shape, default=0))
    limits.check_bytes(math.prod(shape) * dtype.itemsize)
    if stream.tell() + math.prod(shape) * dtype.itemsize > len(content):
        raise cut_off(f"it announces an array of shape {shape} and holds less")
    values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape, order="F" if by_columns else "C")


def read_array(array: NDArray[Any], camera: CameraSource | None) -> Scan | Frame:
    """Rows or columns of points, an image of points, records with x, y and z, or a depth frame."""
    if array.size == 0:
        return Scan(array)
    if array.dtype.names:
        return _scan_of_records(array)
    while array.ndim > 2 and 1 in array.shape:
        array = array.squeeze(array.shape.index(1))
    if array.dtype.kind in "fiu" and array.ndim == 3 and 3 <= array.shape[2] <= _MOST_COLUMNS:
        if array.dtype.itemsize == 1:
            raise not_depth("a colour picture")
        array = array.reshape(-1, array.shape[2])
    if array.ndim == 2 and 3 <= array.shape[1] <= _MOST_COLUMNS:
        return Scan(array[:, :3])
    if array.ndim == 2 and array.shape[0] == 3:
        return Scan(array.T)
    if array.ndim == 2 and min(array.shape) > _MOST_COLUMNS:
        return frame_of_depth(array, camera)
    return Scan(array)


def _scan_of_records(records: NDArray[Any]) -> Scan:
    columns = {name.lower(): records[name] for name in records.dtype.names or ()}
    if not all(
        axis in columns and columns[axis].dtype.kind in "fiu" and columns[axis].shape == records.shape
        for axis in "xyz"
    ):
        raise ScanError("unreadable", "the records have no numbers named x, y and z. Save an N x 3 array.")
    return Scan(points_of_columns([columns[axis].ravel() for axis in "xyz"]))
