"""Changing people. A change keeps their cells, the index, the state and the log in step."""

import secrets
from collections.abc import Sequence

from facet3d.arrays import Floats
from facet3d.gallery.errors import NameTakenError
from facet3d.gallery.storage import people, recognitions, scans, staging
from facet3d.gallery.storage.index import name_hash
from facet3d.gallery.storage.people import Row
from facet3d.gallery.storage.records import Encoded, Origin, pack_template
from facet3d.gallery.storage.state import NEVER
from facet3d.gallery.storage.transaction import Transaction


def new_person(transaction: Transaction, name: str) -> Row:
    """Somebody who is stored with their first scan."""
    _require_free(transaction, name)
    state = transaction.state
    state.people += 1
    state.last_number += 1
    row = Row(0, secrets.token_hex(8), state.last_number, name, None, transaction.now, None, "", [], [])
    transaction.log("add_person", row.id)
    return row


def add_scan(transaction: Transaction, row: Row, scan: Encoded, origin: Origin, slot: int | None) -> str:
    """Pool the scan into their template in that slot, or with None start another. Returns its id."""
    staging.erase(transaction, row)
    album = scans.album(transaction, row.id, row.scans)
    if slot is None:
        row.slots.append(slot := take_slot(transaction))
    added = scans.add(transaction, scan, origin, slot)
    row.scans.append(added.cell)
    album.add([added], scan.template[None])
    pool(transaction, slot, album.by_slot[slot])
    _change(transaction, row, "add_scan", added.id)
    return added.id


def rename(transaction: Transaction, row: Row, name: str) -> None:
    _require_free(transaction, name, but_for=row)
    transaction.session.plain_names.pop(name_hash(row.name), None)
    row.name = name
    _change(transaction, row, "rename")


def set_notes(transaction: Transaction, row: Row, notes: str | None) -> None:
    if notes != row.notes:
        row.notes = notes
        _change(transaction, row, "set_notes")


def set_expiry(transaction: Transaction, row: Row, expires: int | None) -> None:
    if expires != row.expires:
        row.expires = expires
        _change(transaction, row, "set_expiry")


def erase(transaction: Transaction, rows: Sequence[Row], action: str = "remove_person") -> None:
    for row in rows:
        staging.erase(transaction, row)
        for scan in scans.at(transaction, row.scans):
            scans.erase(transaction, scan)
        for slot in row.slots:
            _free_slot(transaction, slot)
        transaction.cells("people").erase(row.cell)
        transaction.state.people -= 1
        transaction.session.albums.pop(row.id, None)
        transaction.session.plain_names.pop(name_hash(row.name), None)
        transaction.log(action, row.id)
    recognitions.erase_of(transaction, {row.id for row in rows})


def erase_scan(transaction: Transaction, row: Row, scan: scans.Row) -> None:
    """A person's last scan takes them with it."""
    if row.scans == [scan.cell]:
        transaction.log("remove_scan", row.id, scan.id)
        erase(transaction, [row])
        return
    staging.erase(transaction, row)
    scans.erase(transaction, scan)
    row.scans.remove(scan.cell)
    transaction.session.albums.pop(row.id, None)
    rest = scans.album(transaction, row.id, row.scans).by_slot
    if scan.slot in rest:
        pool(transaction, scan.slot, rest[scan.slot])
    else:
        _free_slot(transaction, scan.slot)
        row.slots.remove(scan.slot)
    _change(transaction, row, "remove_scan", scan.id)


def take_slot(transaction: Transaction) -> int:
    state, index = transaction.state, transaction.index
    state.templates += 1
    if state.templates <= state.slots:
        return int(index.rows.cells.argmin()) + 1
    state.slots += 1
    return state.slots


def pool(transaction: Transaction, slot: int, templates: Floats) -> None:
    model = transaction.calibrated_model()  # A scan can be removed even while a rebuild is due.
    template = model.pool(templates)
    transaction.cells("person_templates").put_at(slot, pack_template(template))
    transaction.index.set_vector(slot, model.search_vectors(template[None])[0])


def write(transaction: Transaction, row: Row) -> None:
    """Store the row as it is, and point the index at it."""
    cells = transaction.cells("people")
    row.cell = cells.update(row.cell, row.to_bytes()) if row.cell else cells.put(row.to_bytes())
    for slot in row.slots:
        number = row.number if slot == row.slots[0] else 0
        transaction.index.set_owner(slot, row.cell, number, row.id, row.name, row.expires)
    transaction.state.next_expiry = min(row.expires or NEVER, transaction.state.next_expiry)


def _change(transaction: Transaction, row: Row, action: str, scan_id: str | None = None) -> None:
    row.revision = secrets.token_hex(8)
    write(transaction, row)
    transaction.log(action, row.id, scan_id)


def _free_slot(transaction: Transaction, slot: int) -> None:
    transaction.cells("person_templates").erase(slot)
    transaction.index.erase(slot)
    transaction.state.templates -= 1


def _require_free(transaction: Transaction, name: str, but_for: Row | None = None) -> None:
    holder = people.stored_with_name(transaction, name)
    if holder is None or (but_for and holder.id == but_for.id):
        return
    if people.is_present(transaction, holder):
        raise NameTakenError(f"Somebody else is called {name!r}. Choose another name.")
    raise NameTakenError(
        f"{name!r} has expired by a clock that may be wrong, and is not erased yet. "
        "Set the clock, or if it is right run `facet3d gallery purge --force`."
    )
