"""Everybody's search vector and name hash, in memory and in chunks in the file.

The index only nominates people. What is answered is then read from their rows, so a scan of it
needs no lock. Names are found here, and not by an SQL index, because that could not be erased.
"""

import hashlib
import secrets
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats, Ints
from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage.blobs import BlobTable
from facet3d.jit import kernel

CHUNK = 256  # rows to a cell: few enough to rewrite at each change, many enough to load quickly
_WITHOUT_KERNEL = 2048  # so few rows take less time than loading it


def new_stamp() -> int:
    return secrets.randbits(63)


@dataclass(frozen=True)
class Rows:
    """Row i belongs to slot i + 1. A free row has the name hash 0."""

    name_hashes: Ints
    scales: Floats
    offsets: Floats  # half the squared length; infinite in a free row
    codes: Ints

    @classmethod
    def empty(cls, count: int, dimensions: int) -> "Rows":
        return cls(
            np.zeros(count, "<i8"),
            np.zeros(count, "<f4"),
            np.full(count, np.inf, "<f4"),
            np.zeros((count, dimensions), np.int8),
        )

    def columns(self, rows: slice) -> list[NDArray[Any]]:
        return [self.name_hashes[rows], self.scales[rows], self.offsets[rows], self.codes[rows]]

    def nearest(self, vector: Floats, count: int) -> list[int]:
        """The slots of about the `count` nearest vectors, unordered."""
        rows: Ints
        if len(self.codes) <= _WITHOUT_KERNEL:
            distances = self.offsets - self.scales * (self.codes @ vector)
            rows = np.argsort(distances)[:count]
            rows = rows[np.isfinite(distances[rows])]
        else:
            code, scale = _quantise(vector)
            rows = nearest_rows(self.codes, self.scales, self.offsets, code, np.float32(scale), count)
        return list((rows + 1).tolist())


