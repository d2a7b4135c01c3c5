"""PCL's PCD: text, binary or compressed, organised or not."""

import re
import struct
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.scans import limits
from facet3d.scans.formats import lzf
from facet3d.scans.formats.file import ScanFile, check_last_number, cut_off, is_padding, malformed, text_start
from facet3d.scans.formats.records import points_of_columns, points_of_records
from facet3d.scans.formats.rows import read_announced_rows
from facet3d.scans.scan import Scan

_LONGEST_HEADER = 1 << 16
_DATA = re.compile(rb"[\r\n][ \t]*DATA[ \t]+(ascii|binary_compressed|binary)[ \t]*(?:\r\n?|\n|\Z)", re.I)


class _Layout(NamedTuple):
    points: int
    dtypes: list[np.dtype[Any]]  # Of x, y and z, as are the next two.
    columns: list[int]
    offsets: list[int]
    width: int
    stride: int


def read(file: ScanFile) -> Scan:
    content = file.content
    start = text_start(content)
    data = _DATA.search(content, start, _LONGEST_HEADER)
    if data is None:
        raise cut_off("it has no PCD header that ends in DATA")
    layout = _layout(content[start : data.start()])
    limits.check_points(layout.points)
    reader = {b"ascii": _text, b"binary": _binary, b"binary_compressed": _compressed}[data[1].lower()]
    points, end = reader(content, data.end(), layout) if layout.points else (np.empty((0, 3)), len(content))
    if not is_padding(content, end):
        raise malformed("PCD", "it holds more data than its header announces")
    return Scan(points)


def _layout(header: bytes) -> _Layout:
    lines = {
        words[0]: words[1:]
        for line in header.lower().splitlines()
        if (words := line.decode("latin-1").split())
    }
    try:
        names = lines.get("fields") or lines["columns"]
        sizes = [int(size) for size in lines.get("size", ["4"] * len(names))]
        counts = [int(count) for count in lines.get("count", ["1"] * len(names))]
        kinds = lines.get("type", ["f"] * len(names))
        columns = [0, *accumulate(counts)]
        offsets = [0, *accumulate(size * count for size, count, _ in zip(sizes, counts, names, strict=True))]
        axes = [names.index(axis) for axis in "xyz"]
        points = (
            int(lines["points"][0]) if "points" in lines else int(lines["width"][0]) * int(lines["height"][0])
        )
        dtypes = [np.dtype(f"<{'fiu'['fiu'.index(kinds[axis])]}{min(sizes[axis], 9)}") for axis in axes]
    except (KeyError, IndexError, ValueError, TypeError) as error:
        raise malformed("PCD", "its header does not describe points with x, y and z") from error
    if min(sizes + counts) < 1 or points < 0 or offsets[-1] > limits.MAX_BYTES:
        raise malformed("PCD", "its header has an impossible size or count")
    return _Layout(
        points, dtypes, [columns[i] for i in axes], [offsets[i] for i in axes], columns[-1], offsets[-1]
    )


def _text(content: bytes, start: int, layout: _Layout) -> tuple[Floats, int]:
    x, y, z = layout.columns
    # PCL leaves its padding fields out of text, so a row may be shorter than the header says.
    rows = read_announced_rows(content, start, layout.points, (x, y, z), (max(x, y, z) + 1, layout.width))
    check_last_number(content)
    return rows


def _binary(content: bytes, start: int, layout: _Layout) -> tuple[Floats, int]:
    end = start + layout.points * layout.stride
    if end > len(content):
        raise cut_off(f"it announces {layout.points:,} points and holds fewer")
    fields = [(dtype, start + offset) for dtype, offset in zip(layout.dtypes, layout.offsets, strict=True)]
    return points_of_records(content, fields, layout.points, layout.stride), end


def _compressed(content: bytes, start: int, layout: _Layout) -> tuple[Floats, int]:
    """Two sizes, then LZF of one whole field after another."""
    size = layout.points * layout.stride
    limits.check_bytes(size)
    packed_size, stated_size = struct.unpack("<II", content[start : start + 8].ljust(8, b"\0"))
    end = start + 8 + packed_size
    if stated_size != size or end > len(content):
        raise cut_off(f"its compressed data does not hold the {layout.points:,} points that it announces")
    data = lzf.decompress(np.frombuffer(content, np.uint8, packed_size, start + 8), size)
    fields = zip(layout.dtypes, layout.offsets, strict=True)
    columns = [np.frombuffer(data, dtype, layout.points, offset * layout.points) for dtype, offset in fields]
    return points_of_columns(columns), end
