"""PLY, as text or binary in either byte order."""

from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats, Ints
from facet3d.scans.formats import ply_rows
from facet3d.scans.formats.file import ScanFile, bad_line, check_last_number, cut_off, is_padding, malformed
from facet3d.scans.formats.meshes import triangulate, with_room
from facet3d.scans.formats.numbers import as_text
from facet3d.scans.formats.ply_header import Element, read_header
from facet3d.scans.formats.records import copy_rows, points_of_columns, points_of_records, strided
from facet3d.scans.scan import Scan


def read(file: ScanFile) -> Scan:
    content = file.content
    is_text, elements, at = read_header(content)
    points: Floats = np.empty((0, 3))
    triangles = None
    for element in elements:
        values, at = (_text_element if is_text else _binary_element)(content, at, element)
        if element.name == "vertex":
            points = values
        elif element.corners() is not None:
            triangles = values
    if not is_padding(content, at) and not (is_text and content[at:].lstrip().startswith(b"#")):
        raise malformed("PLY", "it holds more data than its header announces")
    if is_text and elements:
        check_last_number(content)
    return Scan(points, triangles)


def _text_element(content: bytes, at: int, element: Element) -> tuple[NDArray[Any], int]:
    """An element's points or triangles, if it holds any, and its end."""
    # A value takes a digit and a space at the least.
    if 2 * element.rows * len(element.properties) > len(content) - at + 1:
        raise _too_few(element)
    is_list = np.array([not item.is_scalar for item in element.properties])
    roles = np.full(len(is_list), ply_rows.UNUSED)
    points = np.empty((0, 3))
    sizes = np.empty(0, np.int32)
    if element.name == "vertex":
        roles[element.axes()] = range(3)
        points = np.empty((element.rows, 3))
    elif (listed := element.corners()) is not None:
        roles[listed] = ply_rows.CORNERS
        sizes = np.empty(element.rows, np.int32)
    walk = partial(ply_rows.read_text, as_text(content), at, element.rows, is_list, roles, points, sizes)
    corners, (rows, _, end) = with_room(4 * len(sizes), walk)
    if rows < element.rows:
        raise (
            _too_few(element) if end == len(content) else bad_line(content, end, "what the header describes")
        )
    return points if len(points) else triangulate(sizes, corners), end


def _binary_element(content: bytes, at: int, element: Element) -> tuple[NDArray[Any], int]:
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
        return ply_rows.read_binary(as_text(content), at, element.rows, *layout, sizes, values.view(np.uint8))

    values, (_, end) = with_room(min(4 * len(sizes), (len(content) - at) // dtype.itemsize), walk, dtype)
    if end > len(content):
        raise _too_few(element)
    return sizes, values, end


def _too_few(element: Element) -> Exception:
    return cut_off(f"it announces {element.rows:,} rows of {element.name!a} and holds fewer")
