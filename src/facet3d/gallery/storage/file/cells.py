"""Tables of sealed cells, whose content can be erased from the file's bytes for certain.

Deleting or resizing a row makes SQLite move its neighbours between pages, and the copies they leave
behind outlive even `secure_delete`. So rows are only ever appended or overwritten in place. An erased
cell is blank: all zeros. Cells count from 1.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage.file import schema
from facet3d.gallery.storage.file.seals import Seal


def document(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def check_pages(connection: sqlite3.Connection) -> None:
    """Hold all of SQLite's pages to one another. It notices no damage inside a value."""
    if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise DamageError("its tables are inconsistent")


class Cells:
    """One table. Its cells are sealed to their number and to `label`, or else to the table's name."""

    def __init__(self, connection: sqlite3.Connection, table: str, seal: Seal, label: str = ""):
        self._connection = connection
        self._execute = connection.execute
        self._table = table
        self._seal = seal
        self._label = (label or table).encode()

    def get(self, cell: int = 1) -> bytes:
        return self._open(cell, self._stored(cell))

    def get_many(self, cells: list[int]) -> list[bytes]:
        query = f"SELECT cell, content FROM {self._table} WHERE cell IN (SELECT value FROM json_each(?))"
        stored = dict(self._execute(query, (str(cells),)))
        return [self._open(cell, stored.get(cell)) for cell in cells]

    def items(self) -> Iterator[tuple[int, bytes]]:
        """Every cell that is not blank, in order. Only a count kept elsewhere shows that one is missing."""
        return ((cell, self._open(cell, stored)) for cell, stored in self._rows() if not _is_blank(stored))

    def intact_items(self) -> Iterator[tuple[int, bytes]]:
        """Like `items`, without those that are damaged."""
        for cell, stored in self._rows():
            with suppress(DamageError):
                if not _is_blank(stored):
                    yield cell, self._open(cell, stored)

    def holds(self, cell: int) -> bool:
        stored = self._stored(cell)
        return stored is not None and not _is_blank(stored)

    def put(self, content: bytes) -> int:
        """Store content in a blank cell of its size, or else in a new one, and return its number."""
        size = len(self._seal.close(content, b""))
        free = self._execute(
            "SELECT cell FROM free_cells WHERE home = ? AND size = ? LIMIT 1", (self._table, size)
        ).fetchone()
        cell: int = free[0] if free else self._last() + 1
        if free:
            self._require_blank(cell)
            self._execute(
                "DELETE FROM free_cells WHERE (home, size, cell) = (?, ?, ?)", (self._table, size, cell)
            )
        self.put_at(cell, content)
        return cell

    def put_at(self, cell: int, content: bytes) -> None:
        """Overwrite a cell of the same size, or lengthen the table to reach it."""
        stored, last = self._close(cell, content), self._last()
        if cell <= last:
            self._overwrite(cell, stored)
            return
        rows = ((each, stored if each == cell else bytes(len(stored))) for each in range(last + 1, cell + 1))
        self._connection.executemany(f"INSERT INTO {self._table} VALUES (?, ?)", rows)

    def update(self, cell: int, content: bytes) -> int:
        """Returns where the content now lies, since another size needs another cell."""
        stored = self._close(cell, content)
        if len(stored) != len(self._stored(cell) or b""):
            self.erase(cell)
            return self.put(content)
        self._overwrite(cell, stored)
        return cell

    def set(self, content: bytes) -> None:
        """Make this the table's only cell."""
        self.clear()
        self.put_at(1, content)

    def erase(self, cell: int) -> None:
        stored = self._stored(cell)
        try:
            self._open(cell, stored)
        except DamageError:  # Damaged content must go too, but only if it is not somebody else's.
            check_pages(self._connection)
            if stored is None:
                raise
        size = len(stored or b"")
        self._overwrite(cell, bytes(size))
        self._recycle(cell, size)

    def clear(self) -> None:
        """Erase everything. Whole pages are freed, and those `secure_delete` does wipe."""
        self._execute(f"DELETE FROM {self._table}")
        self._execute("DELETE FROM free_cells WHERE home = ?", (self._table,))

    def replace_with(self, source: "Cells") -> None:
        """Take the cells of another file's table, or of this very one under another seal."""
        self._execute("DELETE FROM free_cells WHERE home = ?", (self._table,))
        self._execute(f"CREATE TABLE incoming {schema.CELL_COLUMNS}")
        for cell, stored in source._rows():
            self._execute("INSERT INTO incoming VALUES (?, ?)", (cell, self._resealed(source, cell, stored)))
        self._give_way_to("incoming")

    def take_over(self, staged: "Cells") -> None:
        """Swap this table's cells for those of another, which is left empty."""
        self._give_way_to(staged._table)
        self._execute(f"CREATE TABLE {staged._table} {schema.CELL_COLUMNS}")

    def check(self) -> None:
        for _ in self.items():
            pass
        for (cell,) in self._execute("SELECT cell FROM free_cells WHERE home = ?", (self._table,)):
            self._require_blank(cell)

    def _resealed(self, source: "Cells", cell: int, stored: bytes) -> bytes:
        size = max(len(stored) - source._seal.overhead, 0) + self._seal.overhead
        if _is_blank(stored):
            self._recycle(cell, size)
            return bytes(size)
        try:
            return self._close(cell, source._open(cell, stored))
        except DamageError:  # It stays damaged, and does not keep everybody else from moving.
            return b"\xff" * size

    def _give_way_to(self, other: str) -> None:
        self._execute(f"DROP TABLE {self._table}")
        self._execute(f"ALTER TABLE {other} RENAME TO {self._table}")

    def _recycle(self, cell: int, size: int) -> None:
        if self._table in schema.RECYCLED:
            self._execute("INSERT OR IGNORE INTO free_cells VALUES (?, ?, ?)", (self._table, size, cell))

    def _require_blank(self, cell: int) -> None:
        if not _is_blank(self._stored(cell)):
            raise DamageError("a cell that is in use is listed as free")

    def _overwrite(self, cell: int, stored: bytes) -> None:
        with self._connection.blobopen(self._table, "content", cell) as blob:
            if len(blob) != len(stored):
                raise DamageError("a cell has the wrong size")
            blob.write(stored)

    def _stored(self, cell: int) -> bytes | None:
        query = f"SELECT CAST(content AS BLOB) FROM {self._table} WHERE cell = ?"
        row = self._execute(query, (cell,)).fetchone()
        return row[0] if row else None

    def _rows(self) -> Iterator[tuple[int, Any]]:
        return self._execute(f"SELECT cell, content FROM {self._table} ORDER BY cell")

    def _last(self) -> int:
        return int(self._execute(f"SELECT coalesce(max(cell), 0) FROM {self._table}").fetchone()[0])

    def _close(self, cell: int, content: bytes) -> bytes:
        return self._seal.close(content, b"%s %d" % (self._label, cell))

    def _open(self, cell: int, stored: object) -> bytes:
        if not isinstance(stored, bytes):
            raise DamageError(f"a cell of its table {self._table!r} is missing")
        return self._seal.open(stored, b"%s %d" % (self._label, cell))


def _is_blank(stored: object) -> bool:
    return isinstance(stored, bytes) and stored == bytes(len(stored))
