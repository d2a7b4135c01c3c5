"""Find the one face in a scan, whatever its unit, place and orientation."""

from typing import NamedTuple

import numpy as np

from facet3d.errors import ScanError
from facet3d.registration import sampling
from facet3d.registration.align.surface import Aligned, aligned, cropped
from facet3d.registration.face import Placement
from facet3d.registration.find.search import ANYWHERE, QUICK, SURE, THOROUGH, find_faces
from facet3d.registration.find.verifier import Verdict, verdict
from facet3d.registration.reference import Reference
from facet3d.scans import Scan

# Log odds from which a candidate is worth a look in detail: the best of a scan, and any other.
_FAINT_ODDS, _DOUBTFUL_ODDS = -6.0, -2.0
# From which the verifier is believed. Most scans have a face and a creased shirt, and few have two faces.
FACE_ODDS, _SECOND_FACE_ODDS = 1.0, 2.5
_LEAST_SEPARATION = 110.0  # mm between the middles of two heads
_HEAD_MIDDLE = np.array([0, 20, -75])


class Found(NamedTuple):
    rough: Placement
    exact: Aligned
    verdict: Verdict


class Candidate(NamedTuple):
    placement: Placement
    odds: float  # in logs, that it is a face, covered or not


def locate(scan: Scan, reference: Reference, scale: float | None, nearest: bool) -> Found:
    faces: list[Found] = []
    for rough, odds in candidates(scan, reference, scale):
        exact = aligned(cropped(scan, rough), rough, reference)
        judged = verdict(exact.surface, odds, reference, _SECOND_FACE_ODDS if faces else FACE_ODDS)
        if judged != "clutter":
            faces.append(Found(rough, exact, judged))
    if not faces:
        raise ScanError(
            "no_face",
            "no face was found. The scan must show the nose and at least half of the face.",
        )
    if len(faces) > 1 and not nearest:
        raise ScanError(
            "multiple_faces",
            f"it shows {len(faces)} faces. Scan one person at a time, "
            "or set `nearest` to take the one nearest the sensor.",
        )
    return min(faces, key=lambda face: float(face.rough.origin @ face.rough.origin))


def candidates(scan: Scan, reference: Reference, scale: float | None) -> list[Candidate]:
    """Look quickly in each unit that the scan may be in, and again thoroughly if that leaves a doubt."""
    middle, units = sampling.middle_and_units(scan)
    best: list[Candidate] = []
    for effort in (QUICK, THOROUGH):
        # Then hollow faces count too: disparity makes them, and that cause is to be named.
        last_resort = effort is THOROUGH and not (best and best[0].odds > SURE)
        for units_per_mm in [1 / scale] if scale else units:
            sample = sampling.spread_over(scan, middle, units_per_mm, effort.longest_stride)
            sensor = -middle / units_per_mm if scan.unprojection and not last_resort else ANYWHERE
            poses, odds, _ = find_faces(sample, reference, effort, SURE, sensor)
            cloud = Placement(np.eye(3), middle, units_per_mm)
            found = [Candidate(cloud.then(poses[i]), odds[i]) for i in np.flatnonzero(odds > _FAINT_ODDS)]
            best = _one_per_head(best + found)
            if best and best[0].odds > SURE:
                units = [best[0].placement.units_per_mm]
                break
        if best and best[-1].odds > SURE:
            break
    return best


def _one_per_head(candidates: list[Candidate]) -> list[Candidate]:
    """The best candidate on each head, best first, in the unit of the very best."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.odds):
        if all(
            candidate.odds > _DOUBTFUL_ODDS and _apart(candidate.placement, other.placement) for other in kept
        ):
            kept.append(candidate)
    return kept


def _apart(one: Placement, other: Placement) -> bool:
    gap = np.linalg.norm(one.in_file(_HEAD_MIDDLE) - other.in_file(_HEAD_MIDDLE))
    return bool(one.units_per_mm == other.units_per_mm and gap > _LEAST_SEPARATION * one.units_per_mm)
