"""Telling damage from a fault in the program, once something has gone wrong in a transaction.

Values outside the vaults have no checksum, and one wrong bit can turn a number into text or point it
nowhere. Looking for that reads every row, so it waits until there is a reason.
"""

import sqlite3
from datetime import UTC, datetime

from facet3d.gallery.errors import DamageError
from facet3d.gallery.opening import check_integrity

# What Python and NumPy raise on meeting such a value.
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


def check_values(connection: sqlite3.Connection) -> None:
    """Raise DamageError unless every value has its column's type and makes sense there."""
    for table, rule in _RULES.items():
        check_integrity(connection, table)
        columns = connection.execute("SELECT name, lower(type) FROM pragma_table_info(?)", (table,))
        for condition, *values in [(rule,), *((_has_type(name), kind) for name, kind in columns)]:
            if connection.execute(f"SELECT 1 FROM {table} WHERE ({condition}) IS NOT 1", values).fetchone():
                raise DamageError(f"a value in its table {table!r} is impossible")


def _has_type(column: str) -> str:
    quoted = column.replace('"', '""')
    return f"""typeof("{quoted}") IN (?, 'null')"""
