"""Crop a scan around its face, align the points exactly, and resample them."""

from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.registration import grid
from facet3d.registration.align.icp import align, moved
from facet3d.registration.align.resample import Surface, expected_depth, resample, skin_weights
from facet3d.registration.face import IN_FACE_AXES, POSE_DECIMALS, Placement
from facet3d.registration.reference import Reference
from facet3d.registration.sampling import around_face
from facet3d.registration.voxels import voxel_means
from facet3d.scans import Scan

_FINE_VOXEL = 4.5
_FINE_STEPS = np.array([3.0, 2.0, 1.2, 0.8, 0.6, 0.6])


class Aligned(NamedTuple):
    placement: Placement
    points: Floats  # in face axes
    surface: Surface


def cropped(scan: Scan, rough: Placement) -> Floats:
    return voxel_means(around_face(scan, rough.face_from_file), grid.PITCH)[0]


def aligned(
    points: Floats, rough: Placement, reference: Reference, stay: bool = False, strict: bool = True
) -> Aligned:
    """The exact placement of points that are roughly in face axes, the points there, and their surface.

    With `stay` they keep their place, which with `strict` must be close to face axes.
    """
    pose, shape = np.eye(3, 4), np.zeros(reference.modes.shape[1], np.float32)
    align(voxel_means(points, _FINE_VOXEL)[0], _FINE_VOXEL**2 / 1.4, reference, pose, shape, _FINE_STEPS)
    placement, points = rough.then(pose), moved(points, pose.round(POSE_DECIMALS))
    skin = skin_weights(points, reference, shape)
    if stay:
        if strict:
            _check_face_axes(placement)
        points = moved(points, np.column_stack([placement.rotation.T, placement.origin]))
        placement = IN_FACE_AXES
    return Aligned(placement, points, resample(points, skin, expected_depth(reference, shape)))


def _check_face_axes(found: Placement) -> None:
    if found.units_per_mm != 1 or np.linalg.norm(found.origin) > 20 or found.rotation.trace() < 2.88:
        raise ScanError(
            "no_face",
            "the face is not in face axes (mm, nose tip near the origin, y up, z out of the face). "
            "Leave out `registered` to have it aligned.",
        )
