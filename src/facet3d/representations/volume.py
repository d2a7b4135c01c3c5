"""The distance transform of a voxel grid that holds the face."""

from dataclasses import dataclass

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import UsageError
from facet3d.jit import kernel
from facet3d.registration.face import Face
from facet3d.representations.cloud import ordered_cloud

SIDE_MM = 166.4

# Squared distances are 16-bit, so that many fit in one instruction. These two keep their sums in range.
MAX_VOXELS = 104
_FAR = 2**15


@dataclass(frozen=True)
class DistanceVolume:
    """Called with a face, gives (voxels,) * 3 distances to it in voxels, indexed [z, y, x].

    The grid is a cube of `SIDE_MM`, centred on the ordered cloud's centre of mass.
    """

    voxels: int = 64

    def __post_init__(self) -> None:
        if not 2 <= self.voxels <= MAX_VOXELS:
            raise UsageError(f"voxels must be from 2 to {MAX_VOXELS}, not {self.voxels}.")

    def __call__(self, face: Face) -> Floats:
        return distance_transform(self.occupied(face), self.voxels)

    def occupied(self, face: Face) -> Ints:
        """(N, 3) the [z, y, x] voxel of each point of the face."""
        cloud = ordered_cloud(face)[:, ::-1]
        cells = ((cloud - cloud.mean(axis=0)) / SIDE_MM + 0.5) * self.voxels
        return np.clip(cells.astype(np.intp, order="C"), 0, self.voxels - 1)


distance_volume = DistanceVolume()


def distance_transform(occupied: Ints, size: int) -> Floats:
    """The exact Euclidean distance from each voxel of a cube to the nearest of the (N, 3) occupied ones."""
    steps = np.arange(size)
    squares = ((steps[:, None] - steps) ** 2).astype(np.uint16)
    along_rows = _squares_along_rows(occupied, squares)
    within_planes = _spread(along_rows, squares)
    everywhere = _spread(within_planes.reshape(1, size, -1), squares)
    return np.sqrt(everywhere.reshape(size, size, size), dtype=np.float32)


@kernel
def _squares_along_rows(occupied: Ints, squares: Ints) -> Ints:
    size = len(squares)
    nearest = np.full((size, size, size), _FAR, np.uint16)
    for i in range(len(occupied)):
        _keep_least(nearest[occupied[i, 0], occupied[i, 1]], squares[occupied[i, 2]], np.uint16(0))
    return nearest


@kernel
def _spread(known: Ints, squares: Ints) -> Ints:
    """Extend squared distances along the middle axis.

    Trying every pair of lines beats the linear-time algorithm here: it has no branches, and a face
    leaves most lines empty.
    """
    nearest = np.full(known.shape, _FAR, np.uint16)
    for sheet in range(len(known)):
        for source in range(len(squares)):
            if known[sheet, source, 0] != _FAR:
                for target in range(len(squares)):
                    _keep_least(nearest[sheet, target], known[sheet, source], squares[source, target])
    return nearest


@kernel
def _keep_least(least: Ints, line: Ints, added: np.uint16) -> None:
    for i in range(len(least)):
        least[i] = min(least[i], np.uint16(line[i] + added))
