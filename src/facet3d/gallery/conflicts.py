"""Catches a scan that is filed under the wrong name, and leaves honest ones alone."""

import math

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.gallery.storage import people, scans
from facet3d.gallery.storage.records import Encoded
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model, Rates

# Three times as strict as a search. Any stricter, and most depth-camera scans of an enrolled face get by.
SURELY_SAME = Rates(fmr=3e-5, fpir=3e-3)

# However alike a model's honest pairs were, a face that only 1% of strangers outscore is in doubt at most.
_IN_DOUBT = 2.0

_NEIGHBOURS = 32


def check(transaction: Transaction, model: Model, row: people.Row | None, scan: Encoded) -> None:
    """Raise a `conflict` unless the scan may be of the person in `row`, or of somebody new without one."""
    probe = scan.template[None]
    raw = -math.inf
    if row:
        raw = model.matcher.compare(probe, people.template_of(transaction, row)[None])[0, 0]
    own = float(model.calibration.scores(raw))

    ids, names, templates = _neighbours(transaction, model, probe, row)
    if ids:
        scores = model.scores(probe, templates)[0]
        best = int(scores.argmax())
        bar = max(SURELY_SAME.search_threshold(people.count(transaction)), own)
        other = people.with_id(transaction, ids[best])
        if scores[best] > bar or scans.with_digest(transaction, other.number, scan.digest):
            raise _conflict(f"this face is already enrolled as {names[best]!r}", scores[best])

    floor = model.calibration.floor
    if row and floor is not None and raw < floor and own < _IN_DOUBT:
        raise _conflict(f"this is not the face enrolled as {people.name_of(transaction, row)!r}", own)


def _neighbours(
    transaction: Transaction, model: Model, probe: Floats, row: people.Row | None
) -> people.Shortlist:
    slots = transaction.index.rows.nearest(model.search_vectors(probe)[0], _NEIGHBOURS)
    return people.in_slots(transaction, [slot for slot in slots if not row or slot != row.slot])


def _conflict(finding: str, score: float) -> ScanError:
    advice = "Check the name, or use force (--force) if it is right."
    return ScanError("conflict", f"{finding} (score {score:.1f}). {advice}")
