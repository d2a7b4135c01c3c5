"""PCL's PCD: text, binary or compressed, organised or not."""

import re
import struct
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import lzf
import numpy as np

from facet3d.arrays import Floats
from facet3d.scans import limits
from facet3d.scans.formats.cloud.layout import TextLayout, plain_text
from facet3d.scans.formats.cloud.text import read_columns
from facet3d.scans.formats.file import ScanFile, cut_off, is_padding, malformed, text_start
from facet3d.scans.formats.records import points_of_columns, points_of_records
from facet3d.scans.scan import Scan

_LONGEST_HEADER = 1 << 16
_BEST_LZF = 88  # Three bytes stand for at most 264.
_DATA = re.compile(rb"[\r\n][ \t]*DATA[ \t]+(ascii|binary_compressed|binary)[ \t]*(?:\r\n?|\n|\Z)", re.I)


class _Header(NamedTuple):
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
    header = _header(content[start : data.start()])
    limits.check_points(header.points)
    reader = {b"ascii": _text, b"binary": _binary, b"binary_compressed": _compressed}[data[1].lower()]
    points, end = reader(content, data.end(), header) if header.points else (np.empty((0, 3)), len(content))
    if not is_padding(content, end):
        raise malformed("PCD", "it holds more data than its header announces")
    return Scan(points)


def _header(text: bytes) -> _Header:
    lines = {
        words[0]: words[1:] for line in text.lower().splitlines() if (words := line.decode("latin-1").split())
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
    return _Header(
        points, dtypes, [columns[i] for i in axes], [offsets[i] for i in axes], columns[-1], offsets[-1]
    )


def _text(content: bytes, start: int, header: _Header) -> tuple[Floats, int]:
    # PCL leaves its padding fields out of text, so a row may be shorter than the header says.
    widths = range(max(header.columns) + 1, header.width + 1)
    text, first = plain_text(content), len(plain_text(content[:start]))
    points = read_columns(text, TextLayout(first, " ", b"," in text[first:], header.columns, widths))
    if len(points) != header.points:
        raise cut_off(f"it announces {header.points:,} points and holds {len(points):,}")
    return points, len(content)


def _binary(content: bytes, start: int, header: _Header) -> tuple[Floats, int]:
    end = start + header.points * header.stride
    if end > len(content):
        raise cut_off(f"it announces {header.points:,} points and holds fewer")
    fields = [(dtype, start + offset) for dtype, offset in zip(header.dtypes, header.offsets, strict=True)]
    return points_of_records(content, fields, header.points, header.stride), end


def _compressed(content: bytes, start: int, header: _Header) -> tuple[Floats, int]:
    """Two sizes, then LZF of one whole field after another."""
    size = header.points * header.stride
    limits.check_bytes(size)
    packed_size, stated_size = struct.unpack("<II", content[start : start + 8].ljust(8, b"\0"))
    end = start + 8 + packed_size
    if stated_size != size or end > len(content):
        raise cut_off(f"its compressed data does not hold the {header.points:,} points that it announces")
    data = _decompress(content[start + 8 : end], size)
    fields = zip(header.dtypes, header.offsets, strict=True)
    columns = [np.frombuffer(data, dtype, header.points, offset * header.points) for dtype, offset in fields]
    return points_of_columns(columns), end


def _decompress(packed: bytes, size: int) -> bytes:
    with suppress(ValueError):
        if size <= _BEST_LZF * len(packed) and len(data := lzf.decompress(packed, size) or b"") == size:
            return data
    raise cut_off("its compressed data cannot be unpacked")