class Index:
    def __init__(self, dimensions: int):
        self.dimensions = dimensions
        self._rows = Rows.empty(0, dimensions)  # with room to grow
        self._stamp: int | None = None
        self._chunk_stamps: dict[int, int | None] = {}  # None: changed here and not yet saved
        self._changed: set[int] = set()

    @property
    def rows(self) -> Rows:
        return Rows(*self._rows.columns(slice(len(self._chunk_stamps) * CHUNK)))

    def refresh(self, connection: sqlite3.Connection, stamp: int) -> None:
        """Read the chunks that differ from the file's, whoever changed which side."""
        if stamp == self._stamp:
            return
        stamps: dict[int, int | None] = dict(connection.execute("SELECT cell, stamp FROM chunk_stamps"))
        self._make_room(len(stamps))
        for cell in self._chunk_stamps.keys() - stamps.keys():
            self._fill(cell, _packed(Rows.empty(CHUNK, self.dimensions).columns(slice(None))))
        chunks = BlobTable(connection, "index_chunks")
        for cell, _ in sorted(stamps.items() - self._chunk_stamps.items()):
            self._fill(cell, chunks.get(cell))
        self._stamp, self._chunk_stamps, self._changed = stamp, stamps, set()

    def save(self, connection: sqlite3.Connection) -> None:
        if not self._changed:
            return
        chunks = BlobTable(connection, "index_chunks")
        stored = connection.execute("SELECT coalesce(max(cell), 0) FROM chunk_stamps").fetchone()[0]
        for cell in sorted(self._changed):
            content = _packed(self._chunk(cell))
            if cell <= stored:
                chunks.replace(cell, content)
            else:
                chunks.put(content)
            self._chunk_stamps[cell] = stamp = new_stamp()
            connection.execute("INSERT OR REPLACE INTO chunk_stamps VALUES (?, ?)", (cell, stamp))
        self._stamp, self._changed = new_stamp(), set()
        connection.execute("UPDATE state SET index_stamp = ?", (self._stamp,))

    def named(self, folded_name: str) -> list[int]:
        """The slots that may hold that name."""
        return [int(row) + 1 for row in np.flatnonzero(self.rows.name_hashes == _hash(folded_name))]

    def check_names(self, slots: list[int], folded_names: list[str]) -> None:
        """One wrong bit in a person's row must not put their name on somebody else's face."""
        if self._rows.name_hashes[np.array(slots, int) - 1].tolist() != list(map(_hash, folded_names)):
            raise DamageError("a name does not belong to its template")

    def set_name(self, slot: int, folded_name: str) -> None:
        row = self._change(slot)
        self._rows.name_hashes[row] = _hash(folded_name)

    def set_vector(self, slot: int, vector: Floats) -> None:
        row = self._change(slot)
        code, scale = _quantise(vector)
        self._rows.codes[row], self._rows.scales[row] = code, scale
        self._rows.offsets[row] = vector @ vector / 2

    def erase(self, slot: int) -> None:
        row = self._change(slot)
        for column in self._rows.columns(slice(row, row + 1)):
            column[:] = 0
        self._rows.offsets[row] = np.inf

    def _change(self, slot: int) -> int:
        cell = (slot - 1) // CHUNK + 1
        self._make_room(cell)
        self._stamp = self._chunk_stamps[cell] = None
        self._changed.add(cell)
        return slot - 1

    def _make_room(self, chunks: int) -> None:
        if chunks * CHUNK > len(self._rows.codes):
            grown = Rows.empty((chunks + chunks // 4) * CHUNK, self.dimensions)
            used = slice(len(self._rows.codes))
            for new, old in zip(grown.columns(used), self._rows.columns(used), strict=True):
                new[:] = old
            self._rows = grown

    def _chunk(self, cell: int) -> list[NDArray[Any]]:
        return self._rows.columns(slice((cell - 1) * CHUNK, cell * CHUNK))

    def _fill(self, cell: int, content: bytes) -> None:
        start, columns = 0, self._chunk(cell)
        if len(content) != sum(column.nbytes for column in columns):
            raise DamageError("its index has the wrong size")
        for column in columns:
            column[:] = np.frombuffer(content, column.dtype, column.size, start).reshape(column.shape)
            start += column.nbytes


def _packed(columns: list[NDArray[Any]]) -> bytes:
    return b"".join(column.tobytes() for column in columns)


def _quantise(vector: Floats) -> tuple[Ints, float]:
    scale = float(np.abs(vector).max()) / 127 or 1.0
    return np.rint(vector / scale).astype(np.int8), scale


def _hash(folded_name: str) -> int:
    digest = hashlib.sha256(folded_name.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], "little", signed=True) | 1


@kernel
def nearest_rows(
    codes: Ints, scales: Floats, offsets: Floats, probe: Ints, unit: np.float32, count: int
) -> Ints:
    """The `count` rows with the least finite `offset - scale * unit * (code . probe)`, unordered."""
    rows = np.full(count, -1)
    distances = np.full(count, np.inf, np.float32)
    for row in range(len(codes)):
        distance = offsets[row] - scales[row] * unit * np.float32(_dot(codes[row], probe))
        if distance < distances[0]:
            _replace_worst(rows, distances, row, distance)
    return rows[rows >= 0]


@kernel
def _replace_worst(rows: Ints, distances: Floats, row: int, distance: float) -> None:
    """The two arrays are a heap with the greatest distance first."""
    place = 0
    while 2 * place + 1 < len(rows):
        child = 2 * place + 1
        if child + 1 < len(rows) and distances[child + 1] > distances[child]:
            child += 1
        if distances[child] <= distance:
            break
        rows[place], distances[place] = rows[child], distances[child]
        place = child
    rows[place], distances[place] = row, distance


@kernel
def _dot(code: Ints, probe: Ints) -> np.int32:
    total = np.int32(0)
    for i in range(len(code)):
        # numba widens to 64 bits unless told, and then there is no paired multiply-add.
        total = np.int32(total + np.int32(code[i]) * np.int32(probe[i]))
    return total
