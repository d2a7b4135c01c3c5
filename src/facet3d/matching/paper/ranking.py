"""Ordering people for a probe, which the paper's rank fusion does by other means than the raw score."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching.calibration.normalisation import NormalisedMatcher
from facet3d.matching.matcher import Matcher
from facet3d.matching.paper.mahalanobis import MahalanobisMatcher


def ranking_scores(matcher: Matcher, probes: Floats, people: Floats, raw: Floats | None = None) -> Floats:
    """(p, g) scores that order the people for each probe: under rank fusion, minus the sum of their ranks.

    For any other matcher they are `matcher.compare(probes, people)`, which can be passed in as `raw`.
    """
    inner = matcher.inner if isinstance(matcher, NormalisedMatcher) else matcher
    if isinstance(inner, MahalanobisMatcher) and inner.fusion == "ranks":
        from scipy.stats import rankdata  # slow to import, and only evaluation needs it

        distances = inner.block_distances(probes[:, : inner.width], people[:, : inner.width])
        return -np.asarray(sum(rankdata(block, axis=1) for block in distances), np.float32)
    return matcher.compare(probes, people) if raw is None else raw
