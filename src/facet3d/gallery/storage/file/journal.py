"""Tells the journal of a crash from one that belongs to another file.

SQLite replays a journal into whatever file has the database's name, such as a backup that was put there. So
each change starts by drawing a new mark, which puts the old one at the start of the journal. Whether or not
the crash came before the new mark reached the file, the file knows the old one too.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PREFIX = b"\0facet3d mark\0"
_SIZE = 16
_NO_MARK = bytes(_SIZE)

# From SQLite's file format. A journal begins so only once it may be needed.
_HOT = bytes.fromhex("d9d505f920a163d7")
_FIRST_PAGE = b"\0\0\0\1SQLite format 3\0"
_SCHEMA_COOKIE = slice(4 + 40, 4 + 44)
_ENOUGH = 2**24  # bytes. Release 0.1.0 journals the first page last.


class Marks(NamedTuple):
    current: bytes
    previous: bytes


def first_mark() -> bytes:
    return _PREFIX + os.urandom(_SIZE) + _NO_MARK


def mark_change(connection: sqlite3.Connection) -> None:
    """Must be the first write of a transaction."""
    previous = _marks(connection)
    _set(connection, previous.current if previous else _NO_MARK)


def mark_copy(connection: sqlite3.Connection) -> None:
    """No journal of the original fits a copy."""
    _set(connection, os.urandom(_SIZE))


def start_of(journal: Path) -> bytes:
    """Empty unless SQLite might replay it."""
    with suppress(OSError), journal.open("rb") as stream:
        if stream.read(len(_HOT)) == _HOT:
            return stream.read(_ENOUGH)
    return b""


def is_foreign(start: bytes, glance: sqlite3.Connection) -> bool:
    """Whether the journal with this start cannot be that of the file, which may be half written."""
    theirs = start.partition(_PREFIX)[2][:_SIZE]
    glance.execute("PRAGMA writable_schema = ON")  # Reads on though pages are missing.
    version, cookie = (glance.execute(f"PRAGMA {name}_version").fetchone()[0] for name in ("user", "schema"))
    if version == 1:  # It has no mark. A backup of it counts its changes of schema anew.
        at = start.find(_FIRST_PAGE)
        return bool(theirs) or (at >= 0 and int.from_bytes(start[at:][_SCHEMA_COOKIE]) != cookie)
    ours = _marks(glance)
    return ours is not None and (theirs or _NO_MARK) not in ours


def _marks(connection: sqlite3.Connection) -> Marks | None:
    row = connection.execute("SELECT mark FROM header").fetchone()
    if not (row and isinstance(row[0], bytes) and row[0].startswith(_PREFIX)):
        return None
    return Marks(row[0][-2 * _SIZE : -_SIZE], row[0][-_SIZE:])


def _set(connection: sqlite3.Connection, previous: bytes) -> None:
    connection.execute("UPDATE header SET mark = ?", (_PREFIX + os.urandom(_SIZE) + previous,))
