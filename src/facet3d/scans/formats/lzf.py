"""LZF, the compression in PCD files: runs of literal bytes, and references to what came before."""

import numpy as np
from numpy.typing import NDArray

from facet3d.scans.formats.file import cut_off
from facet3d.scans.formats.lean import kernel_no_alloc

_BEST_COMPRESSION = 88  # Three bytes stand for at most 264.
_LONGEST_LITERAL = 32


def decompress(packed: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    if size <= _BEST_COMPRESSION * len(packed):
        data = np.empty(size, np.uint8)
        if _decompress(packed, data):
            return data
    raise cut_off("its compressed data cannot be unpacked")


@kernel_no_alloc
def _decompress(packed: NDArray[np.uint8], data: NDArray[np.uint8]) -> bool:
    """Whether `packed` fills `data` exactly."""
    at = filled = 0
    while at + 1 < len(packed):
        control = int(packed[at])
        if control < _LONGEST_LITERAL:
            length = control + 1
            if at + 1 + length > len(packed) or filled + length > len(data):
                return False
            for offset in range(length):
                data[np.uint64(filled + offset)] = packed[np.uint64(at + 1 + offset)]
            at += 1 + length
        else:
            length = (control >> 5) + 2
            if length == 9:
                at += 1
                length += packed[at]
            if at + 1 >= len(packed):
                return False
            source = filled - ((control & 31) << 8) - packed[at + 1] - 1
            if source < 0 or filled + length > len(data):
                return False
            for offset in range(length):
                data[np.uint64(filled + offset)] = data[np.uint64(source + offset)]
            at += 2
        filled += length
    return at == len(packed) and filled == len(data)
