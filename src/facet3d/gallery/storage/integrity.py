"""Checks for a damaged file, from the cheapest to the most thorough."""

import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage import schema
from facet3d.gallery.storage.blobs import BlobTable

_ROWS_CHECKED_ON_OPENING = 20_000

# What Python and NumPy raise on meeting a damaged value.
SYMPTOMS = (TypeError, ValueError, LookupError, AttributeError, OverflowError, MemoryError)

_A_TIME = f"BETWEEN 0 AND {datetime.max.replace(tzinfo=UTC).timestamp():.0f}"

_RULES = {
    "state": "people >= 0 AND dimensions > 0",
    "people": f"enrolled {_A_TIME} AND coalesce(expires, 0) {_A_TIME} "
    "AND name_cell IN (SELECT cell FROM names) AND slot IN (SELECT cell FROM person_templates) "
    "AND number IN (SELECT person FROM scans)",
    "scans": f"enrolled {_A_TIME}",
    "changes": f"time {_A_TIME}",
    "device_keys": f"created {_A_TIME}",
    "chunk_stamps": "cell IN (SELECT cell FROM index_chunks)",
    "free_cells": "cell > 0",
}


def check_on_opening(connection: sqlite3.Connection, path: Path) -> None:
    # SQLite misses only whole pages, and reads the lost end of one as zeros.
    if path.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
        raise DamageError("it is cut short")
    for table in ("people", "scans"):
        many = f"SELECT 1 FROM {table} WHERE number > {_ROWS_CHECKED_ON_OPENING}"
        if not connection.execute(many).fetchone():
            _check_pages(connection, table)


def check_values(connection: sqlite3.Connection) -> None:
    """Raise DamageError unless every value has its column's type and makes sense there.

    Values outside the blob tables have no checksum, and one wrong bit can turn a number into text or point it
    nowhere. This reads every row, so it waits until something has gone wrong.
    """
    for table, rule in _RULES.items():
        _check_pages(connection, table)
        columns = connection.execute("SELECT name, lower(type) FROM pragma_table_info(?)", (table,))
        for condition, *values in [(rule,), *((_has_type(name), kind) for name, kind in columns)]:
            if connection.execute(f"SELECT 1 FROM {table} WHERE ({condition}) IS NOT 1", values).fetchone():
                raise DamageError(f"a value in its table {table!r} is impossible")


def check_all(connection: sqlite3.Connection) -> None:
    """Read every page and every checksum."""
    _check_pages(connection)
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    for table in (*schema.BLOB_TABLES, *present.intersection(schema.STAGED_BLOB_TABLES)):
        BlobTable(connection, table).check()


def _check_pages(connection: sqlite3.Connection, table: str | None = None) -> None:
    """Hold the pages and indexes of one table, or of all, to one another."""
    if connection.execute(f"PRAGMA integrity_check({table or 1})").fetchone() != ("ok",):
        raise DamageError("its tables are inconsistent")


def _has_type(column: str) -> str:
    quoted = column.replace('"', '""')
    return f"""typeof("{quoted}") IN (?, 'null')"""
