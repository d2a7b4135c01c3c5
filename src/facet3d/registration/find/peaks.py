"""Find the places that stand out from their surroundings as a nose does."""

import math

import numpy as np

from facet3d.arrays import Floats, Ints, Real
from facet3d.jit import inline_kernel, kernel
from facet3d.registration.points import squared_distance
from facet3d.registration.voxels import EMPTY, STEP_X, STEP_Y, STEP_Z, group_by_cube, slot_of

_REACH = 28.0  # mm; about the size of a nose
_LEAST_THICKNESS = 2.8  # mm; the spread about their own plane of surroundings that are not flat
_SEPARATION = 15.0
_NOISY_DISTANCE = 1100.0
_ZERO: Real = np.float32(0)  # sums in single precision vectorise twice as wide
_TIP_REACH, _LEAST_COMPANY = 12.0, 5
MOMENTS = 10  # see `moments_of`
# From a block's key to those of the 27 blocks around it, in rising order.
_AROUND = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ [STEP_X, STEP_Y, STEP_Z]


@kernel
def without_strays(points: Floats, counts: Floats) -> Floats:
    """Drop the voxels that hold far fewer points than those beside them: spikes, and the fringe of noise."""
    blocks, keys, _ = group_by_cube(points, _REACH)
    fullest = np.zeros(len(keys), np.float32)
    for i in range(len(points)):
        fullest[blocks[i]] = max(fullest[blocks[i]], counts[i])
    crowded = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        crowded[i] = counts[i] * 7 > fullest[blocks[i]]
    return points[crowded]


@kernel
def find_peaks(points: Floats, least_height: float, most: int, sensor: Floats) -> tuple[Floats, Floats]:
    """Rows of x, y, z and the outward direction, for at most `most` peaks, highest first.

    Far from a known `sensor`, noise makes higher peaks than any nose, so those count for less.
    Also returns the points that are not part of something wide and flat, such as a wall.
    """
    blocks, keys, table = group_by_cube(points, _REACH)
    by_block, starts = _sorted_by_block(points, blocks, len(keys))
    around = np.empty((3, len(points)), np.float32)
    peaks, heights = np.empty((len(keys), 6), np.float32), np.zeros(len(keys))
    curved, kept = np.empty_like(points), 0
    moments = _moments_around(table, keys, by_block, starts)
    for block in range(len(keys)):
        nx, ny, nz, thickness = flattest_direction(moments[block])
        if moments[block, 0] < 12 or thickness < _LEAST_THICKNESS:
            continue
        own = by_block[starts[block] : starts[block + 1]]
        count = _gather(keys[block], table, keys, by_block, starts, own[0], around)
        for i in range(len(own)):
            curved[kept, 0], curved[kept, 1], curved[kept, 2] = own[i, 0], own[i, 1], own[i, 2]
            kept += 1
            x, y, z = own[i, 0] - own[0, 0], own[i, 1] - own[0, 1], own[i, 2] - own[0, 2]
            height = _height(x, y, z, np.float32(nx), np.float32(ny), np.float32(nz), around, count)
            if abs(height) > heights[block]:
                heights[block], outward = abs(height), math.copysign(1.0, height)
                peaks[block, 0], peaks[block, 1], peaks[block, 2] = own[i, 0], own[i, 1], own[i, 2]
                peaks[block, 3], peaks[block, 4], peaks[block, 5] = nx * outward, ny * outward, nz * outward
        remoteness = squared_distance(own[0], sensor) / _NOISY_DISTANCE**2
        if remoteness > 1 and heights[block] > least_height:
            heights[block] = least_height + (heights[block] - least_height) / remoteness**2
    return _highest_apart(peaks, heights, least_height, most), curved[:kept]


@kernel
def _sorted_by_block(points: Floats, blocks: Ints, block_count: int) -> tuple[Floats, Ints]:
    starts = np.zeros(block_count + 1, np.int64)
    for block in blocks:
        starts[block] += 1
    for block in range(block_count):
        starts[block + 1] += starts[block]
    ordered = np.empty_like(points)
    for i in range(len(points)):
        starts[blocks[i]] -= 1
        for axis in range(3):
            ordered[starts[blocks[i]], axis] = points[i, axis]
    return ordered, starts


