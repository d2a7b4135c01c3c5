"""The ordered point cloud, whose point i is the same place on every face."""

import functools

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import kernel
from facet3d.registration import grid, reference_face
from facet3d.registration.face import Face
from facet3d.representations.depth import WINDOW

_STEPS = 6


def ordered_cloud(face: Face) -> Floats:
    """(N, 3) in mm: where the normal at each point of the reference face meets this face, row by row."""
    points, normals = reference_cloud()
    depth = np.ascontiguousarray(face.depth, np.float32)
    offsets = _offsets_to_surface(depth, grid.LEFT, grid.TOP, grid.PITCH, points, normals)
    return points + offsets[:, None] * normals


@functools.cache
def reference_cloud() -> tuple[Floats, Floats]:
    """The reference face's points and unit normals, at alternate nodes of the depth image."""
    depth = reference_face().depth
    down, right = np.gradient(depth, grid.PITCH)
    normals = np.stack([-right, down, np.ones_like(depth)], axis=-1)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    points = np.stack([grid.X, grid.Y, depth], axis=-1)
    chosen = (grid.CROP & (np.indices(depth.shape).sum(axis=0) % 2 == 0))[WINDOW]
    return points[WINDOW][chosen].astype(np.float32), normals[WINDOW][chosen].astype(np.float32)


@kernel
def _offsets_to_surface(
    depth: Floats, left: float, top: float, pitch: float, points: Floats, normals: Floats
) -> Floats:
    offsets = np.zeros(len(points), np.float32)
    for _ in range(_STEPS):
        for i in range(len(points)):
            x = points[i, 0] + offsets[i] * normals[i, 0]
            y = points[i, 1] + offsets[i] * normals[i, 1]
            z = points[i, 2] + offsets[i] * normals[i, 2]
            gap = _bilinear(depth, (top - y) / pitch, (x - left) / pitch) - z
            # Newton's step, with the reference's slope standing in for the face's noisy one.
            offsets[i] += gap * normals[i, 2]
    return offsets


@kernel
def _bilinear(image: Floats, row: float, column: float) -> float:
    rows, columns = image.shape
    row, column = min(max(row, 0.0), rows - 1.0), min(max(column, 0.0), columns - 1.0)
    i, j = min(max(int(row), 0), rows - 2), min(max(int(column), 0), columns - 2)
    upper = image[i, j] + (column - j) * (image[i, j + 1] - image[i, j])
    lower = image[i + 1, j] + (column - j) * (image[i + 1, j + 1] - image[i + 1, j])
    return float(upper + (row - i) * (lower - upper))
