"""The labelled scans of an evaluation, whether they are files or already in memory."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from facet3d.arrays import Ints
from facet3d.errors import UsageError
from facet3d.matching.people import person_numbers
from facet3d.registration import FaceSource
from facet3d.scans import Dataset, load_dataset

DatasetSource = str | os.PathLike[str] | Dataset


@dataclass(frozen=True, eq=False)
class Cohort:
    """Scans by their place in these lists. Each person's come in session order.

    Attributes:
        keys: what each scan is called in results: its path below the dataset's folder, where it has one.
        names: the people, sorted.
        people: each scan's person, as a place in `names`.
        sources: what `register` is given. A score file has none.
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
    def from_dataset(cls, source: DatasetSource) -> "Cohort":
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
    ) -> "Cohort":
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

    def column(self, name: str) -> Sequence[str]:
        known = {**self.columns, "session": self.sessions} if self.sessions else self.columns
        if name.lower() not in known:
            raise UsageError(
                f"There is no column {name!r}. Choose from: {', '.join(known) or 'none'}. "
                "Columns come from a manifest, so pass the CSV file in place of the folder."
            )
        return known[name.lower()]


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
