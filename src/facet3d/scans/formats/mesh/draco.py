"""Draco's compressed meshes and clouds, alone or within glTF."""

import io

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.scans import limits
from facet3d.scans.formats.file import DECODING_ERRORS, ScanFile, cut_off, require_formats
from facet3d.scans.scan import Scan

_HAS_METADATA = 0x80


def read(file: ScanFile) -> Scan:
    return Scan(*decode(file.content))


def decode(content: bytes) -> tuple[Floats, Ints | None]:
    require_formats("Draco", "DracoPy")
    import DracoPy

    try:
        points, triangles = announced(content)
        limits.check_points(points)
        limits.check_triangles(triangles)
        shape = DracoPy.decode(content)
        return np.asarray(shape.points), getattr(shape, "faces", None)
    except (*DECODING_ERRORS, DracoPy.FileTypeException) as error:
        raise cut_off("its Draco data cannot be unpacked") from error


def announced(content: bytes) -> tuple[int, int]:
    """How many points and triangles a stream of version 2.2 or later announces."""
    stream = io.BytesIO(content)
    major, minor, is_mesh, is_edgebreaker, _, flags = stream.read(11)[5:]
    if (major, minor) < (2, 2):
        raise ValueError("the version is from before 2018")
    if flags & _HAS_METADATA:
        for _ in range(_varint(stream)):
            _varint(stream)
            _skip_metadata(stream)
        _skip_metadata(stream)
    if not is_mesh:
        return int.from_bytes(stream.read(4), "little"), 0
    stream.read(is_edgebreaker)
    first, second = _varint(stream), _varint(stream)
    return (first, second) if is_edgebreaker else (second, first)


def _skip_metadata(stream: io.BytesIO) -> None:
    for _ in range(_varint(stream)):
        stream.read(stream.read(1)[0])
        stream.read(_varint(stream))
    for _ in range(_varint(stream)):
        stream.read(stream.read(1)[0])
        _skip_metadata(stream)


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 35, 7):
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value
