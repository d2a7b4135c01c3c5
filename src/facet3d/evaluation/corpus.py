"""The labelled scans of an evaluation, from files or from memory, and their groups by a column."""

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import DatasetError, UsageError
from facet3d.facemodel.dataset import TRUTH_FILE
from facet3d.matching.people import person_numbers
from facet3d.registration import FaceSource
from facet3d.scans import Dataset, load_dataset
from facet3d.scans.tables import read_table

DatasetSource = str | os.PathLike[str] | Dataset

_MOST_NUMBERS = 12
_RANGES = 5
_EMPTY = "(empty)"


@dataclass(frozen=True, eq=False)
class Corpus:
    """Scans by their place in these lists. Each person's come in session order.

    Attributes:
        keys: what each scan is called in results: its path below the dataset's folder, where it has one.
        names: the people, sorted. Those whom only a score file names follow.
        people: each scan's person, as a place in `names`.
        sources: what `register` is given. A score file's scans have none, and come last.
    """

    keys: Sequence[str]
    names: Sequence[str]
    people: Ints
    sessions: Sequence[str] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    sources: Sequence[FaceSource] = ()

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def from_dataset(cls, source: DatasetSource) -> "Corpus":
        dataset = load_dataset(source)
        return cls(
            [_key(entry.path, dataset.root) for entry in dataset],
            *number_people([entry.person for entry in dataset]),
            [entry.session for entry in dataset],
            {name: [entry.columns.get(name, "") for entry in dataset] for name in dataset.column_names},
            [entry.path for entry in dataset],
        )

    @classmethod
    def from_memory(
        cls,
        sources: Sequence[FaceSource],
        labels: Iterable[object] | None,
        sessions: Iterable[object] | None = None,
        columns: Mapping[str, Iterable[object]] | None = None,
    ) -> "Corpus":
        if labels is None:
            raise UsageError("Say whose each face is: pass labels, with one name for each.")

        def texts(what: str, values: Iterable[object]) -> list[str]:
            cells = [str(value) for value in values]
            if len(cells) != len(sources):
                raise UsageError(f"There are {len(sources)} faces, but {len(cells)} values in {what}.")
            return cells

        people = texts("labels", labels)
        numbers = [str(number + 1) for number in ordinals(people)]
        return cls(
            [
                os.fspath(source) if isinstance(source, str | os.PathLike) else f"{person}/{number}"
                for source, person, number in zip(sources, people, numbers, strict=True)
            ],
            *number_people(people),
            numbers if sessions is None else texts("sessions", sessions),
            {name.lower(): texts(name, values) for name, values in (columns or {}).items()},
            sources,
        )

    def joined(self, keys: Sequence[str], labels: Sequence[str]) -> "Corpus":
        """With a score file's scans added. One that has the key of a scan here gets that scan's columns."""
        known = {unicodedata.normalize("NFC", name): place for place, name in enumerate(self.names)}
        new = sorted(set(labels) - known.keys())
        known |= {name: place for place, name in enumerate(new, len(self.names))}

        def extended(cells: Sequence[str]) -> list[str]:
            by_key = dict(zip(self.keys, cells, strict=True))
            return [*cells, *(by_key.get(key, "") for key in keys)]

        return Corpus(
            [*self.keys, *keys],
            [*self.names, *new],
            np.r_[self.people, np.array([known[label] for label in labels], np.intp)],
            self.sessions and extended(self.sessions),
            {name: extended(cells) for name, cells in self.columns.items()},
            self.sources,
        )

    def simulated_share(self) -> float:
        """The share of the scans that a simulator's truth file lists, in the folder above their own."""
        files = [Path(one).absolute() for one in self.sources if isinstance(one, str | os.PathLike)]
        truths = {folder: _simulated_in(folder) for folder in {file.parent.parent for file in files}}
        return sum("/".join(file.parts[-2:]) in truths[file.parent.parent] for file in files) / len(self)

    def column(self, name: str) -> Sequence[str]:
        known = {**self.columns, "session": self.sessions} if self.sessions else self.columns
        if name.lower() not in known:
            raise UsageError(
                f"There is no column {name!r}. Choose from: {', '.join(known) or 'none'}. "
                "Columns come from a manifest, so pass the CSV file in place of the folder."
            )
        return known[name.lower()]


def _simulated_in(folder: Path) -> set[str]:
    """Only a simulator knows each head's exact place and rotation."""
    try:
        rows = read_table(folder / TRUTH_FILE, dict.fromkeys(["path", "nose_x", "r00", "r22"], ()))
    except DatasetError:
        return set()
    return {row.cells["path"] for row in rows}


def number_people(labels: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct names, sorted, and each label's place among them."""
    return sorted(set(labels)), person_numbers(labels, len(labels))


def ordinals(values: Iterable[object]) -> Ints:
    """For each value, how often it has come before."""
    seen: Counter[object] = Counter()
    before = []
    for value in values:
        before.append(seen[value])
        seen[value] += 1
    return np.array(before, np.int64)


def _key(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


class Grouping(NamedTuple):
    labels: list[str]
    of_scan: Ints


def group_by(cells: Sequence[str], scans: int | None = None) -> Grouping:
    """One group for each value, in any letter case.

    Many numbers, as for yaw, are cut into fifths of the first `scans`, which leaves out those of score files.
    """
    numbers = _numbers(cells)
    if numbers is None:
        spelling: dict[str, str] = {}
        cells = [spelling.setdefault(cell.casefold(), cell or _EMPTY) for cell in cells]
        labels = sorted(spelling.values(), key=lambda label: (label == _EMPTY, label.casefold()))
        place = {label: number for number, label in enumerate(labels)}
        return Grouping(labels, np.array([place[cell] for cell in cells]))

    known = numbers[:scans][~np.isnan(numbers[:scans])]
    starts = np.unique(known)
    labels = [f"{start:.12g}" for start in starts]
    if len(starts) > _MOST_NUMBERS:
        starts = np.unique(np.quantile(known, np.arange(_RANGES) / _RANGES, method="higher"))
        labels = [f"{low:g} to {high:g}" for low, high in itertools.pairwise([*starts, known.max()])]
    of_scan = np.where(np.isnan(numbers), len(starts), np.searchsorted(starts, numbers, side="right") - 1)
    return Grouping([*labels, _EMPTY], of_scan)


def _numbers(cells: Sequence[str]) -> Floats | None:
    """The cells as numbers, NaN for an empty one, unless some are words or codes such as 007."""
    if any(cell[:1] == "0" and cell[1:2].isdigit() for cell in cells):
        return None
    try:
        return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
    except ValueError:
        return None
