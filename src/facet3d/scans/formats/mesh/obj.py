"""Wavefront OBJ: every `v` line is a point. Materials and textures are never opened."""

from functools import partial

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.jit import inline_kernel
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, bad_line, check_last_number, cut_off, malformed, text_start
from facet3d.scans.formats.mesh.parts import triangulate, with_room
from facet3d.scans.formats.numbers import (
    EITHER,
    HASH,
    LOWER_CASE,
    Text,
    as_text,
    byte_at,
    is_blank,
    is_line_end,
    is_space,
    number_at,
    skip_blanks,
    skip_spaces,
    skip_to_line_end,
    skip_word,
    whole_number_at,
)
from facet3d.scans.scan import Scan

_FACE, _SLASH, _BACKSLASH = b"f/\\"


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
    """The points on the lines that begin with `keyword`, and the triangles of the `f` lines."""
    text, start = as_text(content), text_start(content)
    points = np.empty((min(_count_words_ending(text, keyword[-1]), limits.MAX_POINTS + 1), 3))
    sizes = np.empty(min(_count_words_ending(text, ord("f")), limits.MAX_TRIANGLES + 1), np.int32)
    walk = partial(_read_lines, text, start, as_text(keyword), points, sizes)
    corners, (point_count, face_count, _, end) = with_room(min(4 * len(sizes), len(text) // 2), walk)
    limits.check_points(point_count)
    limits.check_triangles(face_count)
    if end < len(content):
        raise bad_line(content, end, "a whole vertex or face")
    return points[:point_count], triangulate(sizes[:face_count], corners)


@inline_kernel
def _count_words_ending(text: Text, letter: int) -> int:
    """A quick bound on how many lines have a keyword that ends in `letter`."""
    count = 1
    for at in range(len(text) - 1):
        count += (text[at] | LOWER_CASE == letter) & is_blank(text[at + 1])
    return count


@inline_kernel
def _read_lines(
    text: Text, at: int, keyword: Text, points: Floats, sizes: Ints, corners: Ints
) -> tuple[int, int, int, int]:
    """Read a point from each line with `keyword`, and a polygon from each `f` line.

    Returns the numbers of points, polygons and corners, and the start of the first line that is bad or
    has no room. Corners are counted on when `corners` is full, so that the caller can try again.
    """
    point_count = face_count = corner_count = 0
    at = skip_spaces(text, at)
    while at < len(text):
        line = at
        if _has_keyword(text, at, keyword):
            if point_count == len(points):
                return point_count, face_count, corner_count, line
            at += len(keyword)
            for axis in range(3):
                start = _next_value(text, at)
                points[point_count, axis], at = number_at(text, start, EITHER)
                if at == start or not _ends_value(byte_at(text, at)):
                    return point_count, face_count, corner_count, line
            point_count += 1
        elif byte_at(text, at) | LOWER_CASE == _FACE and is_space(byte_at(text, at + 1)):
            first = corner_count
            at = _next_value(text, at + 1)
            while not (is_line_end(byte_at(text, at)) or byte_at(text, at) == HASH):
                number, at = whole_number_at(text, at)
                if byte_at(text, at) == _SLASH:  # Texture and normal indices.
                    at = skip_word(text, at)
                if number == 0 or not _ends_value(byte_at(text, at)):
                    return point_count, face_count, corner_count, line
                if corner_count < len(corners):
                    corners[corner_count] = number - 1 if number > 0 else point_count + number
                corner_count += 1
                at = _next_value(text, at)
            if face_count == len(sizes) or (corner_count - first < 3 and at >= len(text)):
                return point_count, face_count, corner_count, line
            sizes[face_count] = corner_count - first
            face_count += 1
        at = skip_spaces(text, skip_to_line_end(text, at))
    return point_count, face_count, corner_count, len(text)


@inline_kernel
def _has_keyword(text: Text, at: int, keyword: Text) -> bool:
    for offset in range(len(keyword)):
        if byte_at(text, at + offset) | LOWER_CASE != keyword[offset]:
            return False
    return is_space(byte_at(text, at + len(keyword)))


@inline_kernel
def _ends_value(byte: int) -> bool:
    return is_space(byte) | (byte == HASH) | (byte == _BACKSLASH)


@inline_kernel
def _next_value(text: Text, at: int) -> int:
    """Past blanks, and past the line's end if a backslash continues it."""
    at = skip_blanks(text, at)
    return skip_spaces(text, at + 1) if byte_at(text, at) == _BACKSLASH else at
