"""Fit the default matcher to a user's own people and sensor."""

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import TooFewScansError
from facet3d.matching.paper.covariance import within_person

# What the network learned in simulation counts as this many repeated scans, so a few change little.
_PRIOR_SCANS = 400

# Whatever all of these people share tells none of them apart, so it counts a little as noise.
_SHARED_AS_NOISE = 0.1


def whitening(directions: Floats, people: Ints) -> Floats:
    """(d, d) a map that shrinks the ways in which one person's unit vectors differ from each other."""
    repeats = len(people) - len(set(people))
    if not repeats:
        raise TooFewScansError(
            "Adapting the default matcher needs people with two or more scans. Add second scans."
        )
    within = within_person(directions, people)
    overall = directions - directions.mean(axis=0)
    noise = (1 - _SHARED_AS_NOISE) * _shape_of(within) + _SHARED_AS_NOISE * _shape_of(overall)
    trust = repeats / (repeats + _PRIOR_SCANS)
    variances, axes = np.linalg.eigh(trust * noise + (1 - trust) * np.eye(len(noise)))
    return np.asarray(axes / np.sqrt(variances) @ axes.T)


def _shape_of(deviations: Floats) -> Floats:
    """Their covariance, scaled to a mean variance of 1."""
    scatter = deviations.T.astype(float) @ deviations
    return np.asarray(scatter * len(scatter) / max(scatter.trace(), 1e-12))
