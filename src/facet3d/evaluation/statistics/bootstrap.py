"""Intervals by resampling people, because the scans of one person succeed or fail together."""

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.evaluation.result import Estimate
from facet3d.metrics import share

REPLICATES = 1000

# Beyond this many people, random groups of them are resampled: the same spread, at a fixed cost.
_MOST_GROUPS = 4096
_STEPS = 384


class Bootstrap:
    """One set of resamplings, for every method of an evaluation.

    Attributes:
        group_of: (people,) what each person is resampled with. Even and odd groups are two random halves.
        draws: (replicates, groups) how often each group was drawn.
    """

    def __init__(self, people: int, seed: int):
        random = np.random.default_rng([seed, 1])
        self.groups = min(people, _MOST_GROUPS)
        self.group_of = random.permutation(people) % self.groups
        chances = np.full(self.groups, 1 / self.groups)
        self.draws = random.multinomial(self.groups, chances, REPLICATES).astype(np.float32)

    def rate(self, events: Bools, people: Ints, trials: int) -> Estimate:
        """The share of `events` that are true, where `people` says whose each is."""
        groups = self.group_of[people]
        counts = [np.bincount(chosen, minlength=self.groups) for chosen in (groups[events], groups)]
        happened, tried = np.array(counts, np.float32) @ self.draws.T
        return Estimate.of(
            float(share(events.sum(), len(events))), _spread(share(happened, tried), groups), trials
        )

    def share_below(self, thresholds: Floats, scores: Floats, people: Ints) -> Floats:
        """(thresholds, replicates) the share of the scores below each of the ascending thresholds."""
        cells = np.searchsorted(thresholds, scores, side="right") * self.groups + self.group_of[people]
        counts = np.bincount(cells, minlength=(len(thresholds) + 1) * self.groups).reshape(-1, self.groups)
        totals = counts.cumsum(axis=0).astype(np.float32) @ self.draws.T
        return _spread(share(totals[:-1], totals[-1]), self.group_of[people])

    def pair_totals(self, by_group: Ints) -> Floats:
        """(k, groups) counts of what two people do together, each counted for both -> (k, replicates) totals.

        A pair should weigh the product ab of its people's draws. Its first-order form a + b - 1 has the same
        mean and follows each person's effect exactly, yet needs no table of pairs.
        """
        once = (by_group.sum(axis=1, keepdims=True) / 2).astype(np.float32)
        return np.asarray(np.maximum(by_group.astype(np.float32) @ self.draws.T - once, 0))


def _spread(replicates: Floats, groups: Ints) -> Floats:
    """One person is the same in every resampling, which says nothing about how others would differ."""
    return replicates if (groups != groups[:1]).any() else np.full_like(replicates, np.nan)


def steps_among(genuine: Floats) -> Floats:
    """Thresholds to resample at: both infinities, and some genuine scores, densest among the lowest."""
    places = (np.linspace(0, 1, _STEPS) ** 2 * (len(genuine) - 1)).astype(int)
    return np.unique(np.r_[-np.inf, np.inf, np.sort(genuine)[places] if len(genuine) else []])
