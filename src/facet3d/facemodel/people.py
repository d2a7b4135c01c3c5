"""Simulated people: a lasting head shape, and habits that show in some of their scans."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from facet3d.arrays import Floats
from facet3d.facemodel.fields import blob, facial_field
from facet3d.facemodel.model import HeadModel, outwards

# Wavelength and size in mm. MakeHuman's sliders span too few shapes; these fields add all the others.
_IRREGULARITY = ((160, 1.6), (80, 0.8), (40, 0.35), (20, 0.12))
_ASYMMETRY = 0.35

# Centre and radii in mm. People differ more in their nose, lips and eyes than in their cheeks.
_FEATURES = (((0, 8, -8), (24, 30, 40)), ((0, -36, -12), (30, 16, 40)), ((26, 52, -25), (16, 9, 40)))

_MODE_GROUPS = (slice(8), slice(8, 30), slice(30, None))

# Centre, radii and usual shift in mm of the parts that make a profile.
_PROFILE = (
    ((0, 2, 0), (16, 22, 24), (0, -0.6, 1.6)),  # nose tip
    ((0, 30, -12), (12, 22, 20), (0, 0, 1.8)),  # bridge
    ((16, -2, -16), (14, 16, 25), (-1.1, 0, 0)),  # nostrils
    ((26, 42, -34), (22, 14, 35), (0, 0, -1.6)),  # eyes
    ((18, 62, -22), (30, 12, 30), (0, -0.8, 1.1)),  # brow ridge
    ((50, 15, -42), (24, 26, 45), (0, 0, -1.2)),  # cheekbones
    ((0, -36, -12), (28, 15, 30), (0, 0, -1.4)),  # lips
    ((0, -74, -22), (28, 20, 35), (0, 0, 1.3)),  # chin
)


@dataclass(frozen=True, eq=False)
class Person:
    model: HeadModel
    shape: Floats  # the head model's coarse vertices
    hairline: float  # mm above the nose tip
    bearded: bool
    has_glasses: bool


def draw_person(rng: Generator, model: HeadModel, spread: float = 1.0) -> Person:
    """A `spread` of 1 gives people far more varied than real ones, some of them caricatures."""
    return Person(
        model=model,
        shape=(model.mean + spread * draw_differences(rng, model).sum(axis=0)).astype(np.float32),
        hairline=rng.uniform(70, 125),
        bearded=rng.random() < 0.15,
        has_glasses=rng.random() < 0.25,
    )


def draw_differences(rng: Generator, model: HeadModel) -> Floats:
    """(kinds, V, 3) independent ways in which one head differs from the mean. Their sum is a person."""
    mean = model.mean
    weights = rng.normal(0, rng.uniform(0.7, 1.25), len(model.identity)).astype(np.float32)
    modelled = [np.tensordot(weights[modes], model.identity[modes], 1) for modes in _MODE_GROUPS]
    stretch = mean * (rng.normal(0, 0.03) + rng.normal(0, [0.02, 0.02, 0.03]))

    # One trait, flat or sculpted, moves all the parts of the profile together; each also moves alone.
    amounts = rng.normal() + 0.8 * rng.normal(size=len(_PROFILE))
    profile = np.tensordot(amounts.astype(np.float32), _profile_shifts(model), 1)
    irregular = [
        facial_field(rng, mean, wavelength, _ASYMMETRY)
        * size
        * rng.uniform(0.6, 1.4)
        * (_detail(model) if wavelength < 100 else 1)
        for wavelength, size in _IRREGULARITY
    ]
    return np.array([*modelled, stretch, profile, *irregular], np.float32)


@functools.cache
def _profile_shifts(model: HeadModel) -> Floats:
    return np.array(
        [
            blob(model.mean, centre, radii)[:, None] * outwards(model) * shift
            for centre, radii, shift in _PROFILE
        ],
        np.float32,
    )


@functools.cache
def _detail(model: HeadModel) -> Floats:
    return np.asarray(0.55 + sum(blob(model.mean, *feature) for feature in _FEATURES))[:, None]
