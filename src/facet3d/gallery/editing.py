"""Changing people. Each step keeps their row, the vaults, the index and the log in step."""

import secrets

from facet3d.arrays import Floats
from facet3d.gallery import people, scans
from facet3d.gallery.errors import NameTakenError
from facet3d.gallery.fields import folded
from facet3d.gallery.people import Row
from facet3d.gallery.records import pack_template
from facet3d.gallery.store import Transaction


def add(transaction: Transaction, name: str, template: Floats, vector: Floats) -> Row:
    person_id = secrets.token_hex(8)
    # The log remembers every id that was ever given out.
    while transaction.execute("SELECT 1 FROM changes WHERE person = ?", (person_id,)).fetchone():
        person_id = secrets.token_hex(8)
    name_cell = transaction.names.put(_label(name))
    values = (
        person_id,
        transaction.now,
        None,
        name_cell,
        None,
        take_slot(transaction, name, template, vector),
    )
    number = transaction.execute("INSERT INTO people VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
    transaction.execute("UPDATE state SET people = people + 1")
    transaction.log("add_person", person_id)
    return Row(number or 0, *values)


def take_slot(transaction: Transaction, name: str, template: Floats, vector: Floats) -> int:
    slot = transaction.person_templates.put(pack_template(template))
    transaction.index.set_name(slot, folded(name))
    transaction.index.set_vector(slot, vector)
    return slot


def pool_again(transaction: Transaction, row: Row) -> None:
    """Bring a person's template and search vector up to date with their scans."""
    model = transaction.calibrated_model()  # A scan can be removed even while a rebuild is due.
    template = model.pool(scans.templates(transaction, row.number))
    transaction.person_templates.replace(row.slot, pack_template(template))
    transaction.index.set_vector(row.slot, model.search_vectors(template[None])[0])


def rename(transaction: Transaction, row: Row, name: str) -> None:
    holder = people.with_name(transaction, name)
    if holder and holder.id != row.id:
        raise NameTakenError(f"Somebody else is called {name!r}. Choose another name.")
    transaction.names.erase(row.name_cell)
    _update(transaction, row, "name_cell", transaction.names.put(_label(name)))
    transaction.index.set_name(row.slot, folded(name))
    transaction.log("rename", row.id)


def set_notes(transaction: Transaction, row: Row, notes: str | None) -> None:
    if notes == (row.notes_cell and transaction.details.get(row.notes_cell).decode()):
        return
    if row.notes_cell:
        transaction.details.erase(row.notes_cell)
    _update(transaction, row, "notes_cell", transaction.details.put(notes.encode()) if notes else None)
    transaction.log("set_notes", row.id)


def set_expiry(transaction: Transaction, row: Row, expires: int | None) -> None:
    if expires != row.expires:
        _update(transaction, row, "expires", expires)
        transaction.log("set_expiry", row.id)


def erase(transaction: Transaction, row: Row, action: str = "remove_person") -> None:
    for scan in scans.of_person(transaction, row.number):
        scans.erase(transaction, scan)
    if row.notes_cell:
        transaction.details.erase(row.notes_cell)
    transaction.names.erase(row.name_cell)
    transaction.person_templates.erase(row.slot)
    transaction.index.erase(row.slot)
    transaction.execute("DELETE FROM people WHERE number = ?", (row.number,))
    transaction.execute("UPDATE state SET people = people - 1")
    transaction.log(action, row.id)


def erase_scan(transaction: Transaction, row: Row, scan_id: str) -> None:
    scans.erase(transaction, scans.find(transaction, row.number, scan_id))
    transaction.log("remove_scan", row.id, scan_id)
    if scans.of_person(transaction, row.number):
        pool_again(transaction, row)
    else:
        erase(transaction, row)


def purge(transaction: Transaction) -> None:
    for row in people.expired(transaction):
        erase(transaction, row, "expire")


def _update(transaction: Transaction, row: Row, column: str, value: int | None) -> None:
    transaction.execute(f"UPDATE people SET {column} = ? WHERE number = ?", (value, row.number))


def _label(name: str) -> bytes:
    return f"{name}\0{folded(name)}".encode()
