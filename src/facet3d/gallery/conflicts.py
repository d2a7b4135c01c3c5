"""Catches a scan that is filed under the wrong name, and leaves honest ones alone."""

import hashlib
import math
from typing import NamedTuple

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

# The score that a scan needs to be added to a person, and that to be pooled with their other scans. In
# between lie most of the strangers who get added, and pooling one of those would often lock the person out.
# Both are chosen with benchmarks/namesakes.py.
SAME_PERSON, POOLED = 1.5, 3.0

_SHORTLIST = 64


class Likeness(NamedTuple):
    """How a scan compares with the person it is meant for, if enrolled, and with the nearest other."""

    own: float
    own_slot: int | None  # of their template that it is pooled into, if any
    other: people.Row | None
    other_score: float


def likeness(transaction: Transaction, model: Model, row: people.Row | None, scan: Encoded) -> Likeness:
    probe = scan.template[None]
    slots = transaction.index.rows.nearest(model.search_vectors(probe)[0], _SHORTLIST)
    nearest, templates = search.finalists(transaction, model, scan.template, slots, 1)
    raw = model.matcher.compare(probe, templates)
    own_raw = (
        model.matcher.compare(probe, people.templates(transaction, row.slots))[0] if row else [-math.inf]
    )
    pairwise = model.calibration.scores(np.append(raw, max(own_raw))[None])
    *scores, own = normalised(pairwise, model.cohort_shifts(raw, people.chances(transaction)))[0].tolist()

    others = [
        (each, score) for each, score in zip(nearest, scores, strict=True) if not row or each.id != row.id
    ]
    other, other_score = max(others, key=lambda pair: pair[1], default=(None, -math.inf))
    alike = own >= min(POOLED, transaction.rates().threshold())
    return Likeness(own, row.slots[np.argmax(own_raw)] if row and alike else None, other, other_score)


def find(
    transaction: Transaction, who: people.Row | str, scan: Encoded, likeness: Likeness, rates: Rates
) -> ConflictError | None:
    """What speaks against the scan being of that person, or of somebody new with that name."""
    name = who if isinstance(who, str) else who.name

    def conflict(finding: str, score: float, matches: Person | None = None) -> ConflictError:
        advice = "Check the name, or use force (--force) if it is right."
        override = hashlib.sha256(ascii((scan.digest, name, matches and matches.id)).encode()).hexdigest()
        return ConflictError(f"{finding} (score {score:.1f}). {advice}", matches, override[:32])

    if other := likeness.other:
        threshold = max(rates.search_threshold(people.chances(transaction)), likeness.own)
        if likeness.other_score > threshold or scans.album(transaction, other.id, other.scans).find(
            scan.digest
        ):
            return conflict(
                f"this face is already enrolled as {other.name!r}", likeness.other_score, other.describe()
            )
    if not isinstance(who, str) and likeness.own < min(SAME_PERSON, transaction.rates().threshold()):
        return conflict(f"this is not the face enrolled as {name!r}", likeness.own)
    return None
