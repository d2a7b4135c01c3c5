"""Polygons to triangles, and the parts of a scene to one scan."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from facet3d.arrays import Floats, Ints
from facet3d.jit import kernel
from facet3d.scans import limits
from facet3d.scans.scan import Scan, as_triangles

MOST_PARTS = 20_000  # Scenes can repeat their nodes, which multiplies them with every level.

Counts = TypeVar("Counts", bound=tuple[int, ...])


class Part(NamedTuple):
    points: Floats
    triangles: Ints | None
    scene_from_part: Floats  # 4 x 4


def triangulate(sizes: Ints, corners: Ints) -> Ints:
    """Cut polygons into fans. `corners` holds their indices end to end, and `sizes` how many each has."""
    if len(corners) == 3 * len(sizes) and (sizes == 3).all():
        return corners.reshape(-1, 3)
    count = int(np.maximum(sizes - 2, 0).sum())
    limits.check_triangles(count)
    triangles = np.empty((count, 3), np.int32)
    _fan(sizes.astype(np.int32, copy=False), corners.astype(np.int32, copy=False), triangles)
    return triangles


def with_room(guess: int, walk: Callable[[Ints], Counts], dtype: DTypeLike = np.int32) -> tuple[Ints, Counts]:
    """The corners that a kernel collects, and its result. It runs again if they were more than `guess`.

    The kernel counts on when its array is full, and its result ends with that count and a position.
    """
    corners = np.empty(guess, dtype)
    result = walk(corners)
    if result[-2] > guess:
        check_corners(result[-2])
        corners = np.empty(result[-2], dtype)
        result = walk(corners)
    return corners[: result[-2]], result


def check_corners(count: int) -> None:
    limits.check_triangles(count // 3)


def assemble(parts: Iterable[Part]) -> Scan:
    """One scan of all the parts, each moved to its place."""
    placed: list[tuple[Floats, Ints]] = []
    point_count = triangle_count = 0
    for points, triangles, scene_from_part in parts:
        triangles = np.empty((0, 3), np.int32) if triangles is None else triangles
        point_count, triangle_count = point_count + len(points), triangle_count + len(triangles)
        limits.check_points(point_count)
        limits.check_triangles(triangle_count)
        if len(placed) == MOST_PARTS:
            raise limits.too_large(f"{MOST_PARTS:,} meshes")
        if not np.array_equal(scene_from_part, np.eye(4)):
            points = points @ scene_from_part[:3, :3].T + scene_from_part[:3, 3]
            # A mirroring transform turns triangles inside out.
            triangles = triangles[:, ::-1] if np.linalg.det(scene_from_part[:3, :3]) < 0 else triangles
        placed.append((points, triangles))
    if len(placed) <= 1:
        return Scan(*placed[0]) if placed else Scan(np.empty((0, 3)))
    shifted, first = [], 0
    for points, triangles in placed:
        if (checked := as_triangles(triangles, len(points))) is not None:
            shifted.append(checked + first)
        first += len(points)
    return Scan(
        np.concatenate([points for points, _ in placed]), np.concatenate(shifted) if shifted else None
    )


def placement(translation: Floats, rotation: Floats, scale: Floats) -> Floats:
    """The 4 x 4 matrix that scales, turns by a quaternion (x, y, z, w), and then shifts."""
    x, y, z, w = rotation / (np.linalg.norm(rotation) or 1)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * scale
    matrix[:3, 3] = translation
    return matrix


@kernel
def _fan(sizes: Ints, corners: Ints, triangles: Ints) -> None:
    first = count = 0
    for size in sizes:
        for corner in range(first + 2, first + size):
            triangles[count, 0] = corners[first]
            triangles[count, 1] = corners[corner - 1]
            triangles[count, 2] = corners[corner]
            count += 1
        first += size
