"""From a raw scan to a registered face, step by step."""

import math
import os
import warnings
from dataclasses import replace
from typing import TypedDict, Unpack

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import DepthUnitWarning, ScanError, UsageError
from facet3d.registration import diagnosis, grid, quality
from facet3d.registration.align.surface import Aligned, aligned, cropped
from facet3d.registration.face import IN_FACE_AXES, SUFFIX, Face
from facet3d.registration.find.bodies import is_behind_somebody
from facet3d.registration.find.locate import Found, locate
from facet3d.registration.reference import Reference, reference_face
from facet3d.scans import CameraSource, Scan, ScanSource, Upload, as_scan

FaceSource = ScanSource | Face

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
    face = _saved_face(source) or _registered(source, options)
    if face.note:
        warnings.warn(face.note, DepthUnitWarning, stacklevel=1)
    return face


def _registered(source: FaceSource, options: RegistrationOptions) -> Face:
    assert not isinstance(source, Face)
    scan = as_scan(source, camera=options.get("camera"), depth_scale=options.get("depth_scale"))
    reference, least_quality = reference_face(), options.get("min_quality", quality.DEFAULT_MIN_QUALITY)
    try:
        (rough, exact, verdict), unit = _found(
            scan, reference, options.get("scale"), options.get("nearest", False)
        )
        if verdict == "covered" and least_quality:
            raise quality.covered()
        if least_quality and is_behind_somebody(scan, exact.placement):
            raise quality.behind_somebody()
        if options.get("registered"):
            exact = aligned(cropped(scan, rough), rough, reference, stay=True)
        return replace(face_from(exact, least_quality), inferred_depth_scale=unit and 1000 / unit)
    except ScanError as error:
        raise error.at(scan.path) from None


def _found(
    scan: Scan, reference: Reference, scale: float | None, nearest: bool
) -> tuple[Found, float | None]:
    """The face, and the mm per count of a depth frame if that had to be worked out."""
    unit = None
    try:
        found = locate(scan, reference, scale, nearest)
    except ScanError as refusal:
        if refusal.code != "no_face" or (mended := diagnosis.mended(scan, reference, scale)) is None:
            raise
        found, unit = locate(mended.scan, reference, None, nearest), mended.mm_per_count
    if scan.unprojection and diagnosis.is_inside_out(found.exact.placement):
        raise diagnosis.disparity()
    if found.verdict == "face" and diagnosis.is_gigantic(found.exact.surface, reference):
        diagnosis.mended(scan, reference, scale)  # Raises the cause, if a second look confirms it.
    return found, unit


def realign(points: Floats, reference: Reference | None = None, *, stay: bool = False) -> Face:
    """Register a face again from its `points`, as after a change of the reference. Nothing is refused.

    With `stay`, the points are resampled where they lie.
    """
    points = np.array(points, np.float32, order="C")
    return face_from(aligned(points, IN_FACE_AXES, reference or reference_face(), stay, strict=False))


def face_from(exact: Aligned, least_quality: float = 0) -> Face:
    placement, points, surface = exact
    measured = quality.quality_of(surface)
    if measured < least_quality:
        raise quality.poor_quality(surface, points, least_quality)
    return Face(
        points=points,
        depth=surface.depth,
        observed=surface.observed,
        rotation=placement.rotation,
        origin=placement.origin,
        nose_tip=placement.in_file(_nose_tip(surface.depth)),
        units_per_mm=placement.units_per_mm,
        quality=measured,
    )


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
