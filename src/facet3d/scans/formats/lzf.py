"""LZF, the compression in PCD files: runs of literal bytes, and references to what came before."""

import numpy as np
from numpy.typing import NDArray

from facet3d.jit import kernel_no_alloc
from facet3d.scans.formats.file import cut_off

_BEST_COMPRESSION = 88  # Three bytes stand for at most 264.
_LONGEST_LITERAL = 32
_SHORT_RUN = 8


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
            _copy(packed, at + 1, data, filled, length)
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
            _copy(data, source, data, filled, length)
            at += 2
        filled += length
    return at == len(packed) and filled == len(data)


@kernel_no_alloc
def _copy(source: NDArray[np.uint8], start: int, target: NDArray[np.uint8], at: int, length: int) -> None:
    """Byte by byte, since a run may overlap itself."""
    if length <= _SHORT_RUN and start + _SHORT_RUN <= len(source) and at + _SHORT_RUN <= len(target):
        # A fixed length has no branch to mispredict. The next run overwrites the excess.
        for offset in range(_SHORT_RUN):
            target[np.uint64(at + offset)] = source[np.uint64(start + offset)]
    else:
        for offset in range(length):
            target[np.uint64(at + offset)] = source[np.uint64(start + offset)]
