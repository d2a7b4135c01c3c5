"""Comparisons of chosen pairs only."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.evaluation.comparisons import Block, Compare, Comparisons, chunks
from facet3d.parallel import ordered_map

_PROBES_AT_ONCE = 64


@dataclass(eq=False)
class Listed(Comparisons):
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


def score_listed(
    listed: Listed, probe_templates: Floats, reference_templates: Floats, compare: Compare
) -> None:
    """Fill in the scores, comparing a few probes at a time with the references that any of them meets."""
    block = listed.block

    def fill(rows: Ints) -> None:
        span = np.arange(block.starts[rows[0]], block.starts[rows[-1] + 1])
        row_of = np.repeat(rows, np.diff(block.starts[rows[0] : rows[-1] + 2]))
        usable = listed.probes.usable[row_of] & listed.references.usable[block.references[span]]
        if usable.any():
            probes, row = np.unique(row_of[usable], return_inverse=True)
            references, column = np.unique(block.references[span[usable]], return_inverse=True)
            scores = compare(probe_templates[probes], reference_templates[references])
            block.scores[span[usable]] = scores[row, column]

    for _ in ordered_map(fill, chunks(block.probes, _PROBES_AT_ONCE)):
        pass
