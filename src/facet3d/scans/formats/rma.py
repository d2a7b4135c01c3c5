"""3D-RMA's binary .xyz. Unverified: the layout is as recalled, and no real file has been tried.

It is 16-bit integers: for each stripe a count of points, then that many x, y, z. The reading is
accepted only if it ends exactly at the end of the file.
"""

import struct

import numpy as np

from facet3d.scans import limits
from facet3d.scans.scan import Scan

_MOST_STRIPES = 10_000
_POINT_BYTES = 6


def read_if_stripes(content: bytes) -> Scan | None:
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
    while at + 2 <= len(content) and len(stripes) < _MOST_STRIPES:
        (count,) = struct.unpack_from(f"{order}H", content, at)
        stripes.append((at + 2, count))
        at += 2 + count * _POINT_BYTES
    return stripes if at == len(content) else None
