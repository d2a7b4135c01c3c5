"""The file format. Every later release must open what this one writes.

All content lies in numbered cells (see `cells`), each sealed to its table and number (see `seals`). A cell is
found through the content of another, starting from `state`, and never through an SQL index. So damage
anywhere shows as a missing or broken cell, and an encrypted file tells only how many cells it has and about
how large they are.

Documents are JSON. Times are seconds since 1970, UTC.
"""

import sqlite3

APPLICATION_ID = int.from_bytes(b"F3DG")
FORMAT_VERSION = 2

# These take effect only while the file is empty. Without auto_vacuum, a change that is rolled back
# can leave its bytes in free pages, which SQLite does not journal.
FILE_SETTINGS = ("PRAGMA page_size = 8192", "PRAGMA auto_vacuum = FULL")

CELL_COLUMNS = "(cell INTEGER PRIMARY KEY, content BLOB NOT NULL)"
CELL_TABLES = (
    "state",  # one `state.State`
    "models",  # one model file
    "calibration",  # the gallery's own, if the state says that it has one
    "keys",  # one `keys.Ring`
    "index_chunks",  # `index.Rows`, which lead from a slot to a cell of people
    "people",  # a `people.Row` each, which leads to cells of scans
    "scans",  # a `scans.Row` each, which leads to a cell of records
    "records",
    "scan_templates",  # numbered as the scans are
    "person_templates",  # numbered by slot
    "staged_scan_templates",  # these two are empty unless a rebuild is unfinished
    "staged_person_templates",
    "log",  # a `transaction.Line` each, in order
    "recognitions",  # a `recognitions.Row` each
)
# In these, any blank cell of the right size takes new content.
RECYCLED = ("people", "scans", "records", "recognitions")

# No answer rests on the rest, and it tells nothing about anybody.
_PLAIN_TABLES = {
    # One row. For `mark` see `journal`, and for `lock` see `seals`.
    "header": "(mark BLOB NOT NULL, lock BLOB NOT NULL)",
    "free_cells": "(home TEXT, size INTEGER, cell INTEGER, PRIMARY KEY (home, size, cell)) WITHOUT ROWID",
    # Drawn again whenever the chunk changes, so that other processes read only those that did.
    "chunk_stamps": "(cell INTEGER PRIMARY KEY, stamp INTEGER NOT NULL)",
    "spare": CELL_COLUMNS,
}


def create(connection: sqlite3.Connection, mark: bytes, lock: bytes) -> None:
    """Add the tables that the file lacks."""
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for table, columns in (_PLAIN_TABLES | dict.fromkeys(CELL_TABLES, CELL_COLUMNS)).items():
        connection.execute(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
    connection.execute("INSERT INTO header VALUES (?, ?)", (mark, lock))
