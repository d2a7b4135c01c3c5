"""Reading anyone's scores, from bob.bio.base's CSV."""

import math
import os
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.errors import DatasetError
from facet3d.evaluation.corpus import Corpus
from facet3d.evaluation.scoring.comparisons import PairList, Side, arrange
from facet3d.evaluation.systems import distinct, label_of, listed
from facet3d.metrics import Errors
from facet3d.scans.tables import open_table
from facet3d.text import counted

ScoresSource = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# Scores this much worse than chance run the wrong way.
BACKWARDS_EER = 0.6

_REQUIRED = {
    "probe_subject_id": ("probe person", "probe subject"),
    "bio_ref_subject_id": (
        "reference person",
        "reference subject",
        "bio_ref_reference_id",
        "gallery subject",
    ),
}
_VALUES = {"score": (), "similarity": (), "distance": ("dissimilarity",)}
_OPTIONAL = {"probe_template_id": ("probe",), "probe_key": (), "bio_ref_template_id": ("reference",)}
_NO_SCORE = ("", "none", "na", "n/a", "#n/a", "null")


class ScoreFile(NamedTuple):
    path: str
    label: str
    pairs: PairList
    refused: int
    notes: list[str]


class _Rows(NamedTuple):
    probes: Ints
    references: Ints
    values: Floats
    column: str


def read_score_files(
    source: ScoresSource, dataset: Corpus, taken: Sequence[str] = ()
) -> tuple[Corpus, list[ScoreFile]]:
    """The dataset with the files' scans added, and the files. People are the same if their names are."""
    paths, scans = [os.fspath(path) for path in listed(source)], _Scans(len(dataset))
    tables = [scans.read(path) for path in paths]
    corpus = scans.joined_to(dataset)
    labels = distinct([*taken, *(label_of(path, paths, taken) for path in paths)])[len(taken) :]
    files = []
    for path, label, rows in zip(paths, labels, tables, strict=True):
        scores, notes = _similarities(path, rows, corpus.people)
        searches = bool(scans.identified()[rows.probes - len(dataset)].all())
        pairs = _pair_list(rows.probes, rows.references, scores, corpus.people, searches=searches)
        sides = pairs.probes, pairs.references
        refused = len({corpus.keys[scan] for side in sides for scan in side.scans[~side.usable]})
        unknown = np.union1d(*(side.people for side in sides)) >= len(dataset.names)
        if dataset and unknown.any():
            people = counted(int(unknown.sum()), "person", "people")
            notes.append(f"{label} names {people} whom the dataset does not. Differences are paired by name.")
        files.append(ScoreFile(path, label, pairs, refused, notes))
    return corpus, files


@dataclass
class _Scans:
    """The probes and references of all the files, each numbered by its identifiers and its person."""

    first: int
    numbers: dict[tuple[str, ...], int] = field(default_factory=dict)

    def read(self, path: str) -> _Rows:
        probes, references, scores, numbers = array("i"), array("i"), array("d"), self.numbers
        with open_table(path, _REQUIRED, _OPTIONAL | _VALUES) as (names, rows):
            column = next((name for name in _VALUES if name in names), None)
            if column is None:
                raise DatasetError(f"{path} has no column score, similarity or distance. Name one so.")
            person, other, score = map(names.index, [*_REQUIRED, column])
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
        sides = (np.frombuffer(side, np.intc) + self.first for side in (probes, references))
        return _Rows(next(sides), next(sides), np.frombuffer(scores), column)

    def joined_to(self, dataset: Corpus) -> Corpus:
        keys = [next(filter(None, (*parts[1:], parts[0]))) for parts in self.numbers]
        labels = [unicodedata.normalize("NFC", parts[0]) for parts in self.numbers]
        spellings: dict[str, str] = {}
        for name in sorted(set(labels)):
            if (other := spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)) != name:
                raise DatasetError(
                    f"{other!r} and {name!r} may be one person. Spell them alike, or rename one."
                )
        return dataset.joined(keys, labels)

    def identified(self) -> Bools:
        """Which have an identifier, without which one search cannot be told from another."""
        return np.array([any(parts[1:]) for parts in self.numbers])


def _similarities(path: str, rows: _Rows, people: Ints) -> tuple[Floats, list[str]]:
    """The values with higher as more alike, and a note if the file did not say which way they run."""
    mated, made = people[rows.probes] == people[rows.references], ~np.isnan(rows.values)
    if not made.any():
        raise DatasetError(f"{path} holds no scores: every one is NaN or empty.")
    if not (mated & made).any():
        raise DatasetError(
            f"{path} holds no genuine score, so no error rate can be measured. "
            "Check that probe_subject_id and bio_ref_subject_id spell each person alike."
        )
    if not (~mated & made).any():
        raise DatasetError(f"{path} holds no impostor score. Add comparisons of different people.")
    if (
        rows.column == "score"
        and Errors.from_scores(rows.values[mated], rows.values[~mated]).eer > BACKWARDS_EER
    ):
        return -rows.values, [
            f"{path} scores the right people below strangers, so it was read as distances and negated. "
            "Name its column distance or similarity to say which it holds."
        ]
    return -rows.values if rows.column == "distance" else rows.values, []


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
