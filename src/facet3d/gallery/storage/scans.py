"""A person's scans: for each a document, a record and a template."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import UnknownPersonError
from facet3d.gallery.entries import StoredScan, moment
from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage.file.cells import document
from facet3d.gallery.storage.records import Encoded, Origin, digest_of, pack_template, unpack_templates
from facet3d.gallery.storage.transaction import Transaction

_ALBUMS_KEPT = 64


class Row(NamedTuple):
    cell: int  # the only field that is not stored
    id: str
    enrolled: int
    file: str | None
    quality: float
    record_digest: str
    file_digest: str | None
    record_cell: int
    slot: int  # of the template that it is pooled into

    def describe(self) -> StoredScan:
        return StoredScan(self.id, self.file, self.quality, moment(self.enrolled))


@dataclass
class Album:
    """What enrolment needs of a person's scans. It is kept, or each scan would read all those before it."""

    by_digest: dict[str, Row] = field(default_factory=dict)
    by_slot: dict[int, Floats] = field(default_factory=dict)  # (n, width) templates

    def add(self, rows: Sequence[Row], templates: Floats) -> None:
        for row in rows:
            self.by_digest |= dict.fromkeys(filter(None, (row.record_digest, row.file_digest)), row)
        for slot in {row.slot for row in rows}:
            earlier = self.by_slot.get(slot, templates[:0])
            self.by_slot[slot] = np.concatenate([earlier, templates[[row.slot == slot for row in rows]]])

    def find(self, *digests: str | None) -> Row | None:
        """The scan that came from such a file, or has such a record."""
        return next((self.by_digest[digest] for digest in digests if digest in self.by_digest), None)


def album(transaction: Transaction, person_id: str, cells: list[int]) -> Album:
    albums = transaction.session.albums
    found: Album | None = albums.pop(person_id, None)
    if found is None:
        found = Album()
        found.add(at(transaction, cells), templates(transaction, cells))
    albums[person_id] = found
    if len(albums) > _ALBUMS_KEPT:
        del albums[next(iter(albums))]
    return found


def at(transaction: Transaction, cells: list[int]) -> list[Row]:
    documents = transaction.cells("scans").get_many(cells)
    return [Row(cell, *json.loads(content)) for cell, content in zip(cells, documents, strict=True)]


def find(transaction: Transaction, cells: list[int], scan_id: str) -> Row:
    rows = {row.id: row for row in at(transaction, cells)}
    if scan_id not in rows:
        known = ", ".join(rows)
        raise UnknownPersonError(f"That person has no scan with the id {scan_id!r}. Theirs are {known}.")
    return rows[scan_id]


def templates(transaction: Transaction, cells: list[int]) -> Floats:
    return unpack_templates(transaction.cells("scan_templates").get_many(cells))


def record(transaction: Transaction, row: Row) -> bytes:
    content = transaction.cells("records").get(row.record_cell)
    if digest_of(content) != row.record_digest:
        raise DamageError("a record does not belong to its scan")
    return content


def add(transaction: Transaction, scan: Encoded, origin: Origin, slot: int) -> Row:
    record_cell = transaction.cells("records").put(scan.record)
    facts = (secrets.token_hex(6), transaction.now, origin.file, scan.quality, scan.digest, origin.digest)
    row = Row(0, *facts, record_cell, slot)
    row = row._replace(cell=transaction.cells("scans").put(document(row[1:])))
    transaction.cells("scan_templates").put_at(row.cell, pack_template(scan.template))
    return row


def erase(transaction: Transaction, row: Row) -> None:
    transaction.cells("records").erase(row.record_cell)
    transaction.cells("scan_templates").erase(row.cell)
    transaction.cells("scans").erase(row.cell)
