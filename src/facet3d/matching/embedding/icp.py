"""ICP distance: how far apart two surfaces stay when one is moved rigidly onto the other.

A template is a flat `ObservedSurface`. Registered faces start close together, so each point is paired with
the tangent plane of the pixel that it falls on, and no tree is searched.
"""

import functools
import math

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import kernel
from facet3d.parallel import ordered_map
from facet3d.registration import grid
from facet3d.representations.depth import COLUMNS, ROWS, normals_of

_STEPS = 4
_REACH = 4.0  # mm. A point further off pulls no more, and counts as this far.
_LEAST_SEEN = 0.7  # of a pixel
_LEAST_POINTS = 6  # as many as a pose has unknowns
_DAMPING = 1e-3
_PEOPLE_AT_ONCE = 256


def minus_distances(probes: Floats, people: Floats) -> Floats:
    """(p, g) minus the mean point-to-plane distance in mm, over what both faces show."""
    columns = []
    for start in range(0, len(people), _PEOPLE_AT_ONCE):
        distances = functools.partial(_distances, *_planes(people[start : start + _PEOPLE_AT_ONCE]))
        columns.append(list(ordered_map(distances, probes) if len(probes) > 1 else map(distances, probes)))
    return -np.hstack(columns, dtype=np.float32)


def pooled(templates: Floats) -> Floats:
    """The mean surface, in which a pixel that was seen outweighs one that was filled in."""
    depth, seen = np.hsplit(templates, 2)
    return np.hstack([np.average(depth, axis=0, weights=seen + 1e-3), seen.max(axis=0)], dtype=np.float32)


def _distances(planes: Floats, pitch: float, probe: Floats) -> Floats:
    """Align one probe to each of these people, all in step."""
    from scipy.spatial.transform import Rotation  # slow to import

    (own,), _ = _planes(probe[None])
    points = np.ascontiguousarray(own[own[..., 5] > 0][:, :3])
    poses = np.tile(np.eye(3, 4, dtype=np.float32), (len(planes), 1, 1))
    for _ in range(_STEPS):
        sums = _normal_equations(points, planes, pitch, poses)
        steps = np.linalg.solve(sums[:, :6, :6] + _DAMPING * np.eye(6), sums[:, :6, 6:])[..., 0]
        poses[:] = Rotation.from_rotvec(steps[:, :3]).as_matrix() @ poses
        poses[:, :, 3] += steps[:, 3:]
    return _mean_distances(points, planes, pitch, poses)


def _planes(templates: Floats) -> tuple[Floats, float]:
    """(n, rows, columns, 6) each pixel's point and its normal, or zero if unseen; and the pitch."""
    columns = math.isqrt(templates.shape[1] // 2 * COLUMNS // ROWS)
    depth, seen = templates.reshape(len(templates), 2, -1, columns).swapaxes(0, 1)
    pitch, rows = grid.PITCH * COLUMNS / columns, depth.shape[1]
    x, y = pitch * (np.arange(columns) - (columns - 1) / 2), pitch * ((rows - 1) / 2 - np.arange(rows))
    parts = np.broadcast_arrays(x, y[:, None], depth, *normals_of(depth, pitch) * (seen >= _LEAST_SEEN))
    return np.stack(parts, axis=-1, dtype=np.float32), pitch


@kernel
def _normal_equations(points: Floats, planes: Floats, pitch: float, poses: Floats) -> Floats:
    """(g, 7, 7) sums of products of each point's equation: its turn, its shift, and its error."""
    sums, equations = np.empty((len(planes), 7, 7)), np.empty((7, len(points)), np.float32)
    for person in range(len(planes)):
        count = _linearise(points, planes[person], pitch, poses[person], _REACH, equations)
        for a in range(7):
            for b in range(a + 1):
                total = np.float32(0)
                for i in range(count):
                    total += equations[a, i] * equations[b, i]
                sums[person, a, b] = sums[person, b, a] = total
    return sums


@kernel
def _mean_distances(points: Floats, planes: Floats, pitch: float, poses: Floats) -> Floats:
    distances, equations = np.empty(len(planes)), np.empty((7, len(points)), np.float32)
    for person in range(len(planes)):
        count, total = _linearise(points, planes[person], pitch, poses[person], np.inf, equations), 0.0
        for i in range(count):
            total += min(abs(equations[6, i]), _REACH)
        distances[person] = total / count if count > _LEAST_POINTS else _REACH
    return distances


@kernel
def _linearise(
    points: Floats, planes: Floats, pitch: float, pose: Floats, reach: float, equations: Floats
) -> int:
    """Fill a column of `equations` for each point within reach of a plane that was seen. Returns how many."""
    rows, columns, count = planes.shape[0], planes.shape[1], 0
    per_mm, half_down, half_across = np.float32(1 / pitch), np.float32(rows / 2), np.float32(columns / 2)
    for i in range(len(points)):
        u, v, w = points[i, 0], points[i, 1], points[i, 2]
        x = pose[0, 0] * u + pose[0, 1] * v + pose[0, 2] * w + pose[0, 3]
        y = pose[1, 0] * u + pose[1, 1] * v + pose[1, 2] * w + pose[1, 3]
        z = pose[2, 0] * u + pose[2, 1] * v + pose[2, 2] * w + pose[2, 3]
        down, across = half_down - y * per_mm, half_across + x * per_mm
        if not (0 <= down < rows and 0 <= across < columns):
            continue
        r, c = np.uint32(down), np.uint32(across)
        nx, ny, nz = planes[r, c, 3], planes[r, c, 4], planes[r, c, 5]
        error = (planes[r, c, 0] - x) * nx + (planes[r, c, 1] - y) * ny + (planes[r, c, 2] - z) * nz
        if nz > 0 and abs(error) <= reach:
            at = np.uint32(count)  # unsigned, so that numba does not look for a negative index
            equations[0, at], equations[1, at], equations[2, at] = (
                y * nz - z * ny,
                z * nx - x * nz,
                x * ny - y * nx,
            )
            equations[3, at], equations[4, at], equations[5, at], equations[6, at] = nx, ny, nz, error
            count += 1
    return count
