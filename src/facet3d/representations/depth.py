"""The depth image, and its surface normals."""

import functools
from dataclasses import dataclass

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import UsageError
from facet3d.registration import grid
from facet3d.registration.face import Face

ROWS, COLUMNS = 80, 60

# Centred on the nose tip, which leaves out the top of the forehead: hair and holes gather there.
WINDOW = np.s_[grid.ROWS - ROWS :, (grid.COLUMNS - COLUMNS) // 2 : (grid.COLUMNS + COLUMNS) // 2]


def depth_image(face: Face) -> Floats:
    """(80, 60) z in mm, forehead first: the part of `Face.depth` that twelve 20 x 20 blocks tile."""
    return face.depth[WINDOW].astype(np.float32)


@dataclass(frozen=True)
class DepthImage:
    """Called with a face, gives its `depth_image` `resolution` pixels wide. Each is its area's mean."""

    resolution: int = COLUMNS

    def __post_init__(self) -> None:
        if self.resolution not in range(3, COLUMNS + 1, 3):
            raise UsageError(
                f"resolution is the depth image's width in pixels: a multiple of 3 up to {COLUMNS}, "
                f"not {self.resolution}."
            )

    def __call__(self, face: Face) -> Floats:
        return self.reduced(face.depth)

    @property
    def pitch(self) -> float:
        """A pixel's side in mm."""
        return grid.PITCH * COLUMNS / self.resolution

    def reduced(self, image: Floats) -> Floats:
        """An image on the whole grid, cut to the window and brought to this resolution."""
        down, across = _shares(self.resolution * ROWS // COLUMNS, ROWS), _shares(self.resolution, COLUMNS)
        return np.asarray(down @ image[WINDOW] @ across.T, np.float32)


@dataclass(frozen=True)
class SurfaceNormals(DepthImage):
    """Called with a face, gives (3, rows, columns): x, y and z of the unit normal at each pixel."""

    def __call__(self, face: Face) -> Floats:
        return normals_of(self.reduced(face.depth), self.pitch)


@dataclass(frozen=True)
class ObservedSurface(DepthImage):
    """Called with a face, gives (2, rows, columns): the depth, and the share of each pixel that was seen."""

    def __call__(self, face: Face) -> Floats:
        return np.stack([self.reduced(face.depth), self.reduced(face.observed.astype(np.float32))])


def normals_of(depth: Floats, pitch: float) -> Floats:
    """(3, ...) the unit normals of depth images (..., rows, columns), pointing out of the face."""
    down, right = np.gradient(depth, pitch, axis=(-2, -1))
    normals = np.stack([-right, down, np.ones_like(depth)])
    return np.asarray(normals / np.linalg.norm(normals, axis=0))


@functools.cache
def _shares(coarse: int, fine: int) -> Floats:
    """(coarse, fine) how much of each coarse pixel each fine one covers."""
    return np.asarray(np.eye(fine).repeat(coarse, axis=0).reshape(coarse, fine, fine).mean(axis=1))
