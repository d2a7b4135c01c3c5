"""The ordered point cloud, whose point i is the same place on every face."""

import functools

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.registration import grid, reference_face
from facet3d.registration.face import Face
from facet3d.representations.depth import WINDOW, normals_of


def ordered_cloud(face: Face) -> Floats:
    """(N, 3) in mm, row by row: each point of the reference face, moved along its normal onto this face.

    This is ICP's point-to-plane correspondence. The plane goes through this face's surface and has the
    reference's slope, since a scan's own slope is noisy.
    """
    nodes, points, normals = _reference_cloud()
    heights = (face.depth.take(nodes) - points[:, 2]) * normals[:, 2]
    return np.asarray(points + heights[:, None] * normals, np.float32)


@functools.cache
def _reference_cloud() -> tuple[Ints, Floats, Floats]:
    """Alternate nodes of the cropped depth image, with the reference's point and unit normal at each."""
    depth = reference_face().depth
    chosen = np.zeros(depth.shape, bool)
    chosen[WINDOW] = (grid.CROP & (np.indices(depth.shape).sum(axis=0) % 2 == 0))[WINDOW]
    points = np.stack([grid.X, grid.Y, depth], axis=-1)[chosen]
    normals = np.ascontiguousarray(normals_of(depth, grid.PITCH)[:, chosen].T)
    return np.flatnonzero(chosen), points.astype(np.float32), normals.astype(np.float32)
