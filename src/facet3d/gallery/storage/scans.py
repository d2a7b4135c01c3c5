"""Scans' rows. `person` is the number of a row of people."""

import json
import secrets
from typing import Any, NamedTuple

from facet3d.arrays import Floats
from facet3d.errors import UnknownPersonError
from facet3d.gallery.entries import StoredScan, moment
from facet3d.gallery.storage.records import Encoded, Origin, pack_template, unpack_templates
from facet3d.gallery.storage.transaction import Transaction


class Row(NamedTuple):
    number: int
    id: str
    enrolled: int
    details_cell: int
    record_cell: int
    template_cell: int


def of_person(transaction: Transaction, person: int) -> list[Row]:
    query = f"SELECT {', '.join(Row._fields)} FROM scans WHERE person = ? ORDER BY number"
    return [Row(*row) for row in transaction.execute(query, (person,))]


def find(transaction: Transaction, person: int, scan_id: str) -> Row:
    rows = of_person(transaction, person)
    for row in rows:
        if row.id == scan_id:
            return row
    known = ", ".join(row.id for row in rows)
    raise UnknownPersonError(f"That person has no scan with the id {scan_id!r}. Theirs are {known}.")


def best(transaction: Transaction, person: int) -> Row:
    return max(of_person(transaction, person), key=lambda row: describe(transaction, row).quality)


def with_digest(transaction: Transaction, person: int, *digests: str | None) -> Row | None:
    """The person's scan that came from such a file, or has such a record."""
    for row in of_person(transaction, person):
        if any(digest in _details(transaction, row)["digests"] for digest in digests):
            return row
    return None


def describe(transaction: Transaction, row: Row) -> StoredScan:
    details = _details(transaction, row)
    return StoredScan(row.id, details["file"], details["quality"], moment(row.enrolled))


def templates(transaction: Transaction, person: int) -> Floats:
    rows = of_person(transaction, person)
    return unpack_templates([transaction.scan_templates.get(row.template_cell) for row in rows])


def add(transaction: Transaction, person: int, scan: Encoded, origin: Origin) -> str:
    scan_id = secrets.token_hex(6)
    digests = [digest for digest in (scan.digest, origin.digest) if digest]
    details = {"file": origin.file, "quality": scan.quality, "digests": digests}
    cells = (
        transaction.details.put(json.dumps(details, ensure_ascii=False).encode()),
        transaction.records.put(scan.record),
        transaction.scan_templates.put(pack_template(scan.template)),
    )
    transaction.execute(
        "INSERT INTO scans VALUES (NULL, ?, ?, ?, ?, ?, ?)", (scan_id, person, transaction.now, *cells)
    )
    return scan_id


def erase(transaction: Transaction, row: Row) -> None:
    transaction.details.erase(row.details_cell)
    transaction.records.erase(row.record_cell)
    transaction.scan_templates.erase(row.template_cell)
    transaction.execute("DELETE FROM scans WHERE number = ?", (row.number,))


def _details(transaction: Transaction, row: Row) -> dict[str, Any]:
    return dict(json.loads(transaction.details.get(row.details_cell)))
