"""STL, as text or binary. Each triangle has three points of its own."""

import re

import numpy as np

from facet3d.arrays import Floats
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, cut_off
from facet3d.scans.formats.mesh.obj import read_vertices_and_faces
from facet3d.scans.formats.records import copy_rows
from facet3d.scans.scan import Scan

_HEADER, _FACET, _NORMAL = 84, 50, 12


def read(file: ScanFile) -> Scan:
    content = file.content
    points = _text_points(content) if _is_text(content) else _binary_points(content)
    return Scan(points, np.arange(len(points), dtype=np.int32).reshape(-1, 3))


def _is_text(content: bytes) -> bool:
    """Binary files may begin with `solid` too, but their count has a zero byte."""
    start = content[:_HEADER].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    return start.startswith(b"solid") and b"\0" not in content[: _HEADER + _FACET]


def _text_points(content: bytes) -> Floats:
    points, _ = read_vertices_and_faces(content, b"vertex")
    if len(points) % 3 or not re.search(rb"(?i)end ?solid[^\r\n]*[\s\x1a]*\Z", content[-4096:]):
        raise cut_off("it stops before 'endsolid'")
    return points


def _binary_points(content: bytes) -> Floats:
    count = int.from_bytes(content[_HEADER - 4 : _HEADER], "little")
    spare = len(content) - _HEADER - count * _FACET
    if spare < 0 or len(content[len(content) - spare :].rstrip(b"\0")) >= _FACET:
        raise cut_off(f"its size does not fit the {count:,} triangles that it announces")
    limits.check_points(3 * count)
    return copy_rows(content, np.dtype("<f4"), _HEADER + _NORMAL, count, _FACET, width=9).reshape(-1, 3)
