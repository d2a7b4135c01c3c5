"""Fit the default matcher to a user's own people and sensor, by a map of its templates."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats, Ints
from facet3d.matching.calibration.curve import Calibration
from facet3d.matching.paper.covariance import within_person
from facet3d.matching.people import person_numbers, some_scans

# What the network learned in simulation counts as this many repeated scans, so a few change little.
_PRIOR_REPEATS = 200

# The ways in which these people differ most count a little as noise, which keeps strangers' scores narrow.
_VARIETY_AS_NOISE = 0.15

_FOLDS = 3
_NEAR_SHARE = 0.4  # of the pairs of strangers, which show how the scores near a threshold move
_PRIOR_PAIRS = 400  # count for a slope of 1, since it is followed far past the pairs that show it


def whitening(features: Floats, people: Ints, share: float = 1) -> Floats:
    """(d, d) a map that shrinks the ways in which the directions of one person's features differ.

    If these are only a `share` of the people, it goes as far as all of them would take it.
    """
    directions, people = unit(features), person_numbers(people, len(people))
    within, overall = within_person(directions, people), directions - directions.mean(axis=0)
    noise = (1 - _VARIETY_AS_NOISE) * _shape_of(within) + _VARIETY_AS_NOISE * _shape_of(overall)
    repeats = (len(people) - len(set(people))) / share
    trust = repeats / (repeats + _PRIOR_REPEATS)
    variances, axes = np.linalg.eigh(trust * noise + (1 - trust) * np.eye(len(noise)))
    return np.asarray(axes / np.sqrt(variances) @ axes.T, np.float32)


def whitened(templates: Floats, matrix: Floats) -> Floats:
    """Only the direction of the network's features changes."""
    features, rest = np.hsplit(templates, [len(matrix)])
    return np.hstack([unit(features @ matrix) * np.linalg.norm(features, axis=1, keepdims=True), rest])


def cross_fitted(templates: Floats, people: Ints, features: int) -> Iterator[tuple[Ints, Floats]]:
    """For each fold of the people: some of their scans, and those templates as adapted to the other folds."""
    for fold in range(_FOLDS):
        held_out = people % _FOLDS == fold
        scans = np.flatnonzero(held_out)[some_scans(people[held_out])]
        matrix = whitening(templates[~held_out, :features], people[~held_out], 1 - 1 / _FOLDS)
        yield scans, whitened(templates[scans], matrix)


def carried_over(calibration: Calibration, before: Floats, after: Floats) -> Calibration:
    """For adapted templates, from the raw scores of the same strangers before and after adapting.

    Their log distances keep to a line in a quantile plot. As the pairs are the same, few are needed.
    """
    old, new = (np.log(1 - np.sort(raw)[-math.ceil(len(raw) * _NEAR_SHARE) :]) for raw in (before, after))
    slope = ((new.var() + 1e-12) / (old.var() + 1e-12)) ** (len(old) / (len(old) + _PRIOR_PAIRS) / 2)

    def moved(raw: ArrayLike) -> Floats:
        return np.asarray(1 - np.exp(new.mean() + slope * (np.log(np.subtract(1, raw)) - old.mean())))

    floor = None if calibration.floor is None else float(moved(calibration.floor))
    return replace(calibration, raw=tuple(moved(calibration.raw).tolist()), floor=floor)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def _shape_of(deviations: Floats) -> Floats:
    """Their covariance, scaled to a mean variance of 1."""
    scatter = deviations.T.astype(float) @ deviations
    return np.asarray(scatter * len(scatter) / max(scatter.trace(), 1e-12))