@inline_kernel
def _gather(
    key: int, table: Ints, keys: Ints, by_block: Floats, starts: Ints, origin: Floats, out: Floats
) -> int:
    """Put the points of a block and its 26 neighbours into the columns of `out`, relative to `origin`."""
    count = 0
    for step in _AROUND:
        block = table[slot_of(key + step, table, keys)]
        if block != EMPTY:
            for i in range(starts[block], starts[block + 1]):
                for axis in range(3):
                    out[axis, count] = by_block[i, axis] - origin[axis]
                count += 1
    return count


@kernel
def _moments_around(table: Ints, keys: Ints, by_block: Floats, starts: Ints) -> Floats:
    """Of each block with its 26 neighbours. Moments add up, so a wall's points are visited only once."""
    own = np.empty((len(keys), MOMENTS))
    for block in range(len(keys)):
        moments_of(by_block[starts[block] : starts[block + 1]], own[block])
    around = own.copy()
    for block in range(len(keys)):
        for side in range(len(_AROUND) // 2):  # Each pair of neighbours once.
            other = table[slot_of(keys[block] + _AROUND[side], table, keys)]
            if other != EMPTY:
                for k in range(MOMENTS):
                    around[block, k] += own[other, k]
                    around[other, k] += own[block, k]
    return around


@inline_kernel
def moments_of(points: Floats, out: Floats) -> Floats:
    """The sums of 1, x, y, z, xx, xy, xz, yy, yz and zz."""
    out[:] = 0
    for i in range(len(points)):
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        for k, term in enumerate((1.0, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z)):
            out[k] += term
    return out


@inline_kernel
def flattest_direction(moments: Floats) -> tuple[float, float, float, float]:
    """The normal of the plane that best fits points with these moments, and their spread along it."""
    count, sx, sy, sz, sxx, sxy, sxz, syy, syz, szz = moments
    xx, xy, xz = sxx - sx * sx / count, sxy - sx * sy / count, sxz - sx * sz / count
    yy, yz, zz = syy - sy * sy / count, syz - sy * sz / count, szz - sz * sz / count

    # The adjugate's strongest direction is the covariance's weakest, so power iteration finds it.
    axx, axy, axz = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    ayy, ayz, azz = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    nx, ny, nz = (1.0, 0.0, 0.0) if axx > max(ayy, azz) else (0.0, 1.0, 0.0) if ayy > azz else (0.0, 0.0, 1.0)
    for _ in range(4):
        nx, ny, nz = (
            axx * nx + axy * ny + axz * nz,
            axy * nx + ayy * ny + ayz * nz,
            axz * nx + ayz * ny + azz * nz,
        )
    length = math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-300
    nx, ny, nz = nx / length, ny / length, nz / length
    spread = xx * nx * nx + yy * ny * ny + zz * nz * nz + 2 * (xy * nx * ny + xz * nx * nz + yz * ny * nz)
    return nx, ny, nz, math.sqrt(max(spread, 0) / count)


@inline_kernel
def _height(x: Real, y: Real, z: Real, nx: Real, ny: Real, nz: Real, around: Floats, count: int) -> Real:
    """How far the surface at a point stands above its surroundings; 0 for a point that stands alone."""
    wide_sum = wide = close_sum = close = _ZERO
    for i in range(count):
        dx, dy, dz = around[0, i] - x, around[1, i] - y, around[2, i] - z
        square, rise = dx * dx + dy * dy + dz * dz, dx * nx + dy * ny + dz * nz
        is_wide, is_close = (
            np.float32(square < np.float32(_REACH**2)),
            np.float32(square < np.float32(_TIP_REACH**2)),
        )
        wide_sum, wide = wide_sum + is_wide * rise, wide + is_wide
        close_sum, close = close_sum + is_close * rise, close + is_close
    return close_sum / close - wide_sum / wide if close >= _LEAST_COMPANY else 0.0


@kernel
def _highest_apart(peaks: Floats, heights: Floats, least_height: float, most: int) -> Floats:
    chosen = np.empty((most, 6), np.float32)
    for count in range(most):
        highest = heights.argmax()
        if heights[highest] < least_height:
            return chosen[:count]
        for column in range(6):
            chosen[count, column] = peaks[highest, column]
        for other in range(len(peaks)):
            if heights[other] > 0 and squared_distance(peaks[other], peaks[highest]) < _SEPARATION**2:
                heights[other] = 0
    return chosen
