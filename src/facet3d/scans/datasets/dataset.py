"""Labelled scans: who is in each file, and from which session."""

import io
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from facet3d.errors import DatasetError
from facet3d.text import counted, write_csv


@dataclass(frozen=True)
class Entry:
    """One scan. `session` is a label, and `columns` is whatever else the manifest or layout knows."""

    path: Path
    person: str
    session: str
    columns: dict[str, str] = field(default_factory=dict, hash=False)


class Skipped(NamedTuple):
    path: Path
    reason: str


@dataclass(frozen=True, repr=False)
class Dataset:
    """Entries grouped by person, each person's in session order, and the files that were passed over."""

    entries: tuple[Entry, ...]
    root: Path = Path()
    layout: str = "manifest"
    skipped: tuple[Skipped, ...] = ()

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __repr__(self) -> str:
        return f"Dataset({self.summary()})"

    @property
    def people(self) -> list[str]:
        return list(dict.fromkeys(entry.person for entry in self))

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(name for entry in self for name in entry.columns))

    def by_person(self) -> dict[str, list[Entry]]:
        groups: dict[str, list[Entry]] = {}
        for entry in self:
            groups.setdefault(entry.person, []).append(entry)
        return groups

    def summary(self) -> str:
        """One line on what was found."""
        counts = Counter(entry.person for entry in self).values()
        fewest, most = min(counts, default=0), max(counts, default=0)
        each = f"{most}" if fewest == most else f"{fewest} to {most}"
        people, scans = counted(len(counts), "person", "people"), counted(len(self), "scan")
        skipped = counted(len(self.skipped), "file")
        return f"{people}, {scans} ({each} each), {skipped} skipped; layout: {self.layout}"

    def write_manifest(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV that loads as this dataset. Its paths start from the manifest's own folder."""
        columns = self.column_names
        folder = Path(path).resolve().parent
        rows = (
            [_relative(entry.path, folder), entry.person, entry.session]
            + [entry.columns.get(name, "") for name in columns]
            for entry in self
        )
        table = io.StringIO(newline="")
        write_csv(table, ["path", "person", "session", *columns], rows)
        # Excel needs a byte order mark for anything but ASCII; other programs are better off without.
        text = table.getvalue()
        try:
            Path(path).write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))
        except (OSError, UnicodeEncodeError) as error:
            cause = getattr(error, "strerror", "a file's name is not valid text")
            raise DatasetError(f"Cannot write {path}: {cause}.") from error


def _relative(path: Path, folder: Path) -> str:
    whole = path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(whole, folder)).as_posix()
    except ValueError:  # On another drive.
        return whole.as_posix()
