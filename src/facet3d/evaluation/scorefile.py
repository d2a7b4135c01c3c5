"""Measuring anyone's scores, from bob.bio.base's CSV."""

import math
import os
import unicodedata
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.errors import DatasetError, UsageError
from facet3d.evaluation.corpus import Corpus, number_people
from facet3d.evaluation.evaluation import Evaluation
from facet3d.evaluation.scoring.comparisons import PairList, Side, arrange
from facet3d.evaluation.statistics.bootstrap import Bootstrap
from facet3d.evaluation.statistics.rates import Meter
from facet3d.matching import Rates
from facet3d.parallel import single_threaded_blas
from facet3d.scans.tables import open_table

_REQUIRED = {
    "probe_subject_id": ("probe person", "probe subject"),
    "bio_ref_subject_id": (
        "reference person",
        "reference subject",
        "bio_ref_reference_id",
        "gallery subject",
    ),
    "score": ("similarity",),
}
_OPTIONAL = {"probe_template_id": ("probe",), "probe_key": (), "bio_ref_template_id": ("reference",)}
_NO_SCORE = ("", "none", "na", "n/a", "#n/a", "null")


@dataclass
class _Scans:
    """The probes and references of all the files, each numbered by its identifiers and its person."""

    numbers: dict[tuple[str, ...], int] = field(default_factory=dict)

    def read(self, path: Path) -> tuple[Ints, Ints, Floats]:
        probes, references, scores, numbers = array("i"), array("i"), array("d"), self.numbers
        with open_table(path, _REQUIRED, _OPTIONAL) as (names, rows):
            person, other, score = map(names.index, _REQUIRED)
            probe, key, reference = (names.index(name) if name in names else None for name in _OPTIONAL)
            for line, cells in rows:
                if not (cells[person] and cells[other]):
                    raise DatasetError(
                        f"{path}: line {line} does not name both people. Fill it in, or delete it."
                    )
                ours = cells[person], "" if key is None else cells[key], "" if probe is None else cells[probe]
                theirs = cells[other], cells[other if reference is None else reference]
                probes.append(numbers.setdefault(ours, len(numbers)))
                references.append(numbers.setdefault(theirs, len(numbers)))
                try:
                    scores.append(float(cells[score]))
                except ValueError:
                    scores.append(_spelled_score(cells[score], f"{path}: line {line}"))
        if not scores:
            raise DatasetError(f"{path} holds no scores. Add a row for each comparison.")
        return np.frombuffer(probes, np.intc), np.frombuffer(references, np.intc), np.frombuffer(scores)

    def corpus(self) -> Corpus:
        keys = [next(filter(None, (*parts[1:], parts[0]))) for parts in self.numbers]
        names, people = number_people([unicodedata.normalize("NFC", parts[0]) for parts in self.numbers])
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)) != name:
                raise DatasetError(
                    f"{other!r} and {name!r} may be one person. Spell them alike, or rename one."
                )
        return Corpus(keys, names, people)

    def identified(self) -> Bools:
        """Which have an identifier, without which one search cannot be told from another."""
        return np.array([any(parts[1:]) for parts in self.numbers])


def evaluate_scores(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, seed: int = 0
) -> Evaluation:
    """Measure score files in bob.bio.base's CSV form, each as one method.

    Higher scores are more alike, and NaN is a comparison that could not be made.
    """
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not files:
        raise UsageError("Give at least one score file.")
    scans = _Scans()
    tables = [scans.read(file) for file in files]
    corpus, identified = scans.corpus(), scans.identified()
    meter = Meter("scores", Bootstrap(len(corpus.names), seed), Rates(), {})
    distinct_stems = len({file.stem for file in files}) == len(files)
    results, notes = [], []
    for file, table in zip(files, tables, strict=True):
        pairs = _pair_list(*table, corpus.people, searches=bool(identified[table[0]].all()))
        sides = pairs.probes, pairs.references
        refused = len({corpus.keys[scan] for side in sides for scan in side.scans[~side.usable]})
        with single_threaded_blas():
            results.append(meter.measure(file.stem if distinct_stems else str(file), [pairs], refused))
        if results[-1].eer > 0.6:
            notes.append(
                f"{file.name} scores strangers above the right people. If these are distances, negate them."
            )
    return Evaluation(results, corpus, {"scores": [str(file) for file in files], "seed": seed}, notes)


def _pair_list(probes: Ints, references: Ints, scores: Floats, people: Ints, *, searches: bool) -> PairList:
    probe_scans, reference_scans, block, order = arrange(probes, references, people)
    block.scores[:] = scores[order]
    made = ~np.isnan(scores)

    def side(scans: Ints, pairs: Ints) -> Side:
        return Side(scans, people[scans], np.bincount(pairs[made], minlength=len(people))[scans] > 0)

    return PairList(side(probe_scans, probes), side(reference_scans, references), block, searches)


def _spelled_score(cell: str, place: str) -> float:
    if cell.lower() in _NO_SCORE:
        return math.nan
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise DatasetError(f"{place} has the score {cell!r}. Write a number, or NaN for none.") from None
