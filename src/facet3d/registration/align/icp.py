"""Robust point-to-plane ICP against the reference face.

The pose is rigid. A few shape modes are fitted beside it, only so that an unusual nose or a smile
does not pull the pose. A pose is a 3 x 4 matrix, `face_from_scan`.
"""

import math

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.jit import inline_kernel, kernel
from facet3d.registration.points import Point, point_at
from facet3d.registration.reference import Reference

# Points within this many mm² err together, so against the shape prior they count as one.
_PATCH_AREA = 120.0
_BATCH = 272  # points at a time, so that their equations stay in the nearest cache
_LANES = 16  # sums run over a multiple of this many points, which keeps them vectorised


@inline_kernel
def move(point: Point, pose: Floats) -> tuple[float, float, float]:
    x, y, z = point[0], point[1], point[2]
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@kernel
def moved(points: Floats, pose: Floats) -> Floats:
    result = np.empty((len(points), 3), np.float32)
    flat, out = points.ravel(), result.ravel()
    for i in range(len(points)):
        out[3 * i], out[3 * i + 1], out[3 * i + 2] = move(point_at(flat, i), pose)
    return result


@kernel
def paired(points: Floats, reference: Reference, shape: Floats) -> tuple[Ints, Floats]:
    """For each point in face axes: the reference's plane or -1, and its height over the fitted face there.

    A point with no plane has no height.
    """
    planes, modes, nearest = reference.planes, reference.modes, reference.nearest.ravel()
    flat, found = points.ravel(), _cells(points, reference.lattice, reference.nearest.shape)
    # A short loop of its own, in which the waits for memory overlap.
    for i in range(len(points)):
        if found[i] >= 0:
            found[i] = nearest[found[i]]
    heights = np.empty(len(points))
    for i in range(len(points)):
        p = found[i]
        if p >= 0:
            x, y, z = point_at(flat, i)
            fitted = np.float32(0)
            for k in range(len(shape)):
                fitted += modes[p, k] * shape[k]
            heights[i] = (
                (np.float64(x) - planes[p, 0]) * planes[p, 3]
                + (np.float64(y) - planes[p, 1]) * planes[p, 4]
                + (np.float64(z) - planes[p, 2]) * planes[p, 5]
                - fitted
            )
    return found, heights


@inline_kernel
def _cells(points: Floats, lattice: Floats, size: tuple[int, ...]) -> Ints:
    """Each point's place in the flattened lattice, or -1."""
    flat, cells = points.ravel(), np.empty(len(points), np.int32)
    left, bottom, back, pitch = lattice[0], lattice[1], lattice[2], lattice[3]
    across, up, deep = np.float32(size[0]), np.float32(size[1]), np.float32(size[2])
    for n in range(len(points)):
        x, y, z = point_at(flat, n)
        i, j, k = np.floor((x - left) / pitch), np.floor((y - bottom) / pitch), np.floor((z - back) / pitch)
        inside = (i >= 0) & (i < across) & (j >= 0) & (j < up) & (k >= 0) & (k < deep)
        cells[n] = (i * up + j) * deep + k if inside else np.float32(-1)
    return cells


