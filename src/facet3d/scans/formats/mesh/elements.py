"""The rows of vertices or faces that a PLY or OFF header announces. Lists give each row its own length."""

from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Bools, Floats, Ints
from facet3d.jit import inline_kernel
from facet3d.scans.formats.file import bad_line, cut_off, malformed
from facet3d.scans.formats.mesh.parts import triangulate, with_room
from facet3d.scans.formats.numbers import (
    EITHER,
    HASH,
    Text,
    as_text,
    byte_at,
    is_line_end,
    is_space,
    number_at,
    skip_blanks,
    skip_spaces,
    skip_to_line_end,
    skip_word,
    whole_number_at,
)
from facet3d.scans.formats.records import copy_rows, points_of_columns, points_of_records, strided

# What a property is for, when it is not axis 0, 1 or 2.
_UNUSED, _CORNERS = -1, 3


class Property(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    length_dtype: np.dtype[Any] | None  # None unless it is a list.

    @property
    def is_scalar(self) -> bool:
        return self.length_dtype is None

    @property
    def length_size(self) -> int:
        return 0 if self.length_dtype is None else self.length_dtype.itemsize


class Element(NamedTuple):
    name: str
    rows: int
    properties: list[Property]

    def axes(self) -> list[int]:
        """Which properties are x, y and z."""
        names = [item.name if item.is_scalar else "" for item in self.properties]
        if not {"x", "y", "z"} <= set(names):
            raise malformed("PLY", "its vertices have no x, y and z")
        return [names.index(axis) for axis in "xyz"]

    def corners(self) -> int | None:
        """Which property lists a face's corners."""
        for index, item in enumerate(self.properties):
            if self.name == "face" and item.name.startswith("vertex_ind") and not item.is_scalar:
                return index
        return None


def read_text(content: bytes, at: int, element: Element, extras: bool = False) -> tuple[NDArray[Any], int]:
    """An element's points or triangles, if it holds any, and its end.

    With `extras`, each row is one line, which may go on with further values or a comment.
    """
    # A value takes a digit and a space at the least.
    if 2 * element.rows * len(element.properties) > len(content) - at + 1:
        raise _too_few(element)
    is_list = np.array([not item.is_scalar for item in element.properties])
    roles = np.full(len(is_list), _UNUSED)
    points = np.empty((0, 3))
    sizes = np.empty(0, np.int32)
    if element.name == "vertex":
        roles[element.axes()] = range(3)
        points = np.empty((element.rows, 3))
    elif (listed := element.corners()) is not None:
        roles[listed] = _CORNERS
        sizes = np.empty(element.rows, np.int32)
    walk = partial(_walk_text, as_text(content), at, element.rows, is_list, roles, extras, points, sizes)
    corners, (rows, _, end) = with_room(4 * len(sizes), walk)
    if rows < element.rows:
        raise (
            _too_few(element) if end == len(content) else bad_line(content, end, "what the header describes")
        )
    return points if len(points) else triangulate(sizes, corners), end


def read_binary(content: bytes, at: int, element: Element) -> tuple[NDArray[Any], int]:
    """An element's points or triangles, if it holds any, and its end."""
    properties = element.properties
    # Where each property starts in a row whose lists are empty, and then that row's size.
    smallest = [
        0,
        *accumulate(item.dtype.itemsize if item.is_scalar else item.length_size for item in properties),
    ]
    if at + element.rows * smallest[-1] > len(content):
        raise _too_few(element)
    if all(item.is_scalar for item in properties):
        end = at + element.rows * smallest[-1]
        if element.name != "vertex":
            return np.empty(0), end
        fields = [(properties[index].dtype, at + smallest[index]) for index in element.axes()]
        return points_of_records(content, fields, element.rows, smallest[-1]), end
    if element.name == "vertex":
        columns = [_gather(content, at, element, index) for index in element.axes()]
        return points_of_columns([values for _, values, _ in columns]), columns[0][2]
    listed = element.corners()
    if listed is not None and len(properties) == 1 and (found := _only_triangles(content, at, element)):
        return found
    sizes, corners, end = _gather(content, at, element, listed)
    if listed is not None and corners.dtype.kind == "f":
        raise malformed("PLY", "its faces are not lists of whole numbers")
    return np.empty(0) if listed is None else triangulate(sizes, corners), end


def _only_triangles(content: bytes, at: int, element: Element) -> tuple[Ints, int] | None:
    """The usual faces are all of one size, and need no walk through the file."""
    _, dtype, length_dtype = element.properties[0]
    assert length_dtype is not None
    stride = length_dtype.itemsize + 3 * dtype.itemsize
    end = at + element.rows * stride
    if end > len(content) or (strided(content, length_dtype, at, element.rows, stride) != 3).any():
        return None
    return copy_rows(content, dtype, at + length_dtype.itemsize, element.rows, stride, width=3), end


def _gather(content: bytes, at: int, element: Element, wanted: int | None) -> tuple[Ints, NDArray[Any], int]:
    """How many values one property has in each row, those values, and the element's end."""
    properties = element.properties
    length_sizes = np.array([item.length_size for item in properties])
    value_sizes = np.array([item.dtype.itemsize for item in properties])
    big_endian = any(item.length_dtype is not None and item.length_dtype.str[0] == ">" for item in properties)
    dtype = properties[wanted or 0].dtype
    sizes = np.empty(0 if wanted is None else element.rows, np.int32)

    def walk(values: NDArray[Any]) -> tuple[int, int]:
        layout = length_sizes, value_sizes, big_endian, -1 if wanted is None else wanted
        return _walk_binary(as_text(content), at, element.rows, *layout, sizes, values.view(np.uint8))

    values, (_, end) = with_room(min(4 * len(sizes), (len(content) - at) // dtype.itemsize), walk, dtype)
    if end > len(content):
        raise _too_few(element)
    return sizes, values, end


def _too_few(element: Element) -> Exception:
    return cut_off(f"it announces {element.rows:,} rows of {element.name!a} and holds fewer")


@inline_kernel
def _walk_text(
    text: Text,
    at: int,
    rows: int,
    is_list: Bools,
    roles: Ints,
    extras: bool,
    points: Floats,
    sizes: Ints,
    corners: Ints,
) -> tuple[int, int, int]:
    """Returns the number of whole rows, the number of corners, and where it stopped."""
    corner_count = 0
    for row in range(rows):
        at = skip_spaces(text, at)
        while extras and byte_at(text, at) == HASH:
            at = skip_spaces(text, skip_to_line_end(text, at))
        line = at
        for index in range(len(roles)):
            role, length = roles[index], 1
            if is_list[index]:
                start = skip_blanks(text, at) if extras else skip_spaces(text, at)
                length, at = whole_number_at(text, start)
                if at == start or length < 0 or not is_space(byte_at(text, at)):
                    return row, corner_count, line
                if role == _CORNERS:
                    sizes[row] = length
            for _ in range(length):
                start = skip_blanks(text, at) if extras else skip_spaces(text, at)
                if role == _UNUSED:
                    at = skip_word(text, start)
                elif role == _CORNERS:
                    corner, at = whole_number_at(text, start)
                    if corner_count < len(corners):
                        corners[corner_count] = corner
                    corner_count += 1
                else:
                    points[row, role], at = number_at(text, start, EITHER)
                if at == start or not (is_space(byte_at(text, at)) or byte_at(text, at) == HASH):
                    return row, corner_count, line
        # A row with a value too many or too few would shift all that follow.
        at = skip_to_line_end(text, at) if extras else skip_blanks(text, at)
        if not is_line_end(byte_at(text, at)):
            return row, corner_count, line
    return rows, corner_count, at


@inline_kernel
def _walk_binary(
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
