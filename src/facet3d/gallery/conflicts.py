"""Catches a scan that is filed under the wrong name, and leaves honest ones alone."""

import hashlib
import math

import numpy as np

from facet3d.gallery import search
from facet3d.gallery.entries import Person
from facet3d.gallery.errors import ConflictError
from facet3d.gallery.storage import people, scans
from facet3d.gallery.storage.records import Encoded
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model, Rates
from facet3d.matching.calibration.cohort import normalised

# Ten times as strict as a search, so that a look-alike is seldom kept from enrolling.
SURELY_SAME = Rates(fmr=1e-5, fpir=1e-3)

_SHORTLIST = 64


def find(
    transaction: Transaction, model: Model, who: people.Row | str, scan: Encoded, rates: Rates
) -> ConflictError | None:
    """What speaks against the scan being of that person, or of somebody new with that name."""
    row, name = (None, who) if isinstance(who, str) else (who, people.name_of(transaction, who))

    def conflict(finding: str, score: float, matches: Person | None = None) -> ConflictError:
        advice = "Check the name, or use force (--force) if it is right."
        override = hashlib.sha256(ascii((scan.digest, name, matches and matches.id)).encode()).hexdigest()
        return ConflictError(f"{finding} (score {score:.1f}). {advice}", matches, override[:32])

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
        surely_same = scores[best] > max(rates.search_threshold(size), own)
        if surely_same or scans.with_digest(transaction, other.number, scan.digest):
            finding = f"this face is already enrolled as {names[best]!r}"
            return conflict(finding, scores[best], people.describe(transaction, other))

    if row and model.calibration.floor is not None and raw < model.calibration.doubt():
        return conflict(f"this is not the face enrolled as {name!r}", own)
    return None
