"""Catches a scan that is filed under the wrong name, and leaves honest ones alone."""

import math

import numpy as np

from facet3d.errors import ScanError
from facet3d.gallery import search
from facet3d.gallery.storage import people, scans
from facet3d.gallery.storage.records import Encoded
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model, Rates
from facet3d.matching.calibration.cohort import normalised

# Ten times as strict as a search, so that a look-alike is seldom kept from enrolling.
SURELY_SAME = Rates(fmr=1e-5, fpir=1e-3)

_SHORTLIST = 64


def check(transaction: Transaction, model: Model, row: people.Row | None, scan: Encoded) -> None:
    """Raise a `conflict` unless the scan may be of the person in `row`, or of somebody new without one."""
    probe, size = scan.template[None], people.count(transaction)
    slots = transaction.index.rows.nearest(model.search_vectors(probe)[0], _SHORTLIST)
    ids, names, templates = search.finalists(transaction, model, scan.template, slots, 1)
    nearest = model.matcher.compare(probe, templates)
    raw = model.matcher.compare(probe, people.template_of(transaction, row)[None])[0, 0] if row else -math.inf
    pairwise = model.calibration.scores(np.append(nearest, raw)[None])
    *scores, own = normalised(pairwise, model.cohort_shifts(nearest, size))[0]

    if others := [i for i, person_id in enumerate(ids) if not row or person_id != row.id]:
        best = max(others, key=scores.__getitem__)
        other = people.with_id(transaction, ids[best])
        surely_same = scores[best] > max(SURELY_SAME.search_threshold(size), own)
        if surely_same or scans.with_digest(transaction, other.number, scan.digest):
            raise _conflict(f"this face is already enrolled as {names[best]!r}", scores[best])

    if row and model.calibration.floor is not None and raw < model.calibration.doubt():
        raise _conflict(f"this is not the face enrolled as {people.name_of(transaction, row)!r}", own)


def _conflict(finding: str, score: float) -> ScanError:
    advice = "Check the name, or use force (--force) if it is right."
    return ScanError("conflict", f"{finding} (score {score:.1f}). {advice}")
