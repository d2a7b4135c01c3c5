"""OFF, with or without colours and normals."""

import re
from functools import partial

import numpy as np

from facet3d.arrays import Ints
from facet3d.jit import kernel_no_alloc
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, bad_line, check_last_number, cut_off, malformed, text_start
from facet3d.scans.formats.meshes import triangulate, with_room
from facet3d.scans.formats.numbers import (
    HASH,
    Text,
    as_text,
    byte_at,
    is_space,
    skip_blanks,
    skip_spaces,
    skip_to_line_end,
    whole_number_at,
)
from facet3d.scans.formats.rows import read_announced_rows
from facet3d.scans.scan import Scan

_GAP = rb"(?:\s++|#[^\r\n]*+)*+"
# ModelNet glues the counts to the keyword, and some writers leave the keyword out.
_HEADER = re.compile(
    _GAP + rb"(?:(?:ST)?[CN]{0,2}OFF)?" + _GAP + rb"(\d{1,18})[ \t]+(\d{1,18})[^\r\n]*" + _GAP, re.I
)


def read(file: ScanFile) -> Scan:
    content = file.content
    header = _HEADER.match(content, text_start(content))
    if header is None:
        raise malformed("text OFF", "it does not begin with its numbers of vertices and faces")
    point_count, face_count = int(header[1]), int(header[2])
    limits.check_triangles(face_count)
    points, at = read_announced_rows(content, header.end(), point_count, (0, 1, 2), widths=(3, 16))
    triangles, at = _triangles(content, at, face_count)
    if re.compile(_GAP + rb"[-\d]").match(content, at):
        raise malformed("OFF", "it holds more than its header announces")
    check_last_number(content)
    return Scan(points, triangles)


def _triangles(content: bytes, at: int, face_count: int) -> tuple[Ints, int]:
    too_few = cut_off(f"it announces {face_count:,} faces and holds fewer")
    if 2 * face_count > len(content) - at + 1:
        raise too_few
    sizes = np.empty(face_count, np.int32)
    corners, (rows, _, end) = with_room(4 * face_count, partial(_read_faces, as_text(content), at, sizes))
    if rows < face_count:
        raise too_few if end == len(content) else bad_line(content, end, "a whole face")
    return triangulate(sizes, corners), end


@kernel_no_alloc
def _read_faces(text: Text, at: int, sizes: Ints, corners: Ints) -> tuple[int, int, int]:
    """Returns the number of whole faces, the number of corners (stored or not), and where it stopped."""
    count = 0
    for row in range(len(sizes)):
        line = skip_spaces(text, at)
        while byte_at(text, line) == HASH:
            line = skip_spaces(text, skip_to_line_end(text, line))
        size, at = whole_number_at(text, line)
        if at == line or size < 0 or not is_space(byte_at(text, at)):
            return row, count, line
        sizes[row] = size
        for _ in range(size):
            start = skip_blanks(text, at)
            corner, at = whole_number_at(text, start)
            if at == start or not (is_space(byte_at(text, at)) or byte_at(text, at) == HASH):
                return row, count, line
            if count < len(corners):
                corners[count] = corner
            count += 1
        at = skip_to_line_end(text, at)  # A colour may follow.
    return len(sizes), count, at
