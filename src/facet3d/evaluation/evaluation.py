"""The results of one run, and what can be written from them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facet3d.arrays import Floats
from facet3d.batch import BatchOptions
from facet3d.errors import ScanError, UsageError
from facet3d.evaluation import exports
from facet3d.evaluation.bootstrap import Estimate
from facet3d.evaluation.cohort import Cohort
from facet3d.evaluation.result import HEADLINE_FMR, Result, with_intervals


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A Result for each method, by position or by name. It prints as its tables.

    Attributes:
        settings: what repeats the run.
        notes: sentences that a reader of the figures should see.
        refusals: the scans that gave no usable face, those for training included.
        quality, refused_scans: each scan's quality or refusal, by its place in the cohort.
        options: how the scans were registered.
    """

    results: Sequence[Result]
    cohort: Cohort
    settings: dict[str, Any]
    notes: Sequence[str] = ()
    refusals: Sequence[ScanError] = ()
    people_left_out: int = 0
    quality: Floats | None = None
    refused_scans: Mapping[int, ScanError] = field(default_factory=dict)
    options: BatchOptions = field(default_factory=BatchOptions)

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, method: int | str) -> Result:
        if not isinstance(method, str):
            return self.results[method]
        named = {result.method: result for result in self}
        if method not in named:
            raise UsageError(f"{method!r} was not evaluated. Choose from: {', '.join(named)}.")
        return named[method]

    def __repr__(self) -> str:
        from facet3d.evaluation.summary import as_text

        return as_text(self)

    def difference(self, method: int | str, other: int | str = 0) -> dict[str, Estimate]:
        """`method` less `other` in rank1, eer and fnmr (at FMR 0.1%), resampled on the same people."""
        ours, theirs = self[method], self[other]
        differences = {name: ours.estimates[name] - theirs.estimates[name] for name in ("rank1", "eer")}
        return differences | {"fnmr": ours.fnmr[HEADLINE_FMR] - theirs.fnmr[HEADLINE_FMR]}

    def to_json(self) -> list[dict[str, Any]]:
        """What `facet3d evaluate --json` prints for each method."""
        first = self[0].method
        return [
            result.to_json()
            | {
                "difference": {"from": first, **with_intervals(self.difference(place))} if place else None,
                "people_left_out": self.people_left_out,
                "notes": list(self.notes),
            }
            for place, result in enumerate(self)
        ]

    def write_probes(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV with a row for each probe, method and split."""
        exports.write_probes(path, self.results, self.cohort, self.quality, self.refused_scans)

    def write_scores(self, folder: str | os.PathLike[str]) -> None:
        """Write every score of each method, as files that bob.bio.base and pyeer read."""
        exports.write_scores(Path(folder), self.results, self.cohort)

    def write_report(self, folder: str | os.PathLike[str], *, faces: bool = False) -> Path:
        """Write the report, and return its page's path. It shows nobody's face unless `faces` is true."""
        from facet3d.evaluation.report import write_report

        return write_report(self, Path(folder), faces=faces)
