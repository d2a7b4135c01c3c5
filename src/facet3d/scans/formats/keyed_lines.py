"""The kernel for text whose lines begin with a keyword: OBJ and ASCII STL."""

from facet3d.arrays import Floats, Ints
from facet3d.jit import kernel_no_alloc
from facet3d.scans.formats.numbers import (
    EITHER,
    HASH,
    LOWER_CASE,
    Text,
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

_FACE, _SLASH, _BACKSLASH = b"f/\\"


@kernel_no_alloc
def count_words_ending(text: Text, letter: int) -> int:
    """A quick bound on how many lines have a keyword that ends in `letter`."""
    count = 1
    for at in range(len(text) - 1):
        count += (text[at] | LOWER_CASE == letter) & is_blank(text[at + 1])
    return count


@kernel_no_alloc
def read_keyed_lines(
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


@kernel_no_alloc
def _has_keyword(text: Text, at: int, keyword: Text) -> bool:
    for offset in range(len(keyword)):
        if byte_at(text, at + offset) | LOWER_CASE != keyword[offset]:
            return False
    return is_space(byte_at(text, at + len(keyword)))


@kernel_no_alloc
def _ends_value(byte: int) -> bool:
    return is_space(byte) | (byte == HASH) | (byte == _BACKSLASH)


@kernel_no_alloc
def _next_value(text: Text, at: int) -> int:
    """Past blanks, and past the line's end if a backslash continues it."""
    at = skip_blanks(text, at)
    return skip_spaces(text, at + 1) if byte_at(text, at) == _BACKSLASH else at
