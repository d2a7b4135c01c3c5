"""The header of a PLY file."""

import re
from typing import Any, NamedTuple

import numpy as np

from facet3d.scans import limits
from facet3d.scans.formats.file import cut_off, malformed, text_start

_LONGEST_HEADER = 1 << 20
_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n?|\n|\Z)")
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"half": "f2", "float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"},
    **{f"{sign}int{8 * size}": f"{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)},
}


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


class Header(NamedTuple):
    is_text: bool
    elements: list[Element]
    end: int


def read_header(content: bytes) -> Header:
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
    return Header(
        order == "=", [element for element in elements if element.rows and element.properties], data
    )


def _is_list(length: str, kind: str) -> bool:
    return kind in _TYPES and _TYPES.get(length, "f")[0] != "f"


def _dtype(order: str, kind: str) -> np.dtype[Any]:
    return np.dtype(order + _TYPES[kind])