@kernel
def align(
    points: Floats, area: float, reference: Reference, pose: Floats, shape: Floats, tolerances: Floats
) -> None:
    """Improve `pose` and `shape` in place, by one Gauss-Newton step per tolerance (mm).

    `area` is the mm² that one point stands for. With an empty `shape`, this is plain rigid ICP.
    """
    size = 6 + len(shape) + 1
    system = np.empty(((size + 3) // 4 * 4, _BATCH), np.float32)
    system[size:] = 0
    normal = np.empty((len(system), len(system)))
    for tolerance in tolerances:
        normal.fill(0)
        placed, done = moved(points, pose), 0
        pairs = paired(placed, reference, shape)
        while done < len(points):
            done, count = _linearise(placed, pairs, done, reference, len(shape), tolerance, system)
            _accumulate(system, size, count, normal)
        _add_priors(normal, shape, _PATCH_AREA / area)
        step = _solve(normal, size - 1)
        _turn_and_shift(pose, step)
        for k in range(len(shape)):
            shape[k] += step[6 + k]


@inline_kernel
def _linearise(
    points: Floats,
    pairs: tuple[Ints, Floats],
    start: int,
    reference: Reference,
    mode_count: int,
    tolerance: float,
    system: Floats,
) -> tuple[int, int]:
    """Fill the columns of `system` with one weighted equation per point: turn, shift, shape, and the error.

    Returns the next point to take, and the number of columns filled.
    """
    planes, modes, (nearest, errors) = reference.planes, reference.modes, pairs
    flat, spread_column, count = points.ravel(), 7 if mode_count else 6, 0
    for i in range(start, len(points)):
        if count == _BATCH - _LANES:
            return i, count
        p = nearest[i]
        if p < 0:
            continue
        x, y, z = point_at(flat, i)
        x, y, z, error = np.float64(x), np.float64(y), np.float64(z), errors[i]
        variance = planes[p, spread_column] ** 2 + tolerance**2
        weight = np.float32(math.sqrt(variance) / (variance + error * error / 6))  # Geman-McClure
        nx, ny, nz = planes[p, 3] * weight, planes[p, 4] * weight, planes[p, 5] * weight
        system[0, count], system[1, count], system[2, count] = (
            y * nz - z * ny,
            z * nx - x * nz,
            x * ny - y * nx,
        )
        system[3, count], system[4, count], system[5, count] = nx, ny, nz
        for k in range(mode_count):
            system[6 + k, count] = -modes[p, k] * weight
        system[6 + mode_count, count] = -error * weight
        count += 1
    return len(points), count


@inline_kernel
def _accumulate(system: Floats, size: int, count: int, normal: Floats) -> None:
    """Add the lower triangle of `system @ system.T`, four entries at a time to save loads."""
    padded = (count + _LANES - 1) // _LANES * _LANES
    for a in range(size):
        for i in range(count, padded):
            system[a, i] = 0
    for a in range(size):
        for b in range(0, a + 1, 4):
            row, b0, b1, b2, b3 = system[a], system[b], system[b + 1], system[b + 2], system[b + 3]
            s0 = s1 = s2 = s3 = np.float32(0)
            for i in range(padded):
                s0, s1, s2, s3 = (
                    s0 + row[i] * b0[i],
                    s1 + row[i] * b1[i],
                    s2 + row[i] * b2[i],
                    s3 + row[i] * b3[i],
                )
            for offset, total in enumerate((s0, s1, s2, s3)):
                normal[a, b + offset] += total


@inline_kernel
def _add_priors(normal: Floats, shape: Floats, strength: float) -> None:
    """Hold the shape near the mean, and damp the pose where the points leave it free."""
    for axis in range(3):
        normal[axis, axis] += strength / 0.5**2
        normal[3 + axis, 3 + axis] += strength / 20.0**2
    for k in range(len(shape)):
        normal[6 + k, 6 + k] += strength
        normal[6 + len(shape), 6 + k] -= strength * shape[k]


@kernel
def _solve(normal: Floats, size: int) -> Floats:
    """Cholesky in place. Carrying the right-hand side as row `size` does the forward substitution."""
    for column in range(size):
        for row in range(column, size + 1):
            rest = normal[row, column]
            for k in range(column):
                rest -= normal[row, k] * normal[column, k]
            normal[row, column] = (
                math.sqrt(max(rest, 1e-9)) if row == column else rest / normal[column, column]
            )
    step: Floats = normal[size]
    for row in range(size - 1, -1, -1):
        for k in range(row + 1, size):
            step[row] -= normal[k, row] * step[k]
        step[row] /= normal[row, row]
    return step


@inline_kernel
def _turn_and_shift(pose: Floats, step: Floats) -> None:
    """Apply a small rotation vector and a shift. Cayley's formula keeps the rotation exact."""
    a, b, c = step[0] / 2, step[1] / 2, step[2] / 2
    gain = 2 / (1 + a * a + b * b + c * c)
    for column in range(4):
        x, y, z = pose[0, column], pose[1, column], pose[2, column]
        u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
        pose[0, column] = x + gain * (u + b * w - c * v)
        pose[1, column] = y + gain * (v + c * u - a * w)
        pose[2, column] = z + gain * (w + a * v - b * u)
    for axis in range(3):
        pose[axis, 3] += step[3 + axis]
