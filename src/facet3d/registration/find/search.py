"""Find every face in a cloud: try the reference at each peak, and classify the fit."""

import math
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import inline_kernel, kernel
from facet3d.registration.align.icp import align, move
from facet3d.registration.find.classifier import FEATURES, fit_features, log_odds, rough_score
from facet3d.registration.find.peaks import (
    MOMENTS,
    find_peaks,
    flattest_direction,
    moments_of,
    without_strays,
)
from facet3d.registration.points import within
from facet3d.registration.reference import Reference
from facet3d.registration.voxels import voxel_means

SURE = 4.0  # log odds of a face, from which no better pose is looked for on that head
ANYWHERE = np.full(3, np.nan)  # the place of a sensor that is not known
HOLLOW = 0.3  # cosine between an outward direction and the line of sight, from which the inside is seen

_VOXEL = 7.0
_AREA_PER_VOXEL = _VOXEL**2 / 1.4  # a slanted surface crosses more voxels than a level one
_ROLLS = 8
_NOSE_REACH, _FACE_REACH, _HEAD_REACH = 55.0, 105.0, 120.0
_NOSE_POINTS, _FEW_POINTS, _FACE_POINTS = 48, 192, 512
_FEW_MODES = 10
# In logs. Once a sure face is known, worse rough fits are dropped. A masked face's are seldom below -7.
_HOPELESS_ODDS = -9.0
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
    cloud: Floats, reference: Reference, effort: Effort, sure: float, sensor: Floats
) -> tuple[Floats, Floats, Floats]:
    """The poses (`face_from_cloud`) that were fitted to the end, with their log odds and their features.

    Only faces that show their outside to the place `sensor` are looked for.
    """
    voxels = without_strays(*voxel_means(cloud, _VOXEL))
    peaks, points = find_peaks(voxels, effort.least_height, effort.peaks, sensor)
    most = len(peaks) * effort.rolls
    poses, odds, all_features = np.empty((most, 3, 4)), np.empty(most), np.empty((most, FEATURES), np.float32)
    count, tried, least_odds = 0, 0, -np.inf
    for i in range(len(peaks)):
        if _on_a_head(peaks[i], poses[:count], odds, sure):
            continue
        tried += 1
        if _is_hollow(peaks[i], sensor):
            continue
        face = within(points, peaks[i], _FACE_REACH)
        starts = _starts(face, peaks[i], reference, effort.rolls if tried <= effort.likeliest_peaks else 1)
        for pose in starts:
            found = _fit(face, reference, pose, effort.least_score, least_odds)
            if len(found):
                _copy(pose.ravel(), poses[count].ravel())
                _copy(found, all_features[count])
                odds[count] = log_odds(found, reference.critic)
                count += 1
                if odds[count - 1] > sure:
                    least_odds = _HOPELESS_ODDS
                    break
    return poses[:count], odds[:count], all_features[:count]


@inline_kernel
def _is_hollow(peak: Floats, sensor: Floats) -> bool:
    """Many peaks are dents, such as a shirt's folds. A nose is seen from its outside."""
    x, y, z = peak[0] - sensor[0], peak[1] - sensor[1], peak[2] - sensor[2]
    return bool(x * peak[3] + y * peak[4] + z * peak[5] > HOLLOW * math.sqrt(x * x + y * y + z * z))


@inline_kernel
def _on_a_head(peak: Floats, poses: Floats, odds: Floats, sure: float) -> bool:
    for found in range(len(poses)):
        x, y, z = move(peak, poses[found])
        if odds[found] > sure and x**2 + ((y - 20) / 1.3) ** 2 + (z + 85) ** 2 < _HEAD_REACH**2:
            return True
    return False


@kernel
def _starts(face: Floats, peak: Floats, reference: Reference, count: int) -> Floats:
    """Take the peak for a nose tip, try the face at every roll, and return the most promising poses."""
    nose, area = _at_most(within(face, peak, _NOSE_REACH), _NOSE_POINTS)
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
def _fit(face: Floats, reference: Reference, pose: Floats, least_score: float, least_odds: float) -> Floats:
    """Fit pose and shape, roughly and then fully. Returns its features, or none for a hopeless fit."""
    shape = np.zeros(reference.modes.shape[1], np.float32)
    few, area = _at_most(face, _FEW_POINTS)
    align(few, area, reference, pose, shape[:_FEW_MODES], _SHAPE_STEPS.copy())
    rough = fit_features(few, area, reference, pose, shape[:_FEW_MODES])
    if rough_score(rough) < least_score or log_odds(rough, reference.critic) < least_odds:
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
    nx, ny, nz, _ = flattest_direction(moments_of(nose, np.empty(MOMENTS)))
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
