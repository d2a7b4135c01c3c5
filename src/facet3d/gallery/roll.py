"""Looking people up, changing their details, and removing them."""

import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from types import EllipsisType
from typing import Any, get_args

import numpy as np

from facet3d.errors import GalleryError, UsageError
from facet3d.gallery import fields, recognitions
from facet3d.gallery.entries import Order, Person, Who
from facet3d.gallery.storage import editing, people, records, scans
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.registration import Face, odd_proportions

_NAMES_AT_ONCE = 10_000


def page(store: Store, search: str, order: Order, offset: int, limit: int | None) -> list[Person]:
    if order not in get_args(Order):
        raise UsageError(f"The order is one of {', '.join(get_args(Order))}, and not {order!r}.")
    if offset < 0 or (limit or 0) < 0:
        raise UsageError("An offset or a limit cannot be negative.")
    if search or order == "name":
        _learn_names(store)
    with store.reading() as transaction:
        slots = people.listing(transaction, search, order)[offset:][:limit]
        return [row.describe() for row in people.at(transaction, slots)]


def count(store: Store, search: str) -> int:
    if search:
        _learn_names(store)
    with store.reading() as transaction:
        return people.count(transaction, search)


def namesakes(store: Store, name: str) -> list[Person]:
    _learn_names(store)
    with store.reading() as transaction:
        return [row.describe() for row in people.alike(transaction, name)]


def _learn_names(store: Store) -> None:
    """The first search by name reads everybody, which takes seconds among a million. Doors must not wait."""
    for first in itertools.count(0, _NAMES_AT_ONCE):
        with store.reading() as transaction:
            state = transaction.state
            if first >= state.slots or state.people - len(transaction.session.plain_names) <= _NAMES_AT_ONCE:
                return
            numbers = transaction.index.rows.numbers[first : first + _NAMES_AT_ONCE]
            people.plain_names(transaction, np.flatnonzero(numbers) + first + 1)
        time.sleep(0.001)  # lets a waiting thread have the file


def face(store: Store, who: Who, scan_id: str | None) -> Face:
    person_id, scan_id, stored = _stored_face(store, who, scan_id)
    store.log_use("view_face", person_id, scan_id)
    return stored


def proportions_note(store: Store, those: Iterable[Who]) -> str | None:
    def faces() -> Iterator[Face]:
        for who in those:
            with suppress(GalleryError):  # Removed meanwhile, or stored without a record.
                yield _stored_face(store, who, None)[2]

    return odd_proportions(faces())


def _stored_face(store: Store, who: Who, scan_id: str | None) -> tuple[str, str, Face]:
    with store.reading() as transaction:
        row = people.find(transaction, who)
        if scan_id:
            scan = scans.find(transaction, row.scans, scan_id)
        else:
            scan = max(scans.at(transaction, row.scans), key=lambda scan: scan.quality)
        record = scans.record(transaction, scan)
    return row.id, scan.id, records.face_from(record)


def export(store: Store, who: Who) -> dict[str, Any]:
    with store.reading() as transaction:
        row = people.find(transaction, who)
        template, *others = people.templates(transaction, row.slots).tolist()
        theirs = zip(scans.at(transaction, row.scans), scans.templates(transaction, row.scans), strict=True)
        document = row.describe().to_json() | {
            "template": template,
            "other_templates": others,
            "scans": [
                scan.describe().to_json()
                | {
                    "template": template.tolist(),
                    "points": records.unpack_points(scans.record(transaction, scan)).tolist(),
                }
                for scan, template in theirs
            ],
            "changes": [line.describe().to_json() for line in transaction.lines(row.id)],
            "recognitions": [each.to_json() for each in recognitions.described(transaction, row.id)],
        }
    store.log_use("export", row.id)
    return document


def annotate(
    store: Store,
    who: Who,
    name: str | EllipsisType,
    notes: str | EllipsisType | None,
    expires: date | EllipsisType | None,
) -> Person:
    with store.writing() as transaction:
        row = people.find(transaction, who)
        if name is not ...:
            editing.rename(transaction, row, fields.check_name(name))
        if notes is not ...:
            editing.set_notes(transaction, row, fields.check_notes(notes))
        if expires is not ...:
            editing.set_expiry(transaction, row, fields.check_expiry(expires))
        return row.describe()


def remove(store: Store, who: Who) -> Person:
    def erase(transaction: Transaction) -> Person:
        # Somebody who has expired and is not erased yet can be removed too.
        stored = isinstance(who, str) and people.stored_with_name(transaction, who)
        row = stored or people.find(transaction, who)
        editing.erase(transaction, [row])
        store.purge(transaction)
        return row.describe()

    return store.erasing(erase, purge=False)


def remove_scan(store: Store, who: Who, scan_id: str) -> None:
    def erase(transaction: Transaction) -> None:
        row = people.find(transaction, who)
        editing.erase_scan(transaction, row, scans.find(transaction, row.scans, scan_id))

    store.erasing(erase)
