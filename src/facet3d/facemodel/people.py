"""Simulated people: a lasting head shape, and habits that show in some of their scans."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from facet3d.arrays import Floats
from facet3d.facemodel.fields import facial_field
from facet3d.facemodel.model import head_model

# Wavelength and size in mm. MakeHuman's sliders span too few shapes; these fields add all the others.
_IRREGULARITY = ((160, 1.6), (80, 0.8), (40, 0.35), (20, 0.12))
_ASYMMETRY = 0.4


@dataclass(frozen=True, eq=False)
class Person:
    shape: Floats  # the head model's coarse vertices
    hairline: float  # mm above the nose tip
    bearded: bool
    has_glasses: bool


def draw_person(rng: Generator, like: Person | None = None, difference: float = 1.0) -> Person:
    """A new person. With `like` and a `difference` below 1, one from that person's family."""
    model = head_model()
    weights = rng.normal(0, rng.uniform(0.7, 1.25), len(model.identity)).astype(np.float32)
    own = np.tensordot(weights, model.identity, 1) + model.mean * rng.normal(0, [0.02, 0.02, 0.03])
    own += model.mean * rng.normal(0, 0.03)
    for wavelength, size in _IRREGULARITY:
        own += facial_field(rng, model.mean, wavelength, _ASYMMETRY) * size * rng.uniform(0.6, 1.4)
    inherited = 0 if like is None else (like.shape - model.mean) * np.sqrt(1 - difference**2)
    return Person(
        shape=(model.mean + inherited + own * difference).astype(np.float32),
        hairline=rng.uniform(70, 125),
        bearded=rng.random() < 0.15,
        has_glasses=rng.random() < 0.25,
    )
