"""Catches a scan that is filed under the wrong name, and leaves honest ones alone."""

import numpy as np

from facet3d.errors import ScanError
from facet3d.gallery import people, scans
from facet3d.gallery.records import Encoded
from facet3d.gallery.store import Transaction
from facet3d.matching import Model, Rates

# Far stricter than a search: one honest scan in 10,000 may be taken for somebody else's.
SURELY_SAME = Rates(fmr=1e-5, fpir=1e-4)
# A face that matches a person worse than most strangers do.
SURELY_OTHER = 0.5

_NEIGHBOURS = 32


def check(transaction: Transaction, model: Model, row: people.Row | None, scan: Encoded) -> None:
    """Raise a `conflict` unless the scan may be of the person in `row`, or of somebody new without one."""
    probe = scan.template[None]
    own = float(model.scores(probe, people.template_of(transaction, row)[None])[0, 0]) if row else -np.inf
    nearest = transaction.index.rows.nearest(model.search_vectors(probe)[0], _NEIGHBOURS)
    ids, names, templates = people.in_slots(transaction, [s for s in nearest if not row or s != row.slot])
    if names:
        scores = model.scores(probe, templates)[0]
        best = int(scores.argmax())
        bar = max(SURELY_SAME.search_threshold(people.count(transaction)), own)
        other = people.with_id(transaction, ids[best])
        if scores[best] > bar or scans.with_digest(transaction, other.number, scan.digest):
            raise _conflict(f"this face is already enrolled as {names[best]!r} (score {scores[best]:.1f})")
    if row and own < SURELY_OTHER:
        raise _conflict(
            f"this is not the face enrolled as {people.name_of(transaction, row)!r} (score {own:.1f})"
        )


def _conflict(finding: str) -> ScanError:
    return ScanError("conflict", f"{finding}. Check the name, or use force (--force) if it is right.")
