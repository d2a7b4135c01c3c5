"""Find the one face in a scan, whatever its unit, place and orientation."""

from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.registration import sampling
from facet3d.registration.reference import Reference
from facet3d.registration.search import SURE, find_faces
from facet3d.scans import Scan

_LEAST_ODDS = 0.0  # in logs
_LEAST_SEPARATION = 110.0  # mm between the middles of two heads
_HEAD_MIDDLE = np.array([0, 20, -75])


class Placement(NamedTuple):
    """Where a face lies: a point of the file is at `rotation @ (point - origin) / units_per_mm` in face axes."""

    rotation: Floats
    origin: Floats
    units_per_mm: float

    @property
    def face_from_file(self) -> Floats:
        return np.column_stack([self.rotation, -self.rotation @ self.origin]) / self.units_per_mm

    def in_file(self, point: Floats) -> Floats:
        return self.origin + point @ self.rotation * self.units_per_mm

    def then(self, pose: Floats) -> "Placement":
        """This placement, corrected by a 3 x 4 pose in face axes."""
        turn, shift = pose[:, :3], pose[:, 3]
        return Placement(turn @ self.rotation, self.in_file(-shift @ turn), self.units_per_mm)


def locate(scan: Scan, reference: Reference, scale: float | None, nearest: bool) -> Placement:
    middle, units = sampling.middle_and_units(scan)
    faces: list[Placement] = []
    best = _LEAST_ODDS
    for units_per_mm in [1 / scale] if scale else units:
        poses, odds, _ = find_faces(sampling.spread_over(scan, middle, units_per_mm), reference, SURE)
        if odds.max(initial=-np.inf) > best:
            best = odds.max()
            cloud = Placement(np.eye(3), middle, units_per_mm)
            faces = _distinct([cloud.then(poses[i]) for i in np.argsort(-odds) if odds[i] > _LEAST_ODDS])
        if best > SURE:
            break

    if not faces:
        raise ScanError(
            "no_face",
            "no face was found. The scan must show the nose and at least half of the face. "
            "If its unit is not mm, cm or m, give the mm per unit with --scale.",
        )
    if len(faces) > 1 and not nearest:
        raise ScanError(
            "multiple_faces",
            f"it shows {len(faces)} faces. Scan one person at a time, or take the one nearest the sensor with --nearest.",
        )
    return min(faces, key=lambda face: float(face.origin @ face.origin))


def _distinct(best_first: list[Placement]) -> list[Placement]:
    """The best of the placements that lie on each head."""
    kept: list[Placement] = []
    for face in best_first:
        gaps = (np.linalg.norm(face.in_file(_HEAD_MIDDLE) - other.in_file(_HEAD_MIDDLE)) for other in kept)
        if all(gap > _LEAST_SEPARATION * face.units_per_mm for gap in gaps):
            kept.append(face)
    return kept
