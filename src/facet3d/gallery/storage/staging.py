"""The new templates of a rebuild, gathered beside those in use until they replace them all at once.

A person is staged with all their scans, or not at all. Any change to their scans unstages them.
"""

from typing import NamedTuple

from facet3d.arrays import Floats
from facet3d.gallery.storage import schema
from facet3d.gallery.storage.blobs import BlobTable, content_of
from facet3d.gallery.storage.index import CHUNK
from facet3d.gallery.storage.records import pack_template, unpack_templates
from facet3d.gallery.storage.transaction import Transaction
from facet3d.matching import Model


class Staging(NamedTuple):
    """The one row of the table `staging`."""

    fingerprint: str
    people: int
    time: int


def current(transaction: Transaction) -> Staging | None:
    if not transaction.execute("SELECT 1 FROM sqlite_master WHERE name = 'staging'").fetchone():
        return None
    return Staging(*transaction.execute(f"SELECT {', '.join(Staging._fields)} FROM staging").fetchone())


def begin(transaction: Transaction, model: Model) -> None:
    """Keep what an earlier attempt staged for this model, and erase what it staged for another."""
    found = current(transaction)
    if found and found.fingerprint == model.fingerprint:
        transaction.execute("UPDATE staging SET time = ?", (transaction.now,))
        return
    _drop(transaction)
    for table, columns in schema.STAGING_TABLES.items():
        transaction.execute(f"CREATE TABLE {table} {columns}")
    transaction.execute("INSERT INTO staging VALUES (?, 0, ?)", (model.fingerprint, transaction.now))
    transaction.execute(f"PRAGMA user_version = {schema.STAGING_VERSION}")


def pending(transaction: Transaction, limit: int, after: int = 0) -> list[int]:
    """The numbers of the first people who are not staged."""
    query = (
        "SELECT number FROM people WHERE number > ? AND number NOT IN (SELECT person FROM staged_people) "
        "ORDER BY number LIMIT ?"
    )
    return [number for (number,) in transaction.execute(query, (after, limit))]


def add(transaction: Transaction, person: int, scans: dict[int, Floats], pooled: Floats) -> None:
    """Stage the templates of a person's scans, by number, unless another process has."""
    if transaction.execute("SELECT 1 FROM staged_people WHERE person = ?", (person,)).fetchone():
        return
    for scan, template in scans.items():
        cell = _blobs(transaction, "scan_templates").put(pack_template(template))
        transaction.execute("INSERT INTO staged_scans VALUES (?, ?, ?)", (person, scan, cell))
    slot = _blobs(transaction, "person_templates").put(pack_template(pooled))
    transaction.execute("INSERT INTO staged_people VALUES (?, ?)", (person, slot))
    transaction.execute("UPDATE staging SET people = people + 1, time = ?", (transaction.now,))


def erase(transaction: Transaction, person: int) -> None:
    if not current(transaction):
        return
    cells = transaction.execute("SELECT cell FROM staged_scans WHERE person = ?", (person,))
    for (cell,) in cells.fetchall():
        _blobs(transaction, "scan_templates").erase(cell)
    slots = transaction.execute("SELECT slot FROM staged_people WHERE person = ?", (person,))
    for (slot,) in slots.fetchall():
        _blobs(transaction, "person_templates").erase(slot)
        transaction.execute("UPDATE staging SET people = people - 1")
    for table in ("staged_scans", "staged_people"):
        transaction.execute(f"DELETE FROM {table} WHERE person = ?", (person,))


def switch(transaction: Transaction, model: Model, action: str) -> None:
    """Erase the old model and templates, and put the staged ones in their place. Nobody may be pending."""
    transaction.embed(model, action)
    for table in ("scan_templates", "person_templates"):
        transaction.execute(f"DROP TABLE {table}")
        transaction.execute(f"ALTER TABLE staged_{table} RENAME TO {table}")
        transaction.execute("UPDATE free_cells SET vault = ? WHERE vault = ?", (table, f"staged_{table}"))
    transaction.execute(
        "UPDATE scans SET template_cell = "
        "(SELECT cell FROM staged_scans WHERE person = scans.person AND scan = scans.number)"
    )
    transaction.execute("UPDATE people SET slot = (SELECT slot FROM staged_people WHERE person = number)")
    _drop(transaction)
    _fill_index(transaction, model)


def _fill_index(transaction: Transaction, model: Model) -> None:
    index = transaction.index
    # The index has no gaps: a free slot needs its row too.
    for (slot,) in transaction.execute("SELECT cell FROM free_cells WHERE vault = 'person_templates'"):
        index.erase(slot)
    rows = transaction.execute(
        "SELECT slot, (SELECT content FROM names WHERE cell = name_cell), "
        "(SELECT content FROM person_templates WHERE cell = slot) FROM people ORDER BY slot"
    )
    while block := rows.fetchmany(CHUNK):
        vectors = model.search_vectors(unpack_templates([content_of(packed) for _, _, packed in block]))
        for (slot, label, _), vector in zip(block, vectors, strict=True):
            index.set_name(slot, content_of(label).partition(b"\0")[2].decode())
            index.set_vector(slot, vector)


def _drop(transaction: Transaction) -> None:
    for table in schema.STAGING_TABLES:
        transaction.execute(f"DROP TABLE IF EXISTS {table}")
        transaction.execute("DELETE FROM free_cells WHERE vault = ?", (table,))
    transaction.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")


def _blobs(transaction: Transaction, table: str) -> BlobTable:
    return BlobTable(transaction.connection, f"staged_{table}")
