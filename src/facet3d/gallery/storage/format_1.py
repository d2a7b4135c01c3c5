"""Galleries of release 0.1.0: read through a view in today's format, and upgraded by their first change.

Format 1 kept numbers, ids and times in ordinary columns, and only the rest in cells, with a checksum of
their content alone. The view is made in memory, but for the records, templates and model, which stay where
they are.
"""

import json
import sqlite3
import struct
import zlib
from collections import defaultdict
from datetime import UTC, datetime

from facet3d.gallery.errors import DamageError
from facet3d.gallery.storage import editing, index, keys, people, scans
from facet3d.gallery.storage.file import journal, schema
from facet3d.gallery.storage.file.cells import Cells, check_pages, document
from facet3d.gallery.storage.file.seals import Checksum
from facet3d.gallery.storage.state import State
from facet3d.gallery.storage.transaction import Line, Session, Transaction
from facet3d.matching import Calibration

_IN_PLACE = ("models", "records", "scan_templates", "person_templates")
_CHUNK = 256

_A_TIME = f"BETWEEN 0 AND {datetime.max.replace(tzinfo=UTC).timestamp():.0f}"
# One wrong bit in a column can turn a number into text, or point it at somebody else's cell.
_RULES = {
    "state": "people = (SELECT count(*) FROM people) AND dimensions BETWEEN 1 AND 1e6 "
    "AND fmr > 0 AND fmr < 1 AND fpir > 0 AND fpir < 1",
    "people": f"enrolled {_A_TIME} AND coalesce(expires, 0) {_A_TIME} AND length(id) = 16 "
    "AND id NOT GLOB '*[^0-9a-f]*' AND number IN (SELECT person FROM scans)",
    "scans": f"enrolled {_A_TIME} AND person IN (SELECT number FROM people)",
    "changes": f"time {_A_TIME}",
    "device_keys": f"created {_A_TIME}",
}
_POINTERS = {
    "names": "SELECT name_cell FROM people",
    "details": "SELECT notes_cell FROM people WHERE notes_cell NOT NULL "
    "UNION ALL SELECT details_cell FROM scans",
    "records": "SELECT record_cell FROM scans",
    "scan_templates": "SELECT template_cell FROM scans",
    "person_templates": "SELECT slot FROM people",
}


class _ContentChecksum(Checksum):
    def open(self, stored: bytes, place: bytes) -> bytes:
        length, checksum = struct.unpack("<II", stored[:8].ljust(8))
        content = stored[8 : 8 + length]
        if not content or zlib.crc32(content) != checksum:
            raise DamageError("a checksum is wrong")
        return content


class View(Transaction):
    """For reading only. `converted` comes from `convert`."""

    def __init__(self, old: sqlite3.Connection, converted: sqlite3.Connection, session: Session):
        super().__init__(converted, Checksum(), session)
        self._old = old

    def cells(self, table: str) -> Cells:
        return _cells(self._old, table) if table in _IN_PLACE else super().cells(table)

    def check(self) -> None:
        check_pages(self._old)
        for table in _IN_PLACE:
            for _ in self.cells(table).items():
                pass


def convert(old: sqlite3.Connection, session: Session) -> sqlite3.Connection:
    _check_columns(old)
    converted = sqlite3.connect(":memory:", check_same_thread=False)
    schema.create(converted, b"", b"")
    new = Transaction(converted, Checksum(), Session(session.path, session.interface))
    _convert_state(old, new)
    _convert_people(old, new)
    for values in old.execute("SELECT time, action, person, scan, interface FROM changes ORDER BY number"):
        new.append(line := Line(*values))
        new.state.clock = line.time
    rows = old.execute("SELECT name, lower(hex(hash)), 'device', per_minute, created FROM device_keys")
    keys.save(new, keys.Ring([keys.Row(*row) for row in rows], []))
    new.save()
    return converted


def upgrade(connection: sqlite3.Connection, session: Session) -> None:
    """Within the caller's transaction, so that a kill leaves format 1 as it was."""
    check_pages(connection)
    converted = convert(connection, session)
    for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        if table not in _IN_PLACE:
            connection.execute(f'DROP TABLE "{table}"')
    schema.create(connection, journal.first_mark(), b"")
    Transaction(connection, Checksum(), session).take_all_from(View(connection, converted, session))
    converted.close()


