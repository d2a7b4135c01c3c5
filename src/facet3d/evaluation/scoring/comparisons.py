"""The scores of one experiment, handed over a block at a time so that they never have to fit in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.parallel import job_count, ordered_map

Compare = Callable[[Floats, Floats], Floats]
# From the probes and their scores against everyone enrolled, to what orders the candidates.
Rank = Callable[[Floats, Floats], Floats]

_BLOCK_SCORES = 2_000_000
_PROBES_AT_ONCE = 64
# One thread counts the blocks. More producers than this would only fill memory.
_MOST_JOBS = 4


class Side(NamedTuple):
    """The probes of an experiment, or the references that they are compared with.

    Attributes:
        scans: each one's place in the corpus. For a reference pooled from several scans, that of the first.
        people: each one's person. References are sorted by it.
        usable: False where the scan was refused.
    """

    scans: Ints
    people: Ints
    usable: Bools


class Block(NamedTuple):
    """Whole searches: probe `probes[i]` met `references[starts[i]:starts[i + 1]]`, in ascending order.

    A comparison that could not be made has the score NaN. `ranking` orders the candidates, and differs from
    `scores` only for methods that fuse ranks.
    """

    probes: Ints
    starts: Ints
    references: Ints
    scores: Floats
    ranking: Floats

    @property
    def probe_of_each(self) -> Ints:
        return np.repeat(self.probes, np.diff(self.starts))


@dataclass(eq=False)
class Comparisons(ABC):
    probes: Side
    references: Side

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """Every score."""

    @abstractmethod
    def mated_blocks(self) -> Iterator[Block]:
        """Every genuine score, with no more impostor scores than is convenient."""

    @abstractmethod
    def searching(self) -> Bools:
        """Which probes have a person to find: those that rank-1 is measured on."""

    def strangers(self) -> Bools:
        """Which probes search for somebody who was never enrolled."""
        return ~np.isin(self.probes.people, self.references.people)

    def mated(self, block: Block) -> Bools:
        return np.asarray(self.probes.people[block.probe_of_each] == self.references.people[block.references])


@dataclass(eq=False)
class ScoreMatrix(Comparisons):
    """Every probe against every reference, scored on demand. `among_themselves`: but not against itself."""

    probe_templates: Floats
    reference_templates: Floats
    compare: Compare
    rank: Rank | None = None
    among_themselves: bool = False

    def blocks(self) -> Iterator[Block]:
        everyone = np.arange(len(self.references.scans), dtype=np.int32)
        parts = _chunks(np.arange(len(self.probes.scans)), _BLOCK_SCORES // len(everyone) + 1)
        jobs = min(job_count(), _MOST_JOBS)
        if len(parts) == 1:
            return iter([self._block(parts[0], everyone, self.rank)])
        return ordered_map(lambda rows: self._block(rows, everyone, self.rank), parts, jobs=jobs)

    def mated_blocks(self) -> Iterator[Block]:
        for rows in _chunks(np.argsort(self.probes.people, kind="stable"), _PROBES_AT_ONCE):
            columns = np.flatnonzero(np.isin(self.references.people, self.probes.people[rows]))
            yield self._block(rows, columns.astype(np.int32), None)

    def searching(self) -> Bools:
        if self.among_themselves:
            return np.asarray(np.bincount(self.probes.people)[self.probes.people] > 1)
        return ~self.strangers()

    def _block(self, rows: Ints, columns: Ints, rank: Rank | None) -> Block:
        usable = self.probes.usable[rows], self.references.usable[columns]
        probes = self.probe_templates[rows[usable[0]]]
        chosen = columns[usable[1]]
        everyone = len(chosen) == len(self.reference_templates)
        references = self.reference_templates if everyone else self.reference_templates[chosen]
        scores = ranking = np.empty((len(probes), len(references)), np.float32)
        if scores.size:
            scores = self.compare(probes, references)
            ranking = rank(probes, scores) if rank else scores
        keep: Bools | slice = slice(None)
        lengths = np.full(len(rows), len(columns))
        if self.among_themselves:
            keep = (rows[:, None] != columns).ravel()
            lengths -= 1
        flat = _spread(scores, *usable)[keep]
        flat_ranking = flat if ranking is scores else _spread(ranking, *usable)[keep]
        starts = np.r_[0, lengths.cumsum()]
        return Block(rows, starts, np.tile(columns, len(rows))[keep], flat, flat_ranking)


def _chunks(rows: Ints, size: int) -> list[Ints]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _spread(scores: Floats, rows: Bools, columns: Bools) -> Floats:
    """The scores of the usable rows and columns, flat, with NaN in the places of the others."""
    if rows.all() and columns.all():
        return np.asarray(scores, np.float64).ravel()
    full = np.full((len(rows), len(columns)), np.nan)
    full[np.outer(rows, columns)] = scores.ravel()
    return full.ravel()


@dataclass(eq=False)
class PairList(Comparisons):
    """Chosen pairs, whose scores are known: from a pair list or a score file.

    Without `searches`, a probe stands for all the scans of its person, so there are no ranks to measure.
    """

    block: Block
    searches: bool = True

    def blocks(self) -> Iterator[Block]:
        return iter([self.block])

    def mated_blocks(self) -> Iterator[Block]:
        return self.blocks()

    def searching(self) -> Bools:
        # A probe that meets only its own person cannot be wrong, so it says nothing about rank-1.
        mates = np.add.reduceat(self.mated(self.block), self.block.starts[:-1], dtype=np.int64)
        return np.asarray((mates > 0) & (mates < np.diff(self.block.starts)) & self.searches)

    def strangers(self) -> Bools:
        # Nor is a stranger's comparison with a few people a search of the gallery.
        thorough = 2 * np.diff(self.block.starts) >= len(self.references.scans)
        return np.asarray(super().strangers() & thorough & self.searches)


def arrange(probes: Ints, references: Ints, people: Ints) -> tuple[Ints, Ints, Block, Ints]:
    """Sort pairs of scans into searches.

    Returns the scans that are probes, those that are references, their Block with the scores still to be
    filled in, and where each of its pairs stood in the list.
    """
    is_probe, is_reference = (np.bincount(side, minlength=len(people)) for side in (probes, references))
    probe_scans, reference_scans = np.flatnonzero(is_probe), np.flatnonzero(is_reference)
    reference_scans = reference_scans[np.argsort(people[reference_scans], kind="stable")]
    column = np.zeros(len(people), np.int32)
    column[reference_scans] = np.arange(len(reference_scans))
    order = np.argsort(probes.astype(np.int64) * len(people) + column[references], kind="stable")
    scores = np.full(len(order), np.nan)
    starts = np.r_[0, is_probe[probe_scans].cumsum()]
    block = Block(np.arange(len(probe_scans)), starts, column[references[order]], scores, scores)
    return probe_scans, reference_scans, block, order


def score_pairs(
    pairs: PairList, probe_templates: Floats, reference_templates: Floats, compare: Compare
) -> None:
    """Fill in the scores, comparing a few probes at a time with the references that any of them meets."""
    block = pairs.block

    def fill(rows: Ints) -> None:
        span = np.arange(block.starts[rows[0]], block.starts[rows[-1] + 1])
        row_of = np.repeat(rows, np.diff(block.starts[rows[0] : rows[-1] + 2]))
        usable = pairs.probes.usable[row_of] & pairs.references.usable[block.references[span]]
        if usable.any():
            probes, row = np.unique(row_of[usable], return_inverse=True)
            references, column = np.unique(block.references[span[usable]], return_inverse=True)
            scores = compare(probe_templates[probes], reference_templates[references])
            block.scores[span[usable]] = scores[row, column]

    for _ in ordered_map(fill, _chunks(block.probes, _PROBES_AT_ONCE)):
        pass
