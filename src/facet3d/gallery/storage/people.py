"""Finding people. Somebody who has expired is not found, even where they cannot be erased yet."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import UnknownPersonError
from facet3d.gallery.entries import Order, Person, PinnedPerson, Who, moment
from facet3d.gallery.errors import OutdatedError
from facet3d.gallery.fields import plain, same_name
from facet3d.gallery.storage.file.cells import document
from facet3d.gallery.storage.records import unpack_templates
from facet3d.gallery.storage.state import NEVER
from facet3d.gallery.storage.transaction import Transaction

_BLOCK = 1000  # people read at once


@dataclass
class Row:
    cell: int  # the only field that is not stored
    id: str
    number: int  # in order of enrolment
    name: str
    notes: str | None
    enrolled: int
    expires: int | None
    revision: str
    slots: list[int]  # of their templates: more than one only if a scan was too unlike the rest to pool
    scans: list[int]  # their cells, oldest first

    def to_bytes(self) -> bytes:
        return document(list(vars(self).values())[1:])

    def describe(self) -> Person:
        until = moment(self.expires) if self.expires else None
        return Person(
            self.id, self.name, len(self.scans), self.notes, moment(self.enrolled), until, self.revision
        )


def at(transaction: Transaction, slots: list[int] | Ints) -> Iterator[Row]:
    """The owners of those slots."""
    owners = transaction.index.rows.cells[np.array(slots, int) - 1].tolist()
    for start in range(0, len(owners), _BLOCK):
        cells = owners[start : start + _BLOCK]
        for cell, content in zip(cells, transaction.cells("people").get_many(cells), strict=True):
            yield Row(cell, *json.loads(content))


def everyone(transaction: Transaction) -> Iterator[Row]:
    """With those who have expired."""
    return at(transaction, np.flatnonzero(transaction.index.rows.numbers) + 1)


def intact(transaction: Transaction) -> list[Row]:
    """Everyone who can still be read in a damaged gallery."""
    return [Row(cell, *json.loads(content)) for cell, content in transaction.cells("people").intact_items()]


def is_present(transaction: Transaction, row: Row) -> bool:
    return (row.expires or NEVER) > transaction.now


def stored_with_id(transaction: Transaction, person_id: str) -> Row | None:
    """Even if they have expired."""
    slots = transaction.index.rows.with_id(person_id) if re.fullmatch("[0-9a-f]{16}", person_id) else []
    return next(at(transaction, slots), None)


def stored_with_name(transaction: Transaction, name: str) -> Row | None:
    """Even if they have expired."""
    alike = at(transaction, transaction.index.rows.named(name))
    return next((row for row in alike if same_name(row.name, name)), None)


def with_id(transaction: Transaction, person_id: str) -> Row:
    row = stored_with_id(transaction, person_id)
    if not (row and is_present(transaction, row)):
        raise UnknownPersonError(f"Nobody in {transaction.path.name} has the id {person_id!r}.")
    return row


def with_name(transaction: Transaction, name: str) -> Row | None:
    row = stored_with_name(transaction, name)
    return row if row and is_present(transaction, row) else None


def find(transaction: Transaction, who: Who) -> Row:
    if isinstance(who, Person):
        found = with_id(transaction, who.id)
        if isinstance(who, PinnedPerson) and found.revision != who.revision:
            raise OutdatedError("This person has changed since that revision. Look at them again first.")
        return found
    if row := with_name(transaction, who):
        return row
    close = [row.name for row in at(transaction, present(transaction, transaction.index.rows.named(who)))]
    advice = f"Did you mean {close[0]!r}?" if close else "`facet3d gallery list` shows the names."
    raise UnknownPersonError(f"Nobody in {transaction.path.name} is called {who!r}. {advice}")


def templates(transaction: Transaction, slots: list[int]) -> Floats:
    return unpack_templates(transaction.cells("person_templates").get_many(slots))


def present(transaction: Transaction, slots: list[int]) -> list[int]:
    """Those of the slots that are somebody's now."""
    rows, at_rows = transaction.index.rows, np.array(slots, int) - 1
    at_rows = at_rows[at_rows < len(rows.cells)]  # The file may have been restored since they were found.
    return list(
        (at_rows[(rows.cells[at_rows] > 0) & (rows.expiries[at_rows] > transaction.now)] + 1).tolist()
    )


def expired_slots(transaction: Transaction) -> Ints:
    if transaction.now < transaction.state.next_expiry:
        return np.empty(0, int)
    return np.flatnonzero(transaction.index.rows.expiries <= transaction.now) + 1


def expired(transaction: Transaction) -> Ints:
    """The first slot of each."""
    slots = expired_slots(transaction)
    return slots[transaction.index.rows.numbers[slots - 1] > 0] if len(slots) else slots


def chances(transaction: Transaction) -> int:
    """How many templates a probe is held against. Each is a chance of a false match."""
    return transaction.state.templates - len(expired_slots(transaction))


def count(transaction: Transaction, search: str = "") -> int:
    if not search:
        return transaction.state.people - len(expired(transaction))
    return len(listing(transaction, search))


def listing(transaction: Transaction, search: str = "", order: Order = "oldest") -> Ints:
    """The first slot of everybody whose plain name contains `search`."""
    rows = transaction.index.rows
    found = np.flatnonzero((rows.numbers > 0) & (rows.expiries > transaction.now))
    found = found[np.argsort(rows.numbers[found], kind="stable")]
    if search or order == "name":
        needle, names = plain(search), plain_names(transaction, found + 1)
        kept = [place for place, name in enumerate(names) if needle in name]
        found = found[sorted(kept, key=names.__getitem__) if order == "name" else kept]
    if order == "expiry":
        found = found[np.argsort(rows.expiries[found], kind="stable")]
    return (found[::-1] if order == "newest" else found) + 1


def alike(transaction: Transaction, name: str) -> list[Row]:
    return [row for row in at(transaction, listing(transaction, name)) if plain(row.name) == plain(name)]


def plain_names(transaction: Transaction, slots: Ints) -> list[str]:
    """They are kept, so that the next search reads only the cells of new people."""
    hashes, known = transaction.index.rows.name_hashes[slots - 1].tolist(), transaction.session.plain_names
    new = [place for place, name_hash in enumerate(hashes) if name_hash not in known]
    for place, row in zip(new, at(transaction, slots[new]), strict=True):
        known[hashes[place]] = plain(row.name)
    return [known[name_hash] for name_hash in hashes]