def _convert_state(old: sqlite3.Connection, new: Transaction) -> None:
    columns = ("people", "dimensions", "model_stamp", "fingerprint", "fmr", "fpir")
    *values, calibration = old.execute(f"SELECT {', '.join(columns)}, calibration FROM state").fetchone()
    new.state = State(**dict(zip(columns, values, strict=True)), calibrated=bool(calibration))
    if calibration:
        try:
            new.cells("calibration").set(document(Calibration.from_json(json.loads(calibration)).to_json()))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DamageError("its calibration cannot be read") from error


def _convert_people(old: sqlite3.Connection, new: Transaction) -> None:
    names, details, state = _cells(old, "names"), _cells(old, "details"), new.state
    vectors, theirs = _vectors(old, state.dimensions), _convert_scans(old, new)
    for slot in range(1, len(vectors.codes) + 1):  # The index has no gaps.
        new.index.set_code(slot, vectors.codes[slot - 1], vectors.scales[slot - 1], vectors.offsets[slot - 1])
    rows = old.execute("SELECT number, id, enrolled, expires, name_cell, notes_cell, slot FROM people")
    for number, person_id, enrolled, expires, name_cell, notes_cell, slot in rows:
        name = names.get(name_cell).partition(b"\0")[0].decode()
        if vectors.name_hashes[slot - 1 : slot].tolist() != [index.name_hash(name)]:
            raise DamageError("a name does not belong to its template")
        notes = details.get(notes_cell).decode() if notes_cell else None
        facts = (person_id, number, name, notes, enrolled, expires)
        editing.write(new, people.Row(0, *facts, revision="0" * 16, slots=[slot], scans=theirs[number]))
        state.last_number, state.slots = max(state.last_number, number), max(state.slots, slot)
    state.templates, state.slots = state.people, max(state.slots, len(vectors.codes))


def _convert_scans(old: sqlite3.Connection, new: Transaction) -> dict[int, list[int]]:
    """Each scan takes the number of its template. Returns those of each person, oldest first."""
    details, theirs = _cells(old, "details"), defaultdict(list)
    for cell, scan_id, enrolled, details_cell, record_cell, slot in old.execute(
        "SELECT template_cell, scans.id, scans.enrolled, details_cell, record_cell, slot "
        "FROM scans JOIN people ON people.number = person ORDER BY template_cell"
    ):
        try:
            facts = json.loads(details.get(details_cell))
            record_digest, *of_file = facts["digests"]
            origin = facts["file"], facts["quality"], record_digest, next(iter(of_file), None)
        except (ValueError, LookupError, TypeError) as error:
            raise DamageError("a scan's details cannot be read") from error
        row = scans.Row(cell, scan_id, enrolled, *origin, record_cell, slot)
        new.cells("scans").put_at(cell, document(row[1:]))
    for person, cell in old.execute("SELECT person, template_cell FROM scans ORDER BY number"):
        theirs[person].append(cell)
    return theirs


def _vectors(old: sqlite3.Connection, dimensions: int) -> index.Rows:
    chunks = [content for _, content in _cells(old, "index_chunks").items()]
    if any(len(content) != _CHUNK * (16 + dimensions) for content in chunks):
        raise DamageError("its index has the wrong size")
    rows = index.Rows.empty(len(chunks) * _CHUNK, dimensions)
    for number, content in enumerate(chunks):
        part = slice(number * _CHUNK, (number + 1) * _CHUNK)
        index.unpack(
            content, [rows.name_hashes[part], rows.scales[part], rows.offsets[part], rows.codes[part]]
        )
    return rows


def _check_columns(old: sqlite3.Connection) -> None:
    for table, rule in _RULES.items():
        if old.execute(f"PRAGMA integrity_check({table})").fetchone() != ("ok",):
            raise DamageError("its tables are inconsistent")
        columns = old.execute("SELECT name, lower(type) FROM pragma_table_info(?)", (table,)).fetchall()
        typed = [(f"typeof([{name}]) IN (?, 'null')", kind) for name, kind in columns]
        for condition, *values in [*typed, (rule,)]:
            if old.execute(f"SELECT 1 FROM {table} WHERE ({condition}) IS NOT 1", values).fetchone():
                raise DamageError(f"a value in its table {table!r} is impossible")
    if not old.execute("SELECT 1 FROM state").fetchone():
        raise DamageError("its settings are missing")
    for table, pointers in _POINTERS.items():
        used = f"SELECT cell FROM {table} EXCEPT SELECT cell FROM free_cells WHERE vault = '{table}'"
        if sorted(old.execute(pointers)) != sorted(old.execute(used)):
            raise DamageError(f"a cell of its table {table!r} has no owner, or two")


def _cells(old: sqlite3.Connection, table: str) -> Cells:
    return Cells(old, table, _ContentChecksum())
