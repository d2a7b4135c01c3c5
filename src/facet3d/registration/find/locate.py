"""Find the one face in a scan, whatever its unit, place and orientation."""

from typing import NamedTuple

import numpy as np

from facet3d.errors import ScanError
from facet3d.registration import sampling
from facet3d.registration.align.surface import aligned, cropped
from facet3d.registration.face import Placement
from facet3d.registration.find.classifier import log_odds
from facet3d.registration.find.search import QUICK, SURE, THOROUGH, find_faces
from facet3d.registration.quality import relief
from facet3d.registration.reference import Reference
from facet3d.scans import Scan

# Log odds: from which a candidate is worth a second look, is a face, and is one without a look at its relief.
_DOUBTFUL_ODDS, _FACE_ODDS, _PLAIN_ODDS = -2.0, 1.0, 4.5
_MASK_ODDS = 0.0
_NEUTRAL_RELIEF, _ODDS_PER_RELIEF = 0.6, 18.0
_LEAST_SEPARATION = 110.0  # mm between the middles of two heads
_HEAD_MIDDLE = np.array([0, 20, -75])


class Found(NamedTuple):
    placement: Placement
    covered: bool  # so much that what shows is not to be matched


class _Candidate(NamedTuple):
    placement: Placement
    odds: float  # in logs, that it is a face, covered or not
    masked: bool


def locate(scan: Scan, reference: Reference, scale: float | None, nearest: bool) -> Found:
    candidates = _search(scan, reference, scale)
    faces = [Found(each.placement, each.masked) for each in candidates if _is_face(each, scan, reference)]
    if not faces and candidates and candidates[0].odds > _FACE_ODDS:
        return Found(candidates[0].placement, covered=True)  # a head's shape, without its eyes, nose and mouth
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
    return min(faces, key=lambda face: float(face.placement.origin @ face.placement.origin))


def _search(scan: Scan, reference: Reference, scale: float | None) -> list[_Candidate]:
    """Look quickly in each unit that the scan may be in, and again thoroughly if that leaves a doubt."""
    middle, units = sampling.middle_and_units(scan)
    best: list[_Candidate] = []
    for effort in (QUICK, THOROUGH):
        for units_per_mm in [1 / scale] if scale else units:
            sample = sampling.spread_over(scan, middle, units_per_mm, effort.longest_stride)
            poses, odds, features = find_faces(sample, reference, effort, SURE)
            cloud = Placement(np.eye(3), middle, units_per_mm)
            found = [_Candidate(cloud.then(poses[i]), odds[i], log_odds(features[i], reference.mask_critic) > _MASK_ODDS) for i in np.flatnonzero(odds > _DOUBTFUL_ODDS)]
            best = _one_per_head(best + found)
            if best and best[0].odds > SURE:
                units = [best[0].placement.units_per_mm]
                break
        if best and best[-1].odds > SURE:
            break
    return best


def _is_face(candidate: _Candidate, scan: Scan, reference: Reference) -> bool:
    """The search is coarse, and creased cloth can fool it. In detail, cloth has no eyes, nostrils or lips."""
    if candidate.odds > _PLAIN_ODDS:
        return True
    *_, surface = aligned(cropped(scan, candidate.placement), candidate.placement, reference)
    return candidate.odds + _ODDS_PER_RELIEF * (relief(surface, reference) - _NEUTRAL_RELIEF) > _FACE_ODDS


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
