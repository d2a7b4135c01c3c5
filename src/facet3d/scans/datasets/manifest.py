"""Datasets listed in a CSV file."""

import os
import re
import unicodedata
from pathlib import Path

from facet3d.errors import DatasetError
from facet3d.scans.datasets.dataset import Dataset, Entry
from facet3d.scans.datasets.order import in_order
from facet3d.scans.tables import Row, has_columns, read_table

_REQUIRED = {
    "path": ("file", "filename", "file path", "scan"),
    "person": ("person id", "subject", "subject id", "identity", "name"),
}
_OPTIONAL = {"session": ("session id",)}


def is_manifest(path: str | os.PathLike[str]) -> bool:
    """Whether a file lists scans, since a CSV can also be one scan's points."""
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".txt") or not Path(path).is_file():
        return False
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            return has_columns(file.read(1 << 14).splitlines(), _REQUIRED)
    except OSError:
        return False


def read_manifest(path: Path) -> Dataset:
    """A listed file that is missing stays in, to be refused like any other bad scan."""
    rows = read_table(path, _REQUIRED, _OPTIONAL)
    if not rows:
        raise DatasetError(f"{path} lists no scans. Add a row for each.")
    entries = [_entry(row, path) for row in rows]
    _check_listed_once(entries, rows, path)
    _check_spelled_alike(entries, rows, path)
    if not any(os.path.exists(entry.path) for entry in entries):  # noqa: PTH110
        raise DatasetError(
            f"None of the files in {path} exists; the first would be {entries[0].path}. "
            "Give paths from the manifest's own folder, or absolute ones."
        )
    return Dataset(in_order(entries), path.parent, "manifest")


def _entry(row: Row, manifest: Path) -> Entry:
    columns = dict(row.cells)
    name, person, session = columns.pop("path"), columns.pop("person"), columns.pop("session", "")
    person = person.rstrip("\0")  # Fixed-width exports pad with it.
    scan = manifest.parent / name.replace("\\", "/")
    if not (name and person and scan.name):
        missing = "person" if name and scan.name else "path"
        raise DatasetError(f"{manifest}: line {row.line} has no {missing}. Fill it in, or delete the line.")
    return Entry(scan, " ".join(unicodedata.normalize("NFC", person).split()), _session(session), columns)


def _session(label: str) -> str:
    """A spreadsheet may have turned 2 into 2.0."""
    label = unicodedata.normalize("NFKC", label)
    if re.fullmatch(r"[0-9]{1,9}[.,][0-9]+(e\+[0-9]{1,2})?", label, re.IGNORECASE):
        number = float(label.replace(",", "."))
        return str(int(number)) if number.is_integer() else label
    return label


def _check_spelled_alike(entries: list[Entry], rows: list[Row], manifest: Path) -> None:
    """Ada and ada may be one person or two, and either guess would spoil the results."""
    spellings: dict[str, str] = {}
    for entry, row in zip(entries, rows, strict=True):
        first = spellings.setdefault(unicodedata.normalize("NFKC", entry.person).casefold(), entry.person)
        if first != entry.person:
            raise DatasetError(
                f"{manifest}: line {row.line} has {entry.person!r} where an earlier line has {first!r}. "
                "Spell one person alike, and two people further apart."
            )


def _check_listed_once(entries: list[Entry], rows: list[Row], manifest: Path) -> None:
    """A scan listed twice would be matched against itself."""
    lines: dict[str, int] = {}
    for entry, row in zip(entries, rows, strict=True):
        line = lines.setdefault(os.path.abspath(entry.path), row.line)  # noqa: PTH100
        if line != row.line:
            raise DatasetError(
                f"{manifest}: lines {line} and {row.line} both list {entry.path.name}. Delete one."
            )
