"""Looking people up, changing their details, and removing them."""

from datetime import date
from types import EllipsisType
from typing import Any, get_args

from facet3d.errors import UsageError
from facet3d.gallery import fields, recognitions
from facet3d.gallery.entries import Order, Person, Who
from facet3d.gallery.storage import editing, people, records, scans
from facet3d.gallery.storage.store import Store
from facet3d.gallery.storage.transaction import Transaction
from facet3d.registration import Face


def page(store: Store, search: str, order: Order, offset: int, limit: int | None) -> list[Person]:
    if order not in get_args(Order):
        raise UsageError(f"The order is one of {', '.join(get_args(Order))}, and not {order!r}.")
    if offset < 0 or (limit or 0) < 0:
        raise UsageError("An offset or a limit cannot be negative.")
    with store.reading() as transaction:
        slots = people.listing(transaction, search, order)[offset:][:limit]
        return [row.describe() for row in people.at(transaction, slots)]


def face(store: Store, who: Who, scan_id: str | None) -> Face:
    with store.reading() as transaction:
        row = people.find(transaction, who)
        if scan_id:
            scan = scans.find(transaction, row.scans, scan_id)
        else:
            scan = max(scans.at(transaction, row.scans), key=lambda scan: scan.quality)
        record = scans.record(transaction, scan)
    store.log_use("view_face", row.id, scan.id)
    return records.face_from(record)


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
