"""Everybody's search vector and what they are found by, in memory and in chunks in the file.

A scan of the vectors only nominates people. What is answered is then read from their cells, so the scan
needs no lock. Names, ids and expiries are looked up here: an SQL index could not be sealed or erased.
"""

import hashlib
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats, Ints
from facet3d.gallery.errors import DamageError
from facet3d.gallery.fields import folded
from facet3d.gallery.storage.file.cells import Cells
from facet3d.gallery.storage.state import NEVER, new_stamp
from facet3d.jit import kernel

CHUNK = 256  # rows to a cell: few enough to rewrite at each change, many enough to load quickly
_WITHOUT_KERNEL = 2048  # so few rows take less time than loading it


@dataclass(frozen=True)
class Rows:
    """Row i belongs to slot i + 1, which holds one template of one person."""

    cells: Ints  # of people; 0 in a free row
    numbers: Ints  # the order of enrolment; 0 but in a person's first slot
    ids: Ints
    name_hashes: Ints
    expiries: Ints
    scales: Floats
    offsets: Floats  # half the squared length; infinite in a free row
    codes: Ints

    @classmethod
    def empty(cls, count: int, dimensions: int) -> "Rows":
        return cls(
            np.zeros(count, "<u4"),
            np.zeros(count, "<u4"),
            np.zeros(count, "<u8"),
            np.zeros(count, "<i8"),
            np.full(count, NEVER, "<i8"),
            np.zeros(count, "<f4"),
            np.full(count, np.inf, "<f4"),
            np.zeros((count, dimensions), np.int8),
        )

    def columns(self, rows: slice) -> list[NDArray[Any]]:
        return [column[rows] for column in vars(self).values()]

    def named(self, name: str) -> list[int]:
        """The first slots of those who may have that name, in any letter case."""
        return self._first_slots(self.name_hashes == name_hash(name))

    def with_id(self, person_id: str) -> list[int]:
        return self._first_slots(self.ids == np.uint64(int(person_id, 16)))

    def _first_slots(self, chosen: NDArray[np.bool_]) -> list[int]:
        return [int(row) + 1 for row in np.flatnonzero(chosen) if self.numbers[row]]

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

    def refresh(self, connection: sqlite3.Connection, chunks: Cells, stamp: int, slots: int) -> None:
        """Read the chunks that differ from the file's, whoever changed which side."""
        if stamp == self._stamp:
            return
        self._stamp = None
        stored = dict(connection.execute("SELECT cell, stamp FROM chunk_stamps"))
        stamps = {cell: stored.get(cell) for cell in range(1, -(-slots // CHUNK) + 1)}
        self._make_room(len(stamps))
        for cell in self._chunk_stamps.keys() - stamps.keys():
            self._clear(slice((cell - 1) * CHUNK, cell * CHUNK))
            del self._chunk_stamps[cell]
        for cell, current in stamps.items():
            if current is None or current != self._chunk_stamps.get(cell):
                unpack(chunks.get(cell), self._chunk(cell))
                self._chunk_stamps[cell] = current
        self._stamp, self._changed = stamp, set()

    def save(self, connection: sqlite3.Connection, chunks: Cells) -> int | None:
        """Write what has changed. Returns the new stamp, if anything has."""
        if not self._changed:
            return None
        for cell in sorted(self._changed):
            chunks.put_at(cell, b"".join(column.tobytes() for column in self._chunk(cell)))
            self._chunk_stamps[cell] = stamp = new_stamp()
            connection.execute("INSERT OR REPLACE INTO chunk_stamps VALUES (?, ?)", (cell, stamp))
        self._stamp, self._changed = new_stamp(), set()
        return self._stamp

    def set_owner(
        self, slot: int, cell: int, number: int, person_id: str, name: str, expires: int | None
    ) -> None:
        row, rows = self._change(slot), self._rows
        rows.cells[row], rows.numbers[row], rows.ids[row] = cell, number, int(person_id, 16)
        rows.name_hashes[row], rows.expiries[row] = name_hash(name), expires or NEVER

    def set_vector(self, slot: int, vector: Floats) -> None:
        self.set_code(slot, *_quantise(vector), float(vector @ vector / 2))

    def set_code(self, slot: int, code: Ints, scale: float, offset: float) -> None:
        row = self._change(slot)
        self._rows.codes[row], self._rows.scales[row], self._rows.offsets[row] = code, scale, offset

    def erase(self, slot: int) -> None:
        row = self._change(slot)
        self._clear(slice(row, row + 1))

    def without_vectors(self, dimensions: int) -> "Index":
        """The same people in the same slots, ready for the vectors of another model."""
        index, rows = Index(dimensions), self.rows
        for slot in range(1, len(rows.cells) + 1, CHUNK):
            index._change(slot)
        for column in ("cells", "numbers", "ids", "name_hashes", "expiries"):
            getattr(index.rows, column)[:] = getattr(rows, column)
        return index

    def _clear(self, rows: slice) -> None:
        for column, free in zip(self._rows.columns(rows), vars(Rows.empty(1, 1)).values(), strict=True):
            column[:] = free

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


def unpack(content: bytes, columns: list[NDArray[Any]]) -> None:
    """Fill the columns from a chunk."""
    if len(content) != sum(column.nbytes for column in columns):
        raise DamageError("its index has the wrong size")
    start = 0
    for column in columns:
        column[:] = np.frombuffer(content, column.dtype, column.size, start).reshape(column.shape)
        start += column.nbytes


def name_hash(name: str) -> int:
    digest = hashlib.sha256(folded(name).encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], "little", signed=True) | 1


def _quantise(vector: Floats) -> tuple[Ints, float]:
    scale = float(np.abs(vector).max()) / 127 or 1.0
    return np.rint(vector / scale).astype(np.int8), scale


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
