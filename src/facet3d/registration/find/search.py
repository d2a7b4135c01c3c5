"""Find every face in a cloud: try the reference at each peak, and classify the fit."""

import math
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import inline_kernel, kernel
from facet3d.registration.align.icp import align, move
from facet3d.registration.find.classifier import FEATURES, fit_features, log_odds, rough_score
from facet3d.registration.find.peaks import find_peaks, flattest_direction, squared_distance, without_strays
from facet3d.registration.reference import Reference
from facet3d.registration.voxels import voxel_means

SURE = 4.0  # log odds of a face, from which no better pose is looked for on that head

_VOXEL = 7.0
_AREA_PER_VOXEL = _VOXEL**2 / 1.4  # a slanted surface crosses more voxels than a level one
_ROLLS = 8
_NOSE_REACH, _FACE_REACH, _HEAD_REACH = 55.0, 105.0, 120.0
_NOSE_POINTS, _FEW_POINTS, _FACE_POINTS = 48, 192, 512
_FEW_MODES = 10
_FIRST_STEPS, _RIGID_STEPS = np.array([6.0, 4.0]), np.array([4.0, 3.0, 2.0])
_SHAPE_STEPS, _LAST_STEPS = np.array([3.0, 2.0, 1.5]), np.array([2.0, 1.5, 1.0, 1.0])


class Effort(NamedTuple):
    longest_stride: int  # of a dense scan, one in this many points is looked at
    least_height: float  # mm, of a peak
    peaks: int  # are tried at their most promising roll,
    likeliest_peaks: int  # and the highest of them
    rolls: int  # at this many rolls
    least_score: float  # of a rough fit that is worth finishing


QUICK = Effort(longest_stride=6, least_height=3.0, peaks=64, likeliest_peaks=4, rolls=3, least_score=0.8)
THOROUGH = Effort(
    longest_stride=2, least_height=1.5, peaks=160, likeliest_peaks=20, rolls=_ROLLS, least_score=0.2
)


@kernel
def find_faces(
    cloud: Floats, reference: Reference, effort: Effort, sure: float
) -> tuple[Floats, Floats, Floats]:
    """The poses (`face_from_cloud`) that were fitted to the end, with their log odds and their features."""
    peaks, points = find_peaks(without_strays(*voxel_means(cloud, _VOXEL)), effort.least_height, effort.peaks)
    most = len(peaks) * effort.rolls
    poses, odds, all_features = np.empty((most, 3, 4)), np.empty(most), np.empty((most, FEATURES), np.float32)
    count = tried = 0
    for i in range(len(peaks)):
        if _on_a_head(peaks, i, poses[:count], odds, sure):
            continue
        face = _within(points, peaks[i], _FACE_REACH)
        starts = _starts(face, peaks[i], reference, effort.rolls if tried < effort.likeliest_peaks else 1)
        tried += 1
        for pose in starts:
            found = _fit(face, reference, pose, effort.least_score)
            if len(found):
                _copy(pose.ravel(), poses[count].ravel())
                _copy(found, all_features[count])
                odds[count] = log_odds(found, reference.critic)
                count += 1
                if odds[count - 1] > sure:
                    break
    return poses[:count], odds[:count], all_features[:count]


@inline_kernel
def _on_a_head(peaks: Floats, i: int, poses: Floats, odds: Floats, sure: float) -> bool:
    for found in range(len(poses)):
        x, y, z = move(peaks, i, poses[found])
        if odds[found] > sure and x**2 + ((y - 20) / 1.3) ** 2 + (z + 85) ** 2 < _HEAD_REACH**2:
            return True
    return False


@kernel
def _starts(face: Floats, peak: Floats, reference: Reference, count: int) -> Floats:
    """Take the peak for a nose tip, try the face at every roll, and return the most promising poses."""
    nose, area = _at_most(_within(face, peak, _NOSE_REACH), _NOSE_POINTS)
    if len(nose) < 20:
        return np.empty((0, 3, 4))
    poses, scores, rigid = _rolled_poses(nose, peak), np.empty(_ROLLS), np.zeros(0, np.float32)
    for roll in range(_ROLLS):
        align(nose, area, reference, poses[roll], rigid, _FIRST_STEPS.copy())
        scores[roll] = rough_score(fit_features(nose, area, reference, poses[roll], rigid))
    best = np.empty((count, 3, 4))
    for rank in range(count):
        chosen = scores.argmax()
        scores[chosen] = -np.inf
        _copy(poses[chosen].ravel(), best[rank].ravel())
        align(nose, area, reference, best[rank], rigid, _RIGID_STEPS.copy())
    return best


@kernel
def _fit(face: Floats, reference: Reference, pose: Floats, least_score: float) -> Floats:
    """Fit pose and shape, roughly and then fully. Returns its features, or none for a hopeless fit."""
    shape = np.zeros(reference.modes.shape[1], np.float32)
    few, area = _at_most(face, _FEW_POINTS)
    align(few, area, reference, pose, shape[:_FEW_MODES], _SHAPE_STEPS.copy())
    if rough_score(fit_features(few, area, reference, pose, shape[:_FEW_MODES])) < least_score:
        return np.empty(0, np.float32)
    many, area = _at_most(face, _FACE_POINTS)
    align(many, area, reference, pose, shape, _LAST_STEPS.copy())
    return fit_features(many, area, reference, pose, shape)


@inline_kernel
def _copy(source: Floats, target: Floats) -> None:
    """Assigning to a slice would do, but takes numba seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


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
