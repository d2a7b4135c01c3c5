"""PLY, as text or binary in either byte order."""

import re
from typing import Any

import numpy as np

from facet3d.arrays import Floats
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, check_last_number, cut_off, is_padding, malformed, text_start
from facet3d.scans.formats.mesh.elements import Element, Property, read_binary, read_text
from facet3d.scans.scan import Scan

_LONGEST_HEADER = 1 << 20
_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n?|\n|\Z)")
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"half": "f2", "float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"},
    **{f"{sign}int{8 * size}": f"{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)},
}


def read(file: ScanFile) -> Scan:
    content = file.content
    is_text, elements, at = _read_header(content)
    points: Floats = np.empty((0, 3))
    triangles = None
    for element in elements:
        values, at = (read_text if is_text else read_binary)(content, at, element)
        if element.name == "vertex":
            points = values
        elif element.corners() is not None:
            triangles = values
    if not is_padding(content, at) and not (is_text and content[at:].lstrip().startswith(b"#")):
        raise malformed("PLY", "it holds more data than its header announces")
    if is_text and elements:
        check_last_number(content)
    return Scan(points, triangles)


def _read_header(content: bytes) -> tuple[bool, list[Element], int]:
    """Whether the file is text, its elements, and where their data begins."""
    start = text_start(content)
    if content[start : start + 64].lstrip()[:3].lower() != b"ply":
        raise malformed("PLY", "it does not begin with 'ply'")
    end = _END.search(content, start, _LONGEST_HEADER)
    if end is None:
        raise cut_off("its header has no end")
    lines = content[start : end.start()].lower().splitlines()
    # After a header with bare returns, a newline is the first byte of the data.
    data = end.end() if b"\n" in content[: end.start() + 1] else min(end.start(1) + 1, len(content))
    order = None
    elements: list[Element] = []
    for line in lines:
        match line.decode("latin-1").split():
            case ["format", name, *_] if name in _BYTE_ORDERS:
                order = _BYTE_ORDERS[name]
            case ["element", name, rows] if rows.isdecimal() and len(rows) < 100:
                elements.append(Element(name, int(rows), []))
            case ["property", "list", length, kind, name] if order and elements and _is_list(length, kind):
                elements[-1].properties.append(Property(name, _dtype(order, kind), _dtype(order, length)))
            case ["property", kind, name, *_] if order and elements and kind in _TYPES:
                elements[-1].properties.append(Property(name, _dtype(order, kind), None))
            case ["format" | "element" | "property", *_]:
                raise malformed("PLY", f"its header has the line {line[:60].decode('latin-1')!a}")
    if [element.name for element in elements].count("vertex") != 1:
        raise malformed("PLY", "it must have one element 'vertex'")
    for element in elements:
        if element.name == "vertex":
            limits.check_points(element.rows)
        elif element.name == "face":
            limits.check_triangles(element.rows)
    return order == "=", [element for element in elements if element.rows and element.properties], data


def _is_list(length: str, kind: str) -> bool:
    return kind in _TYPES and _TYPES.get(length, "f")[0] != "f"


def _dtype(order: str, kind: str) -> np.dtype[Any]:
    return np.dtype(order + _TYPES[kind])
