"""Tables of points, one to a line."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import kernel_no_alloc
from facet3d.scans import limits
from facet3d.scans.formats.file import bad_line, cut_off
from facet3d.scans.formats.numbers import (
    COMMA_SIGN,
    EITHER,
    HASH,
    POINT,
    QUOTE,
    SPACE,
    Text,
    as_text,
    byte_at,
    is_blank,
    is_line_end,
    number_at,
    skip_blanks,
    skip_spaces,
    skip_to_line_end,
)


def read_announced_rows(
    content: bytes, start: int, count: int, columns: tuple[int, int, int], widths: tuple[int, int]
) -> tuple[Floats, int]:
    """The `count` points that a header announces, from rows separated by blanks, and their end."""
    limits.check_points(count)
    too_few = cut_off(f"it announces {count:,} points and holds fewer")
    if len("0 0 0\n") * count > len(content) - start + 1:
        raise too_few
    points = np.empty((count, 3))
    found, end = read_rows(as_text(content), start, SPACE, EITHER, columns, widths, points)
    if found < count:
        raise too_few if end == len(content) else bad_line(content, end, "a whole point")
    return points, end


@kernel_no_alloc
def read_rows(
    text: Text,
    at: int,
    separator: int,
    marks: int,
    columns: tuple[int, int, int],
    widths: tuple[int, int],
    points: Floats,
) -> tuple[int, int]:
    """Fill `points` from three `columns`, passing over comments and empty rows. An empty cell is NaN.

    A `separator` of SPACE stands for any run of blanks. `widths` are the fewest cells that a row
    may have and the most that it may fill. Returns the number of points, and the start of the first
    line that is not such a row or for which there is no room.
    """
    count = 0
    at = skip_spaces(text, at)
    while at < len(text):
        line = at
        x = y = z = np.nan
        cell = filled = 0
        while not _ends_row(byte_at(text, at)):
            if byte_at(text, at) != separator:
                if cell == columns[0] or cell == columns[1] or cell == columns[2]:
                    value, at = _number_cell(text, at, separator, marks)
                    x = value if cell == columns[0] else x
                    y = value if cell == columns[1] else y
                    z = value if cell == columns[2] else z
                else:
                    at = _skip_cell(text, at, separator)
                filled = cell + 1
                end, at = at, skip_blanks(text, at)
                byte = byte_at(text, at)
                if _ends_row(byte):
                    break
                if (at == end) if separator == SPACE else (byte != separator):
                    return count, line
            cell += 1
            if separator != SPACE:
                at = skip_blanks(text, at + 1)
        if filled:
            stops_short = at >= len(text) and filled < widths[0]
            if cell + 1 < widths[0] or filled > widths[1] or stops_short or count == len(points):
                return count, line
            points[count, 0], points[count, 1], points[count, 2] = x, y, z
            count += 1
        at = skip_spaces(text, skip_to_line_end(text, at))
    return count, len(text)


@kernel_no_alloc
def _ends_row(byte: int) -> bool:
    return is_line_end(byte) | (byte == HASH)


@kernel_no_alloc
def _number_cell(text: Text, start: int, separator: int, marks: int) -> tuple[float, int]:
    """A cell's number and its end, which is `start` if it holds something else."""
    quoted = byte_at(text, start) == QUOTE
    at = skip_blanks(text, start + 1) if quoted else start
    value, at = number_at(text, at, POINT if separator == COMMA_SIGN and not quoted else marks)
    if quoted:
        at = skip_blanks(text, at)
        at = at + 1 if byte_at(text, at) == QUOTE else start
    return value, at


@kernel_no_alloc
def _skip_cell(text: Text, at: int, separator: int) -> int:
    quoted = False
    while not is_line_end(byte_at(text, at)):
        byte = byte_at(text, at)
        quoted ^= byte == QUOTE
        if not quoted and (is_blank(byte) if separator == SPACE else byte == separator):
            break
        at += 1
    return at
