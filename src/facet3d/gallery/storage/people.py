"""Finding and changing people. A change keeps their row, their blobs, the index and the log in step.

Somebody who has expired is never found, even where they cannot be purged yet.
"""

import hashlib
import secrets
from typing import NamedTuple

from facet3d.arrays import Floats
from facet3d.errors import UnknownPersonError
from facet3d.gallery.entries import Order, Person, PinnedPerson, Who, moment
from facet3d.gallery.errors import NameTakenError, OutdatedError
from facet3d.gallery.fields import folded, plain, same_name
from facet3d.gallery.storage import scans, staging
from facet3d.gallery.storage.blobs import content_of
from facet3d.gallery.storage.records import pack_template, unpack_templates
from facet3d.gallery.storage.transaction import Transaction


class Row(NamedTuple):
    number: int
    id: str
    enrolled: int
    expires: int | None
    name_cell: int
    notes_cell: int | None
    slot: int


class Shortlist(NamedTuple):
    ids: list[str]
    names: list[str]
    templates: Floats


_COLUMNS = ", ".join(f"people.{column}" for column in Row._fields)
_PRESENT = "(expires IS NULL OR expires > :now)"
_NAMED = "people JOIN names ON names.cell = name_cell"
_ORDERS = {"oldest": "number", "newest": "number DESC", "expiry": "expires NULLS LAST, number"}


def with_id(transaction: Transaction, person_id: str) -> Row:
    # SQLite takes only valid Unicode, and an id is plain ASCII.
    rows = _select(transaction, "id = :key", person_id) if person_id.isascii() else []
    if not rows:
        raise UnknownPersonError(f"Nobody in {transaction.path.name} has the id {person_id!r}.")
    return rows[0]


def with_name(transaction: Transaction, name: str) -> Row | None:
    return next((row for row, stored in _namesakes(transaction, name) if same_name(stored, name)), None)


def find(transaction: Transaction, who: Who) -> Row:
    if isinstance(who, Person):
        found = with_id(transaction, who.id)
        if isinstance(who, PinnedPerson) and describe(transaction, found).revision != who.revision:
            raise OutdatedError("This person has changed since that revision. Look at them again first.")
        return found
    if row := with_name(transaction, who):
        return row
    close = [stored for _, stored in _namesakes(transaction, who)]
    advice = f"Did you mean {close[0]!r}?" if close else "`facet3d gallery list` shows the names."
    raise UnknownPersonError(f"Nobody in {transaction.path.name} is called {who!r}. {advice}")


def name_of(transaction: Transaction, row: Row) -> str:
    return _name(transaction.names.get(row.name_cell))


def name_at(transaction: Transaction, number: int) -> str:
    (cell,) = transaction.execute("SELECT name_cell FROM people WHERE number = ?", (number,)).fetchone()
    return _name(transaction.names.get(cell))


def describe(transaction: Transaction, row: Row) -> Person:
    return _describe(transaction, "people.number = :key", key=row.number)[0]


def listing(
    transaction: Transaction, search: str, order: Order, offset: int, limit: int | None
) -> list[Person]:
    size = transaction.state.people  # also keeps a wild number within SQLite's integers
    offset, limit = min(offset, size), size if limit is None else min(limit, size)
    if not search and order != "name":
        return _describe(transaction, f"1 ORDER BY {_ORDERS[order]} LIMIT {limit:d} OFFSET {offset:d}")
    page = _matching(transaction, search, order)[offset : offset + limit]
    return [_describe(transaction, "people.number = :key", key=number)[0] for _, number in page]


def alike(transaction: Transaction, name: str) -> list[Person]:
    numbers = [number for found, number in _matching(transaction, name, "oldest") if found == plain(name)]
    return [_describe(transaction, "people.number = :key", key=number)[0] for number in numbers]


def count(transaction: Transaction, search: str = "") -> int:
    if not search:
        return transaction.state.people - len(expired(transaction))
    return len(_matching(transaction, search, "oldest"))


def in_slots(transaction: Transaction, slots: list[int]) -> Shortlist:
    """Whoever is in those slots, in order of enrolment."""
    rows = transaction.execute(
        f"SELECT id, slot, names.content, person_templates.content FROM {_NAMED} "
        "JOIN person_templates ON person_templates.cell = slot "
        f"WHERE slot IN (SELECT value FROM json_each(:slots)) AND {_PRESENT} ORDER BY number",
        {"slots": str(slots), "now": transaction.now},
    ).fetchall()
    ids, found, labels, packed = ([row[column] for row in rows] for column in range(4))
    names = [content_of(label).decode().split("\0") for label in labels]
    transaction.index.check_names(found, [folded_name for _, folded_name in names])
    templates = unpack_templates(list(map(content_of, packed)))
    width = transaction.calibrated_model().matcher.width
    return Shortlist(ids, [name for name, _ in names], templates.reshape(-1, width))


