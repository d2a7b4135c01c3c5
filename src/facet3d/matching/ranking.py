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
    order, ordered = np.argsort(values, axis=1), np.sort(values, axis=1)
    places = np.tile(np.arange(1, values.shape[1] + 1, dtype=np.float32), len(values))
    repeats = np.zeros(values.shape, bool)
    repeats[:, 1:] = ordered[:, 1:] == ordered[:, :-1]
    # Each run of repeats is tied with the value just before it.
    firsts, lasts = np.flatnonzero(np.diff(repeats.ravel(), append=False)).reshape(-1, 2).T
    tied = repeats.ravel().copy()
    tied[firsts] = True
    places[tied] = np.repeat((places[firsts] + places[lasts]) / 2, lasts - firsts + 1)
    ranks = np.empty(values.shape, np.float32)
    np.put_along_axis(ranks, order, places.reshape(values.shape), axis=1)
    return ranks
