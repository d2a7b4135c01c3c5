"""From a raw scan to a registered face, step by step."""

import math
import os
from typing import TypedDict, Unpack

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError, UsageError
from facet3d.registration import grid, judge
from facet3d.registration.face import SUFFIX, Face
from facet3d.registration.icp import align, moved
from facet3d.registration.locate import Placement, locate
from facet3d.registration.reference import Reference, reference_face
from facet3d.registration.resample import expected_depth, resample, skin_weights
from facet3d.registration.sampling import around_face
from facet3d.registration.voxels import voxel_means
from facet3d.scans import CameraSource, Scan, ScanSource, Upload, as_scan

FaceSource = ScanSource | Face

IN_FACE_AXES = Placement(np.eye(3), np.zeros(3), 1.0)

_FINE_VOXEL = 4.5
_FINE_STEPS = np.array([3.0, 2.0, 1.2, 0.8, 0.6, 0.6])
_NEAR_NOSE = np.flatnonzero(np.hypot(grid.X, grid.Y) < 14)


class RegistrationOptions(TypedDict, total=False):
    camera: CameraSource | None  # of a depth image
    depth_scale: float | None  # of a depth image: counts per metre, or metres per count
    scale: float | None  # mm per unit of the file, if that is not mm, cm or m
    nearest: bool  # of several faces, take the one nearest the file's origin, where sensors put themselves
    min_quality: float
    registered: bool  # the points are in face axes and mm already, and stay where they are


def register(source: FaceSource, **options: Unpack[RegistrationOptions]) -> Face:
    """Find the face in a scan, align it, crop it and fill its holes.

    Raises ScanError if the scan cannot be read, or does not show exactly one face well enough.
    A Face, or the path of a saved one, is returned as it is.
    """
    _check(options)
    if (face := _saved_face(source)) is not None:
        return face
    assert not isinstance(source, Face)
    scan = as_scan(source, camera=options.get("camera"), depth_scale=options.get("depth_scale"))
    reference, registered = reference_face(), options.get("registered", False)
    try:
        rough = locate(scan, reference, options.get("scale"), options.get("nearest", False))
        least_quality = options.get("min_quality", judge.DEFAULT_MIN_QUALITY)
        return finish(cropped(scan, rough), rough, reference, least_quality, stay=registered)
    except ScanError as error:
        raise error.at(scan.path) from None


def realign(points: Floats, reference: Reference | None = None) -> Face:
    """Register a face again from its `points`, as after a change of the reference. Nothing is refused."""
    return finish(np.array(points, np.float32, order="C"), IN_FACE_AXES, reference or reference_face())


def cropped(scan: Scan, rough: Placement) -> Floats:
    return voxel_means(around_face(scan, rough.face_from_file), grid.PITCH)[0]


def finish(
    points: Floats, rough: Placement, reference: Reference, least_quality: float = 0, stay: bool = False
) -> Face:
    """Align points that are roughly in face axes, resample them and judge the result."""
    pose, shape = np.eye(3, 4), np.zeros(reference.modes.shape[1], np.float32)
    align(voxel_means(points, _FINE_VOXEL)[0], _FINE_VOXEL**2 / 1.4, reference, pose, shape, _FINE_STEPS)
    placement, points = rough.then(pose), moved(points, pose)
    skin = skin_weights(points, reference, shape)
    if stay:
        placement, points = _as_given(placement, points)

    surface = resample(points, skin, expected_depth(reference, shape))
    quality = judge.quality_of(surface)
    if quality < least_quality:
        raise judge.poor_quality(surface, points, least_quality)
    return Face(
        points=points,
        depth=surface.depth,
        observed=surface.observed,
        rotation=placement.rotation,
        origin=placement.origin,
        nose_tip=placement.in_file(_nose_tip(surface.depth)),
        units_per_mm=placement.units_per_mm,
        quality=quality,
    )


def _as_given(found: Placement, points: Floats) -> tuple[Placement, Floats]:
    """Put the points back where the file had them, provided that this is close to face axes."""
    if found.units_per_mm != 1 or np.linalg.norm(found.origin) > 20 or found.rotation.trace() < 2.88:
        raise ScanError(
            "no_face",
            "the face is not in face axes (mm, nose tip near the origin, y up, z out of the face). "
            "Leave out --registered to have it aligned.",
        )
    return IN_FACE_AXES, moved(points, np.column_stack([found.rotation.T, found.origin]))


def _nose_tip(depth: Floats) -> Floats:
    """The middle of the top millimetre or so of the nose, which noise moves less than its highest point."""
    near = np.array([image.ravel()[_NEAR_NOSE] for image in (grid.X, grid.Y, depth)])
    weights = np.exp(near[2] - near[2].max())
    return np.asarray(near @ weights / weights.sum())


def _saved_face(source: FaceSource) -> Face | None:
    if isinstance(source, Upload) and source.name.lower().endswith(SUFFIX):
        return Face.from_bytes(source.content, source.name)
    if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(SUFFIX):
        return Face.load(source)
    return source if isinstance(source, Face) else None


def _check(options: RegistrationOptions) -> None:
    if unknown := options.keys() - RegistrationOptions.__optional_keys__:
        known = ", ".join(sorted(RegistrationOptions.__optional_keys__))
        raise UsageError(f"There is no option {min(unknown)!r}. Choose from: {known}.")
    if (scale := options.get("scale")) is not None and not 0 < scale < math.inf:
        raise UsageError(
            f"The scale is the mm in one unit of the file, such as 25.4 for inches, not {scale}."
        )
    if not 0 <= options.get("min_quality", 0) <= 1:
        raise UsageError(f"The least quality lies between 0 and 1, unlike {options['min_quality']}.")
