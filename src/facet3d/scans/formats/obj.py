"""Wavefront OBJ: every `v` line is a point. Materials and textures are never opened."""

from functools import partial

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, bad_line, check_last_number, cut_off, malformed, text_start
from facet3d.scans.formats.keyed_lines import count_words_ending, read_keyed_lines
from facet3d.scans.formats.meshes import triangulate, with_room
from facet3d.scans.formats.numbers import as_text
from facet3d.scans.scan import Scan


def read(file: ScanFile) -> Scan:
    content = file.content
    points, triangles = read_vertices_and_faces(content, b"v")
    if content.endswith(b"\0" * 8):  # The room that an interrupted download had set aside.
        raise cut_off("it ends in zeros")
    if not len(points) and b"\0" in content:
        raise malformed("OBJ", "it is not text")
    check_last_number(content)
    return Scan(points, triangles)


def read_vertices_and_faces(content: bytes, keyword: bytes) -> tuple[Floats, Ints]:
    text, start = as_text(content), text_start(content)
    points = np.empty((min(count_words_ending(text, keyword[-1]), limits.MAX_POINTS + 1), 3))
    sizes = np.empty(min(count_words_ending(text, ord("f")), limits.MAX_TRIANGLES + 1), np.int32)
    walk = partial(read_keyed_lines, text, start, as_text(keyword), points, sizes)
    corners, (point_count, face_count, _, end) = with_room(min(4 * len(sizes), len(text) // 2), walk)
    limits.check_points(point_count)
    limits.check_triangles(face_count)
    if end < len(content):
        raise bad_line(content, end, "a whole vertex or face")
    return points[:point_count], triangulate(sizes[:face_count], corners)
