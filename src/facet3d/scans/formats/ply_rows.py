"""Kernels that walk the rows of a PLY element, whose lists give each row its own length.

Both count on when their output is full, so that the caller can try again with enough room.
"""

from facet3d.arrays import Bools, Floats, Ints
from facet3d.jit import kernel_no_alloc
from facet3d.scans.formats.numbers import (
    EITHER,
    Text,
    byte_at,
    is_line_end,
    is_space,
    number_at,
    skip_blanks,
    skip_spaces,
    skip_word,
    whole_number_at,
)

# What a property is for, when it is not axis 0, 1 or 2.
UNUSED, CORNERS = -1, 3


@kernel_no_alloc
def read_text(
    text: Text, at: int, rows: int, is_list: Bools, roles: Ints, points: Floats, sizes: Ints, corners: Ints
) -> tuple[int, int, int]:
    """Returns the number of whole rows, the number of corners, and where it stopped."""
    corner_count = 0
    for row in range(rows):
        at = line = skip_spaces(text, at)
        for index in range(len(roles)):
            role, length = roles[index], 1
            if is_list[index]:
                start = skip_spaces(text, at)
                length, at = whole_number_at(text, start)
                if at == start or length < 0 or not is_space(byte_at(text, at)):
                    return row, corner_count, line
                if role == CORNERS:
                    sizes[row] = length
            for _ in range(length):
                start = skip_spaces(text, at)
                if role == UNUSED:
                    at = skip_word(text, start)
                elif role == CORNERS:
                    corner, at = whole_number_at(text, start)
                    if corner_count < len(corners):
                        corners[corner_count] = corner
                    corner_count += 1
                else:
                    points[row, role], at = number_at(text, start, EITHER)
                if at == start or not is_space(byte_at(text, at)):
                    return row, corner_count, line
        # A row with a value too many or too few would shift all that follow.
        at = skip_blanks(text, at)
        if not is_line_end(byte_at(text, at)):
            return row, corner_count, line
    return rows, corner_count, at


@kernel_no_alloc
def read_binary(
    data: Text,
    at: int,
    rows: int,
    length_sizes: Ints,
    value_sizes: Ints,
    big_endian: bool,
    wanted: int,
    sizes: Ints,
    values: Text,
) -> tuple[int, int]:
    """Copy the bytes of the `wanted` property. Returns how many values it has, and the element's end.

    A property whose length takes 0 bytes is not a list. The end is past the data if that runs out.
    """
    count = 0
    for row in range(rows):
        for index in range(len(value_sizes)):
            width = length_sizes[index]
            length = 0 if width else 1
            for place in range(width):
                byte = byte_at(data, at + (place if big_endian else width - 1 - place))
                length = min(length * 256 + byte, 2**31 - 1)
            start = at + width
            at = start + length * value_sizes[index]
            if at > len(data):
                return count, at
            if index == wanted:
                sizes[row] = length
                first = count * value_sizes[index]
                for offset in range(min(at - start, len(values) - first)):
                    values[first + offset] = data[start + offset]
                count += length
    return count, at