def template_of(transaction: Transaction, row: Row) -> Floats:
    template: Floats = in_slots(transaction, [row.slot]).templates[0]
    return template


def expired(transaction: Transaction) -> list[Row]:
    query = f"SELECT {_COLUMNS} FROM people WHERE expires <= ?"
    return [Row(*row) for row in transaction.execute(query, (transaction.now,))]


def everyone(transaction: Transaction) -> list[Row]:
    return _select(transaction, "1 ORDER BY number")


def add(transaction: Transaction, name: str, template: Floats, vector: Floats) -> Row:
    person_id = secrets.token_hex(8)
    # The log remembers every id that was ever given out.
    while transaction.execute("SELECT 1 FROM changes WHERE person = ?", (person_id,)).fetchone():
        person_id = secrets.token_hex(8)
    name_cell = transaction.names.put(_label(name))
    slot = transaction.person_templates.put(pack_template(template))
    transaction.index.set_name(slot, folded(name))
    transaction.index.set_vector(slot, vector)
    values = (person_id, transaction.now, None, name_cell, None, slot)
    number = transaction.execute("INSERT INTO people VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
    transaction.execute("UPDATE state SET people = people + 1")
    transaction.log("add_person", person_id)
    return Row(number or 0, *values)


def pool_again(transaction: Transaction, row: Row) -> None:
    """Bring a person's template and search vector up to date with their scans."""
    model = transaction.calibrated_model()  # A scan can be removed even while a rebuild is due.
    staging.erase(transaction, row.number)
    template = model.pool(scans.templates(transaction, row.number))
    transaction.person_templates.replace(row.slot, pack_template(template))
    transaction.index.set_vector(row.slot, model.search_vectors(template[None])[0])


def rename(transaction: Transaction, row: Row, name: str) -> None:
    holder = with_name(transaction, name)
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
    staging.erase(transaction, row.number)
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
    for row in expired(transaction):
        erase(transaction, row, "expire")


def _update(transaction: Transaction, row: Row, column: str, value: int | None) -> None:
    transaction.execute(f"UPDATE people SET {column} = ? WHERE number = ?", (value, row.number))


def _label(name: str) -> bytes:
    return f"{name}\0{folded(name)}".encode()


def _select(transaction: Transaction, condition: str, key: object = None) -> list[Row]:
    query = f"SELECT {_COLUMNS} FROM people WHERE {_PRESENT} AND {condition}"
    return [Row(*row) for row in transaction.execute(query, {"now": transaction.now, "key": key})]


def _describe(transaction: Transaction, condition: str, **values: object) -> list[Person]:
    rows = transaction.execute(
        "SELECT id, names.content, (SELECT group_concat(id) FROM scans WHERE person = people.number), "
        f"notes_cell, enrolled, expires FROM {_NAMED} WHERE {_PRESENT} AND {condition}",
        {"now": transaction.now, **values},
    )
    found = []
    for person_id, label, joined_ids, notes_cell, enrolled, expires in rows:
        name, scan_ids = _name(content_of(label)), sorted(joined_ids.split(",")) if joined_ids else []
        notes = transaction.details.get(notes_cell).decode() if notes_cell else None
        revision = hashlib.sha256(ascii((name, scan_ids, notes, expires)).encode()).hexdigest()[:16]
        until = moment(expires) if expires else None
        found.append(Person(person_id, name, len(scan_ids), notes, moment(enrolled), until, revision))
    return found


def _matching(transaction: Transaction, search: str, order: Order) -> list[tuple[str, int]]:
    """The plain name and the number of everybody whose name contains `search`."""
    columns = _ORDERS.get(order, "number")
    query = f"SELECT names.content, number FROM {_NAMED} WHERE {_PRESENT} ORDER BY {columns}"
    rows = transaction.execute(query, {"now": transaction.now})
    needle, named = plain(search), ((plain(_name(content_of(label))), number) for label, number in rows)
    found = [(name, number) for name, number in named if needle in name]
    return sorted(found) if order == "name" else found


def _namesakes(transaction: Transaction, name: str) -> list[tuple[Row, str]]:
    """Those whose name differs at most in letter case."""
    slots = transaction.index.named(folded(name))
    rows = (row for slot in slots for row in _select(transaction, "slot = :key", slot))
    return [(row, name_of(transaction, row)) for row in rows]


def _name(label: bytes) -> str:
    return label.partition(b"\0")[0].decode()
