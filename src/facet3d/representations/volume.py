"""The distance transform of a voxel grid that holds the face."""

from dataclasses import dataclass

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import UsageError
from facet3d.jit import kernel
from facet3d.registration.face import Face
from facet3d.representations.cloud import ordered_cloud

# Depth, height and width in mm. A cube would spend most of its voxels on air.
BOX = np.array([80, 144, 112], np.float32)

# Squared distances are 16-bit, so that many fit in one instruction. These two keep their sums in range.
MAX_VOXELS = 104
_FAR = 2**15


@dataclass(frozen=True)
class DistanceVolume:
    """Called with a face, gives (voxels,) * 3 distances to it, in voxels and indexed [z, y, x].

    The grid fills `BOX`, centred on the ordered cloud's centre of mass.
    """

    voxels: int = 64

    def __post_init__(self) -> None:
        if not 2 <= self.voxels <= MAX_VOXELS:
            raise UsageError(f"voxels must be from 2 to {MAX_VOXELS}, not {self.voxels}.")

    def __call__(self, face: Face) -> Floats:
        return distance_transform(self.occupied(face), self.voxels)

    def occupied(self, face: Face) -> Ints:
        """(3, N) the z, y and x index of the voxel that holds each point of the face."""
        cloud = np.ascontiguousarray(ordered_cloud(face).T[::-1])
        cells = ((cloud - cloud.mean(axis=1, keepdims=True)) / BOX[:, None] + 0.5) * self.voxels
        return np.asarray(np.clip(cells, 0, self.voxels - 1), np.intp)


distance_volume = DistanceVolume()


def distance_transform(occupied: Ints, size: int) -> Floats:
    """The exact Euclidean distance from each voxel of a cube to the nearest of the (3, N) occupied ones.

    It takes one axis at a time and tries every pair of places on it. At these sizes that beats the
    linear-time algorithm, since it has no branches and can pass over empty planes.
    """
    z, y, x = occupied
    steps = np.arange(size)
    squares = ((steps[:, None] - steps) ** 2).astype(np.uint16)
    planes, rows = steps[z.min() : z.max() + 1], steps[y.min() : y.max() + 1]
    along_x = np.full((len(rows), len(planes), size), _FAR, np.uint16)
    _mark(along_x, y - rows[0], z - planes[0], x, squares)
    within_planes = _spread(along_x.reshape(len(rows), -1), squares[rows]).reshape(size, len(planes), size)
    everywhere = _spread(within_planes.swapaxes(0, 1).reshape(len(planes), -1), squares[planes])
    return np.sqrt(everywhere.reshape(size, size, size), dtype=np.float32)


@kernel
def _mark(least: Ints, row: Ints, plane: Ints, x: Ints, squares: Ints) -> None:
    for i in range(len(x)):
        _keep_least(least[row[i], plane[i]], squares[x[i]], np.uint16(0))


@kernel
def _spread(known: Ints, squares: Ints) -> Ints:
    """Row t of the result is the least, over all s, of known[s] + squares[s, t]."""
    least = np.full((squares.shape[1], known.shape[1]), _FAR, np.uint16)
    for target in range(len(least)):
        for source in range(len(known)):
            _keep_least(least[target], known[source], squares[source, target])
    return least


@kernel
def _keep_least(least: Ints, line: Ints, added: np.uint16) -> None:
    for i in range(len(least)):
        least[i] = min(least[i], np.uint16(line[i] + added))
