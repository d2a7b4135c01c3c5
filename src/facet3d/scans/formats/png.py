"""The PNG that depth cameras write (16-bit grey, not interlaced), read faster than Pillow does."""

import struct

import deflate
import numpy as np
from numpy.typing import NDArray

from facet3d.jit import kernel
from facet3d.scans import limits
from facet3d.scans.formats.file import cut_off

_START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"
_PLAIN_GREY_16 = bytes([16, 0, 0, 0, 0])
_MOST_CHUNKS = 100_000
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


def is_plain_depth(content: bytes) -> bool:
    return content.startswith(_START) and content[24:29] == _PLAIN_GREY_16


def decode(content: bytes) -> NDArray[np.uint16]:
    width, height = struct.unpack_from(">II", content, len(_START))
    limits.check_points(width * height)
    packed = _image_data(content)
    size = height * (1 + 2 * width)
    if not (width and 0 < size <= limits.BEST_DEFLATE * len(packed)):
        raise cut_off(f"it announces {width} x {height} pixels and holds fewer")
    try:
        rows = np.frombuffer(deflate.zlib_decompress(packed, size), np.uint8)
    except (deflate.DeflateError, ValueError) as error:
        raise cut_off("its pixels cannot be unpacked") from error
    if len(rows) != size or rows[:: 1 + 2 * width].max() > _PAETH:
        raise cut_off("its pixels do not match its header")
    return _unfilter(rows.reshape(height, -1))


def _image_data(content: bytes) -> bytes:
    view = memoryview(content)
    pieces = []
    at = 8
    for _ in range(_MOST_CHUNKS):
        if at + 12 > len(content):
            break
        length, kind = struct.unpack_from(">I4s", content, at)
        end = at + 8 + length
        # The pixels have a checksum of their own, so only the header's is needed.
        if kind == b"IHDR" and deflate.crc32(view[at + 4 : end]).to_bytes(4) != content[end : end + 4]:
            raise cut_off("its header fails its checksum")
        if kind == b"IDAT":
            pieces.append(view[at + 8 : end])
        elif kind == b"IEND":
            return b"".join(pieces)
        at = end + 4
    raise cut_off("it ends before the image does")


@kernel
def _unfilter(rows: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Undo each row's filter, which stored every byte as its difference from a guess."""
    width = rows.shape[1] // 2
    image = np.empty((len(rows) + 1, width), np.uint16)
    image[0] = 0
    for y in range(len(rows)):
        kind, row, above, out = rows[y, 0], rows[y, 1:], image[y], image[y + 1]
        high = low = 0
        if kind == _NONE:
            for x in range(width):
                out[x] = row[2 * x] << 8 | row[2 * x + 1]
        elif kind == _UP:
            for x in range(width):
                out[x] = (row[2 * x] + (above[x] >> 8)) << 8 | (row[2 * x + 1] + above[x]) & 255
        elif kind == _SUB:
            for x in range(width):
                high, low = high + row[2 * x], low + row[2 * x + 1]
                out[x] = high << 8 | low & 255
        elif kind == _AVERAGE:
            for x in range(width):
                high = (row[2 * x] + ((high + (above[x] >> 8)) >> 1)) & 255
                low = (row[2 * x + 1] + ((low + (above[x] & 255)) >> 1)) & 255
                out[x] = high << 8 | low
        else:
            corner = 0
            for x in range(width):
                up = int(above[x])
                high = (row[2 * x] + _paeth(high, up >> 8, corner >> 8)) & 255
                low = (row[2 * x + 1] + _paeth(low, up & 255, corner & 255)) & 255
                out[x], corner = high << 8 | low, up
    return image[1:]


@kernel
def _paeth(left: int, up: int, corner: int) -> int:
    """Whichever neighbour is nearest to left + up - corner, chosen without a branch."""
    from_left, from_up, from_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
    other = corner ^ ((up ^ corner) & -int(from_up <= from_corner))
    return other ^ ((left ^ other) & -int(from_left <= min(from_up, from_corner)))
