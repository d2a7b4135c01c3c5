"""Room kept inside the file, so that a removal can be logged when the file cannot grow."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

_BYTES = 128 * 1024  # for several hundred removals


def top_up(connection: sqlite3.Connection) -> None:
    if not connection.execute("SELECT 1 FROM spare WHERE length(content) >= ?", (_BYTES,)).fetchone():
        _keep(connection, _BYTES)


@contextmanager
def spent(connection: sqlite3.Connection) -> Iterator[None]:
    """What is not needed stays in the file, or another program would take it before the next removal."""
    connection.execute("DELETE FROM spare")
    yield
    pages, size = connection.execute("SELECT * FROM pragma_freelist_count, pragma_page_size").fetchone()
    _keep(connection, pages * (size - 4))  # Each page links to the next.


def rewrite(connection: sqlite3.Connection) -> None:
    """Changes nothing, and fails on a full disk that copies on write."""
    for (cell,) in connection.execute("SELECT cell FROM spare").fetchall():
        with connection.blobopen("spare", "content", cell) as blob:
            blob.write(bytes(len(blob)))


def _keep(connection: sqlite3.Connection, size: int) -> None:
    connection.execute("DELETE FROM spare")
    connection.execute("INSERT INTO spare VALUES (1, zeroblob(?))", (size,))
