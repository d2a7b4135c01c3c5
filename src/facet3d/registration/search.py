"""Find every face in a cloud: try the reference at each peak, and keep the poses that explain the points."""

import math

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import kernel
from facet3d.registration.icp import align, height_over, move, nearest_plane
from facet3d.registration.peaks import find_peaks, flattest_direction, squared_distance, without_strays
from facet3d.registration.reference import Reference
from facet3d.registration.voxels import voxel_means

VOXEL = 7.0
SURE_LIKENESS = 0.3

_AREA_PER_VOXEL = VOXEL**2 / 1.4  # a slanted surface crosses more voxels than a level one
_MOST_PEAKS = 120
_ROLLS, _ROLLS_KEPT = 8, 2
_MODES = 12
_NOSE_REACH, _FACE_REACH, _HEAD_REACH = 55.0, 105.0, 115.0
_NOSE_POINTS, _FACE_POINTS = 64, 320
_FIRST_STEPS, _RIGID_STEPS = np.array([6.0, 4.0]), np.array([4.0, 3.0, 2.0, 2.0])
_SHAPE_STEPS, _LAST_STEPS = np.array([3.0, 2.0, 1.5]), np.array([1.5, 1.0, 1.0])
_WORTH_FITTING, _WORTH_FINISHING = -9.0, -9.0


@kernel
def find_faces(cloud: Floats, reference: Reference) -> tuple[Floats, Floats]:
    """The best pose (`face_from_cloud`) found at each peak, and how like a face the points are there."""
    points = without_strays(*voxel_means(cloud, VOXEL))
    peaks = find_peaks(points, _MOST_PEAKS)
    poses, likenesses = np.zeros((len(peaks), 3, 4)), np.full(len(peaks), -np.inf)
    for i in range(len(peaks)):
        if not _on_a_found_head(peaks, i, poses, likenesses):
            likenesses[i] = _try_peak(points, peaks[i], reference, poses[i])
    return poses, likenesses


@kernel
def _on_a_found_head(peaks: Floats, i: int, poses: Floats, likenesses: Floats) -> bool:
    for earlier in range(i):
        if likenesses[earlier] > SURE_LIKENESS:
            x, y, z = move(peaks, i, poses[earlier])
            if x**2 + ((y - 25) / 1.25) ** 2 + (z + 85) ** 2 < _HEAD_REACH**2:
                return True
    return False


@kernel
def _try_peak(points: Floats, peak: Floats, reference: Reference, best_pose: Floats) -> float:
    """Take the peak for a nose tip. Each round spends more on fewer of the ways that the face could lie."""
    face = _within(points, peak, _FACE_REACH)
    nose, nose_area = _at_most(_within(face, peak, _NOSE_REACH), _NOSE_POINTS)
    face, face_area = _at_most(face, _FACE_POINTS)
    if len(nose) < 20:
        return -np.inf

    rigid = np.zeros(0, np.float32)
    poses, promise = _rolled_poses(nose, peak), np.empty(_ROLLS)
    for roll in range(_ROLLS):
        align(nose, nose_area, reference, poses[roll], rigid, _FIRST_STEPS)
        promise[roll] = likeness(nose, nose_area, reference, poses[roll], rigid)

    best = -np.inf
    for _ in range(_ROLLS_KEPT):
        pose, shape = poses[promise.argmax()], np.zeros(_MODES, np.float32)
        promise[promise.argmax()] = -np.inf
        align(nose, nose_area, reference, pose, rigid, _RIGID_STEPS)
        if likeness(nose, nose_area, reference, pose, rigid) < _WORTH_FITTING:
            continue
        align(face, face_area, reference, pose, shape, _SHAPE_STEPS)
        if likeness(face, face_area, reference, pose, shape) < _WORTH_FINISHING:
            continue
        align(face, face_area, reference, pose, shape, _LAST_STEPS)
        found = likeness(face, face_area, reference, pose, shape)
        if found > best:
            best = found
            for entry in np.ndindex(3, 4):
                best_pose[entry] = pose[entry]
        if best > SURE_LIKENESS:
            break
    return best


@kernel
def _within(points: Floats, centre: Floats, reach: float) -> Floats:
    near = np.empty_like(points)
    count = 0
    for i in range(len(points)):
        if squared_distance(points[i], centre) < reach**2:
            for axis in range(3):
                near[count, axis] = points[i, axis]
            count += 1
    return near[:count]


@kernel
def _at_most(points: Floats, most: int) -> tuple[Floats, float]:
    """An even share of the voxels, and the area that each then stands for."""
    chosen = np.empty((min(most, len(points)), 3), np.float32)
    for i in range(len(chosen)):
        for axis in range(3):
            chosen[i, axis] = points[i * len(points) // len(chosen), axis]
    return chosen, _AREA_PER_VOXEL * len(points) / len(chosen)


@kernel
def _rolled_poses(nose: Floats, peak: Floats) -> Floats:
    """Poses with their origin at the peak and z straight out of the surface, turned evenly about z."""
    columns = np.empty((3, len(nose)), np.float32)
    for i, axis in np.ndindex(len(nose), 3):
        columns[axis, i] = nose[i, axis] - peak[axis]
    nx, ny, nz, _ = flattest_direction(columns, len(nose))
    if nx * peak[3] + ny * peak[4] + nz * peak[5] < 0:
        nx, ny, nz = -nx, -ny, -nz

    # Two more unit vectors, at right angles to the normal and to each other.
    sign = math.copysign(1.0, nz)
    a = -1 / (sign + nz)
    right, up = (
        (1 + sign * nx * nx * a, sign * nx * ny * a, -sign * nx),
        (nx * ny * a, sign + ny * ny * a, -ny),
    )
    poses = np.zeros((_ROLLS, 3, 4))
    for roll in range(_ROLLS):
        cos, sin = math.cos(2 * math.pi * roll / _ROLLS), math.sin(2 * math.pi * roll / _ROLLS)
        for axis in range(3):
            poses[roll, 0, axis] = cos * right[axis] + sin * up[axis]
            poses[roll, 1, axis] = cos * up[axis] - sin * right[axis]
            poses[roll, 2, axis] = (nx, ny, nz)[axis]
            for row in range(3):
                poses[roll, row, 3] -= poses[roll, row, axis] * peak[axis]
    return poses


@kernel
def likeness(points: Floats, area: float, reference: Reference, pose: Floats, shape: Floats) -> float:
    """The evidence that these points are a face in this pose: about 0.6 for a whole one, below 0 for clutter.

    Any smooth thing fits a cheek or a forehead, so the middle of the face counts most. A point counts
    against the pose if it misses the surface, or lies behind it, where the face would have hidden it.
    """
    planes, modes, nearest, lattice = reference.planes, reference.modes, reference.nearest, reference.lattice
    spread_column, evidence = 7 if len(shape) else 6, 0.0
    for i in range(len(points)):
        x, y, z = move(points, i, pose)
        importance = 1 / (1 + ((x / 42) ** 2 + ((y - 18) / 48) ** 2) ** 2)
        p = nearest_plane(x, y, z, nearest, lattice)
        if p < 0:
            evidence -= importance * 0.5 * (abs(x) < 45 and -40 < y < 60 and z > -80)
            continue
        error = height_over(x, y, z, planes, p)
        for k in range(len(shape)):
            error -= modes[p, k] * shape[k]
        variance = planes[p, spread_column] ** 2 + 0.5**2
        evidence += importance * (2 / (1 + error * error / (2 * variance)) - 1)
    for k in range(len(shape)):
        evidence -= shape[k] ** 2 * 40 / area
    return evidence * area / 11_000
