"""Cohort normalisation: scores that follow the people who are enrolled.

All but the best of a probe's matches are strangers to it. Where they score higher than strangers should, as
among people of one ancestry, children, or faces behind one kind of cover, all the probe's scores are lowered
by as much. Nothing is stored, so the result depends on who is enrolled now and on nothing else.
"""

import functools
import math
from statistics import NormalDist

import numpy as np

from facet3d.arrays import Floats

# So few that a minority of ten people fills them.
NEIGHBOURS = 8

# The calibration counts as this many neighbours who score as they should.
_PRIOR_NEIGHBOURS = 4

# How much of a shift is followed. A probe with no close neighbours may still have a close stranger.
_LOWERING, _RAISING = 0.9, 0.5

# In deviates, for the error of a shift from so few. Fine scans and a wrong focal length need all of it.
_MARGIN = 0.4

# A neighbour who exceeds the median one by more than this may be the probe's own person, enrolled twice.
_OUTLIER = 1.0


def cohort_shifts(nearest: Floats, gallery_size: int) -> Floats:
    """(p,) in normal deviates, from each probe's (p, n) pairwise scores against its nearest enrolled people.

    These include the best, in any order. All but the highest `NEIGHBOURS + 1` may be left out.
    """
    strangers = _deviates(np.sort(nearest, axis=1)[:, -2::-1][:, :NEIGHBOURS])
    if not strangers.size:
        return np.zeros(len(nearest))
    others = gallery_size - 1
    # Blom's expected order statistics of a normal sample.
    expected = [-NormalDist().inv_cdf((rank + 0.625) / (others + 0.25)) for rank in range(strangers.shape[1])]
    excess = strangers - expected
    excess = np.minimum(excess, np.quantile(excess, 0.5, axis=1, keepdims=True, method="lower") + _OUTLIER)
    mean = excess.mean(axis=1)
    shifts = mean * np.where(mean > 0, _LOWERING, _RAISING) + _MARGIN
    return np.asarray(shifts * others / (others + _PRIOR_NEIGHBOURS))


def normalised(scores: Floats, shifts: Floats) -> Floats:
    """A probe's (p, g) pairwise scores keep their order."""
    deviates, levels = _normal_tail()
    own = _deviates(scores)
    change = np.interp(own - shifts[:, None], deviates, levels) - np.interp(own, deviates, levels)
    return np.asarray(scores + change)


def _deviates(scores: Floats) -> Floats:
    deviates, levels = _normal_tail()
    return np.asarray(np.interp(scores, levels, deviates))


@functools.cache
def _normal_tail() -> tuple[Floats, Floats]:
    """Normal deviates, and -log10 of the chance of exceeding each."""
    deviates = np.arange(-6, 37, 1 / 16)
    return deviates, -np.log10([math.erfc(deviate / math.sqrt(2)) / 2 for deviate in deviates])
