"""Bosphorus's .bnt: planes of X, Y, Z, u and v in mm, with one value that marks the background."""

import struct

import numpy as np

from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, cut_off
from facet3d.scans.formats.records import points_of_columns
from facet3d.scans.scan import Scan

_HEADER = struct.Struct("<HHdH")  # Rows, columns, background, and the length of the photo's name.
_PLANES = 5


def read(file: ScanFile) -> Scan:
    content = file.content
    if len(content) < _HEADER.size:
        raise cut_off("it ends within its header")
    rows, columns, background, name_length = _HEADER.unpack_from(content)
    pixels = rows * columns
    start = _HEADER.size + name_length + 4
    if content[start - 4 : start] == (_PLANES * pixels).to_bytes(8, "little")[:4]:
        limits.check_points(pixels)
    if len(content) != start + 8 * _PLANES * pixels:
        raise cut_off(f"its size does not fit a .bnt file of {rows} x {columns} pixels")
    planes = np.frombuffer(content, "<f8", 3 * pixels, start).reshape(3, pixels)
    with np.errstate(invalid="ignore"):
        valid = np.flatnonzero((planes != background).all(axis=0))
    return Scan(points_of_columns([plane[valid] for plane in planes]), units_per_mm=1.0)
