"""One pass over the scores, which leaves counts small enough to resample."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.evaluation.result import Searches
from facet3d.evaluation.scoring.comparisons import Block, Comparisons
from facet3d.evaluation.statistics.bootstrap import Bootstrap, steps_among
from facet3d.evaluation.statistics.kernels import count_impostors, rank_candidates
from facet3d.metrics import Errors, corners, share

_EVEN_THRESHOLDS = 4096
_SAMPLE_PER_BLOCK = 2000


@dataclass(frozen=True, eq=False)
class Counts:
    """Everything that is kept of the scores.

    Attributes:
        errors: exact counts over all people.
        halves: the same within each of two random halves of the people.
        genuine, genuine_scans, genuine_people: every genuine score, with its probe and its person.
        steps: (s,) a few of the thresholds.
        fmr, fnmr: (s, replicates) the rates at those, in each resampling of the people.
    """

    searches: Searches
    errors: Errors
    halves: tuple[Errors, Errors]
    genuine: Floats
    genuine_scans: Ints
    genuine_people: Ints
    steps: Floats
    fmr: Floats
    fnmr: Floats


def count_errors(
    splits: Sequence[Comparisons], bootstrap: Bootstrap, also_at: Sequence[float] = ()
) -> Counts:
    """Count errors at every threshold that matters, and at those in `also_at`."""
    genuine, scans, people, sample = _genuine_scores(splits)
    steps = np.union1d(steps_among(genuine), also_at)
    thresholds = np.unique(np.r_[corners(genuine), steps, _even_thresholds(sample)])
    step_of = np.searchsorted(steps, thresholds, side="right") - 1

    by_halves = np.zeros((3, len(thresholds)), np.int64)
    by_group = np.zeros((len(steps), bootstrap.groups), np.int64)
    searches = []
    for number, split in enumerate(splits):
        outcomes = []
        for block in split.blocks():
            sides = split.probes.people[block.probes], split.references.people
            pairs = block.starts, block.references
            count_impostors(
                *pairs, block.scores, *sides, bootstrap.group_of, thresholds, step_of, by_halves, by_group
            )
            ranks, mates, rivals, seconds = rank_candidates(*pairs, block.scores, block.ranking, *sides)
            outcomes.append((ranks, *_pair(split, block, mates), *_pair(split, block, rivals), seconds))
        scan, person, usable = split.probes
        roles = np.full(len(scan), number), scan, person, ~usable, split.searching(), split.strangers()
        searches.append(Searches(*roles, *map(np.concatenate, zip(*outcomes, strict=True))))

    def errors(own: Floats, impostor_bins: Ints) -> Errors:
        return Errors(thresholds, np.searchsorted(np.sort(own), thresholds), _from_the_top(impostor_bins))

    groups = bootstrap.group_of[people]
    accepted = bootstrap.pair_totals(_from_the_top(by_group))
    return Counts(
        Searches(*(np.concatenate([getattr(one, f.name) for one in searches]) for f in fields(Searches))),
        errors(genuine, by_halves.sum(axis=0)),
        (errors(genuine[groups % 2 == 0], by_halves[0]), errors(genuine[groups % 2 == 1], by_halves[2])),
        genuine,
        scans,
        people,
        steps,
        fmr=share(accepted, accepted[0]),
        fnmr=bootstrap.share_below(steps, genuine, people),
    )


def _genuine_scores(splits: Sequence[Comparisons]) -> tuple[Floats, Ints, Ints, Floats]:
    """Every genuine score with its probe's scan and person, and a sample of scores of both kinds."""
    parts = []
    for split in splits:
        for block in split.mated_blocks():
            chosen = split.mated(block) & ~np.isnan(block.scores)
            probes = block.probe_of_each[chosen]
            # The top threshold must match nothing, not even an infinite score.
            genuine = np.minimum(block.scores[chosen], np.finfo(np.float64).max / 2)
            sample = block.scores[:: len(block.scores) // _SAMPLE_PER_BLOCK + 1]
            parts.append(
                (genuine, split.probes.scans[probes], split.probes.people[probes], np.r_[sample, genuine])
            )
    genuine, scans, people, sample = map(np.concatenate, zip(*parts, strict=True))
    return genuine, scans, people, sample


def _even_thresholds(sample: Floats) -> Floats:
    """Thresholds across the whole range: for histograms, and to choose one by the impostors alone."""
    sample = sample[np.abs(sample) < 1e300]
    if not len(sample):
        return sample
    # The quantiles keep them dense among the scores even when a few lie far away.
    ranked = np.sort(sample)[:: len(sample) // 256 + 1]
    return np.append(ranked, np.linspace(ranked[len(ranked) // 100], sample.max(), _EVEN_THRESHOLDS))


def _from_the_top(bins: Ints) -> Ints:
    return bins[::-1].cumsum(axis=0)[::-1]


def _pair(split: Comparisons, block: Block, pairs: Ints) -> tuple[Ints, Floats]:
    """The reference's scan and the score of each pair, or -1 and NaN where there is none."""
    found = pairs >= 0
    scans, scores = np.full(len(pairs), -1), np.full(len(pairs), np.nan)
    scans[found] = split.references.scans[block.references[pairs[found]]]
    scores[found] = block.scores[pairs[found]]
    return scans, scores
