"""Ordering people for a probe, which the paper's rank fusion does by other means than the raw score."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching.discount import DiscountedMatcher
from facet3d.matching.mahalanobis import MahalanobisMatcher
from facet3d.matching.matcher import Matcher


def ranking_scores(matcher: Matcher, probes: Floats, people: Floats, raw: Floats | None = None) -> Floats:
    """(p, g) scores that order the people for each probe: under rank fusion, minus the sum of their ranks.

    For any other matcher they are `matcher.compare(probes, people)`, which can be passed in as `raw`.
    """
    inner = matcher.inner if isinstance(matcher, DiscountedMatcher) else matcher
    if isinstance(inner, MahalanobisMatcher) and inner.fusion == "ranks":
        distances = inner.block_distances(probes[:, : inner.width], people[:, : inner.width])
        return -np.asarray(sum(map(average_ranks, distances)))
    return matcher.compare(probes, people) if raw is None else raw


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1 within each row. Equal values share the mean of their ranks."""
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    firsts = np.flatnonzero(starts)
    lengths = np.diff(firsts, append=values.size)
    shared = np.repeat(firsts % max(values.shape[1], 1) + (lengths + 1) / 2, lengths)
    ranks = np.empty(values.shape, np.float32)
    np.put_along_axis(ranks, order, shared.reshape(values.shape), axis=1)
    return ranks
