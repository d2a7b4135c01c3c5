"""The public face databases' own files. The readers follow descriptions; no real file has been tried."""

import re
import struct

import numpy as np
from numpy.typing import NDArray

from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, cut_off, is_padding, malformed, text_start
from facet3d.scans.formats.records import points_of_columns
from facet3d.scans.scan import Scan

_ABS_HEADER = re.compile(rb"\s*+(\d{1,9})\s++rows\s++(\d{1,9})\s++columns\s++pixels[^:]{0,40}:", re.I)
_ABS_NO_DATA = -999999
_BNT_HEADER = struct.Struct("<HHdH")  # Rows, columns, background, and the length of the photo's name.
_BNT_PLANES = 5
_RMA_MOST_STRIPES = 10_000
_RMA_POINT_BYTES = 6
_TEXAS_STEP_MM = 0.32  # Of a pixel, and of a grey level.


def read_frgc(file: ScanFile) -> Scan:
    """The .abs range images of FRGC and ND-2006: planes of flags, X, Y and Z, as text, in mm."""
    from facet3d.scans.formats.numbers import as_text, read_numbers  # Only this one needs numba.

    content = file.content
    header = _ABS_HEADER.match(content, text_start(content))
    if header is None:
        raise malformed(".abs", "it does not begin with its rows and columns")
    pixels = int(header[1]) * int(header[2])
    limits.check_points(pixels)
    too_few = cut_off(f"it announces {pixels:,} pixels and holds fewer")
    if 8 * pixels > len(content) - header.end() + 1:
        raise too_few
    values = np.empty(4 * pixels)
    count, end = read_numbers(as_text(content), header.end(), values)
    if count < len(values):
        raise too_few
    if not is_padding(content, end):
        raise malformed(".abs", "it holds more than its header announces")
    flags, *planes = values.reshape(4, pixels)
    valid = np.flatnonzero((flags == 1) & (planes[2] != _ABS_NO_DATA))
    return Scan(points_of_columns([plane[valid] for plane in planes]), units_per_mm=1.0)


def read_bosphorus(file: ScanFile) -> Scan:
    """A .bnt file: planes of X, Y, Z, u and v in mm, with one value that marks the background."""
    content = file.content
    if len(content) < _BNT_HEADER.size:
        raise cut_off("it ends within its header")
    rows, columns, background, name_length = _BNT_HEADER.unpack_from(content)
    pixels = rows * columns
    start = _BNT_HEADER.size + name_length + 4
    if content[start - 4 : start] == (_BNT_PLANES * pixels).to_bytes(8, "little")[:4]:
        limits.check_points(pixels)
    if len(content) != start + 8 * _BNT_PLANES * pixels:
        raise cut_off(f"its size does not fit a .bnt file of {rows} x {columns} pixels")
    planes = np.frombuffer(content, "<f8", 3 * pixels, start).reshape(3, pixels)
    with np.errstate(invalid="ignore"):
        valid = np.flatnonzero((planes != background).all(axis=0))
    return Scan(points_of_columns([plane[valid] for plane in planes]), units_per_mm=1.0)


def read_if_rma(content: bytes) -> Scan | None:
    """3D-RMA's binary .xyz, whose layout is unconfirmed: per stripe a count, then that many x, y, z.

    All are 16-bit integers. The reading is accepted only if it ends exactly at the end of the file.
    """
    # A count under 2,304 has a byte below the tab, which text never has.
    if min(content[:2]) >= ord("\t"):
        return None
    for order in "<>":
        if stripes := _stripes(content, order):
            limits.check_points(sum(count for _, count in stripes))
            values = [np.frombuffer(content, f"{order}i2", 3 * count, start) for start, count in stripes]
            return Scan(np.concatenate(values, dtype=np.float32).reshape(-1, 3))
    return None


def _stripes(content: bytes, order: str) -> list[tuple[int, int]] | None:
    """Where each stripe's points start, and how many there are."""
    stripes: list[tuple[int, int]] = []
    at = 0
    while at + 2 <= len(content) and len(stripes) < _RMA_MOST_STRIPES:
        (count,) = struct.unpack_from(f"{order}H", content, at)
        stripes.append((at + 2, count))
        at += 2 + count * _RMA_POINT_BYTES
    return stripes if at == len(content) else None


def is_texas_range(name: str) -> bool:
    return name.lower().endswith("_range.png")


def scan_of_texas_range(levels: NDArray[np.uint8]) -> Scan:
    """Orthographic, so it needs no camera. Brighter is nearer, 0 is background, and rows run downwards."""
    rows, columns = np.nonzero(levels)
    steps = np.stack([columns, -rows, levels[rows, columns]], axis=1, dtype=np.float32)
    return Scan(steps * np.float32(_TEXAS_STEP_MM), units_per_mm=1.0)
