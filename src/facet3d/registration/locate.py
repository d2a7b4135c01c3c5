"""Find the one face in a scan, whatever its unit, place and orientation."""

from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.registration import sampling
from facet3d.registration.reference import Reference
from facet3d.registration.search import QUICK, SURE, THOROUGH, find_faces
from facet3d.scans import Scan

# Log odds. A second face needs more, since a large scene gives clutter many chances to pass for one.
_DOUBTFUL_ODDS, _FACE_ODDS, _SECOND_FACE_ODDS = -2.0, 2.0, 3.5
_LEAST_SEPARATION = 110.0  # mm between the middles of two heads
_HEAD_MIDDLE = np.array([0, 20, -75])


class Placement(NamedTuple):
    """Where a face lies: in its axes, a file's point is at `rotation @ (point - origin) / units_per_mm`."""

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


class _Candidate(NamedTuple):
    placement: Placement
    odds: float  # in logs, that it is a face


def locate(scan: Scan, reference: Reference, scale: float | None, nearest: bool) -> Placement:
    ranked = enumerate(_search(scan, reference, scale))
    faces = [
        face.placement for rank, face in ranked if face.odds > (_SECOND_FACE_ODDS if rank else _FACE_ODDS)
    ]
    if not faces:
        raise ScanError(
            "no_face",
            "no face was found. The scan must show the nose and at least half of the face. "
            "If its unit is not mm, cm or m, give the mm per unit with --scale.",
        )
    if len(faces) > 1 and not nearest:
        raise ScanError(
            "multiple_faces",
            f"it shows {len(faces)} faces. Scan one person at a time, "
            "or take the one nearest the sensor with --nearest.",
        )
    return min(faces, key=lambda face: float(face.origin @ face.origin))


def _search(scan: Scan, reference: Reference, scale: float | None) -> list[_Candidate]:
    """Look quickly in each unit that the scan may be in, and again thoroughly if that leaves a doubt."""
    middle, units = sampling.middle_and_units(scan)
    best: list[_Candidate] = []
    for effort in (QUICK, THOROUGH):
        for units_per_mm in [1 / scale] if scale else units:
            sample = sampling.spread_over(scan, middle, units_per_mm, effort.longest_stride)
            poses, odds, _ = find_faces(sample, reference, effort, SURE)
            cloud = Placement(np.eye(3), middle, units_per_mm)
            found = [_Candidate(cloud.then(poses[i]), odds[i]) for i in np.flatnonzero(odds > _DOUBTFUL_ODDS)]
            best = _one_per_head(best + found)
            if best and best[0].odds > SURE:
                units = [best[0].placement.units_per_mm]
                break
        if best and best[-1].odds > SURE:
            break
    return best


def _one_per_head(candidates: list[_Candidate]) -> list[_Candidate]:
    """The best candidate on each head, best first, in the unit of the very best."""
    kept: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.odds):
        if all(_apart(candidate.placement, other.placement) for other in kept):
            kept.append(candidate)
    return kept


def _apart(one: Placement, other: Placement) -> bool:
    gap = np.linalg.norm(one.in_file(_HEAD_MIDDLE) - other.in_file(_HEAD_MIDDLE))
    return bool(one.units_per_mm == other.units_per_mm and gap > _LEAST_SEPARATION * one.units_per_mm)
