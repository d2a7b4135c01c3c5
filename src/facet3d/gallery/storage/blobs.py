"""Tables whose content can be erased from the file's bytes for certain.

Deleting or resizing a row makes SQLite move its neighbours between pages, and the copies they leave
behind outlive even `secure_delete`. So a blob table's rows are only ever appended or overwritten in
place. An erased cell is zeros, and waits for the next content of about its size.
"""

import sqlite3
import struct
import zlib

from facet3d.gallery.errors import DamageError

_HEADER = struct.Struct("<II")  # length, CRC-32
HEADER_SIZE = _HEADER.size


class BlobTable:
    def __init__(self, connection: sqlite3.Connection, table: str):
        self._connection = connection
        self._table = table

    def put(self, content: bytes) -> int:
        """Store `content` and return the number of its cell. Cells count from 1."""
        stored = _framed(content)
        free = self._connection.execute(
            "SELECT cell FROM free_cells WHERE vault = ? AND size = ? LIMIT 1", (self._table, len(stored))
        ).fetchone()
        if free is None:
            appended = self._connection.execute(f"INSERT INTO {self._table} (content) VALUES (?)", (stored,))
            return appended.lastrowid or 0
        cell: int = free[0]
        self._connection.execute(
            "DELETE FROM free_cells WHERE vault = ? AND size = ? AND cell = ?",
            (self._table, len(stored), cell),
        )
        self.replace(cell, content)
        return cell

    def get(self, cell: int) -> bytes:
        row = self._connection.execute(
            f"SELECT content FROM {self._table} WHERE cell = ?", (cell,)
        ).fetchone()
        return content_of(row and row[0])

    def get_many(self, cells: list[int]) -> dict[int, bytes]:
        """The content of those cells that are in use."""
        rows = self._connection.execute(
            f"SELECT cell, content FROM {self._table} WHERE cell IN (SELECT value FROM json_each(?))",
            (str(cells),),
        )
        return {cell: content_of(stored) for cell, stored in rows if stored != bytes(len(stored))}

    def replace(self, cell: int, content: bytes) -> None:
        """Overwrite a cell with content that pads to the same size."""
        with self._connection.blobopen(self._table, "content", cell) as blob:
            blob.write(_framed(content))

    def erase(self, cell: int) -> None:
        with self._connection.blobopen(self._table, "content", cell) as blob:
            size = len(blob)
            blob.write(bytes(size))
        self._connection.execute("INSERT INTO free_cells VALUES (?, ?, ?)", (self._table, size, cell))

    def clear(self) -> None:
        """Erase everything. Whole pages are freed, and those `secure_delete` does wipe."""
        self._connection.execute(f"DELETE FROM {self._table}")
        self._connection.execute("DELETE FROM free_cells WHERE vault = ?", (self._table,))

    def check(self) -> None:
        free = "SELECT cell FROM free_cells WHERE vault = ?"
        query = f"SELECT content FROM {self._table} WHERE cell NOT IN ({free})"
        for (stored,) in self._connection.execute(query, (self._table,)):
            content_of(stored)


def _framed(content: bytes) -> bytes:
    # Eight sizes to each doubling: cells are soon reused, and at most an eighth is padding.
    step = max(32, 1 << max(0, len(content).bit_length() - 4))
    return _HEADER.pack(len(content), zlib.crc32(content)) + content + bytes(-len(content) % step)


def content_of(stored: object) -> bytes:
    """The content of a cell. SQLite itself notices no damage inside a value."""
    if isinstance(stored, bytes) and len(stored) > HEADER_SIZE:
        length, checksum = _HEADER.unpack_from(stored)
        content = stored[HEADER_SIZE : HEADER_SIZE + length]
        if content and zlib.crc32(content) == checksum:
            return content
    raise DamageError("a checksum is wrong")
