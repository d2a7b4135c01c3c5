"""OFF, with or without colours and normals."""

import re

import numpy as np

from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, check_last_number, malformed, text_start
from facet3d.scans.formats.mesh.elements import Element, Property, read_text
from facet3d.scans.scan import Scan

_GAP = rb"(?:\s++|#[^\r\n]*+)*+"
# ModelNet glues the counts to the keyword, and some writers leave the keyword out.
_HEADER = re.compile(
    _GAP + rb"(?:(?:ST)?[CN]{0,2}OFF)?" + _GAP + rb"(\d{1,18})[ \t]+(\d{1,18})[^\r\n]*" + _GAP, re.I
)
_VERTEX = [Property(axis, np.dtype(float), None) for axis in "xyz"]
_FACE = [Property("vertex_indices", np.dtype(int), np.dtype(int))]


def read(file: ScanFile) -> Scan:
    content = file.content
    header = _HEADER.match(content, text_start(content))
    if header is None:
        raise malformed("text OFF", "it does not begin with its numbers of vertices and faces")
    point_count, face_count = int(header[1]), int(header[2])
    limits.check_points(point_count)
    limits.check_triangles(face_count)
    points, at = read_text(content, header.end(), Element("vertex", point_count, _VERTEX), extras=True)
    triangles, at = read_text(content, at, Element("face", face_count, _FACE), extras=True)
    if re.compile(_GAP + rb"[-\d]").match(content, at):
        raise malformed("OFF", "it holds more than its header announces")
    check_last_number(content)
    return Scan(points, triangles)
